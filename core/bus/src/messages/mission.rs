//! What the mission is told, asks for and reports.

use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, FromRepr};

use super::{Header, Pose, Twist, Vector3};
use crate::wire::text;

/// `clutch_msgs/msg/Marker`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Marker {
    /// Its number in the AprilTag family 36h11.
    pub id: u32,
    /// Its middle, in the robot's ground frame.
    pub position: Vector3,
}

/// `clutch_msgs/msg/Markers`: the markers of one frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Markers {
    /// As in [`super::Sightings`].
    pub header: Header,
    /// The body's pose at the moment of capture.
    pub pose: Pose,
    /// The markers, in no particular order.
    pub markers: Vec<Marker>,
}

/// `clutch_msgs/msg/Grasp`: what the mission asks of a gripper.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Grasp {
    /// Each request has a new id.
    pub id: u32,
    /// [`Grasp::PICK`], [`Grasp::STOW`] or [`Grasp::REST`].
    pub action: u8,
    /// While this is set, the gripper must keep still.
    pub hold: bool,
    /// Where to stow the egg, counted from 0.
    pub pocket: u8,
    /// The egg's middle, in the robot's ground frame.
    pub position: Vector3,
    /// As in [`super::EggTrack`].
    pub width: f32,
    /// As in [`super::EggTrack`].
    pub heading: f32,
}

impl Grasp {
    /// Take the egg, and hold it out of the camera's view.
    pub const PICK: u8 = 1;
    /// Put what the jaws hold into the pocket.
    pub const STOW: u8 = 2;
    /// Open the jaws and rest.
    pub const REST: u8 = 3;
}

/// `std_msgs/msg/UInt32`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UInt32 {
    /// The number.
    pub data: u32,
}

/// `clutch_msgs/msg/BaseStatus`: what another body says of itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BaseStatus {
    /// [`BaseStatus::BATTERY_ENOUGH`] or [`BaseStatus::BATTERY_LOW`]. Any other number means that it is empty.
    pub battery: u8,
    /// The battery's voltage, or 0 if that is not known.
    pub volts: f32,
    /// Why the body cannot go on; empty when all is well.
    #[serde(deserialize_with = "text")]
    pub fault: String,
}

impl BaseStatus {
    /// The battery has enough to work.
    pub const BATTERY_ENOUGH: u8 = 0;
    /// It has enough to go home.
    pub const BATTERY_LOW: u8 = 1;
}

/// `clutch_msgs/msg/Teleop`: a velocity from a person's hand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Teleop {
    /// Only a forward speed and a turn rate count.
    pub twist: Twist,
    /// The robot halts this many seconds after the message arrives.
    pub lifetime: f32,
}

impl Teleop {
    /// No velocity lives for longer.
    pub const MAX_LIFETIME: Duration = Duration::from_millis(250);
}

/// What a controller can be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, Display, EnumString, FromRepr)]
#[serde(from = "u8", into = "u8")]
#[strum(serialize_all = "snake_case")]
#[repr(u8)]
pub enum Order {
    /// The emergency stop. It lasts until it is released, also across a restart.
    Stop,
    /// Clears the emergency stop, or a fault. The robot stays still.
    Release,
    /// Begins a mission, or goes on with one.
    Start,
    /// Keeps still until told to start.
    Pause,
    /// Ends the mission, at home.
    Home,
    /// The owner has emptied the basket.
    Emptied,
    /// The owner has put the robot down at home.
    Placed,
    /// Stands, and follows [`Teleop`].
    Drive,
}

impl Order {
    /// Whether the robot may move because of it.
    pub fn causes_motion(self) -> bool {
        matches!(self, Self::Start | Self::Home | Self::Drive)
    }
}

impl From<Order> for u8 {
    fn from(order: Order) -> Self {
        order as Self
    }
}

impl From<u8> for Order {
    /// An unknown order is taken for a stop, since its sender has lost control of the robot.
    fn from(number: u8) -> Self {
        Self::from_repr(number).unwrap_or(Self::Stop)
    }
}

/// `clutch_msgs/msg/Command`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Command {
    /// The same command may be sent again until it is answered, and is obeyed once.
    pub id: u64,
    /// What to do.
    pub order: Order,
}

impl Command {
    /// A controller whose camera rests waits at most this long for frames, before it answers an order to move.
    pub const MAX_WAKE_TIME: Duration = Duration::from_secs(8);

    /// A command with a random id.
    pub fn new(order: Order) -> Self {
        Self { id: RandomState::new().hash_one(std::process::id()), order }
    }

    /// How long its sender should wait for the receipt.
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(5) + if self.order.causes_motion() { Self::MAX_WAKE_TIME } else { Duration::ZERO }
    }
}

/// `clutch_msgs/msg/Receipt`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Receipt {
    /// Whether the order was carried out in full.
    pub obeyed: bool,
    /// What the robot does now, or why it refuses, for people to read.
    #[serde(deserialize_with = "text")]
    pub words: String,
}
