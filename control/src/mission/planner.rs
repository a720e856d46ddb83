//! Choosing goals and paths on a copy of the world model. That takes longer than a step, so it runs beside the steps.

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use clutch_geometry::BodyPose;
use glam::DVec2;

use super::goal::{Goal, Purpose};
use super::goal_selection::{self, Selection};
use super::planning_map::{PlanningMap, RestingHens};
use super::world_model::WorldModel;
use super::{MissionConfig, MissionKind, MissionSetup, Pen};
use crate::scheduling::Executor;
use crate::{Scheduling, TopSpeeds};

/// What kind of goal the robot needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Objective {
    /// With nothing to do for now, the robot gets away from a hen that is near.
    Search {
        is_hen_near: bool,
    },
    GoHome,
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
        self.pending = Some(self.executor.submit(move || plan(&world, objective, current)));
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

/// How long the longest plan takes in a pen: all of its floor has been seen, and nothing is left to do.
pub fn time_plan(pen: Pen, config: MissionConfig) -> Duration {
    let speeds = TopSpeeds { forward: config.max_speed, sideways: 0.0, turn: config.max_turn_rate };
    let setup = MissionSetup::new(MissionKind::Collect, pen, config, speeds, Scheduling::Lockstep);
    let mut world = WorldModel::new(&setup, BodyPose::ORIGIN, &Default::default());
    world.floor.reset(setup.pen.home_position(), Pen::MAX_DIAGONAL);
    let started = Instant::now();
    Planner::new(setup.executor).request(&world, Objective::Search { is_hen_near: false }, None);
    started.elapsed()
}

/// The robot goes round a resting hen, or does something else. It goes up to her only if nothing else is left.
fn plan(world: &WorldModel, objective: Objective, current: Option<CurrentGoal>) -> Plan {
    let plan_to = |resting_hens| plan_on(&PlanningMap::new(world, resting_hens), objective, current);
    let gets_on = |plan: &Plan| match plan {
        Plan::NewGoal { goal: Goal { purpose: Purpose::Home, position, .. }, .. } => {
            objective == Objective::GoHome && world.is_home(*position)
        }
        Plan::NewGoal { .. } | Plan::SameGoal { .. } => true,
        Plan::Wait | Plan::Finished => false,
    };
    // A round base gets a resting hen to move.
    let must_avoid = world.hens.is_any_resting() && !world.config.is_round;
    let detour = must_avoid.then(|| plan_to(RestingHens::Avoid));
    detour.filter(gets_on).unwrap_or_else(|| plan_to(RestingHens::WaitFor))
}

fn plan_on(map: &PlanningMap, objective: Objective, current: Option<CurrentGoal>) -> Plan {
    let path_to = |goal: &Goal| {
        let mut path = map.paths.path_to(map.grid.cell_at(goal.position));
        path.pop();
        path.push(goal.position);
        path
    };
    if let Some(CurrentGoal { goal, has_arrived }) = current {
        let has_way = map.paths.cost(map.grid.cell_at(goal.position)).is_some();
        if (has_arrived || has_way) && !goal_selection::is_obsolete(map, &goal) {
            return Plan::SameGoal { path: path_to(&goal) };
        }
    }
    let goal = match objective {
        Objective::GoHome => goal_selection::home_goal(map),
        Objective::GiveWay => goal_selection::give_way_goal(map),
        Objective::Search { is_hen_near } => match goal_selection::select(map) {
            Selection::Go(goal) => goal,
            Selection::Wait if is_hen_near => goal_selection::give_way_goal(map),
            Selection::Wait => return Plan::Wait,
            Selection::Finished => return Plan::Finished,
        },
    };
    Plan::NewGoal { goal, path: path_to(&goal) }
}
