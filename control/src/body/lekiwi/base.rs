//! The wheeled base as a [`Base`]: it follows a velocity, keeps its odometry, and feels when it is blocked.
//!
//! Omni wheels slip on litter. So the heading comes from the gyroscope, if there is one, and the wheels' travel is scaled
//! by what the markers have shown.

use clutch_bus::messages::Twist;
use clutch_geometry::{BodyPose, Point};
use glam::{DVec2, DVec3, dvec3};

use super::LeKiwi;
use super::kinematics::OmniKinematics;
use crate::body::attitude::{Attitude, AttitudeFilter};
use crate::body::{Base, BaseCommand, BaseState, TopSpeeds};
use crate::drivers::feetech::{Mode, Register, STEP_ANGLE, STEPS_PER_TURN, ServoGroup, WHEEL_SERVOS};
use crate::safety::BatteryGauge;
use crate::{Fault, Imu, OdometryCorrection, SharedServoBus, Watchdog};

/// A servo takes 800 thousandths for an overload, and then needs its power switched off.
const TORQUE_LIMIT: i32 = 790;
/// In radians a second. A loaded wheel keeps this up on a battery that is nearly empty.
const MAX_WHEEL_SPEED: f64 = 2.9;
/// In radians a second squared. More would make the wheels slip. A hold stops them at once.
const MAX_WHEEL_ACCELERATION: f64 = 12.0;
/// A wheel is blocked if it is told to turn faster than this many radians a second, and makes less than this share of
/// that for this many seconds.
const MIN_JUDGED_SPEED: f64 = 0.5;
const MIN_ACHIEVED_SHARE: f64 = 0.25;
const BLOCKED_TIME: f64 = 0.2;
/// After that the wheels rest for this many seconds.
const REST_TIME: f64 = 1.0;

pub(in crate::body) struct OmniBase {
    kinematics: OmniKinematics,
    max_tilt: f64,
    wheels: ServoGroup<3>,
    watchdog: Box<dyn Watchdog>,
    imu: Option<Box<dyn Imu>>,
    attitude_filter: AttitudeFilter,
    battery_gauge: BatteryGauge,
    is_on: bool,
    /// What the wheels were last told, in radians a second.
    speeds: DVec3,
    /// Their last positions.
    steps: [i32; 3],
    /// Whether a wheel or the arm moved in the last step.
    was_moving: bool,
    /// For how many seconds a wheel has lagged, and for how many more the wheels rest.
    lagging_for: f64,
    rest_left: f64,
    position: DVec2,
    attitude: Attitude,
    correction: OdometryCorrection,
}

impl OmniBase {
    /// Wheels that a controller before this one has left turning are stopped.
    pub(in crate::body) fn new(
        model: LeKiwi,
        max_tilt: f64,
        bus: SharedServoBus,
        watchdog: Box<dyn Watchdog>,
        imu: Option<Box<dyn Imu>>,
    ) -> Result<Self, Fault> {
        let mut wheels = ServoGroup::new(bus, WHEEL_SERVOS);
        stop(&mut wheels)?;
        Ok(Self {
            kinematics: OmniKinematics::new(&model),
            max_tilt,
            steps: wheels.read(Register::POSITION)?,
            wheels,
            watchdog,
            imu,
            attitude_filter: AttitudeFilter::default(),
            battery_gauge: BatteryGauge::new(model.battery_thresholds),
            is_on: false,
            speeds: DVec3::ZERO,
            was_moving: false,
            lagging_for: 0.0,
            rest_left: 0.0,
            position: DVec2::ZERO,
            attitude: Attitude::default(),
            correction: OdometryCorrection::default(),
        })
    }

    fn switch_on(&mut self) -> Result<(), Fault> {
        self.wheels.configure(Mode::Speed, [TORQUE_LIMIT; 3])?;
        self.wheels.set(Register::GOAL_SPEED, [0; 3])?;
        self.wheels.set(Register::TORQUE_ENABLE, [1; 3])?;
        // A servo may count its position differently in this mode.
        self.steps = self.wheels.read(Register::POSITION)?;
        self.is_on = true;
        Ok(())
    }

    /// How far each wheel has turned since its last position, in radians.
    fn take_turns(&mut self, steps: [i32; 3]) -> DVec3 {
        let before = std::mem::replace(&mut self.steps, steps);
        let half_turn = STEPS_PER_TURN / 2;
        let turn = |wheel: usize| (steps[wheel] - before[wheel] + half_turn).rem_euclid(STEPS_PER_TURN) - half_turn;
        DVec3::from_array([0, 1, 2].map(|wheel| f64::from(turn(wheel)) * STEP_ANGLE))
    }

