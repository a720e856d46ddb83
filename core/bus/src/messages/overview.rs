//! What the controller reports to those who look after the robot.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{Display, EnumString, IntoStaticStr};

use super::{Stamp, Status};
use crate::Time;
use crate::wire::{name, text};

/// What a mission is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Purpose {
    /// To collect eggs.
    Collect,
    /// To see the pen, for a map.
    Explore,
    /// The robot is only driven by hand, or sent home.
    #[default]
    Move,
}

/// How a mission has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    /// There has been no mission, or the word is from a later release.
    #[default]
    None,
    /// It has not ended. It may be paused or stopped.
    UnderWay,
    /// At home, with the whole pen searched.
    Searched,
    /// At home, with every pocket in use.
    BasketFull,
    /// At home, with a low battery.
    BatteryLow,
    /// At home, as it was told.
    SentHome,
    /// At home, after too long without progress.
    GaveUp,
    /// The robot could not go on, and stays where it is.
    Failed,
    /// The robot was carried home or held at home, or its controller ended.
    Interrupted,
}

impl Outcome {
    /// Whether the robot did all that it could have done.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Searched | Self::BasketFull)
    }
}

/// How much is left in the battery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum BatteryLevel {
    /// Enough to work, or not known.
    #[default]
    Enough,
    /// Enough to go home.
    Low,
    /// Too little to walk.
    Empty,
}

/// Whether a charger's cable holds the robot.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Display, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum ChargerState {
    /// The robot cannot tell.
    #[default]
    Unknown,
    /// It does.
    PluggedIn,
    /// It does not.
    Unplugged,
}

/// `clutch_msgs/msg/MissionSummary`: the mission that is under way, or else the last one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct MissionSummary {
    /// Each mission has another, also across restarts. It is 0 before the first.
    pub id: u64,
    /// What it is for.
    #[serde(with = "name")]
    pub purpose: Purpose,
    /// How it has ended.
    #[serde(with = "name")]
    pub outcome: Outcome,
    /// Why it gave up or failed.
    #[serde(deserialize_with = "text")]
    pub reason: String,
    /// On the controller's monotonic clock.
    pub started: Stamp,
    /// While the mission is under way, this is now.
    pub ended: Stamp,
}

impl MissionSummary {
    /// Whether it has begun and not ended.
    pub fn is_under_way(&self) -> bool {
        self.outcome == Outcome::UnderWay
    }

    /// How long it took, or has taken so far.
    pub fn duration(&self) -> Duration {
        Time::from(self.ended).since(self.started.into())
    }
}

/// `clutch_msgs/msg/Overview`: all that an owner asks of a robot, as of one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    /// Its eggs are those of `mission`.
    pub status: Status,
    /// The present or the last mission.
    pub mission: MissionSummary,
    /// How many eggs the basket holds. It is 0 without a pen.
    pub pockets: u8,
    /// How many pockets may be full.
    pub used_pockets: u8,
    /// What the battery's voltage means.
    #[serde(with = "name")]
    pub battery: BatteryLevel,
    /// The share of its charge that is left, or NaN.
    pub charge: f32,
    /// Whether the robot is plugged in.
    #[serde(with = "name")]
    pub charger: ChargerState,
    /// Whether it is known to be at home.
    pub at_home: bool,
    /// Whether the controller has stopped asking for frames.
    pub standby: bool,
    /// Whether the robot lies, and its battery is so low that the computer should be switched off.
    pub flat: bool,
}

impl Overview {
    /// Whether the controller runs missions, and does not only steer for the nearest egg.
    pub fn has_pen(&self) -> bool {
        self.pockets > 0
    }

    /// Whether every pocket may hold an egg.
    pub fn is_basket_full(&self) -> bool {
        self.has_pen() && self.used_pockets >= self.pockets
    }
}
