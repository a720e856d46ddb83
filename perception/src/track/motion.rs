//! How the robot moved between two frames, and how well that is known.

use clutch_geometry::Stance;
use nalgebra::{Matrix2, Vector2};

/// Odometry's errors are taken to be new after so many metres, or radians.
const ERROR_SPAN: f64 = 0.01;
/// How far the heading wanders in a second, as a gyroscope's does, in radians.
const HEADING_WANDER: f64 = 0.0025;
/// Without odometry, the standard deviations of the speed and the turn rate, in metres and radians a second.
const UNKNOWN_SPEED: f64 = 0.2;
const UNKNOWN_TURN_RATE: f64 = 0.4;
/// Odometry that leaps further than this in a frame, or for each second, was restarted; in metres.
const LEAP: f64 = 1.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Motion {
    pub(super) seconds: f64,
    /// What a direction in the old ground frame is in the new.
    pub(super) rotation: Matrix2<f64>,
    /// How far the robot went, along the new frame's axes.
    pub(super) step: Vector2<f64>,
    /// The variances of the step and of the turn.
    step_variance: f64,
    turn_variance: f64,
}

impl Motion {
    pub(super) fn between(stances: Option<(Stance, Stance)>, seconds: f64, odometry_error: f64) -> Self {
        let square = |number: f64| number * number;
        let known = stances.map(|(before, now)| {
            let now_from_before = now.world_from_ground().inverse() * before.world_from_ground();
            let ([[cos, sin, _], ..], origin) = (now_from_before.axes(), now_from_before.origin());
            let (step, error) = (-Vector2::new(origin.x, origin.y), square(odometry_error) * ERROR_SPAN);
            Self {
                seconds,
                rotation: Matrix2::new(cos, -sin, sin, cos),
                step,
                step_variance: error * step.norm(),
                turn_variance: error * libm::atan2(sin, cos).abs() + square(HEADING_WANDER) * seconds,
            }
        });
        known.filter(|motion| motion.step.norm() < LEAP * seconds.max(1.0)).unwrap_or(Self {
            seconds,
            rotation: Matrix2::identity(),
            step: Vector2::zeros(),
            step_variance: square(UNKNOWN_SPEED * seconds),
            turn_variance: square(UNKNOWN_TURN_RATE * seconds),
        })
    }

    /// What it adds to the covariance of something that lies at `place`.
    pub(super) fn noise_at(&self, place: Vector2<f64>) -> Matrix2<f64> {
        let swing = Vector2::new(-place.y, place.x);
        Matrix2::identity() * self.step_variance + swing * swing.transpose() * self.turn_variance
    }
}
