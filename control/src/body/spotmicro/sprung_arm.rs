//! The small arm with sprung jaws as an [`Arm`]. Its servos report nothing, so it follows its trajectories by the clock.

use super::arm_trajectory::ArmTrajectory;
use super::joints::arm_angles;
use super::{ServoBoard, SpotMicro};
use crate::Fault;
use crate::body::arm::spare_reach;
use crate::body::{Arm, ArmAbilities, ArmCommand, ArmState, ArmTask, Posture};

pub(in crate::body) struct SprungArm {
    model: SpotMicro,
    board: ServoBoard,
    trajectory: ArmTrajectory,
    is_on: bool,
}

impl SprungArm {
    /// It starts from the angles that another controller left the servos in, if one did.
    pub(in crate::body) fn new(model: SpotMicro, board: ServoBoard) -> Self {
        let trajectory = match &board.found_angles {
            Some(angles) => ArmTrajectory::at(model.arm.forward_kinematics(arm_angles(angles))),
            None => ArmTrajectory::at_rest(&model.arm),
        };
        Self { is_on: board.found_angles.is_some(), model, board, trajectory }
    }
}

impl Arm for SprungArm {
    fn step(&mut self, &ArmCommand { task, posture }: &ArmCommand, seconds: f64) -> Result<ArmState, Fault> {
        let Self { model, trajectory, .. } = self;
        let pose_before = trajectory.pose();
        match task {
            ArmTask::Hold => {}
            ArmTask::Rest | ArmTask::Park => trajectory.withdraw(&model.arm, -posture.rise),
            ArmTask::Grasp { grasp, body_pose } => trajectory.begin(&grasp, &model.arm, posture.max_crouch, body_pose),
        }
        if task != ArmTask::Hold {
            trajectory.advance(seconds);
            self.is_on = task != ArmTask::Park || !trajectory.is_idle();
        }
        let pose = trajectory.pose();
        self.board.drive_arm(&model.arm.inverse_kinematics(pose), self.is_on)?;
        Ok(ArmState {
            is_up: self.is_on,
            is_down: !self.is_on,
            is_working: !trajectory.is_idle(),
            has_moved: pose != pose_before,
            crouch: pose.crouch,
            finished_grasp: trajectory.finished_request(),
            result: None,
            is_about_to_close: trajectory.is_about_to_close(),
            is_gripping: trajectory.is_gripping(),
        })
    }

    fn switch_off(&mut self) {
        self.trajectory = ArmTrajectory::at_rest(&self.model.arm);
        self.is_on = false;
        self.board.switch_off();
    }

    fn joint_positions(&self) -> Vec<(&'static str, f64)> {
        self.model.arm.joint_positions(arm_angles(&self.board.angles()))
    }

    fn is_local(&self) -> bool {
        true
    }

    fn abilities(&self, reach: f64, posture: Posture) -> ArmAbilities {
        let spare_reach = spare_reach(reach, |distance| self.model.check_arm(distance, posture).is_ok());
        ArmAbilities { spare_reach, turns_jaws: false }
    }
}
