//! Whether an order can be carried out, and what the owner is told.
//!
//! The [`State`] says which orders make sense at all. This module adds what the robot knows of itself, so that no
//! order is accepted and then not carried out.

use clutch_bus::messages::{ChargerState, Order};

use crate::body::BatteryState;
use crate::hold::Hold;
use crate::saved_state::SavedState;
use crate::{BatteryLevel, Fault, Recall, State};

/// Why an order is not obeyed, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Refusal {
    #[error("it is stopped; `clutch send release` first")]
    Stopped,
    #[error("{0}; then `clutch send release`")]
    Faulted(Fault),
    #[error("the stop button is still pressed; pull it out")]
    ButtonPressed,
    #[error("it is lying down, which takes a few seconds; only `clutch send stop` halts that")]
    LyingDown,
    #[error("it is on the move; `clutch send pause` first")]
    Moving,
    #[error("the controller is shutting down")]
    ShuttingDown,
    #[error("it is being calibrated")]
    Calibrating,
    #[error("it has no home, since the configuration has no [pen]")]
    NoPen,
    #[error("its arm is at work; let it finish with its egg")]
    UsingArm,
    #[error("its camera is waking up; try again in a moment")]
    Waking,
    #[error("{}", .0.explanation())]
    Held(Hold),
    #[error("the battery is low; charge it")]
    BatteryLow,
    #[error("the battery is empty; charge it, and check the servos' switch")]
    BatteryEmpty,
    #[error("the basket is full; empty it, and `clutch send emptied`")]
    BasketFull,
    #[error("it is lost; carry it home, and `clutch send placed`")]
    Lost,
    #[error("it is going home, since {}", .0.cause())]
    GoingHome(Recall),
}

/// What the program that has the robot is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Collect { pockets: u8, has_markers: bool },
    Follow,
    Calibrate,
}

/// How far a mission has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Phase {
    NoMission,
    Searching,
    Returning(Recall),
}

/// Whether the controller asks for frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wakefulness {
    Awake,
    Standby,
    /// It asks again, and none has come yet.
    Waking,
}

/// What the last step found.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Situation {
    pub(crate) role: Role,
    pub(crate) phase: Phase,
    pub(crate) hold: Option<Hold>,
    pub(crate) battery: BatteryState,
    pub(crate) charger: ChargerState,
    pub(crate) is_using_arm: bool,
    pub(crate) wakefulness: Wakefulness,
    /// An order to move sets it, and the next step clears it.
    pub(crate) wants_frames: bool,
    pub(crate) should_power_off: bool,
    pub(crate) is_shutting_down: bool,
}

impl Situation {
    /// Before the first step.
    pub(crate) fn new(role: Role) -> Self {
        Self {
            role,
            phase: Phase::NoMission,
            hold: Some(Hold::Blind),
            battery: BatteryState::default(),
            charger: ChargerState::Unknown,
            is_using_arm: false,
            wakefulness: Wakefulness::Awake,
            wants_frames: false,
            should_power_off: false,
            is_shutting_down: false,
        }
    }

    /// The words of the receipt, for an order that the state `before` allows.
    pub(crate) fn answer(&self, order: Order, before: &State, saved: &SavedState) -> Result<String, Refusal> {
        let words = match (order, before) {
            (Order::Start, _) => return self.answer_start(before, saved),
            (Order::Home, _) => self.answer_home(saved)?,
            (Order::Drive, _) => self.answer_drive(saved)?,
            (Order::Stop, _) => "stopped, until `clutch send release`",
            (Order::Pause, State::Idle | State::Done(_)) => "it is at rest",
            (Order::Pause, _) => "paused",
            (Order::Release, State::Stopped { fault: Some(_) }) => "released, but it has a fault; see `clutch status`",
            (Order::Release, State::Stopped { fault: None }) => "released; it keeps still until `clutch send start`",
            (Order::Release, State::Faulted(_)) => "the fault is cleared; it keeps still until `clutch send start`",
            (Order::Release, _) => "there was nothing to release",
            (Order::Emptied, _) => "the basket is empty",
            (Order::Placed, _) => "it is at home",
        };
        Ok(words.into())
    }

    /// What the owner of a robot at rest should know before the next start, if anything. A lack of frames or odometry
    /// is left out, since the other programs may not have been started yet.
    pub(crate) fn notice(&self, saved: &SavedState) -> Option<String> {
        if let Some(hold @ (Hold::Source(_) | Hold::CannotSave(_) | Hold::PluggedIn)) = &self.hold {
            return Some(hold.explanation());
        }
        let Role::Collect { pockets, has_markers } = self.role else { return None };
        if !saved.at_home && has_markers {
            return Some("it is lost, and will look for its markers when it is started".into());
        }
        let ready = self.check_place(has_markers, saved).and_then(|()| self.check_supplies(pockets, saved));
        ready.err().map(|refusal| refusal.to_string())
    }

