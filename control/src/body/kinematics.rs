//! What legs and arms have in common.

use glam::DVec2;

/// The joint angles of two links in a plane.
pub(super) struct TwoLinkAngles {
    /// The first link's angle, from the plane's x axis towards its y axis.
    pub(super) base: f64,
    /// The second link's angle from the first. It is never positive.
    pub(super) bend: f64,
}

/// The angles that put the end of two links at a target, or as near to it as they reach.
pub(super) fn two_link_inverse_kinematics(first: f64, second: f64, target: DVec2) -> TwoLinkAngles {
    let DVec2 { x, y } = target;
    let cosine = (x * x + y * y - first * first - second * second) / (2.0 * first * second);
    let bend = -cosine.clamp(-1.0, 1.0).acos();
    let base = y.atan2(x) - (second * bend.sin()).atan2(first + second * bend.cos());
    TwoLinkAngles { base, bend }
}

/// Goes from 0 to 1 as `progress` does, starting and ending at rest.
pub(super) fn smoothstep(progress: f64) -> f64 {
    let t = progress.clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}
