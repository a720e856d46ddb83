//! The servo board, the IMU and the battery monitor, with their faults and nothing more.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clutch_control::body::Angles;
use clutch_control::{Battery, Fault, Hardware, Imu, Inertia, Servos};
use clutch_sketch::{Dice, Throw};

/// A PCA9685's count, as a 180° servo's angle; and the most that a servo's zero is still off after calibration.
const COUNT: f64 = 0.00767;
const ZERO_ERROR: f32 = 0.005;
/// The most of an MPU-6050's bias and of its noise: in radians a second, and in metres a second squared.
const GYROSCOPE: [f32; 2] = [0.02, 0.003];
const ACCELEROMETER: [f32; 2] = [0.04, 0.06];

struct Wires {
    /// What the board has been told, and what it sends: a tick later, since its pulses come every 20 ms.
    told: Option<Angles>,
    sent: Option<Angles>,
    zeros: Angles,
    bias: Inertia,
    inertia: Inertia,
    volts: f64,
    dice: Dice,
}

#[derive(Clone)]
pub(super) struct Parts(Arc<Mutex<Wires>>);

fn within<const N: usize>(most: f32, dice: &mut Dice) -> [f64; N] {
    [(); N].map(|()| dice.between(-most, most).into())
}

impl Parts {
    pub(super) fn new(mut dice: Dice) -> Self {
        let bias =
            Inertia { turning: within(GYROSCOPE[0], &mut dice), acceleration: within(ACCELEROMETER[0], &mut dice) };
        let (zeros, inertia) = (within(ZERO_ERROR, &mut dice), Inertia { acceleration: [0.0, 0.0, 9.81], ..bias });
        Self(Arc::new(Wires { told: None, sent: None, zeros, bias, inertia, volts: 8.0, dice }.into()))
    }

    fn wires(&self) -> MutexGuard<'_, Wires> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn hardware(&self) -> Hardware {
        Hardware { servos: Box::new(self.clone()), imu: Box::new(self.clone()), battery: Some(Box::new(self.clone())) }
    }

    /// The angles that the servos make for during this tick.
    pub(super) fn pulses(&self) -> Option<Angles> {
        let Wires { told, sent, zeros, .. } = &mut *self.wires();
        std::mem::replace(sent, *told).map(|angles| std::array::from_fn(|joint| angles[joint] + zeros[joint]))
    }

    pub(super) fn feel(&self, turning: [f32; 3], acceleration: [f32; 3]) {
        let Wires { bias, inertia, dice, .. } = &mut *self.wires();
        let mut read = |truth: [f32; 3], bias: [f64; 3], noise: f32| {
            [0, 1, 2].map(|axis| f64::from(truth[axis] + dice.between(-noise, noise)) + bias[axis])
        };
        *inertia = Inertia {
            turning: read(turning, bias.turning, GYROSCOPE[1]),
            acceleration: read(acceleration, bias.acceleration, ACCELEROMETER[1]),
        };
    }

    pub(super) fn set_volts(&self, volts: f64) {
        self.wires().volts = volts;
    }
}

impl Servos for Parts {
    fn drive(&mut self, angles: &Angles) -> Result<(), Fault> {
        self.wires().told = Some(angles.map(|angle| (angle / COUNT).round() * COUNT));
        Ok(())
    }

    fn release(&mut self) -> Result<(), Fault> {
        self.wires().told = None;
        Ok(())
    }

    fn held(&mut self) -> Result<Option<Angles>, Fault> {
        Ok(self.wires().told)
    }
}

impl Imu for Parts {
    fn read(&mut self) -> Result<Inertia, Fault> {
        Ok(self.wires().inertia)
    }
}

impl Battery for Parts {
    fn volts(&mut self) -> Result<f64, Fault> {
        Ok(self.wires().volts)
    }
}
