//! The walking robot as a [`Base`]: it gets up, walks, grasps and lies down, and keeps its odometry.

use std::time::Duration;

use clutch_bus::messages::Twist;
use clutch_geometry::{BodyPose, Point};
use glam::{DVec2, DVec3};

use super::arm::GripperPose;
use super::arm_trajectory::ArmTrajectory;
use super::attitude::{Attitude, AttitudeFilter};
use super::gait::GaitGenerator;
use super::joints::{LEG_COUNT, arm_angles, leg_angles};
use super::nudge::Nudge;
use super::{Body, JointAngles, join_limbs, smoothstep};
use crate::safety::{BatteryGauge, LimitedServos};
use crate::{Base, BaseCommand, BaseState, Fault, Hardware, Imu, OdometryCorrection, Servos, TopSpeeds};

/// The height of the hips when the robot lies on its belly.
const LYING_HEIGHT: f64 = 0.065;
/// The seconds that it takes to get up, or to lie down.
const RISE_TIME: f64 = 1.5;
/// After a delay the motion goes on from where it was, and does not jump.
const MAX_TIME_STEP: Duration = Duration::from_millis(50);
/// A sole that moves fewer metres than this in one step counts as still. Levelling alone moves it less.
const MOTION_THRESHOLD: f64 = 1e-4;
/// An arm that tilts the body by more radians than this would go on to tip it over. A limp robot sinks onto its belly.
const MAX_TILT_UNDER_ARM: f64 = 0.2;
/// The arm stretches by the first of these that it can, in metres, with this much left for a robot that stops short.
const SPARE_REACHES: [f64; 4] = [0.07, 0.05, 0.035, 0.02];
const REACH_PLAY: f64 = 0.015;
const NO_OFFSETS: [DVec3; LEG_COUNT] = [DVec3::ZERO; LEG_COUNT];

/// A SpotMicro on its hardware.
pub struct Quadruped {
    body: Body,
    servos: LimitedServos,
    imu: Box<dyn Imu>,
    battery: BatteryGauge,
    /// From 0, lying, to 1, standing; `None` while the servos are off.
    rise: Option<f64>,
    /// How far from the standing pose each sole was found, if the last controller died with the servos on.
    /// The robot then lies down before it does anything else, and the offsets fade as it does.
    takeover_offsets: [DVec3; LEG_COUNT],
    gait: GaitGenerator,
    nudge: Nudge,
    arm: ArmTrajectory,
    attitude_filter: AttitudeFilter,
    /// The odometry's position, without the trunk's shift.
    position: DVec2,
    /// What the markers have shown, on top of the gait's own scale.
    correction: OdometryCorrection,
    is_stepping: bool,
    /// Whether the last step moved a leg or the arm.
    was_moving: bool,
}

impl Quadruped {
    /// Takes the hardware over as it is, and moves nothing.
    pub fn new(body: Body, hardware: Hardware) -> Result<Self, Fault> {
        let mut robot = Self {
            servos: LimitedServos::new(hardware.servos, &body)?,
            imu: hardware.imu,
            battery: BatteryGauge::new(hardware.battery, body.battery_thresholds),
            rise: None,
            takeover_offsets: NO_OFFSETS,
            gait: GaitGenerator::new(body.gait, &body.legs),
            nudge: Nudge::default(),
            arm: ArmTrajectory::at_rest(&body.arm),
            attitude_filter: AttitudeFilter::default(),
            position: DVec2::ZERO,
            correction: OdometryCorrection::default(),
            is_stepping: false,
            was_moving: false,
            body,
        };
        if let Some(angles) = robot.servos.commanded_angles()? {
            robot.take_over(&angles);
        }
        Ok(robot)
    }

    /// The angles in which the robot lies. Its servos are switched on in these.
    pub fn lying_angles(body: &Body) -> JointAngles {
        let soles = GaitGenerator::new(body.gait, &body.legs).soles().map(|sole| sole - DVec3::Z * LYING_HEIGHT);
        inverse_kinematics(body, soles, ArmTrajectory::at_rest(&body.arm).pose())
    }

    /// Whether a pick has come down with the jaws still open. The arm's calibration holds it there.
    pub fn are_jaws_about_to_close(&self) -> bool {
        self.arm.is_about_to_close()
    }