    fn answer_start(&self, before: &State, saved: &SavedState) -> Result<String, Refusal> {
        let Role::Collect { pockets, has_markers } = self.role else {
            return match self.check_can_move() {
                Ok(()) => Ok("started".into()),
                // A replay that feeds the controller may be over before it could be followed by an order.
                Err(Refusal::Held(Hold::Blind)) => Ok("started; it keeps still until frames arrive".into()),
                Err(refusal) => Err(refusal),
            };
        };
        self.check_can_move()?;
        match self.phase {
            Phase::Returning(Recall::Ordered) | Phase::Searching => self.check_supplies(pockets, saved)?,
            Phase::Returning(recall) if matches!(before, State::Paused | State::Driving) => {
                return Ok(format!("going on home, since {}", recall.cause()));
            }
            Phase::Returning(recall) => return Err(Refusal::GoingHome(recall)),
            Phase::NoMission => {
                self.check_supplies(pockets, saved)?;
                self.check_place(has_markers, saved)?;
                if !saved.at_home {
                    return Ok("started; it is lost, so it first looks for its markers".into());
                }
            }
        }
        Ok(match saved.used_pockets.range(..pockets).count() {
            0 => "started".into(),
            used => format!("started; {used} of its {pockets} pockets are in use until `clutch send emptied`"),
        })
    }

    fn answer_home(&self, saved: &SavedState) -> Result<&'static str, Refusal> {
        let has_markers = match self.role {
            Role::Collect { has_markers, .. } => has_markers,
            Role::Follow => return Err(Refusal::NoPen),
            Role::Calibrate => return Err(Refusal::Calibrating),
        };
        self.check_can_move()?;
        if saved.at_home {
            return Ok("it is at home");
        }
        if self.phase != Phase::NoMission {
            return Ok("going home");
        }
        self.check_place(has_markers, saved)?;
        Ok("going home; it is lost, so it first looks for its markers")
    }

    /// A robot that is lost could not keep out of its zones.
    fn answer_drive(&self, saved: &SavedState) -> Result<&'static str, Refusal> {
        self.check_can_move()?;
        match self.role {
            Role::Follow => Err(Refusal::NoPen),
            _ if self.is_using_arm => Err(Refusal::UsingArm),
            _ if self.phase == Phase::NoMission && !saved.at_home => Err(Refusal::Lost),
            _ => Ok("it is being driven by hand"),
        }
    }

    /// The hold of a robot that is plugged in. It comes before any other.
    pub(crate) fn charger_hold(&self) -> Option<Hold> {
        (self.charger == ChargerState::PluggedIn).then_some(Hold::PluggedIn)
    }

    fn check_can_move(&self) -> Result<(), Refusal> {
        match &self.hold {
            _ if self.role == Role::Calibrate => Err(Refusal::Calibrating),
            _ if self.is_shutting_down => Err(Refusal::ShuttingDown),
            _ if self.battery.level == BatteryLevel::Empty => Err(Refusal::BatteryEmpty),
            Some(Hold::Blind | Hold::NoOdometry) if self.wakefulness != Wakefulness::Awake => Err(Refusal::Waking),
            // These two pass by themselves, or the robot goes round.
            None | Some(Hold::Hen | Hold::Saving) => Ok(()),
            Some(hold) => Err(Refusal::Held(hold.clone())),
        }
    }

    fn check_supplies(&self, pockets: u8, saved: &SavedState) -> Result<(), Refusal> {
        // The last pocket is in use from the moment that the arm sets off for it, and the mission then still goes on.
        let is_basket_full = saved.free_pocket(pockets).is_none() && self.phase != Phase::Searching;
        match self.battery.level {
            BatteryLevel::Empty => Err(Refusal::BatteryEmpty),
            BatteryLevel::Low => Err(Refusal::BatteryLow),
            BatteryLevel::Enough if is_basket_full => Err(Refusal::BasketFull),
            BatteryLevel::Enough => Ok(()),
        }
    }

    fn check_place(&self, has_markers: bool, saved: &SavedState) -> Result<(), Refusal> {
        if saved.at_home || has_markers { Ok(()) } else { Err(Refusal::Lost) }
    }
}
