//! What the controller reports of its mission.

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use super::{Header, Pose, Vector3};
use crate::wire::{name, text};

/// The controller's state, as the word that `clutch/status` carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum StateName {
    /// At rest, before any mission.
    Idle,
    /// Looking for eggs.
    Searching,
    /// Going to an egg.
    Approaching,
    /// Picking an egg up.
    Grasping,
    /// Going home, or lying down there.
    Returning,
    /// Driven by hand.
    Driving,
    /// At rest, after a mission.
    Done,
    /// Still, until it is told to start.
    Paused,
    /// Still, until it is released.
    Stopped,
    /// Limp, until it is released.
    Fault,
    /// No status has come yet, or it has a word from a later release.
    #[default]
    Unknown,
}

impl StateName {
    /// Whether the robot carries out an order to move.
    pub fn is_moving(self) -> bool {
        matches!(self, Self::Searching | Self::Approaching | Self::Grasping | Self::Returning | Self::Driving)
    }
}

/// What became of an egg.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Fate {
    /// It is still to be collected.
    Waiting,
    /// It is in the basket.
    Collected,
    /// No path leads to it.
    Unreachable,
    /// Every grasp missed it.
    NotGrasped,
    /// It was not seen well enough from nearby.
    NotSeenAgain,
    /// The basket was full first.
    BasketFull,
    /// The battery was low first.
    BatteryLow,
    /// The robot was sent home first.
    SentHome,
    /// The mission ended early for another reason, which the status gives.
    Interrupted,
    /// It was picked and may be in the basket, but the camera did not show that.
    Unconfirmed,
    /// A word from a later release.
    #[default]
    Unknown,
}

impl Fate {
    /// Whether the robot has given the egg up.
    pub fn is_given_up(self) -> bool {
        !matches!(self, Self::Waiting | Self::Collected)
    }
}

/// `clutch_msgs/msg/KnownEgg`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct KnownEgg {
    /// In the pen's frame.
    pub position: Vector3,
    /// What became of it.
    #[serde(with = "name")]
    pub fate: Fate,
}

/// `clutch_msgs/msg/Status`: what the mission is doing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Status {
    /// When the status was true.
    pub header: Header,
    /// The controller's state.
    #[serde(with = "name")]
    pub state: StateName,
    /// Why it keeps still, has ended or refuses something: one of the constants here, or a sentence.
    #[serde(deserialize_with = "text")]
    pub reason: String,
    /// The battery's voltage, or 0 if that is not known.
    pub volts: f32,
    /// The robot's estimated pose in the pen.
    pub pose: Pose,
    /// The waypoints that are still ahead.
    pub plan: Vec<Vector3>,
    /// All eggs that the mission has found.
    pub eggs: Vec<KnownEgg>,
}

impl Status {
    /// The reason while it has no fresh frame.
    pub const BLIND: &str = "blind";
    /// The reason while a hen is near.
    pub const HEN: &str = "hen";
    /// The reason once the battery is empty.
    pub const BATTERY: &str = "battery";

    /// How many eggs it has put in the basket.
    pub fn collected(&self) -> usize {
        self.eggs.iter().filter(|egg| egg.fate == Fate::Collected).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wire::{decode, encode};

    #[test]
    fn a_fate_is_a_string_on_the_wire_and_a_later_word_is_still_read() {
        let egg = KnownEgg { fate: Fate::NotSeenAgain, ..KnownEgg::default() };
        assert_eq!(encode(&egg), encode(&(Vector3::default(), "not_seen_again")));
        assert_eq!(decode::<KnownEgg>(&encode(&egg)).unwrap(), egg);
        assert_eq!(decode::<KnownEgg>(&encode(&(Vector3::default(), "eaten"))).unwrap().fate, Fate::Unknown);
    }
}
