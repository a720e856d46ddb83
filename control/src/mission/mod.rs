//! Search the pen, collect its eggs, and go home. Nothing here has a clock or a socket, or knows the body.
//!
//! ```text
//! odometry, markers ─▶ pose_filter ─┐
//! clear floor ───────▶ floor_map ───┤
//! occupied floor ────▶ obstacle_map ┤              ┌ planning_map: headroom, cost_map, path_planner
//! egg tracks ────────▶ egg_map ─────┼─▶ planner ───┴ goal_selection: approach, viewpoint
//! hen tracks ────────▶ hen_map ─────┘      └──────────────────────────────────────────┐
//!            a velocity ◀─ repulsion ◀─ blind_spot ◀─ collision ◀─┬─ trip ◀───────────┤
//!            a grasp ◀────────────────────────────────────────────┴─ grasp_sequence ◀─┘
//! ```
//!
//! Start reading at [`Mission::step`]. A mission that explores a new pen is the same, and leaves the eggs where they lie.

mod approach;
mod blind_spot;
mod collision;
mod config;
mod cost_map;
mod egg_map;
mod floor_map;
mod goal;
mod goal_selection;
mod grasp_sequence;
mod headroom;
mod hen_map;
mod jaw_heading;
mod last_frame;
mod look_around;
mod marker_map;
mod noise;
mod observations;
mod obstacle_map;
mod path_follower;
mod path_planner;
mod pen;
mod pen_check;
mod picking;
mod planner;
mod planning_map;
mod pose_filter;
mod reachable_floor;
mod report;
mod repulsion;
mod setup;
mod stall;
mod steering;
mod task;
#[cfg(test)]
mod tests;
mod trip;
mod viewpoint;
mod world_model;

use blind_spot::BlindSpotGuard;
pub use blind_spot::BlindSpots;
use clutch_bus::messages::{Fate, Grasp, Twist};
use clutch_geometry::BodyPose;
pub use config::MissionConfig;
use goal::Purpose;
use grasp_sequence::GraspSequence;
use last_frame::LastFrame;
pub(crate) use noise::{marker_std_devs, odometry_std_devs};
pub use pen::{HomePose, Pen, PenMarker};
pub use pen_check::PenProblem;
pub use planner::time_plan;
use planner::{Objective, Plan, Planner};
pub(crate) use pose_filter::{MIN_MARKERS_FOR_FIX, OdometryStep, planar_pose};
pub use reachable_floor::ReachableFloor;
use setup::TimeLimits;
pub(crate) use setup::{MissionKind, MissionSetup};
use stall::StallDetector;
use task::Task;
use trip::Trip;
use world_model::WorldModel;

use crate::body::GraspResult;
use crate::hens::NearHen;
use crate::hold::WaitTimer;
use crate::{Ending, Fault, Recall, SavedState, TopSpeeds};

/// How long the robot stands to look at a goal, or to wait for one, in seconds.
const DWELL_TIME: f64 = 0.8;
/// It waits this many seconds for its way to clear. Meanwhile it turns only if that would be at this many radians a second.
const MAX_BLOCKED_TIME: f64 = 8.0;
const MIN_TURN_AWAY_RATE: f64 = 0.4;
/// After a stall the robot tries another goal. A second stall within this many seconds ends the mission.
const STALL_MEMORY: f64 = 45.0;

/// What the mission is given in one step.
pub(crate) struct MissionInput<'a> {
    /// The length of the step.
    pub(crate) seconds: f64,
    pub(crate) body_pose: BodyPose,
    /// What the base was really told in the step before. A hold overrides the mission's command.
    pub(crate) last_twist: Twist,
    /// The last request that the gripper has finished.
    pub(crate) finished_grasp: u32,
    /// What the arm has felt of that request.
    pub(crate) grasp_result: Option<GraspResult>,
    /// A pocket that is known to be empty.
    pub(crate) free_pocket: Option<u8>,
    /// The hens that the robot must make way for.
    pub(crate) near_hens: &'a [NearHen],
    /// Whether hens have come right up to the robot.
    pub(crate) are_hens_tame: bool,
}

