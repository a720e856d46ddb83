//! The task of picking up an egg: stepping its grasp sequence, and recording how that ended.

use clutch_bus::messages::{EggTrack, Fate, Twist};

use super::egg_map::EggId;
use super::grasp_sequence::{GraspInput, GraspOutcome, GraspSequence, GraspStep};
use super::{Mission, MissionCommand, MissionInput, Purpose, Task, collision, goal_selection, jaw_heading};
use crate::body::tilt;
use crate::hens::CREEP_SPEED;
use crate::{Fault, Recall};

/// The camera does not see to the side. So a round base only creeps there, and a walker, whose legs move anyway, goes
/// no faster than this many metres a second.
const SIDESTEP_SPEED: f64 = 0.05;

impl Mission {
    /// Tells the mission that the arm has been withdrawn. Whatever it held has been laid on the floor.
    pub(crate) fn abort_grasp(&mut self) {
        if let Task::PickUp { egg, sequence, .. } = &self.task {
            if sequence.is_stowing() {
                self.world.eggs.set_fate(*egg, Fate::Unconfirmed);
            }
            self.set_task(Task::SelectGoal);
        }
    }

    /// Gives up a pick whose jaws are still open. The egg is tried again later, from another side.
    pub(crate) fn postpone_grasp(&mut self) {
        let Task::PickUp { egg, sequence: GraspSequence { reach, .. }, .. } = self.task else { return };
        self.set_task(Task::SelectGoal);
        let approach_direction = self.world.pose_filter.pen_from_robot().x_axis;
        if let Some(egg) = self.world.eggs.get_mut(egg) {
            egg.record_interruption(approach_direction);
        }
        goal_selection::postpone(&mut self.world, Purpose::Collect { egg, reach });
    }

    pub(super) fn pick_up(&mut self, egg_tracks: &[EggTrack], input: &MissionInput) -> Result<MissionCommand, Fault> {
        let Task::PickUp { egg, direction, ref mut sequence } = self.task else {
            return Ok(MissionCommand::default());
        };
        let robot_from_pen = self.world.pose_filter.pen_from_robot().inverse();
        let position = self.world.eggs.get(egg).map(|egg| egg.position);
        let sidestep_speed =
            self.speeds.sideways.min(if self.world.config.is_round { CREEP_SPEED } else { SIDESTEP_SPEED });
        let speed_to = |side: f64| {
            if collision::has_room_at_side(side, input.near_hens, &self.world) { side * sidestep_speed } else { 0.0 }
        };
        let grasp_input = GraspInput {
            now: self.world.now,
            expected_position: position.map(|position| robot_from_pen.transform_point2(position)),
            egg_tracks,
            new_floor: self.last_frame.new_floor.as_ref(),
            tilt: tilt(input.body_pose),
            finished_grasp: input.finished_grasp,
            result: input.grasp_result,
            is_hemmed_in: position.is_some_and(|position| jaw_heading::is_hemmed_in(position, &self.world)),
            direction: robot_from_pen.transform_vector2(direction),
            sideways_speeds: speed_to(-1.0)..=speed_to(1.0),
        };
        match sequence.step(&grasp_input, &self.world.config) {
            GraspStep::Drive(twist) => Ok(MissionCommand::drive(twist)),
            GraspStep::Request(grasp) => Ok(MissionCommand { twist: Twist::default(), grasp: Some(grasp) }),
            GraspStep::GripperTimeout => {
                Err(Fault("the gripper does not finish; check what answers clutch/grasp".into()))
            }
            GraspStep::Finished(GraspOutcome::NotSeen) if self.world.is_under_hen(egg) => {
                self.postpone_goal();
                Ok(MissionCommand::default())
            }
            GraspStep::Finished(outcome) => {
                self.record_attempt(egg, outcome);
                if input.free_pocket.is_none() {
                    self.recall(Recall::BasketFull);
                }
                Ok(MissionCommand::default())
            }
        }
    }

    fn record_attempt(&mut self, egg: EggId, outcome: GraspOutcome) {
        tracing::debug!(self.world.now, egg, ?outcome);
        self.set_task(Task::SelectGoal);
        self.last_progress = self.world.now;
        let approach_direction = self.world.pose_filter.pen_from_robot().x_axis;
        if let Some(egg) = self.world.eggs.get_mut(egg) {
            egg.record_attempt(approach_direction, outcome);
        }
    }
}
