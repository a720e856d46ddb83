//! Why a mission turns home, and how it ends.

use clutch_bus::messages::{Fate, Outcome, Status};

/// Why the robot goes home.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recall {
    /// The pen is searched, and no egg waits.
    Searched,
    /// The owner sent it home.
    Ordered,
    /// The battery is low.
    BatteryLow,
    /// Every pocket may hold an egg.
    BasketFull,
    /// It has spent most of its time waiting for hens.
    Hens,
    /// It has found nothing new, and reached no egg, for too long.
    NoProgress,
}

impl Recall {
    /// What becomes of the eggs that still wait.
    pub(crate) fn fate(self) -> Fate {
        match self {
            Self::Searched | Self::NoProgress => Fate::Unreachable,
            Self::Ordered => Fate::SentHome,
            Self::BatteryLow => Fate::BatteryLow,
            Self::BasketFull => Fate::BasketFull,
            Self::Hens => Fate::Interrupted,
        }
    }

    pub(crate) fn cause(self) -> &'static str {
        match self {
            Self::Searched => "the pen is searched",
            Self::Ordered => "it was sent home",
            Self::BatteryLow => "the battery is low",
            Self::BasketFull => "the basket is full",
            Self::Hens => "hens were in its way for too long",
            Self::NoProgress => "it made no progress for too long",
        }
    }
}

/// How a mission ended. In every case but the first, the robot lies down where it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The robot is at home.
    AtHome(Recall),
    /// It found no way home.
    HomeUnreachable,
    /// The battery is too low to walk.
    BatteryEmpty,
    /// It had no frames that it could use.
    Blind,
    /// The base sent no odometry.
    NoOdometry,
    /// The odometry jumped.
    OdometryJumped,
    /// The markers did not tell it where it is.
    Lost,
    /// A hen stayed too near, and it could not get away.
    Hen,
    /// It did not move as it was told to.
    Stuck,
    /// It could not save what a restart must know.
    CannotSave,
    /// It was plugged in, and stayed so.
    PluggedIn,
    /// Without a pen: it had no egg to go to.
    NoEgg,
}

impl Ending {
    pub(crate) fn outcome(self) -> Outcome {
        match self {
            Self::AtHome(Recall::Searched) => Outcome::Searched,
            Self::AtHome(Recall::Ordered) => Outcome::SentHome,
            Self::AtHome(Recall::BatteryLow) => Outcome::BatteryLow,
            Self::AtHome(Recall::BasketFull) => Outcome::BasketFull,
            Self::AtHome(Recall::Hens | Recall::NoProgress) => Outcome::GaveUp,
            _ => Outcome::Failed,
        }
    }

    /// The status's `reason`. It is empty where the mission ended as intended.
    pub(crate) fn reason(self) -> &'static str {
        match self {
            Self::AtHome(recall @ (Recall::Hens | Recall::NoProgress)) => recall.cause(),
            Self::AtHome(_) => "",
            Self::HomeUnreachable => "it could not get home; carry it there, and `clutch send placed`",
            Self::BatteryEmpty => Status::BATTERY,
            Self::Blind => "it was blind for too long; `clutch status` says how perception is",
            Self::NoOdometry => "it had no odometry for too long; check what sends clutch/odom",
            Self::OdometryJumped => "its odometry jumped, so it is lost; check what sends clutch/odom",
            Self::Lost => "it is lost, and its markers did not help; carry it home, and `clutch send placed`",
            Self::Hen => "a hen stayed in its way for too long; if there is none, clean the lens",
            Self::Stuck => "it is stuck; free it, and check that every servo moves",
            Self::CannotSave => "it could not save its state; see the controller's log",
            Self::PluggedIn => "it was plugged in on its way",
            Self::NoEgg => "it had no egg to go to for too long",
        }
    }
}