    /// Aborts a grasp.
    fn withdraw_arm(&mut self) {
        let floor_height = self.body.legs.height - self.body.gait.height;
        self.arm.withdraw(&self.body.arm, floor_height);
    }

    /// Starts from the angles that another controller left the servos in.
    fn take_over(&mut self, angles: &JointAngles) {
        self.rise = Some(1.0);
        let standing = self.soles();
        self.takeover_offsets =
            std::array::from_fn(|leg| self.body.legs.forward_kinematics(leg, leg_angles(angles, leg)) - standing[leg]);
        self.arm = ArmTrajectory::at(self.body.arm.forward_kinematics(arm_angles(angles)));
    }

    fn is_taking_over(&self) -> bool {
        self.takeover_offsets != NO_OFFSETS
    }

    fn is_at_full_height(&self) -> bool {
        self.rise == Some(1.0)
    }

    fn smoothed_rise(&self) -> f64 {
        smoothstep(self.rise.unwrap_or(0.0))
    }

    fn hip_height(&self) -> f64 {
        LYING_HEIGHT + (self.body.gait.height - self.arm.pose().crouch - LYING_HEIGHT) * self.smoothed_rise()
    }

    /// Each sole's position, from the middle of the hips.
    fn soles(&self) -> [DVec3; LEG_COUNT] {
        let soles = self.gait.soles();
        let loads = self.gait.loads();
        let rise = self.smoothed_rise();
        std::array::from_fn(|leg| {
            // A leg is stretched by as much as its servos will give.
            let depth = self.hip_height() + self.body.legs.sag * loads[leg] * rise;
            soles[leg] + self.takeover_offsets[leg] * rise - self.nudge.shift.extend(depth)
        })
    }

    fn body_pose(&self) -> BodyPose {
        let Attitude { heading, pitch, roll } = self.attitude_filter.attitude();
        let shift = self.gait.trunk_shift + self.nudge.shift;
        let DVec2 { x, y } = self.position + DVec2::from_angle(heading).rotate(shift);
        // The body turns about its hips, but a body pose is that of the ground frame's origin below them.
        let hips = BodyPose::from_angles(Point::new(x, y, self.hip_height()), heading, pitch, roll);
        BodyPose { position: hips.world_from_body() * Point::new(0.0, 0.0, -self.body.legs.height), ..hips }
    }

    fn try_step(&mut self, command: &BaseCommand, seconds: f64) -> Result<BaseState, Fault> {
        self.attitude_filter.update(self.imu.read()?, seconds, self.was_moving);
        self.battery.update(seconds)?;
        if command.up || self.rise.is_some() {
            self.check_tilt()?;
        }

        let soles_before = self.soles();
        let gripper_before = self.arm.pose();
        if command.hold {
            self.gait.hold(seconds);
        } else {
            self.move_limbs(command, seconds);
        }
        let soles = self.soles();
        let gripper = self.arm.pose();
        let has_leg_moved = soles.iter().zip(soles_before).any(|(now, before)| now.distance(before) > MOTION_THRESHOLD);
        self.was_moving = has_leg_moved || gripper != gripper_before;
        self.is_stepping = !command.hold && !self.nudge.is_under_way() && self.gait.is_stepping();
        self.integrate_odometry(seconds);

        if self.rise.is_some() {
            self.servos.drive(&inverse_kinematics(&self.body, soles, gripper))?;
        } else {
            self.servos.switch_off()?;
        }
        Ok(self.state())
    }

    fn check_tilt(&self) -> Result<(), Fault> {
        let tilt = self.attitude_filter.tilt();
        let degrees = tilt.to_degrees();
        if !self.arm.is_idle() && !self.is_taking_over() && tilt > MAX_TILT_UNDER_ARM {
            return Err(Fault(format!(
                "the arm has caught on something, and tilts the body by {degrees:.0}°; free it"
            )));
        }
        if tilt > self.body.max_tilt {
            return Err(Fault(format!(
                "the body is tilted by {degrees:.0}°; put it on its belly, and check the IMU's axes"
            )));
        }
        Ok(())
    }