impl MissionInput<'_> {
    pub(crate) fn with_hens(self, near_hens: &[NearHen]) -> MissionInput<'_> {
        MissionInput { near_hens, ..self }
    }

    /// The mission is stepped with a close hen only after a nudge has failed to move her.
    fn is_hen_close(&self) -> bool {
        self.near_hens.iter().any(|hen| hen.is_close)
    }
}

/// What the mission asks of the body for one step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct MissionCommand {
    pub(crate) twist: Twist,
    pub(crate) grasp: Option<Grasp>,
}

impl MissionCommand {
    fn drive(twist: Twist) -> Self {
        Self { twist, grasp: None }
    }
}

/// Why and since when the robot goes home.
#[derive(Clone, Copy)]
struct Return {
    recall: Recall,
    since: f64,
}

/// One search of the pen, and the way home.
pub(crate) struct Mission {
    world: WorldModel,
    speeds: TopSpeeds,
    task: Task,
    planner: Planner,
    blind_spot: BlindSpotGuard,
    stalls: StallDetector,
    blocked: WaitTimer,
    last_frame: LastFrame,
    returning: Option<Return>,
    /// Until its place is known, the robot only turns on the spot.
    is_localised: bool,
    relocalisations: u8,
    /// When it last saw new floor, or tried an egg.
    last_progress: f64,
    last_stall: Option<f64>,
}

impl Mission {
    /// Begins a mission for a robot that stands. If it is not at home, the markers must tell it where it is.
    pub(crate) fn new(setup: &MissionSetup, body_pose: BodyPose, saved: &SavedState) -> Self {
        Self {
            world: WorldModel::new(setup, body_pose, saved),
            speeds: setup.speeds,
            task: Task::look_around(0.0),
            planner: Planner::new(setup.executor.clone()),
            blind_spot: BlindSpotGuard::default(),
            stalls: StallDetector::new(setup.speeds),
            blocked: WaitTimer::default(),
            last_frame: LastFrame { eggs: Vec::new(), body_pose, new_floor: None },
            returning: None,
            is_localised: saved.at_home,
            relocalisations: 0,
            last_progress: 0.0,
            last_stall: None,
        }
    }

    /// Goes on with the search of an earlier mission, if that went home only because the basket was full.
    pub(crate) fn take_over(&mut self, earlier: &Self) {
        if earlier.is_localised && earlier.returning.is_some_and(|returning| returning.recall == Recall::BasketFull) {
            self.world.take_over(&earlier.world);
        }
    }

    /// Sends the robot home, once it has stowed what it holds and knows its place. The first reason is kept.
    pub(crate) fn recall(&mut self, recall: Recall) {
        if self.returning.is_some() {
            return;
        }
        self.returning = Some(Return { recall, since: self.world.now });
        self.world.eggs.leave_waiting(recall.fate());
        self.reconsider();
    }

    /// Takes up the search again, if the robot is going home only because it was told to.
    pub(crate) fn cancel_ordered_recall(&mut self) {
        if self.returning.take_if(|returning| returning.recall == Recall::Ordered).is_some() {
            self.world.eggs.reinstate(Recall::Ordered.fate());
            self.last_progress = self.world.now;
            self.reconsider();
        }
    }

    /// Ends the mission where it is.
    pub(crate) fn abandon(&mut self) {
        self.abort_grasp();
        self.world.eggs.leave_waiting(Fate::Interrupted);
        self.set_task(Task::Over(None));
    }

