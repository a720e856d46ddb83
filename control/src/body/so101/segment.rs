//! One smooth motion of all joints but the jaw, which starts and ends at rest.

use super::kinematics::{HandPose, forward_kinematics};
use super::{Angles, JAW, So101};
use crate::body::kinematics::smoothstep;

/// The mean speed of each joint, in radians a second. Its peak is half as much again, which the torque limits allow.
const JOINT_SPEEDS: [f64; JAW] = [1.05, 0.95, 0.85, 1.0, 0.95];
const MIN_DURATION: f64 = 0.25;
/// A path's speed is judged in so many pieces.
const PIECES: u8 = 8;

#[derive(Clone, Copy)]
enum Path {
    /// Straight in the hand's coordinates.
    Hand {
        from: HandPose,
        to: HandPose,
    },
    Joints {
        from: Angles,
        to: Angles,
    },
}

#[derive(Clone, Copy)]
pub(super) struct Segment {
    path: Path,
    duration: f64,
    elapsed: f64,
}

impl Segment {
    /// A motion in which the hand's mean speed is at most `max_speed`, in metres a second.
    pub(super) fn to_pose(model: &So101, from: &Angles, to: HandPose, max_speed: f64) -> Self {
        let from = forward_kinematics(from);
        Self::along(model, Path::Hand { from, to }, from.position().distance(to.position()) / max_speed)
    }

    pub(super) fn to_angles(model: &So101, from: &Angles, to: Angles) -> Self {
        Self::along(model, Path::Joints { from: *from, to }, 0.0)
    }

    fn along(model: &So101, path: Path, min_duration: f64) -> Self {
        let mut duration = min_duration.max(MIN_DURATION);
        for piece in 0..PIECES {
            let [start, end] = [piece, piece + 1].map(|count| f64::from(count) / f64::from(PIECES));
            let [from, to] = [start, end].map(|progress| path.at(model, smoothstep(progress)));
            for joint in 0..JAW {
                let peak_speed = 1.5 * JOINT_SPEEDS[joint];
                duration = duration.max(f64::from(PIECES) * (to[joint] - from[joint]).abs() / peak_speed);
            }
        }
        Self { path, duration, elapsed: 0.0 }
    }

    /// Moves `target` on by some seconds, and says whether it has arrived.
    pub(super) fn advance(&mut self, model: &So101, target: &mut Angles, seconds: f64) -> bool {
        self.elapsed += seconds;
        let angles = self.path.at(model, smoothstep(self.elapsed / self.duration));
        target[..JAW].copy_from_slice(&angles[..JAW]);
        self.elapsed >= self.duration
    }
}

impl Path {
    fn at(&self, model: &So101, fraction: f64) -> Angles {
        match *self {
            Self::Hand { from, to } => model.angles_for(from.lerp(to, fraction)),
            Self::Joints { from, to } => {
                std::array::from_fn(|joint| from[joint] + (to[joint] - from[joint]) * fraction)
            }
        }
    }
}
