//! A robot without physics in a small pen, and the truth about both.

use std::sync::Arc;

use clutch_bus::messages::Grasp;
use glam::{DAffine2, DVec2, dvec2};
use parking_lot::Mutex;

use crate::Fault;
use crate::body::{Arm, ArmCommand, ArmState, ArmTask, Base, BaseCommand, BaseState, BatteryLevel, BatteryState};
use crate::fixtures::body_pose;

pub(super) const POCKETS: u8 = 2;
/// The gripper takes this many seconds over a request.
const GRASP_TIME: f64 = 1.0;
/// It gets an egg that is within this many metres of the requested position.
const GRASP_TOLERANCE: f64 = 0.03;

/// It gets up and lies down at once, and goes exactly as it is told.
#[derive(Default)]
pub(super) struct FakeRobot {
    pub(super) pen_from_robot: DAffine2,
    pub(super) odometry_from_robot: DAffine2,
    /// The eggs on the floor, by their track ids.
    pub(super) eggs: Vec<Option<DVec2>>,
    /// The number of eggs in each pocket.
    pub(super) pockets: [u8; POCKETS as usize],
    pub(super) eggs_stowed: usize,
    pub(super) last_command: BaseCommand,
    pub(super) last_task: Option<ArmTask>,
    pub(super) is_up: bool,
    pub(super) is_stuck: bool,
    pub(super) battery_level: BatteryLevel,
    pub(super) is_battery_flat: bool,
    pub(super) fault: Option<Fault>,
    /// The egg in the jaws, and where it lay.
    pub(super) held_egg: Option<(usize, DVec2)>,
    finished_grasp: u32,
    seconds_of_grasp: f64,
}

impl FakeRobot {
    pub(super) fn new(pen_from_robot: DAffine2, eggs: &[DVec2]) -> Self {
        Self { pen_from_robot, eggs: eggs.iter().copied().map(Some).collect(), ..Self::default() }
    }

    fn drive(&mut self, command: &BaseCommand, seconds: f64) {
        self.is_up = command.up;
        if self.is_up && !self.is_stuck {
            let advance = dvec2(command.twist.linear.x * seconds, 0.0);
            let motion = DAffine2::from_angle_translation(command.twist.angular.z * seconds, advance);
            self.pen_from_robot *= motion;
            self.odometry_from_robot *= motion;
        }
    }

    fn work_on(&mut self, grasp: Grasp, seconds: f64) {
        if grasp.id == self.finished_grasp {
            return;
        }
        self.seconds_of_grasp += seconds;
        if self.seconds_of_grasp < GRASP_TIME {
            return;
        }
        self.seconds_of_grasp = 0.0;
        self.finished_grasp = grasp.id;
        match grasp.action {
            Grasp::PICK => {
                let jaws = self.pen_from_robot.transform_point2(dvec2(grasp.position.x, grasp.position.y));
                self.held_egg = self.eggs.iter_mut().enumerate().find_map(|(id, egg)| {
                    Some((id, egg.take_if(|position| position.distance(jaws) < GRASP_TOLERANCE)?))
                });
            }
            Grasp::STOW if self.held_egg.take().is_some() => {
                self.pockets[usize::from(grasp.pocket)] += 1;
                self.eggs_stowed += 1;
            }
            _ => self.put_egg_back(),
        }
    }

    fn put_egg_back(&mut self) {
        self.seconds_of_grasp = 0.0;
        if let Some((id, position)) = self.held_egg.take() {
            self.eggs[id] = Some(position);
        }
    }
}

impl Base for Arc<Mutex<FakeRobot>> {
    fn sense(&mut self, _seconds: f64) -> Result<BaseState, Fault> {
        let robot = self.lock();
        Ok(BaseState {
            body_pose: Some(body_pose(robot.odometry_from_robot)),
            is_up: robot.is_up,
            is_down: !robot.is_up,
            battery: BatteryState { level: robot.battery_level, is_flat: robot.is_battery_flat, ..Default::default() },
            ..BaseState::default()
        })
    }

    fn drive(&mut self, command: &BaseCommand, seconds: f64) -> Result<BaseState, Fault> {
        let mut robot = self.lock();
        robot.last_command = *command;
        if let Some(fault) = robot.fault.clone() {
            return Err(fault);
        }
        if !command.hold {
            robot.drive(command, seconds);
        }
        drop(robot);
        self.sense(seconds)
    }

    fn switch_off(&mut self) {
        self.lock().is_up = false;
    }

    fn is_local(&self) -> bool {
        false
    }
}

impl Arm for Arc<Mutex<FakeRobot>> {
    fn step(&mut self, command: &ArmCommand, seconds: f64) -> Result<ArmState, Fault> {
        let mut robot = self.lock();
        robot.last_task = Some(command.task);
        match command.task {
            _ if robot.fault.is_some() => {}
            ArmTask::Hold => {}
            ArmTask::Rest | ArmTask::Park => robot.put_egg_back(),
            ArmTask::Grasp { grasp, .. } => robot.work_on(grasp, seconds),
        }
        Ok(ArmState { is_up: true, is_down: true, finished_grasp: robot.finished_grasp, ..ArmState::default() })
    }

    fn switch_off(&mut self) {
        self.lock().put_egg_back();
    }

    fn is_local(&self) -> bool {
        false
    }
}