    /// Decides what to do in one step.
    pub(crate) fn step(&mut self, input: &MissionInput) -> Result<MissionCommand, Fault> {
        self.world.now += input.seconds;
        let egg_tracks = self.last_frame.eggs_seen_from(input.body_pose);
        self.check_limits();
        self.check_motion();
        self.plan(input);

        let mut command = match &self.task {
            Task::LookAround { .. } => MissionCommand::drive(self.look_around()),
            Task::Travel(_) => MissionCommand::drive(self.travel(input)),
            &Task::Wait { until, then_postpone } => {
                self.wait(until, then_postpone);
                MissionCommand::default()
            }
            Task::PickUp { .. } => self.pick_up(&egg_tracks, input)?,
            Task::SelectGoal | Task::Over(_) => MissionCommand::default(),
        };
        self.last_frame.new_floor = None;

        let odometry_from_robot = planar_pose(input.body_pose);
        if command.grasp.is_none() {
            let twist = collision::avoid(command.twist, &egg_tracks, input.near_hens, &self.world);
            let is_blocked = twist != command.twist;
            self.wait_if_blocked(is_blocked, input);
            let config = &self.world.config;
            // A robot that cannot go on keeps still, unless it must turn away.
            let twist = if is_blocked && twist.angular.z.abs() < MIN_TURN_AWAY_RATE { Twist::default() } else { twist };
            // While the robot stops to look round each bend, more tame hens come up to it than the looks would save.
            let are_looks_in_vain = config.is_round || input.are_hens_tame;
            let must_look = !are_looks_in_vain || config.blind_spots.flank_straight_paths(config.radius);
            command.twist = if must_look { self.blind_spot.filter(twist, odometry_from_robot, config) } else { twist };
            if command.twist != Twist::default() || input.is_hen_close() {
                command.twist = repulsion::apply(command.twist, input.near_hens, self.speeds, &self.world);
            }
        }
        self.stalls.observe_step(input.last_twist, odometry_from_robot, input.seconds);
        Ok(command)
    }

    /// A plan that was asked for during another task is of no use to this one.
    fn set_task(&mut self, task: Task) {
        self.planner.cancel();
        self.task = task;
    }

    fn end(&mut self, ending: Ending) {
        self.set_task(Task::Over(Some(ending)));
    }

    /// Drops the present goal, unless the robot is in the middle of something that it must finish.
    fn reconsider(&mut self) {
        let must_finish = match self.task {
            Task::LookAround { .. } => !self.is_localised || self.returning.is_none(),
            Task::Over(_) => true,
            _ => self.task.is_using_arm(),
        };
        if !must_finish {
            self.set_task(Task::SelectGoal);
        }
    }

    /// Leaves the goal that the robot walks to for later, if it walks to one.
    fn postpone_goal(&mut self) {
        if let Some(purpose) = self.task.purpose() {
            goal_selection::postpone(&mut self.world, purpose);
            self.set_task(Task::SelectGoal);
        }
    }

    /// Waits for the way to clear for a while, and then leaves the goal for later. It does not wait against a hen.
    fn wait_if_blocked(&mut self, is_blocked: bool, input: &MissionInput) {
        self.blocked.update(is_blocked, input.seconds);
        let is_against_hen = input.is_hen_close() && self.task.purpose() != Some(Purpose::GiveWay);
        if self.blocked.exceeds(MAX_BLOCKED_TIME) || (is_blocked && is_against_hen) {
            self.blocked = WaitTimer::default();
            self.postpone_goal();
        }
    }

    /// They grow with the map of a pen that is being explored.
    fn limits(&self) -> TimeLimits {
        TimeLimits::new(self.world.floor.grid.extent().length(), self.speeds)
    }

    fn check_limits(&mut self) {
        let now = self.world.now;
        let limits = self.limits();
        let is_searching_in_vain = now - self.last_progress > limits.without_progress || now > limits.search;
        match self.returning {
            None if is_searching_in_vain => self.recall(Recall::NoProgress),
            Some(Return { since, .. }) if now - since > limits.way_home && !self.task.is_using_arm() => {
                self.end(Ending::HomeUnreachable);
            }
            _ => {}
        }
    }

