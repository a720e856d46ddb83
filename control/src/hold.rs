//! Why the robot holds still although it was told to move, and for how long it may.

use clutch_bus::messages::Status;

use crate::Ending;
use crate::source_filter::SourceProblem;

/// What forbids moving.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Hold {
    Blind,
    /// Frames arrive, and are refused.
    Source(SourceProblem),
    NoOdometry,
    /// What a restart must know of the next move is not yet on the disk.
    Saving,
    /// The same, and the last attempt failed for this reason.
    CannotSave(String),
    PluggedIn,
    Hen,
}

impl Hold {
    /// The status's `reason`.
    pub(crate) fn reason(&self) -> String {
        match self {
            Self::Blind => Status::BLIND.into(),
            Self::NoOdometry => "no odometry".into(),
            Self::Hen => Status::HEN.into(),
            Self::Saving => String::new(),
            Self::Source(_) | Self::CannotSave(_) | Self::PluggedIn => self.explanation(),
        }
    }

    /// A sentence for the owner, with the remedy.
    pub(crate) fn explanation(&self) -> String {
        match self {
            Self::Blind => "it is blind; start perception, or see `clutch status`".into(),
            Self::Source(problem) => problem.to_string(),
            Self::NoOdometry => "its frames have no odometry; check what sends clutch/odom".into(),
            Self::Saving => "it is saving its state".into(),
            Self::CannotSave(error) => error.clone(),
            Self::PluggedIn => "it is plugged in; unplug the charger".into(),
            Self::Hen => "a hen is near".into(),
        }
    }

    /// How a mission ends if this does not pass.
    pub(crate) fn ending(&self) -> Ending {
        match self {
            Self::Blind | Self::Source(_) => Ending::Blind,
            Self::NoOdometry => Ending::NoOdometry,
            Self::Saving | Self::CannotSave(_) => Ending::CannotSave,
            Self::PluggedIn => Ending::PluggedIn,
            Self::Hen => Ending::Hen,
        }
    }
}

/// The time spent waiting, less the time spent working since. A cause that comes and goes therefore adds up too.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct WaitTimer {
    seconds: f64,
}

impl WaitTimer {
    pub(crate) fn update(&mut self, is_waiting: bool, seconds: f64) {
        self.seconds = (self.seconds + if is_waiting { seconds } else { -seconds }).max(0.0);
    }

    pub(crate) fn exceeds(&self, limit: f64) -> bool {
        self.seconds > limit
    }
}
