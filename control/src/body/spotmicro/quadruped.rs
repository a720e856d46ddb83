//! The walking robot as a [`Base`]: it gets up, walks and lies down, and keeps its odometry.

use clutch_bus::messages::Twist;
use clutch_geometry::{BodyPose, Point};
use glam::{DVec2, DVec3};

use super::arm_trajectory::ArmTrajectory;
use super::gait::GaitGenerator;
use super::joints::{LEG_COUNT, LegAngles, leg_angles};
use super::nudge::Nudge;
use super::{JointAngles, ServoBoard, SpotMicro, join_limbs};
use crate::body::attitude::{Attitude, AttitudeFilter};
use crate::body::kinematics::smoothstep;
use crate::body::{Base, BaseCommand, BaseState, Posture, TopSpeeds};
use crate::safety::BatteryGauge;
use crate::{Battery, Fault, Imu, OdometryCorrection};

/// The height of the hips when the robot lies on its belly.
const LYING_HEIGHT: f64 = 0.065;
/// The seconds that it takes to get up, or to lie down.
const RISE_TIME: f64 = 1.5;
/// A sole that moves fewer metres than this in one step counts as still. Levelling alone moves it less.
const MOTION_THRESHOLD: f64 = 1e-4;
const NO_OFFSETS: [DVec3; LEG_COUNT] = [DVec3::ZERO; LEG_COUNT];

/// A SpotMicro on its hardware.
pub(in crate::body) struct Quadruped {
    model: SpotMicro,
    max_tilt: f64,
    board: ServoBoard,
    imu: Box<dyn Imu>,
    battery: Option<Box<dyn Battery>>,
    battery_gauge: BatteryGauge,
    /// From 0, lying, to 1, standing; `None` while the servos are off.
    rise: Option<f64>,
    /// How far the arm has it lower itself.
    crouch: f64,
    /// How far from the standing pose each sole was found, if the last controller died with the servos on.
    /// The robot then lies down before it does anything else, and the offsets fade as it does.
    takeover_offsets: [DVec3; LEG_COUNT],
    gait: GaitGenerator,
    nudge: Nudge,
    attitude_filter: AttitudeFilter,
    /// The odometry's position, without the trunk's shift.
    position: DVec2,
    /// What the markers have shown, on top of the gait's own scale.
    correction: OdometryCorrection,
    is_stepping: bool,
    /// Whether the last step moved a leg or the arm.
    was_moving: bool,
}

impl SpotMicro {
    /// The angles in which the robot lies. Its servos are switched on in these.
    pub fn lying_angles(&self) -> JointAngles {
        let soles = GaitGenerator::new(self.gait, &self.legs).soles().map(|sole| sole - DVec3::Z * LYING_HEIGHT);
        join_limbs(self.leg_angles(soles), self.arm.inverse_kinematics(ArmTrajectory::at_rest(&self.arm).pose()))
    }

    fn leg_angles(&self, soles: [DVec3; LEG_COUNT]) -> LegAngles {
        std::array::from_fn(|leg| self.legs.inverse_kinematics(leg, soles[leg]))
    }
}

impl Quadruped {
    pub(in crate::body) fn new(
        model: SpotMicro,
        max_tilt: f64,
        board: ServoBoard,
        imu: Box<dyn Imu>,
        battery: Option<Box<dyn Battery>>,
    ) -> Self {
        board.attach_legs();
        let mut robot = Self {
            max_tilt,
            board,
            imu,
            battery,
            battery_gauge: BatteryGauge::new(model.battery_thresholds),
            rise: None,
            crouch: 0.0,
            takeover_offsets: NO_OFFSETS,
            gait: GaitGenerator::new(model.gait, &model.legs),
            nudge: Nudge::default(),
            attitude_filter: AttitudeFilter::default(),
            position: DVec2::ZERO,
            correction: OdometryCorrection::default(),
            is_stepping: false,
            was_moving: false,
            model,
        };
        if let Some(angles) = robot.board.found_angles {
            robot.take_over(&angles);
        }
        robot
    }

    /// Starts from the angles that another controller left the servos in.
    fn take_over(&mut self, angles: &JointAngles) {
        self.rise = Some(1.0);
        let standing = self.soles();
        self.takeover_offsets =
            std::array::from_fn(|leg| self.model.legs.forward_kinematics(leg, leg_angles(angles, leg)) - standing[leg]);
    }

    fn is_taking_over(&self) -> bool {
        self.takeover_offsets != NO_OFFSETS
    }

    fn is_up(&self) -> bool {
        self.rise == Some(1.0) && !self.is_taking_over()
    }

    fn smoothed_rise(&self) -> f64 {
        smoothstep(self.rise.unwrap_or(0.0))
    }

    fn hip_height(&self) -> f64 {
        LYING_HEIGHT + (self.model.gait.height - self.crouch - LYING_HEIGHT) * self.smoothed_rise()
    }

    /// Each sole's position, from the middle of the hips.
    fn soles(&self) -> [DVec3; LEG_COUNT] {
        let soles = self.gait.soles();
        let loads = self.gait.loads();
        let rise = self.smoothed_rise();
        std::array::from_fn(|leg| {
            // A leg is stretched by as much as its servos will give.
            let depth = self.hip_height() + self.model.legs.sag * loads[leg] * rise;
            soles[leg] + self.takeover_offsets[leg] * rise - self.nudge.shift.extend(depth)
        })
    }

