//! What carries the arm: it takes a velocity, and gives odometry.

use clutch_bus::messages::{BatteryLevel, Twist};
use clutch_geometry::BodyPose;

use super::ArmState;
use crate::{Fault, OdometryCorrection};

/// What is asked of a base for the next control period.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BaseCommand {
    /// Whether to be ready to move. If not, the base comes to rest once its arm has, and switches its servos off.
    pub up: bool,
    /// Whether to keep the present pose, whatever else is asked.
    pub hold: bool,
    /// The velocity.
    pub twist: Twist,
    /// Whether to begin a slow sway.
    pub nudge: bool,
    /// What the arm on it does.
    pub arm: ArmState,
}

/// The voltages that divide the levels of the battery.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BatteryThresholds {
    /// Below this the robot goes home.
    pub low_volts: f64,
    /// Below this it lies down where it is.
    pub empty_volts: f64,
}

/// What is known of a battery.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BatteryState {
    /// The voltage, or 0 if it is not known.
    pub volts: f64,
    /// What that voltage means.
    pub level: BatteryLevel,
    /// The share of its charge that is left.
    pub charge: Option<f64>,
    /// Whether it has stayed empty for so long that the computer should no longer draw on it.
    pub is_flat: bool,
}

/// What a base reports.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BaseState {
    /// The odometry, if it is fresh.
    pub body_pose: Option<BodyPose>,
    /// Whether the base is ready to move.
    pub is_up: bool,
    /// Whether the base is at rest, and may be left so.
    pub is_down: bool,
    /// Whether it is known to be in the middle of a motion, so that the arm must wait.
    pub is_moving: bool,
    /// Whether it is a walker that is taking steps.
    pub is_stepping: bool,
    /// Whether a sway is under way.
    pub is_nudging: bool,
    /// Whether it has just stopped, because its feedback showed that it could not move.
    pub is_blocked: bool,
    /// What is known of the battery.
    pub battery: BatteryState,
}

/// The fastest that a base can move, however fast it is told to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TopSpeeds {
    /// In metres a second.
    pub forward: f64,
    /// In metres a second. It is 0 for a base that cannot move sideways.
    pub sideways: f64,
    /// In radians a second.
    pub turn: f64,
}

/// How high a base holds its arm.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Posture {
    /// How much higher it stands than when the places of its arm and its camera were measured.
    pub rise: f64,
    /// How far it can lower itself for a pick.
    pub max_crouch: f64,
}

/// Legs or wheels. In each control period it senses, its arm takes a step, and then it drives.
pub trait Base: Send {
    /// Reads its sensors, `seconds` after the last time.
    fn sense(&mut self, seconds: f64) -> Result<BaseState, Fault>;

    /// Acts on a command for the same time.
    fn drive(&mut self, command: &BaseCommand, seconds: f64) -> Result<BaseState, Fault>;

    /// Switches its servos off at once, after a fault.
    fn switch_off(&mut self);

    /// Whether this program drives the base's hardware, and must therefore publish its odometry.
    fn is_local(&self) -> bool;

    /// The name and the position of each joint: as measured, or else as last commanded.
    fn joint_positions(&self) -> Vec<(&'static str, f64)> {
        Vec::new()
    }

    /// Its own limits. By default it has none, and goes only forwards and backwards.
    fn top_speeds(&self) -> TopSpeeds {
        TopSpeeds { forward: f64::INFINITY, sideways: 0.0, turn: f64::INFINITY }
    }

    /// Whether it fills the circle that holds it, so that a turn on the spot brings no part of it nearer to anything.
    fn is_round(&self) -> bool {
        false
    }

    /// By default its height is fixed.
    fn posture(&self) -> Posture {
        Posture::default()
    }

    /// What it does to its odometry.
    fn odometry_correction(&self) -> OdometryCorrection {
        OdometryCorrection::default()
    }

    /// Offers it what the markers have shown. If it takes that, perception gets better odometry too.
    fn set_odometry_correction(&mut self, _correction: OdometryCorrection) {}
}

/// The angle between the body's up and the world's, in radians.
pub(crate) fn tilt(body_pose: BodyPose) -> f64 {
    let angles = body_pose.angles();
    (angles.pitch.cos() * angles.roll.cos()).acos()
}
