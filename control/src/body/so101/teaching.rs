//! Calibrating a limp arm that a person moves by hand, as LeRobot does: first its middle, and then its ranges.

use super::{JOINT_COUNT, JointCalibration, ROLL, So101, WRIST};
use crate::drivers::feetech::{ARM_SERVOS, Mode, Register, STEPS_PER_TURN, ServoGroup};
use crate::{Fault, SharedServoBus};

const MIDDLE: i32 = STEPS_PER_TURN / 2;

/// The steps of the procedure, in the order in which they are called.
pub struct Teaching {
    servos: ServoGroup<JOINT_COUNT>,
    homing_offsets: [i32; JOINT_COUNT],
    /// Those that the servos have for good. They get them back when this is dropped.
    stored_offsets: [i32; JOINT_COUNT],
    /// The least and the greatest position of each joint so far.
    ranges: [[i32; 2]; JOINT_COUNT],
}

impl Teaching {
    /// Lets the arm go limp.
    pub fn begin(bus: SharedServoBus) -> Result<Self, Fault> {
        let mut servos = ServoGroup::new(bus, ARM_SERVOS);
        servos.switch_off()?;
        servos.set_mode(Mode::Position)?;
        let stored_offsets = servos.read(Register::HOMING_OFFSET)?;
        Ok(Self { servos, homing_offsets: stored_offsets, stored_offsets, ranges: [[MIDDLE; 2]; JOINT_COUNT] })
    }

    /// Takes the pose that the arm is held in for the middle of each servo's turn, so that no joint's position wraps.
    /// This is undone at the end, unless [`Self::store`] follows.
    pub fn centre(&mut self) -> Result<(), Fault> {
        let positions = self.servos.read(Register::POSITION)?;
        self.homing_offsets = std::array::from_fn(|joint| {
            let unshifted = (positions[joint] + self.homing_offsets[joint]).rem_euclid(STEPS_PER_TURN);
            (unshifted - MIDDLE).max(1 - MIDDLE)
        });
        self.servos.set(Register::HOMING_OFFSET, self.homing_offsets)
    }

    /// Widens the ranges by where the joints are now.
    pub fn record(&mut self) -> Result<(), Fault> {
        for ([min, max], position) in self.ranges.iter_mut().zip(self.servos.read(Register::POSITION)?) {
            *min = position.min(*min);
            *max = position.max(*max);
        }
        Ok(())
    }

    /// The result so far, or what is wrong with the first range that cannot be right.
    pub fn calibration(&self) -> Result<[JointCalibration; JOINT_COUNT], String> {
        let mut calibration = std::array::from_fn(JointCalibration::ideal);
        for (joint, result) in calibration.iter_mut().enumerate() {
            // The hand rolls almost all the way round, so its zero is where it was held.
            let range = if joint == ROLL { result.range } else { self.ranges[joint] };
            *result = JointCalibration::new(joint, self.homing_offsets[joint], range)
                .map_err(|problem| format!("for {}, {problem}", ARM_SERVOS[joint].name))?;
        }
        Ok(calibration)
    }

    /// Writes a result into the servos for good.
    pub fn store(&mut self, calibration: &[JointCalibration; JOINT_COUNT]) -> Result<(), Fault> {
        self.servos.set(Register::LOCK, [0; JOINT_COUNT])?;
        self.homing_offsets = calibration.map(|joint| joint.homing_offset);
        self.servos.set(Register::HOMING_OFFSET, self.homing_offsets)?;
        self.stored_offsets = self.homing_offsets;
        self.servos.set(Register::MIN_POSITION, calibration.map(|joint| joint.range[0]))?;
        self.servos.set(Register::MAX_POSITION, calibration.map(|joint| joint.range[1]))?;
        self.servos.set(Register::LOCK, [1; JOINT_COUNT])
    }

    /// Takes the wrist, as it is held now, to be straight and unrolled, wherever its zero was only a guess.
    pub fn zero_wrist(&self, model: &mut So101) -> Result<(), Fault> {
        let positions = self.servos.read(Register::POSITION)?;
        for joint in [WRIST, ROLL] {
            let calibration = &mut model.calibration[joint];
            if calibration.is_zero_a_guess() {
                calibration.correction = Some(-calibration.angle(joint, positions[joint]));
            }
        }
        Ok(())
    }
}

impl Drop for Teaching {
    fn drop(&mut self) {
        if self.homing_offsets != self.stored_offsets
            && let Err(fault) = self.servos.set(Register::HOMING_OFFSET, self.stored_offsets)
        {
            tracing::warn!("{fault}; switch the servos off and on, so that they have their calibration again");
        }
    }
}

impl JointCalibration {
    /// Checks that the servo of a joint has this calibration stored.
    pub fn check_stored(&self, joint: usize, bus: &SharedServoBus) -> Result<(), Fault> {
        let servo = ARM_SERVOS[joint];
        let [stored] = ServoGroup::new(bus.clone(), [servo]).read(Register::HOMING_OFFSET)?;
        if stored == self.homing_offset {
            return Ok(());
        }
        Err(Fault(format!(
            "{servo} has a homing offset of {stored}, and was calibrated with {}; run `clutch calibrate servos`",
            self.homing_offset
        )))
    }
}