    /// The legs and the arm take turns: the robot walks only while the arm is idle, and the arm moves only while it
    /// stands.
    fn move_limbs(&mut self, command: &BaseCommand, seconds: f64) {
        let should_stand = command.up && !self.is_taking_over();
        let is_up = should_stand && self.is_at_full_height();
        let may_walk = is_up && command.grasp.is_none() && self.arm.is_idle();
        if may_walk && command.nudge {
            self.nudge.begin();
        }
        // Feet that a hold has caught in mid stride stay where they are, since a step would rock the body against the hen.
        if self.nudge.is_under_way() {
            self.gait.hold(seconds);
            self.nudge.advance(seconds);
            return;
        }
        let mut twist = if may_walk { command.twist } else { Twist::default() };
        // Without this, a turn on the spot would wander by several centimetres.
        if twist != Twist::default() {
            twist.linear.x -= self.correction.drift;
        }
        let attitude_to_level = if is_up { self.attitude_filter.attitude() } else { Attitude::default() };
        self.gait.advance(&twist, attitude_to_level, seconds);

        if self.gait.is_standing() {
            if is_up && let Some(grasp) = &command.grasp {
                self.arm.begin(grasp, &self.body, self.body_pose());
            } else if self.is_at_full_height() {
                // An arm that has no request any more must not finish its last one, or keep an egg.
                self.withdraw_arm();
            }
            self.arm.advance(seconds);
        }

        if should_stand {
            self.rise = Some((self.rise.unwrap_or(0.0) + seconds / RISE_TIME).min(1.0));
        } else {
            self.lie_down(seconds);
        }
    }

    /// Lowers the body once the legs and the arm are still, and goes limp on the floor.
    fn lie_down(&mut self, seconds: f64) {
        if let Some(rise) = &mut self.rise
            && self.gait.is_standing()
            && self.arm.is_idle()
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
        self.gait = GaitGenerator::new(self.body.gait, &self.body.legs);
    }

    fn integrate_odometry(&mut self, seconds: f64) {
        let forward = DVec2::from_angle(self.attitude_filter.attitude().heading);
        let drift = if self.is_stepping { self.correction.drift } else { 0.0 };
        let velocity = self.gait.velocity * self.body.gait.odometry_scale * self.correction.scale + DVec2::X * drift;
        self.position += forward.rotate(velocity) * seconds;
    }

    fn state(&self) -> BaseState {
        BaseState {
            body_pose: Some(self.body_pose()),
            is_up: self.is_at_full_height() && !self.is_taking_over(),
            is_down: self.rise.is_none(),
            finished_grasp: self.arm.finished_request(),
            is_gripping: self.arm.is_gripping(),
            is_stepping: self.is_stepping,
            is_nudging: self.nudge.is_under_way(),
            volts: self.battery.volts(),
            battery_level: self.battery.level(),
        }
    }
}

fn inverse_kinematics(body: &Body, soles: [DVec3; LEG_COUNT], gripper: GripperPose) -> JointAngles {
    let legs = std::array::from_fn(|leg| body.legs.inverse_kinematics(leg, soles[leg]));
    join_limbs(legs, body.arm.inverse_kinematics(gripper))
}

impl Base for Quadruped {
    /// A fault switches the servos off at once, if they can still be reached.
    fn step(&mut self, command: &BaseCommand, elapsed: Duration) -> Result<BaseState, Fault> {
        let result = self.try_step(command, elapsed.min(MAX_TIME_STEP).as_secs_f64());
        if result.is_err() {
            self.go_limp();
            self.arm = ArmTrajectory::at_rest(&self.body.arm);
            // The first fault is the one to report.
            self.servos.switch_off().ok();
        }
        result
    }

    fn is_local(&self) -> bool {
        true
    }

    /// In a turn on the spot, the feet go round at the gait's speed.
    fn top_speeds(&self) -> TopSpeeds {
        let forward = self.body.gait.speed;
        TopSpeeds { forward, turn: forward / self.body.legs.hanging_foot(0).length() }
    }

    fn spare_reach(&self, reach: f64) -> f64 {
        let is_within_reach = |spare: &f64| self.body.check_arm(reach + spare + REACH_PLAY).is_ok();
        SPARE_REACHES.into_iter().find(is_within_reach).unwrap_or(0.0)
    }

    fn odometry_correction(&self) -> OdometryCorrection {
        self.correction
    }

    fn set_odometry_correction(&mut self, correction: OdometryCorrection) {
        self.correction = correction;
    }
}
