//! The arm's six servos, in radians. Their torque is limited before they move, and their sag is made up for.

use super::{Angles, JAW, JOINT_COUNT, So101};
use crate::drivers::feetech::{ARM_SERVOS, Feedback, Mode, Register, ServoGroup};
use crate::{Fault, SharedServoBus};

/// In newton metres, for all but the jaw. They carry an egg at full stretch, and let a finger press with about 12 N.
const TORQUE_LIMITS: [f64; JAW] = [1.1, 1.5, 1.1, 1.2, 1.0];
/// The jaw's torque for each newton that it presses an egg with, in metres.
const JAW_LEVER: f64 = 0.06;
/// Both kinds of the STS3215, for 7.4 V and for 12 V, stall at about this many newton metres for each volt.
const STALL_TORQUE_PER_VOLT: f64 = 0.25;
/// A servo takes 800 thousandths of its stall torque for an overload.
const MAX_TORQUE_SHARE: f64 = 0.79;
/// The servos' own default. LeRobot stores half of it, with which the arm sags twice as far.
const P_GAIN: i32 = 32;
/// In steps a second. The servos keep to this even if they are sent a goal that is far away.
const MAX_SPEED: i32 = 1500;
/// A servo gives under its load. So an error beyond the dead band is added to its goal at this rate, up to a limit.
const SAG_GAIN: f64 = 5.0;
const DEAD_BAND: f64 = 0.002;
const MAX_SAG: f64 = 0.1;

pub(super) struct Joints {
    servos: ServoGroup<JOINT_COUNT>,
    feedback: [Feedback; JOINT_COUNT],
    /// What is added to each goal.
    sag: Angles,
}

impl Joints {
    pub(super) fn new(bus: SharedServoBus, model: &So101) -> Result<Self, Fault> {
        for (joint, calibration) in model.calibration.iter().enumerate() {
            calibration.check_stored(joint, &bus)?;
        }
        let servos = ServoGroup::new(bus, ARM_SERVOS);
        Ok(Self { feedback: servos.feedback()?, servos, sag: Angles::default() })
    }

    /// Reads the servos, and gives their angles.
    pub(super) fn measure(&mut self, model: &So101) -> Result<Angles, Fault> {
        self.feedback = self.servos.feedback()?;
        Ok(std::array::from_fn(|joint| model.calibration[joint].angle(joint, self.feedback[joint].position)))
    }

    /// Whether a controller before this one has left a servo on.
    pub(super) fn is_any_on(&self) -> bool {
        self.feedback.iter().any(|servo| servo.is_on)
    }

    /// Switches the servos on where they are, and gives those angles. A jaw that is on keeps its goal, and so its egg.
    pub(super) fn switch_on(&mut self, model: &So101) -> Result<Angles, Fault> {
        let limits = std::array::from_fn(|joint| {
            let torque = TORQUE_LIMITS.get(joint).copied().unwrap_or(model.grip_force * JAW_LEVER);
            let share = torque / (STALL_TORQUE_PER_VOLT * self.feedback[joint].volts);
            (1000.0 * share.min(MAX_TORQUE_SHARE)).round() as i32
        });
        self.servos.configure(Mode::Position, limits)?;
        self.servos.set(Register::P_GAIN, [P_GAIN; JOINT_COUNT])?;
        self.servos.set(Register::GOAL_SPEED, [MAX_SPEED; JOINT_COUNT])?;

        let mut goals = self.servos.read(Register::POSITION)?;
        if self.feedback[JAW].is_on {
            goals[JAW] = self.feedback[JAW].goal;
        }
        self.servos.write(Register::GOAL_POSITION, goals)?;
        self.servos.set(Register::TORQUE_ENABLE, [1; JOINT_COUNT])?;
        self.sag = Angles::default();
        Ok(std::array::from_fn(|joint| model.calibration[joint].angle(joint, goals[joint])))
    }

    pub(super) fn switch_off(&mut self) -> Result<(), Fault> {
        self.servos.switch_off()
    }

    pub(super) fn cut_torque(&mut self) {
        self.servos.cut_torque();
    }

    /// For while the arm touches nothing. If it does, this would press it on.
    pub(super) fn learn_sag(&mut self, target: &Angles, measured: &Angles, seconds: f64) {
        for joint in 0..JAW {
            let error = target[joint] - measured[joint];
            let change = SAG_GAIN * (error - error.clamp(-DEAD_BAND, DEAD_BAND)) * seconds;
            self.sag[joint] = (self.sag[joint] + change).clamp(-MAX_SAG, MAX_SAG);
        }
    }

    pub(super) fn forget_sag(&mut self) {
        self.sag = Angles::default();
    }

    pub(super) fn drive(&mut self, model: &So101, target: &Angles) -> Result<(), Fault> {
        if let Some(joint) = target.iter().position(|angle| !angle.is_finite()) {
            return Err(Fault(format!("{} has no angle; check the arm's dimensions", ARM_SERVOS[joint])));
        }
        let goals = std::array::from_fn(|joint| model.calibration[joint].steps(joint, target[joint] + self.sag[joint]));
        self.servos.write(Register::GOAL_POSITION, goals)
    }
}
