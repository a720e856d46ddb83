//! The step of the plan that is under way.
//!
//! A [`Task`] is private to the mission, and is not a state of the robot: orders, pauses, stops and faults belong to the
//! one state machine, [`State`](crate::State). All that the state machine hears of a task is its
//! [`Activity`](crate::Activity). While the state forbids moving, the mission is not stepped, so its task and its clock wait.

use std::f64::consts::TAU;

use glam::DVec2;

use super::egg_map::EggId;
use super::goal::Purpose;
use super::grasp_sequence::GraspSequence;
use super::trip::Trip;
use crate::Ending;

/// Times are in seconds on the mission's clock.
pub(super) enum Task {
    /// One turn on the spot, to see the markers and the floor nearby.
    LookAround {
        remaining_angle: f64,
        started_at: f64,
    },
    /// Stand until the planner has chosen a goal.
    SelectGoal,
    Travel(Trip),
    /// Stand and look. Afterwards the goal in `then_postpone`, if there is one, is postponed.
    Wait {
        until: f64,
        then_postpone: Option<Purpose>,
    },
    /// One attempt to pick up one egg.
    PickUp {
        egg: EggId,
        /// That of the planned approach, in the pen's frame.
        direction: DVec2,
        sequence: GraspSequence,
    },
    /// Nothing is left to do.
    Over(Option<Ending>),
}

impl Task {
    pub(super) fn look_around(now: f64) -> Self {
        Self::LookAround { remaining_angle: TAU, started_at: now }
    }

    /// Whether the arm is at work, which must not be interrupted.
    pub(super) fn is_using_arm(&self) -> bool {
        matches!(self, Self::PickUp { sequence, .. } if !sequence.is_aligning())
    }

    /// What the robot walks for, if it does.
    pub(super) fn purpose(&self) -> Option<Purpose> {
        match self {
            Self::Travel(trip) => Some(trip.goal.purpose),
            Self::PickUp { egg, sequence, .. } if sequence.is_aligning() => {
                Some(Purpose::Collect { egg: *egg, reach: sequence.reach })
            }
            _ => None,
        }
    }
}
