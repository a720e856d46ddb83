//! The hobby servos' motors, and the springs between the gripper's servo and its pads.

/// The servo of the parts list: its torque at stall in newton metres, and its speed without load in radians a second.
const STALL_TORQUE: f32 = 1.9;
const NO_LOAD_SPEED: f32 = 5.8;
/// A servo gives all of its torque at this error, in radians.
const PROPORTIONAL_BAND: f32 = 0.1;
/// The play in the gears of a hobby servo, from end to end, in radians.
const BACKLASH: f32 = 1f32.to_radians();
/// The inertia of a servo's motor as the joint feels it, in kilogram square metres.
pub(super) const MOTOR_INERTIA: f32 = 0.008;
/// The torque that a servo's gears hold when it is off, in newton metres.
const GEAR_FRICTION: f32 = 0.3;
/// A pad's spring is solid once it is compressed by this many metres.
const SPRING_TRAVEL: f32 = 0.03;
/// The friction of a pad's slide, in newton seconds a metre.
const SLIDE_DAMPING: f32 = 8.0;

/// How the simulated servos compare with those of the parts list.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ServoModel {
    /// The share that they have of both the torque and the speed, as a motor has on a lower voltage.
    pub(super) strength: f32,
    /// The ticks of the controller by which they follow their commands.
    pub(super) delay_ticks: usize,
    /// In radians.
    backlash: f32,
}

impl ServoModel {
    /// The servos of the parts list. They are a tick behind, because their pulses come every 20 ms.
    pub const NOMINAL: Self = Self { strength: 1.0, delay_ticks: 1, backlash: 0.0 };
    /// Servos that are 30% weaker and slower, and twice as late.
    pub const WEAK: Self = Self { strength: 0.7, delay_ticks: 2, backlash: 0.0 };

    pub(super) fn with_backlash(self) -> Self {
        Self { backlash: BACKLASH, ..self }
    }

    /// In newton metres.
    pub(super) fn stall_torque(self) -> f32 {
        STALL_TORQUE * self.strength
    }

    /// In newton metres a radian.
    pub(super) fn stiffness(self) -> f32 {
        self.stall_torque() / PROPORTIONAL_BAND
    }

    /// A motor's torque falls with its speed, and is zero at its no-load speed. In newton metre seconds a radian.
    pub(super) fn damping(self) -> f32 {
        self.stall_torque() / (NO_LOAD_SPEED * self.strength)
    }

    /// The angle that a servo aims for next. One that is off holds its last, until a load overcomes its gears' friction.
    pub(super) fn next_target(self, last: f32, commanded: Option<f64>, position: f32) -> f32 {
        let max_error = GEAR_FRICTION / self.stiffness();
        commanded.map_or(last.clamp(position - max_error, position + max_error), |angle| angle as f32)
    }

    /// The torque of a servo that is held `error` radians from its target.
    pub(super) fn torque(self, error: f32) -> f32 {
        let error = error - error.clamp(-self.backlash / 2.0, self.backlash / 2.0);
        (self.stiffness() * error).clamp(-self.stall_torque(), self.stall_torque())
    }
}

/// What moves a pad: the gripper's servo turns a pinion, whose rack pushes the pad through a spring.
#[derive(Clone, Copy)]
pub(super) struct JawDrive {
    pub(super) servo: ServoModel,
    /// In metres.
    pub(super) pinion_radius: f32,
    /// In newtons a metre.
    pub(super) spring_stiffness: f32,
}

impl JawDrive {
    /// The force with which a pad presses inwards, when it is held `displacement` metres outside its target.
    pub(super) fn force(self, displacement: f32) -> f32 {
        let rack_stiffness = self.rack_stiffness();
        let through_spring = displacement / (self.spring_stiffness.recip() + rack_stiffness.recip());
        let through_solid_spring = (displacement - SPRING_TRAVEL) * rack_stiffness;
        let stall_force = self.servo.stall_torque() / (2.0 * self.pinion_radius);
        through_spring.max(through_solid_spring).min(stall_force)
    }

    /// In newton seconds a metre. A pad whose spring is solid cannot move without turning the motor.
    pub(super) fn damping(self, displacement: f32) -> f32 {
        let is_solid = self.force(displacement) > self.spring_stiffness * SPRING_TRAVEL;
        SLIDE_DAMPING + if is_solid { self.at_rack(self.servo.damping()) } else { 0.0 }
    }

    fn rack_stiffness(self) -> f32 {
        self.at_rack(self.servo.stiffness())
    }

    /// Turns a torque for each radian into the force on each of the two racks for each metre.
    fn at_rack(self, per_radian: f32) -> f32 {
        per_radian / (2.0 * self.pinion_radius * self.pinion_radius)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gears_with_backlash_pass_no_torque_until_their_play_is_taken_up() {
        let servo = ServoModel::NOMINAL.with_backlash();
        assert_eq!(servo.torque(0.4 * BACKLASH), 0.0);
        assert!((servo.torque(-BACKLASH) - ServoModel::NOMINAL.torque(-BACKLASH / 2.0)).abs() < 1e-6);
    }
}
