//! Choosing goals and paths on a copy of the world model. That takes longer than a step, so it runs beside the steps.

use std::sync::{Arc, mpsc};

use glam::DVec2;

use super::goal_selection::{self, Goal, Selection};
use super::world_model::WorldModel;
use crate::scheduling::Executor;

/// What kind of goal the robot needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Objective {
    Search,
    GoHome,
    /// Get away from the hens that are near.
    GiveWay,
}

/// The trip that is under way. Its goal is kept for as long as it makes sense.
#[derive(Clone, Copy)]
pub(super) struct CurrentGoal {
    pub(super) goal: Goal,
    pub(super) has_arrived: bool,
}

/// Paths are waypoints in the pen's frame.
pub(super) enum Plan {
    NewGoal {
        goal: Goal,
        path: Vec<DVec2>,
    },
    SameGoal {
        path: Vec<DVec2>,
    },
    /// Something is left to do, but it has been postponed.
    Wait,
    /// The pen is searched, and no egg waits.
    Finished,
}

pub(super) struct Planner {
    executor: Arc<Executor>,
    pending: Option<mpsc::Receiver<Plan>>,
}

impl Planner {
    pub(super) fn new(executor: Arc<Executor>) -> Self {
        Self { executor, pending: None }
    }

    /// Asks for a plan, instead of any that was asked for before.
    pub(super) fn request(&mut self, world: &WorldModel, objective: Objective, current: Option<CurrentGoal>) {
        let world = world.clone();
        self.pending = Some(self.executor.submit(move || plan(world, objective, current)));
    }

    pub(super) fn cancel(&mut self) {
        self.pending = None;
    }

    pub(super) fn is_busy(&self) -> bool {
        self.pending.is_some()
    }

    /// The plan, if it is ready. This never waits.
    pub(super) fn take(&mut self) -> Option<Plan> {
        let plan = self.pending.as_ref()?.try_recv().ok()?;
        self.pending = None;
        Some(plan)
    }
}

fn plan(mut world: WorldModel, objective: Objective, current: Option<CurrentGoal>) -> Plan {
    world.merge_obstacles();
    let world = &world;
    let paths = world.shortest_paths();
    if let Some(CurrentGoal { goal, has_arrived }) = current {
        let is_blocked = !has_arrived && paths.cost(goal.cell).is_none();
        if !is_blocked && !goal_selection::is_obsolete(world, &goal, &paths) {
            return Plan::SameGoal { path: paths.path_to(goal.cell, &world.floor) };
        }
    }
    let selection = match objective {
        Objective::Search => goal_selection::select(world, &paths),
        Objective::GoHome => Selection::Go(goal_selection::home_goal(world, &paths)),
        Objective::GiveWay => Selection::Go(goal_selection::give_way_goal(world, &paths)),
    };
    match selection {
        Selection::Go(goal) => Plan::NewGoal { goal, path: paths.path_to(goal.cell, &world.floor) },
        Selection::Wait => Plan::Wait,
        Selection::Finished => Plan::Finished,
    }
}