    fn body_pose(&self) -> BodyPose {
        let Attitude { heading, pitch, roll } = self.attitude_filter.attitude();
        let shift = self.gait.trunk_shift + self.nudge.shift;
        let DVec2 { x, y } = self.position + DVec2::from_angle(heading).rotate(shift);
        // The body turns about its hips, but a body pose is that of the ground frame's origin below them.
        let hips = BodyPose::from_angles(Point::new(x, y, self.hip_height()), heading, pitch, roll);
        BodyPose { position: hips.world_from_body() * Point::new(0.0, 0.0, -self.model.legs.height), ..hips }
    }

    fn move_legs(&mut self, command: &BaseCommand, seconds: f64) {
        let is_up = command.up && self.is_up();
        // Feet that a hold has caught in mid stride stay where they are, since a step would rock the body against the hen.
        if is_up && command.nudge {
            self.gait.hold(seconds);
            self.nudge.advance(seconds);
            return;
        }
        self.nudge.recentre(seconds);
        let mut twist = if is_up { command.twist } else { Twist::default() };
        // Without this, a turn on the spot would wander by several centimetres.
        if twist != Twist::default() {
            twist.linear.x -= self.correction.drift;
        }
        let attitude_to_level = if is_up { self.attitude_filter.attitude() } else { Attitude::default() };
        self.gait.advance(&twist, attitude_to_level, seconds);

        if command.up && !self.is_taking_over() {
            self.rise = Some((self.rise.unwrap_or(0.0) + seconds / RISE_TIME).min(1.0));
        } else if !command.arm.is_working {
            self.lie_down(seconds);
        }
    }

    /// Lowers the body once the legs are still, and goes limp on the floor.
    fn lie_down(&mut self, seconds: f64) {
        if let Some(rise) = &mut self.rise
            && self.gait.is_standing()
        {
            *rise -= seconds / RISE_TIME;
            if *rise <= 0.0 {
                self.rise = None;
            }
        }
        if self.rise.is_none() {
            self.go_limp();
        }
    }

    fn go_limp(&mut self) {
        self.rise = None;
        self.takeover_offsets = NO_OFFSETS;
        self.nudge = Nudge::default();
        self.gait = GaitGenerator::new(self.model.gait, &self.model.legs);
    }

    fn integrate_odometry(&mut self, seconds: f64) {
        let forward = DVec2::from_angle(self.attitude_filter.attitude().heading);
        let drift = if self.is_stepping { self.correction.drift } else { 0.0 };
        let velocity = self.gait.velocity * self.model.gait.odometry_scale * self.correction.scale + DVec2::X * drift;
        self.position += forward.rotate(velocity) * seconds;
    }

    fn state(&self) -> BaseState {
        BaseState {
            body_pose: Some(self.body_pose()),
            is_up: self.is_up(),
            is_down: self.rise.is_none(),
            is_moving: !self.gait.is_standing() || self.nudge.shift != DVec2::ZERO,
            is_stepping: self.is_stepping,
            is_nudging: self.nudge.is_under_way(),
            is_blocked: false,
            battery: self.battery_gauge.state(),
        }
    }
}

impl Base for Quadruped {
    fn sense(&mut self, seconds: f64) -> Result<BaseState, Fault> {
        self.attitude_filter.update(self.imu.read()?, seconds, self.was_moving);
        if let Some(battery) = &mut self.battery {
            self.battery_gauge.update(seconds, || battery.volts())?;
        }
        Ok(self.state())
    }

    fn drive(&mut self, command: &BaseCommand, seconds: f64) -> Result<BaseState, Fault> {
        if command.up || self.rise.is_some() {
            self.attitude_filter.check_tilt(self.max_tilt)?;
        }
        let soles_before = self.soles();
        self.crouch = command.arm.crouch;
        if command.hold {
            self.gait.hold(seconds);
        } else {
            self.move_legs(command, seconds);
        }
        let soles = self.soles();
        let has_leg_moved = soles.iter().zip(soles_before).any(|(now, before)| now.distance(before) > MOTION_THRESHOLD);
        self.was_moving = has_leg_moved || command.arm.has_moved;
        self.is_stepping = !command.hold && !self.nudge.is_under_way() && self.gait.is_stepping();
        self.integrate_odometry(seconds);
        self.board.drive_legs(&self.model.leg_angles(soles), self.rise.is_some())?;
        Ok(self.state())
    }

    fn switch_off(&mut self) {
        self.go_limp();
        self.board.switch_off();
    }

    fn joint_positions(&self) -> Vec<(&'static str, f64)> {
        super::JOINT_NAMES.into_iter().zip(self.board.angles()).take(super::FIRST_ARM_JOINT).collect()
    }

    fn is_local(&self) -> bool {
        true
    }

    /// In a turn on the spot, the feet go round at the gait's speed.
    fn top_speeds(&self) -> TopSpeeds {
        let forward = self.model.gait.speed;
        TopSpeeds { forward, sideways: forward / 2.0, turn: forward / self.model.legs.hanging_foot(0).length() }
    }

    fn posture(&self) -> Posture {
        self.model.posture()
    }

    fn odometry_correction(&self) -> OdometryCorrection {
        self.correction
    }

    fn set_odometry_correction(&mut self, correction: OdometryCorrection) {
        self.correction = correction;
    }
}