    fn integrate_odometry(&mut self, turns: DVec3, seconds: f64) -> Result<(), Fault> {
        let motion = self.kinematics.motion(turns);
        match &mut self.imu {
            Some(imu) => {
                self.attitude_filter.update(imu.read()?, seconds, self.was_moving);
                self.attitude = self.attitude_filter.attitude();
            }
            None => self.attitude.heading += motion.z * self.correction.scale,
        }
        self.position += DVec2::from_angle(self.attitude.heading).rotate(motion.truncate()) * self.correction.scale;
        Ok(())
    }

    fn watch_for_blockage(&mut self, turns: DVec3, seconds: f64) {
        let is_lagging = |wheel: usize| {
            let speed = self.speeds[wheel];
            speed.abs() > MIN_JUDGED_SPEED && turns[wheel] * speed.signum() < MIN_ACHIEVED_SHARE * speed.abs() * seconds
        };
        self.lagging_for = if (0..3).any(is_lagging) { self.lagging_for + seconds } else { 0.0 };
    }

    /// The wheels' speeds for a command. If one would be too fast, all are slowed, so the base keeps to its curve.
    fn desired_speeds(&self, Twist { linear, angular }: Twist) -> DVec3 {
        let velocity = dvec3(linear.x, linear.y, angular.z);
        let speeds = self.kinematics.wheels(if velocity.is_finite() { velocity } else { DVec3::ZERO });
        speeds / (speeds.abs().max_element() / MAX_WHEEL_SPEED).max(1.0)
    }

    fn state(&self, is_blocked: bool) -> BaseState {
        let Attitude { heading, pitch, roll } = self.attitude;
        let origin = Point::new(self.position.x, self.position.y, 0.0);
        BaseState {
            body_pose: Some(BodyPose::from_angles(origin, heading, pitch, roll)),
            is_up: self.is_on,
            is_down: !self.is_on,
            is_moving: self.speeds != DVec3::ZERO,
            is_stepping: false,
            is_nudging: false,
            is_blocked,
            battery: self.battery_gauge.state(),
        }
    }
}

/// Each order is sent whatever became of the other.
fn stop(wheels: &mut ServoGroup<3>) -> Result<(), Fault> {
    let stopped = wheels.write(Register::GOAL_SPEED, [0; 3]);
    stopped.and(wheels.switch_off())
}

impl Base for OmniBase {
    fn sense(&mut self, seconds: f64) -> Result<BaseState, Fault> {
        let feedback = self.wheels.feedback()?;
        self.battery_gauge.update(seconds, || Ok(feedback.iter().map(|wheel| wheel.volts).sum::<f64>() / 3.0))?;
        let turns = self.take_turns(feedback.map(|wheel| wheel.position));
        self.integrate_odometry(turns, seconds)?;
        self.watch_for_blockage(turns, seconds);
        Ok(self.state(false))
    }

    fn drive(&mut self, command: &BaseCommand, seconds: f64) -> Result<BaseState, Fault> {
        if command.up || self.is_on {
            self.attitude_filter.check_tilt(self.max_tilt)?;
        }
        if command.up && !command.hold && !self.is_on {
            self.switch_on()?;
        }
        let is_blocked = self.lagging_for > BLOCKED_TIME;
        self.rest_left = if is_blocked { REST_TIME } else { self.rest_left - seconds };
        if command.hold || !command.up || self.rest_left > 0.0 {
            self.speeds = DVec3::ZERO;
        } else {
            let desired = self.desired_speeds(command.twist);
            self.speeds = self.speeds.move_towards(desired, MAX_WHEEL_ACCELERATION * seconds);
        }
        self.was_moving = self.speeds != DVec3::ZERO || command.arm.has_moved;

        if self.is_on && !command.up && !command.hold && !command.arm.is_working {
            stop(&mut self.wheels)?;
            self.is_on = false;
        }
        if self.is_on {
            // No wheel turns without its guard.
            self.watchdog.feed()?;
            self.wheels
                .write(Register::GOAL_SPEED, self.speeds.to_array().map(|speed| (speed / STEP_ANGLE).round() as i32))?;
        }
        Ok(self.state(is_blocked))
    }

    fn switch_off(&mut self) {
        self.speeds = DVec3::ZERO;
        self.is_on = false;
        self.wheels.cut_torque();
    }

    fn joint_positions(&self) -> Vec<(&'static str, f64)> {
        WHEEL_SERVOS.iter().zip(self.steps).map(|(servo, steps)| (servo.name, f64::from(steps) * STEP_ANGLE)).collect()
    }

    fn is_local(&self) -> bool {
        true
    }

    fn is_round(&self) -> bool {
        true
    }

    fn top_speeds(&self) -> TopSpeeds {
        let along = |axis: DVec3| MAX_WHEEL_SPEED / self.kinematics.wheels(axis).abs().max_element();
        TopSpeeds { forward: along(DVec3::X), sideways: along(DVec3::Y), turn: along(DVec3::Z) }
    }

    fn odometry_correction(&self) -> OdometryCorrection {
        self.correction
    }

    fn set_odometry_correction(&mut self, correction: OdometryCorrection) {
        self.correction = correction;
    }
}
