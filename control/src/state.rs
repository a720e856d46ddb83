//! The robot's one state machine. Every body uses it, with a pen or without; `docs/robot.md` draws it.
//!
//! [`State::next`] is the whole table of transitions. It is a pure function: the [`Supervisor`](crate::Supervisor)
//! gives it the owner's orders and the stop button, and the [`ControlNode`](crate::ControlNode) gives it what
//! happened in each step. An order that the table allows can still be refused by `orders`, for what the robot knows of
//! itself. A new state needs a variant here, its rows in the table, and its row in the test.

use clutch_bus::messages::{Order, StateName};

use crate::orders::Refusal;
use crate::{Ending, Fault};

/// What the robot is doing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    /// It lies at rest, and has had no mission since it started or since a fault was cleared.
    Idle,
    /// It looks for eggs.
    Searching,
    /// It goes to an egg.
    Approaching,
    /// It picks an egg up and stows it.
    Grasping,
    /// It goes home, once it has stowed what it holds.
    Returning,
    /// A person steers it.
    Driving,
    /// The mission is over, and it lowers itself to the floor.
    LyingDown(Ending),
    /// It lies at rest after a mission.
    Done(Ending),
    /// It keeps still until it is told to start.
    Paused,
    /// The emergency stop: it keeps still until it is released.
    Stopped {
        /// A fault from before or during the stop. It takes effect at the release.
        fault: Option<Fault>,
    },
    /// It is limp until it is released.
    Faulted(Fault),
}

/// The part of its work that the robot is at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Activity {
    /// See [`State::Searching`].
    Searching,
    /// See [`State::Approaching`].
    Approaching,
    /// See [`State::Grasping`].
    Grasping,
    /// See [`State::Returning`].
    Returning,
}

/// Something that may change the state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Event {
    /// The owner gave an order. The stop button gives [`Order::Stop`].
    Order(Order),
    /// The work goes on.
    Progress(Activity),
    /// The mission is over, and the robot is not yet down.
    Finished(Ending),
    /// The mission is over, and the robot lies on the floor.
    AtRest(Ending),
    /// The robot cannot go on.
    Fault(Fault),
}

impl State {
    /// The state after an event. Only an order can be refused.
    pub(crate) fn next(&self, event: Event) -> Result<Self, Refusal> {
        use Order::{Drive, Emptied, Home, Pause, Placed, Release, Start, Stop};
        use State::*;

        Ok(match (self, event) {
            (_, Event::Order(Emptied)) => self.clone(),

            // A stop is obeyed in every state, and only a release ends it.
            (Stopped { .. }, Event::Order(Stop)) => self.clone(),
            (Faulted(fault), Event::Order(Stop)) => Stopped { fault: Some(fault.clone()) },
            (_, Event::Order(Stop)) => Stopped { fault: None },
            (Stopped { fault: None }, Event::Order(Release)) => Paused,
            (Stopped { fault: Some(fault) }, Event::Order(Release)) => Faulted(fault.clone()),
            (Stopped { .. }, Event::Order(Start | Pause | Home | Drive)) => return Err(Refusal::Stopped),
            (Stopped { fault: None }, Event::Fault(fault)) => Stopped { fault: Some(fault) },
            (Stopped { .. }, _) => self.clone(),

            // The first fault is kept, since later ones follow from it.
            (Faulted(_), Event::Order(Release)) => Idle,
            (Faulted(fault), Event::Order(Start | Pause | Home | Drive)) => {
                return Err(Refusal::Faulted(fault.clone()));
            }
            (Faulted(_), _) => self.clone(),
            (_, Event::Fault(fault)) => Faulted(fault),
            (_, Event::Order(Release)) => self.clone(),

            // A robot that is making itself safe finishes that first.
            (LyingDown(_), Event::Order(_)) => return Err(Refusal::LyingDown),
            (LyingDown(_), Event::AtRest(ending)) => Done(ending),
            (LyingDown(_), _) => self.clone(),

            // Only an order ends a rest or a pause.
            (_, Event::Order(Start)) => Searching,
            (_, Event::Order(Home)) => Returning,
            (_, Event::Order(Drive)) => Driving,
            (Done(_), Event::Order(Placed)) => Idle,
            (Idle | Done(_) | Paused, _) => self.clone(),

            // A mission is under way.
            (_, Event::Order(Pause)) => Paused,
            (_, Event::Order(Placed)) => return Err(Refusal::Moving),
            (_, Event::Finished(ending)) => LyingDown(ending),
            (_, Event::AtRest(ending)) => Done(ending),
            (Returning | Driving, Event::Progress(_)) => self.clone(),
            (Searching | Approaching | Grasping, Event::Progress(activity)) => match activity {
                Activity::Searching => Searching,
                Activity::Approaching => Approaching,
                Activity::Grasping => Grasping,
                Activity::Returning => Returning,
            },
        })
    }

    /// The fault that has not been cleared, if there is one.
    pub(crate) fn fault(&self) -> Option<&Fault> {
        match self {
            Self::Faulted(fault) | Self::Stopped { fault: Some(fault) } => Some(fault),
            _ => None,
        }
    }

    /// Whether it may move towards eggs.
    pub fn is_working(&self) -> bool {
        matches!(self, Self::Searching | Self::Approaching | Self::Grasping)
    }

