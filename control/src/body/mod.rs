//! The reference body: a SpotMicro quadruped with a small arm.
//!
//! A velocity becomes four feet's places in the `gait`, and those become angles in each `leg`. A grasp becomes a way
//! for the jaws in `reach`, and angles in the `arm`. The IMU gives the `attitude`. The [`Quadruped`] joins them.
//! Lengths are in metres and angles in radians, in the ground frame of the standing robot.

mod arm;
mod attitude;
mod gait;
mod leg;
mod quadruped;
mod reach;

use std::ops::RangeInclusive;

pub use arm::Arm;
pub use gait::{Gait, Style};
pub use leg::Legs;
pub use quadruped::Quadruped;

/// The servos, in the order of [`Angles`].
pub const JOINTS: [&str; 16] = [
    "front_left_hip",
    "front_left_thigh",
    "front_left_knee",
    "front_right_hip",
    "front_right_thigh",
    "front_right_knee",
    "rear_left_hip",
    "rear_left_thigh",
    "rear_left_knee",
    "rear_right_hip",
    "rear_right_thigh",
    "rear_right_knee",
    "arm_turn",
    "arm_shoulder",
    "arm_elbow",
    "jaws",
];

/// An angle for each servo. [`Legs`] and [`Arm`] say where each is 0, and which way it counts.
pub type Angles = [f64; 16];

/// The robot's dimensions and limits.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Body {
    /// Its legs.
    pub legs: Legs,
    /// Its arm and its basket.
    pub arm: Arm,
    /// How it walks.
    pub gait: Gait,
    /// The angles that each servo may be sent to. The jaws' least is the limit of the grip.
    pub limits: [RangeInclusive<f64>; 16],
    /// How fast a servo may be sent on, in radians a second.
    pub joint_speed: f64,
    /// Beyond this tilt it has fallen.
    pub most_tilt: f64,
    /// Below these voltages it goes home, and lies down where it is.
    pub volts: [f64; 2],
}

impl Default for Body {
    fn default() -> Self {
        let range = |[least, most]: [f64; 2]| least.to_radians()..=most.to_radians();
        let (leg, arm) = (
            [[-30.0, 30.0], [-20.0, 110.0], [-158.0, -25.0]],
            [[-35.0, 215.0], [-40.0, 135.0], [-158.0, -20.0], [28.0, 130.0]],
        );
        Self {
            legs: Legs::default(),
            arm: Arm::default(),
            gait: Gait::default(),
            limits: std::array::from_fn(|joint| range(if joint < 12 { leg[joint % 3] } else { arm[joint - 12] })),
            joint_speed: 5.8,
            most_tilt: 30f64.to_radians(),
            volts: [7.0, 6.6],
        }
    }
}

impl Body {
    /// What keeps it from walking, or from picking an egg up `reach` ahead and stowing it; if anything does.
    pub fn flaw(&self, reach: f64) -> Option<&'static str> {
        let is_reached = |pads: [f64; 3]| {
            let hand = self.arm.hand_at(pads.into(), 0.0);
            let (angles, limits) = (self.arm.angles(hand), &self.limits[12..15]);
            let reached = self.arm.hand(angles);
            (reached.radius - hand.radius).hypot(reached.height - hand.height) < 1e-6
                && limits.iter().zip(angles).all(|(limits, angle)| limits.contains(&angle))
        };
        let flaws = [
            (
                self.gait.period * (1.0 - self.gait.duty) < 0.06,
                "a foot has under 0.06 s for its swing; lengthen the period, or lower the duty",
            ),
            (
                self.gait.height > 0.9 * (self.legs.links[1] + self.legs.links[2]),
                "the legs are too short for the gait's height; lower it",
            ),
            (
                self.limits[15].end() * self.arm.pinion < 0.04,
                "the jaws open to less than 80 mm; check the pinion and their limits",
            ),
            (
                !is_reached([reach, 0.0, 0.02 + self.legs.height - self.gait.height]),
                "the arm does not get to the floor at its reach; check both",
            ),
            (
                !self.arm.pockets.iter().all(|&[x, y, z]| is_reached([x, y, z + 0.03])),
                "the arm does not get to every pocket; check both",
            ),
        ];
        flaws.into_iter().find_map(|(is_so, flaw)| is_so.then_some(flaw))
    }
}

/// The two angles that put the end of two links at a point of their plane, or as near as they reach.
/// The first counts from the plane's first axis towards its second. The second is negative.
fn two_links([first, second]: [f64; 2], [along, across]: [f64; 2]) -> [f64; 2] {
    let cosine = (along * along + across * across - first * first - second * second) / (2.0 * first * second);
    let bend = -cosine.clamp(-1.0, 1.0).acos();
    [across.atan2(along) - (second * bend.sin()).atan2(first + second * bend.cos()), bend]
}

/// From 0 to 1, starting and ending at rest.
fn ease(share: f64) -> f64 {
    let share = share.clamp(0.0, 1.0);
    share * share * (3.0 - 2.0 * share)
}
