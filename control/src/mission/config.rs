//! What the mission is told of the robot.

use clutch_bus::messages::Twist;

use super::BlindSpots;
use crate::body::ArmAbilities;

/// The robot's size and limits, as far as the mission needs them. Lengths are in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MissionConfig {
    /// The top speed, in metres a second.
    pub max_speed: f64,
    /// The top turn rate, in radians a second.
    pub max_turn_rate: f64,
    /// The radius of the robot's footprint: the circle that holds it as it turns.
    pub radius: f64,
    /// As [`Base::is_round`](crate::body::Base::is_round) says.
    pub(crate) is_round: bool,
    /// How far ahead of the robot's centre an egg is picked up.
    pub reach: f64,
    /// What more the arm can do. That is known only of the robot's own.
    pub(crate) arm: ArmAbilities,
    /// How far from the robot's centre the camera can be trusted to find an egg.
    pub detection_range: f64,
    /// The robot holds still while a hen is nearer than this to its footprint.
    pub hen_distance: f64,
    /// Where the camera cannot see a hen. They are worked out for the camera and for `radius`.
    pub blind_spots: BlindSpots,
    /// The width of a typical egg.
    pub egg_width: f64,
    /// How many eggs the basket holds.
    pub pockets: u8,
    /// The standard deviation of the odometry, as a share of the distance travelled.
    pub odometry_error: f64,
}

impl Default for MissionConfig {
    fn default() -> Self {
        Self {
            max_speed: 0.2,
            max_turn_rate: 0.8,
            radius: 0.21,
            is_round: false,
            reach: 0.3,
            arm: ArmAbilities::default(),
            detection_range: 1.0,
            hen_distance: 0.15,
            blind_spots: BlindSpots::default(),
            egg_width: 0.044,
            pockets: 6,
            odometry_error: 0.15,
        }
    }
}

impl MissionConfig {
    pub(super) fn max_reach(&self) -> f64 {
        self.reach + self.arm.spare_reach
    }

    /// A forward speed and a turn rate, each clamped to its limit.
    pub(super) fn limited_twist(&self, forward: f64, turn: f64) -> Twist {
        Twist::planar(
            forward.clamp(-self.max_speed, self.max_speed),
            turn.clamp(-self.max_turn_rate, self.max_turn_rate),
        )
    }
}