    /// Whether it carries out an order to move.
    pub(crate) fn is_moving(&self) -> bool {
        self.name().is_moving()
    }

    /// Whether the emergency stop holds.
    pub fn is_stopped(&self) -> bool {
        matches!(self, Self::Stopped { .. })
    }

    /// Its name on `clutch/status`.
    pub fn name(&self) -> StateName {
        match self {
            Self::Idle => StateName::Idle,
            Self::Searching => StateName::Searching,
            Self::Approaching => StateName::Approaching,
            Self::Grasping => StateName::Grasping,
            Self::Returning | Self::LyingDown(_) => StateName::Returning,
            Self::Driving => StateName::Driving,
            Self::Done(_) => StateName::Done,
            Self::Paused => StateName::Paused,
            Self::Stopped { .. } => StateName::Stopped,
            Self::Faulted(_) => StateName::Fault,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A row for each state and a column for each event. `.` is no change, and `!` is a refusal.
    const TRANSITIONS: &str = "
        state   start  pause  home   drive stop   release emptied placed search go  grasp return finished rest   fault
        idle    search .      return drive stop   .       .       .      .      .   .     .      .        .      fault2
        search  .      pause  return drive stop   .       .       !      .      go  grasp return lying2   done2  fault2
        go      search pause  return drive stop   .       .       !      search .   grasp return lying2   done2  fault2
        grasp   search pause  return drive stop   .       .       !      search go  .     return lying2   done2  fault2
        return  search pause  .      drive stop   .       .       !      .      .   .     .      lying2   done2  fault2
        drive   search pause  return .     stop   .       .       !      .      .   .     .      lying2   done2  fault2
        lying1  !      !      !      !     stop   .       .       !      .      .   .     .      .        done2  fault2
        done1   search .      return drive stop   .       .       idle   .      .   .     .      .        .      fault2
        pause   search .      return drive stop   .       .       .      .      .   .     .      .        .      fault2
        stop    !      !      !      !     .      pause   .       .      .      .   .     .      .        .      stop2
        stop1   !      !      !      !     .      fault1  .       .      .      .   .     .      .        .      .
        fault1  !      !      !      !     stop1  idle    .       .      .      .   .     .      .        .      .";

    /// States carry ending or fault 1 beforehand, and events bring number 2.
    fn state(name: &str) -> State {
        let fault = || Fault(name[name.len() - 1..].into());
        let ending = if name.ends_with('1') { Ending::Stuck } else { Ending::BatteryEmpty };
        match name {
            "idle" => State::Idle,
            "search" => State::Searching,
            "go" => State::Approaching,
            "grasp" => State::Grasping,
            "return" => State::Returning,
            "drive" => State::Driving,
            "lying1" | "lying2" => State::LyingDown(ending),
            "done1" | "done2" => State::Done(ending),
            "pause" => State::Paused,
            "stop" => State::Stopped { fault: None },
            "stop1" | "stop2" => State::Stopped { fault: Some(fault()) },
            "fault1" | "fault2" => State::Faulted(fault()),
            _ => panic!("no state is called {name}"),
        }
    }

    fn event(name: &str) -> Event {
        match name {
            "start" => Event::Order(Order::Start),
            "pause" => Event::Order(Order::Pause),
            "home" => Event::Order(Order::Home),
            "drive" => Event::Order(Order::Drive),
            "stop" => Event::Order(Order::Stop),
            "release" => Event::Order(Order::Release),
            "emptied" => Event::Order(Order::Emptied),
            "placed" => Event::Order(Order::Placed),
            "search" => Event::Progress(Activity::Searching),
            "go" => Event::Progress(Activity::Approaching),
            "grasp" => Event::Progress(Activity::Grasping),
            "return" => Event::Progress(Activity::Returning),
            "finished" => Event::Finished(Ending::BatteryEmpty),
            "rest" => Event::AtRest(Ending::BatteryEmpty),
            "fault" => Event::Fault(Fault("2".into())),
            _ => panic!("no event is called {name}"),
        }
    }

    #[test]
    fn every_state_takes_every_event_as_the_table_says() {
        let table: Vec<Vec<&str>> = TRANSITIONS.trim().lines().map(|row| row.split_whitespace().collect()).collect();
        let (header, rows) = table.split_first().unwrap();
        for row in rows {
            assert_eq!(row.len(), header.len(), "{row:?}");
            let before = state(row[0]);
            for (event_name, &cell) in header.iter().zip(row).skip(1) {
                let expected = match cell {
                    "!" => None,
                    "." => Some(before.clone()),
                    name => Some(state(name)),
                };
                assert_eq!(before.next(event(event_name)).ok(), expected, "{before:?} and {event_name}");
            }
        }
    }

    #[test]
    fn the_manual_draws_every_state_of_the_table() {
        let manual = include_str!("../../docs/robot.md");
        let drawing = manual.split("stateDiagram-v2").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
        for row in TRANSITIONS.trim().lines().skip(1) {
            let variant = format!("{:?}", state(row.split_whitespace().next().unwrap()));
            let variant = variant.split(['(', ' ']).next().unwrap();
            assert!(drawing.contains(&format!("--> {variant}")), "{variant} is not drawn");
        }
    }
}
