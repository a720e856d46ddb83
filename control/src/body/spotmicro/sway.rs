//! How a walk keeps its trunk over the three feet that are down.
//!
//! The trunk sways to the right while the left legs step, and to the left while the right legs do. That is enough for
//! walking straight ahead. Starts, turns and walking backwards leave the feet elsewhere, and need a correction.

use std::f64::consts::{FRAC_PI_2, TAU};

use glam::{DVec2, dvec2};

/// The sway's amplitude, as a share of a foot's distance to the side.
const AMPLITUDE_SHARE: f64 = 0.37;
/// The static stability margin that the correction aims for, as a share of the same distance.
const MARGIN_SHARE: f64 = 0.2;
/// The time constant of the correction, as a share of the gait's period.
const CORRECTION_TIME_SHARE: f64 = 0.08;

/// The edge of the support triangle that faces a raised foot. It joins that foot's two neighbours.
#[derive(Clone, Copy)]
pub(super) struct SupportEdge {
    pub(super) ends: [DVec2; 2],
    /// Any point on the raised foot's side of the edge.
    pub(super) outside: DVec2,
}

impl SupportEdge {
    /// The shortest move that puts a point at least `margin` inside the edge.
    fn push_inside(&self, point: DVec2, margin: f64) -> DVec2 {
        let [start, end] = self.ends;
        let normal = (end - start).perp().normalize_or_zero();
        let inward = normal * normal.dot(start - self.outside).signum();
        inward * (margin - inward.dot(point - start)).max(0.0)
    }
}

#[derive(Clone, Copy)]
pub(super) struct Sway {
    amplitude: f64,
    margin: f64,
    correction: DVec2,
}

impl Sway {
    /// `half_track` is how far to the side of the body's middle a foot stands.
    pub(super) fn new(half_track: f64) -> Self {
        Self { amplitude: AMPLITUDE_SHARE * half_track, margin: MARGIN_SHARE * half_track, correction: DVec2::ZERO }
    }

    /// Moves the correction on by `phase_step`, towards what the swings that are left of this half cycle need.
    pub(super) fn correct(&mut self, edges: impl Iterator<Item = SupportEdge>, phase: f64, phase_step: f64) {
        let full_sway = dvec2(0.0, if phase < 0.5 { -self.amplitude } else { self.amplitude });
        let needed = edges.fold(full_sway, |trunk, edge| trunk + edge.push_inside(trunk, self.margin)) - full_sway;
        self.correction = self.correction.lerp(needed, (phase_step / CORRECTION_TIME_SHARE).min(1.0));
    }

    /// The trunk's shift at a phase of the cycle.
    pub(super) fn shift(&self, phase: f64) -> DVec2 {
        // A sine with flattened peaks, which stays near its amplitude through both swings of a side.
        let wave = (FRAC_PI_2 * (TAU * phase).sin()).sin();
        dvec2(0.0, -self.amplitude * wave) + self.correction
    }
}
