//! The robot's body: a [`Base`] that takes a velocity, and an [`Arm`] that takes a grasp. Any arm goes on any base.
//!
//! | | Bases | Arms |
//! |---|---|---|
//! | On hobby servos | [`spotmicro`]: a quadruped | [`spotmicro`]: its small arm with sprung jaws |
//! | On Feetech's bus | [`lekiwi`]: three omni wheels | [`so101`]: five joints and a gripper |
//! | Driven by another program | [`RemoteBase`] | [`RemoteArm`] |
//!
//! Start reading at [`Body::step`]. Lengths are in metres and angles in radians, in the ground frame of the standing robot.

mod arm;
mod attitude;
mod base;
mod config;
pub mod dimensions;
mod kinematics;
pub mod lekiwi;
pub mod links;
mod remote;
pub mod so101;
pub mod spotmicro;

use std::time::Duration;

pub use arm::{Arm, ArmAbilities, ArmCommand, ArmState, ArmTask, GraspResult};
pub(crate) use base::tilt;
pub use base::{Base, BaseCommand, BaseState, BatteryState, BatteryThresholds, Posture, TopSpeeds};
pub use clutch_bus::messages::BatteryLevel;
use clutch_bus::messages::{Grasp, JointState, Twist};
pub use config::{ArmKind, BaseKind, BodyConfig};
pub use remote::{RemoteArm, RemoteBase};

use crate::Fault;

/// After a delay the motion goes on from where it was, and does not jump.
const MAX_TIME_STEP: Duration = Duration::from_millis(50);
/// An arm that tilts the body by more radians than this would go on to tip it over.
const MAX_TILT_UNDER_ARM: f64 = 0.2;

/// What is asked of a body for the next control period.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BodyCommand {
    /// Whether to stand. If not, the body lies down and switches its servos off, unless `hold` is set.
    pub up: bool,
    /// Whether to keep the present pose, whatever else is asked.
    pub hold: bool,
    /// The velocity.
    pub twist: Twist,
    /// Whether to go on with a slow sway, which makes a hen get up that leans on the robot. A base may ignore this.
    pub nudge: bool,
    /// What the gripper is to do.
    pub grasp: Option<Grasp>,
}

impl BodyCommand {
    /// Lie down, and then switch the servos off.
    pub fn lie_down() -> Self {
        Self::default()
    }

    /// Get up if need be, and stand.
    pub fn stand() -> Self {
        Self { up: true, ..Self::default() }
    }

    /// Keep the present pose, standing or lying, with the arm where it is. `grasp` is the request that it is at.
    pub fn freeze(grasp: Option<Grasp>) -> Self {
        Self { hold: true, grasp, ..Self::default() }
    }
}

/// What a body reports after a step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BodyState {
    /// That of its base.
    pub base: BaseState,
    /// That of its arm.
    pub arm: ArmState,
    /// The velocity that the base was given. It is zero while the arm works.
    pub twist: Twist,
}

impl BodyState {
    /// Whether it is ready to move.
    pub fn is_up(&self) -> bool {
        self.base.is_up && self.arm.is_up
    }

    /// Whether it is at rest, and may be left so.
    pub fn is_down(&self) -> bool {
        self.base.is_down && self.arm.is_down
    }
}

/// A base and an arm, which take turns: the base moves only while the arm is idle, and the arm only while the base is still.
pub struct Body {
    pub(crate) base: Box<dyn Base>,
    pub(crate) arm: Box<dyn Arm>,
    /// As it last reported.
    is_arm_working: bool,
}

impl Body {
    /// Puts an arm on a base.
    pub fn new(base: Box<dyn Base>, arm: Box<dyn Arm>) -> Self {
        Self { base, arm, is_arm_working: false }
    }

    /// Acts on a command. `elapsed` is the time since the last step. A fault of either part switches all servos off at
    /// once, if they can still be reached.
    pub fn step(&mut self, command: &BodyCommand, elapsed: Duration) -> Result<BodyState, Fault> {
        let result = self.try_step(command, elapsed.min(MAX_TIME_STEP).as_secs_f64());
        if result.is_err() {
            self.base.switch_off();
            self.arm.switch_off();
            self.is_arm_working = false;
        }
        result
    }

    /// The name and the position of each joint of its [links](BodyConfig::links).
    pub(crate) fn joint_positions(&self) -> JointState {
        self.base.joint_positions().into_iter().chain(self.arm.joint_positions()).collect()
    }

    fn try_step(&mut self, command: &BodyCommand, seconds: f64) -> Result<BodyState, Fault> {
        let sensed = self.base.sense(seconds)?;
        self.check_tilt(&sensed)?;
        let task = arm_task(command, &sensed);
        let arm = self.arm.step(&ArmCommand { task, posture: self.base.posture() }, seconds)?;
        let may_move = command.grasp.is_none() && !self.is_arm_working && !arm.is_working;
        self.is_arm_working = arm.is_working;

        let twist = if may_move { command.twist } else { Twist::default() };
        let BodyCommand { up, hold, .. } = *command;
        let base = self.base.drive(&BaseCommand { up, hold, twist, nudge: may_move && command.nudge, arm }, seconds)?;
        Ok(BodyState { base, arm, twist })
    }

    fn check_tilt(&self, base: &BaseState) -> Result<(), Fault> {
        match base.body_pose.map(tilt) {
            Some(tilt) if self.is_arm_working && base.is_up && tilt > MAX_TILT_UNDER_ARM => Err(Fault(format!(
                "the arm has caught on something, and tilts the body by {:.0}°; free it",
                tilt.to_degrees()
            ))),
            _ => Ok(()),
        }
    }
}

/// An arm that has no request any more must not finish its last one, or keep an egg.
fn arm_task(command: &BodyCommand, base: &BaseState) -> ArmTask {
    match (command.grasp, base.body_pose) {
        _ if command.hold || base.is_moving => ArmTask::Hold,
        _ if !command.up => ArmTask::Park,
        (Some(grasp), Some(body_pose)) if base.is_up => ArmTask::Grasp { grasp, body_pose },
        _ => ArmTask::Rest,
    }
}
