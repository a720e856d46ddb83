//! One trip to one goal: follow the path, and then turn to face the goal's target.

use clutch_bus::messages::Twist;
use glam::DVec2;

use super::goal::Goal;
use super::path_follower;
use super::planner::CurrentGoal;
use super::world_model::WorldModel;

/// How often a path is planned again, in seconds.
const REPLAN_INTERVAL: f64 = 0.4;
/// The robot does not follow a path that is older than this many seconds.
const MAX_PATH_AGE: f64 = 1.2;

/// Times are in seconds on the mission's clock.
pub(super) struct Trip {
    pub(super) goal: Goal,
    /// The waypoints that are still ahead, in the pen's frame.
    pub(super) path: Vec<DVec2>,
    pub(super) started_at: f64,
    planned_at: f64,
    has_arrived: bool,
}

impl Trip {
    pub(super) fn new(goal: Goal, path: Vec<DVec2>, now: f64) -> Self {
        Self { goal, path, started_at: now, planned_at: now, has_arrived: false }
    }

    pub(super) fn set_path(&mut self, path: Vec<DVec2>, now: f64) {
        self.path = path;
        self.planned_at = now;
    }

    /// What the planner must be told, if a new path is due.
    pub(super) fn replan_request(&self, now: f64) -> Option<CurrentGoal> {
        (now - self.planned_at >= REPLAN_INTERVAL)
            .then_some(CurrentGoal { goal: self.goal, has_arrived: self.has_arrived })
    }

    /// The velocity, or `None` once the robot stands at the goal and faces its target.
    pub(super) fn step(&mut self, world: &WorldModel) -> Option<Twist> {
        if world.now - self.planned_at > MAX_PATH_AGE {
            return Some(Twist::default());
        }
        let pen_from_robot = world.pose_filter.pen_from_robot();
        if !self.has_arrived
            && let Some(twist) = path_follower::follow(&mut self.path, pen_from_robot, &world.config)
        {
            return Some(twist);
        }
        self.has_arrived = true;
        path_follower::turn_to_face(self.goal.target, pen_from_robot, &world.config)
    }
}
