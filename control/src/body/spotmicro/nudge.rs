//! A slow sway of the trunk over the standing feet.
//!
//! A hen may peck at the robot's side or lie against it, where the camera does not see her, and the first step would
//! kick her. A gentle push makes her move away.

use glam::{DVec2, dvec2};

/// The trunk goes to these points in turn, which brings it a centimetre nearer to a hen on any side. In metres.
const WAYPOINTS: [DVec2; 3] = [dvec2(0.012, 0.0), dvec2(-0.01, 0.012), dvec2(-0.01, -0.012)];
/// In metres a second.
const SPEED: f64 = 0.013;

#[derive(Default)]
pub(super) struct Nudge {
    /// How far the trunk is from its place.
    pub(super) shift: DVec2,
    /// The waypoints that are still ahead.
    waypoints: &'static [DVec2],
}

impl Nudge {
    pub(super) fn is_under_way(&self) -> bool {
        !self.waypoints.is_empty()
    }

    /// Goes on with the sway, or begins one.
    pub(super) fn advance(&mut self, seconds: f64) {
        if !self.is_under_way() {
            self.waypoints = &WAYPOINTS;
        }
        self.shift = self.shift.move_towards(self.waypoints[0], SPEED * seconds);
        if self.shift == self.waypoints[0] {
            self.waypoints = &self.waypoints[1..];
        }
    }

    /// Breaks the sway off, and brings the trunk back towards its place. The robot may walk meanwhile.
    pub(super) fn recentre(&mut self, seconds: f64) {
        self.waypoints = &[];
        self.shift = self.shift.move_towards(DVec2::ZERO, SPEED * seconds);
    }
}
