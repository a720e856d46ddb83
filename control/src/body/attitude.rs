//! Which way the body faces and leans, from its IMU: a complementary filter.

use glam::{DQuat, DVec3, EulerRot};

use crate::Inertia;

/// How fast gravity corrects the tilt, each second: at rest, and while the steps shake the accelerometer.
const TRUST_AT_REST: f64 = 3.0;
const TRUST_IN_MOTION: f64 = 0.25;
/// After so many seconds at rest, what the gyroscope reads is its bias; and that is averaged over so many at most.
const SETTLING: f64 = 0.5;
const BIAS_TIME: f64 = 10.0;
/// In radians a second: a reading that is greater, or that changes by more, is no bias. The robot is being carried.
const MOST_BIAS: f64 = 0.6;
const MOST_CHANGE: f64 = 0.05;
const RECENT_TIME: f64 = 0.1;
const GRAVITY: f64 = 9.81;

#[derive(Debug, Default)]
pub(super) struct Attitude {
    /// `None` before the first reading.
    world_from_body: Option<DQuat>,
    bias: DVec3,
    /// The mean of the last readings.
    recent: DVec3,
    /// The seconds that the bias is the mean of, and those since the last motion.
    learnt: f64,
    rested: f64,
}

impl Attitude {
    pub(super) fn update(&mut self, inertia: Inertia, seconds: f64, is_moving: bool) {
        let (turning, up) = (DVec3::from(inertia.turning), DVec3::from(inertia.acceleration) / GRAVITY);
        let is_carried = turning.length() > MOST_BIAS || turning.distance(self.recent) > MOST_CHANGE;
        self.recent = self.recent.lerp(turning, (seconds / RECENT_TIME).min(1.0));
        self.rested = if is_moving || is_carried { 0.0 } else { self.rested + seconds };
        if self.rested > SETTLING {
            self.learnt = (self.learnt + seconds).min(BIAS_TIME);
            self.bias = self.bias.lerp(turning, seconds / self.learnt);
        }
        let turn =
            self.world_from_body.unwrap_or_else(|| DQuat::from_rotation_arc(up.normalize_or(DVec3::Z), DVec3::Z));
        let trust = if self.rested > SETTLING { TRUST_AT_REST } else { TRUST_IN_MOTION };
        let correction = up.cross(turn.inverse() * DVec3::Z) * trust;
        self.world_from_body =
            Some((turn * DQuat::from_scaled_axis((turning - self.bias + correction) * seconds)).normalize());
    }

    /// Heading, pitch and roll.
    pub(super) fn angles(&self) -> [f64; 3] {
        self.world_from_body.unwrap_or_default().to_euler(EulerRot::ZYX).into()
    }

    /// The angle between its up and the world's.
    pub(super) fn tilt(&self) -> f64 {
        (self.world_from_body.unwrap_or_default() * DVec3::Z).angle_between(DVec3::Z)
    }
}
