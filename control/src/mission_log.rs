//! Where one mission ends and the next begins, as the owner counts them: from an order to move, to a rest.

use std::hash::{BuildHasher, RandomState};

use clutch_bus::Time;
use clutch_bus::messages::{MissionSummary, Outcome, Purpose};

use crate::orders::Phase;
use crate::{Ending, State};

pub(crate) struct MissionLog {
    /// What the controller's missions are for, once they are started.
    purpose: Purpose,
    summary: MissionSummary,
    /// Whether the robot has set off in this mission. Until then, the status lists an earlier mission's eggs.
    has_set_off: bool,
    /// How it ends, while the robot lies down.
    ending: Option<Ending>,
}

impl MissionLog {
    pub(crate) fn new(purpose: Purpose) -> Self {
        Self { purpose, summary: MissionSummary::default(), has_set_off: false, ending: None }
    }

    pub(crate) fn summary(&self) -> &MissionSummary {
        &self.summary
    }

    pub(crate) fn has_set_off(&self) -> bool {
        self.has_set_off
    }

    /// Takes in the state after a step.
    pub(crate) fn update(&mut self, state: &State, phase: Phase, now: Time) {
        if !self.summary.is_under_way() {
            if !state.is_moving() {
                return;
            }
            let id = RandomState::new().hash_one(now.0).max(1);
            let summary = MissionSummary { id, outcome: Outcome::UnderWay, started: now.into(), ..Default::default() };
            *self = Self { summary, ..Self::new(self.purpose) };
        }
        self.summary.ended = now.into();
        self.has_set_off |= phase != Phase::NoMission;
        if state.is_working() {
            self.summary.purpose = self.purpose;
        }
        match (state, state.fault(), self.ending) {
            (_, Some(fault), _) => self.close(Outcome::Failed, &fault.0),
            (&State::LyingDown(ending), ..) => self.ending = Some(ending),
            (&State::Done(ending), ..) | (_, _, Some(ending)) => self.close(ending.outcome(), ending.reason()),
            _ if !state.is_moving() && phase == Phase::NoMission => self.close(Outcome::Interrupted, ""),
            _ => {}
        }
    }

    fn close(&mut self, outcome: Outcome, reason: &str) {
        self.summary.outcome = outcome;
        self.summary.reason = reason.into();
    }
}