    /// Reacts to a robot that does not move as it should, or is not where it should be.
    fn check_motion(&mut self) {
        let now = self.world.now;
        if self.task.is_using_arm() {
            return;
        }
        if self.stalls.take_stall() {
            tracing::debug!(now, "stalled");
            let is_repeated = self.last_stall.replace(now).is_some_and(|last| now - last < STALL_MEMORY);
            if is_repeated { self.end(Ending::Stuck) } else { self.postpone_goal() }
        } else if self.task.purpose().is_some() && self.world.pose_filter.is_contradicted() {
            tracing::debug!(now, "the markers contradict the pose");
            self.is_localised = false;
            self.world.pose_filter.forget_markers();
            self.set_task(Task::look_around(now));
        }
    }

    /// Takes a plan that is ready, and asks for the next when it is due.
    fn plan(&mut self, input: &MissionInput) {
        let now = self.world.now;
        match (self.planner.take(), &mut self.task) {
            (Some(Plan::NewGoal { goal, path }), _) => {
                tracing::debug!(now, ?goal, from = %self.world.pose_filter.position(), to = ?path.last());
                self.set_task(Task::Travel(Trip::new(goal, path, now)));
            }
            (Some(Plan::SameGoal { path }), Task::Travel(trip)) => trip.set_path(path, now),
            (Some(Plan::Wait), _) => self.set_task(Task::Wait { until: now + DWELL_TIME, then_postpone: None }),
            (Some(Plan::Finished), _) => self.recall(Recall::Searched),
            (Some(Plan::SameGoal { .. }) | None, _) => {}
        }

        let current = match &self.task {
            _ if self.planner.is_busy() => return,
            Task::SelectGoal => None,
            Task::Travel(trip) if trip.replan_request(now).is_some() => trip.replan_request(now),
            _ => return,
        };
        let objective = match self.returning {
            _ if current.is_none() && input.is_hen_close() => Objective::GiveWay,
            Some(_) => Objective::GoHome,
            None => Objective::Search { is_hen_near: !input.near_hens.is_empty() },
        };
        self.planner.request(&self.world, objective, current);
    }

    fn wait(&mut self, until: f64, then_postpone: Option<Purpose>) {
        if self.world.now < until {
            return;
        }
        if let Some(purpose) = then_postpone {
            goal_selection::postpone(&mut self.world, purpose);
        }
        self.set_task(Task::SelectGoal);
    }

    fn travel(&mut self, input: &MissionInput) -> Twist {
        let limit = self.limits().trip;
        let Task::Travel(trip) = &mut self.task else { return Twist::default() };
        let now = self.world.now;
        let is_overdue = now - trip.started_at > limit;
        if !is_overdue && let Some(twist) = trip.step(&self.world) {
            return twist;
        }
        match (trip.goal.purpose, input.free_pocket, self.returning) {
            (Purpose::Collect { egg, reach }, Some(pocket), _) if !is_overdue => {
                let sequence = GraspSequence::new(reach, pocket, input.finished_grasp, now);
                let direction = (trip.goal.target - trip.goal.position).normalize();
                self.set_task(Task::PickUp { egg, direction, sequence });
            }
            (Purpose::Collect { .. }, None, _) => self.recall(Recall::BasketFull),
            (Purpose::Home, _, Some(Return { recall, .. }))
                if !is_overdue && self.world.is_home(self.world.pose_filter.position()) =>
            {
                self.end(Ending::AtHome(recall));
            }
            (Purpose::GiveWay, ..) if !is_overdue && input.near_hens.is_empty() => self.set_task(Task::SelectGoal),
            (purpose, ..) => self.set_task(Task::Wait { until: now + DWELL_TIME, then_postpone: Some(purpose) }),
        }
        Twist::default()
    }
}
