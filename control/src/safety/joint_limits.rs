//! Limits of angle, speed and grip, around any servo driver.

use std::ops::RangeInclusive;

use crate::body::spotmicro::{JOINT_COUNT, JOINT_NAMES, JointAngles, SpotMicro};
use crate::{CONTROL_PERIOD, Fault, Servos};

pub(crate) struct LimitedServos {
    driver: Box<dyn Servos>,
    limits: [RangeInclusive<f64>; JOINT_COUNT],
    /// How far a joint's angle may change in one control period.
    max_step: f64,
    /// The angles that were last sent, unless the servos are off.
    commanded: Option<JointAngles>,
    /// Whether the servos are known to be off. That is not known after a failed attempt.
    is_released: bool,
}

impl LimitedServos {
    pub(crate) fn new(mut driver: Box<dyn Servos>, body: &SpotMicro) -> Result<Self, Fault> {
        Ok(Self {
            commanded: driver.commanded_angles()?,
            driver,
            limits: body.limits.clone(),
            max_step: body.joint_speed * CONTROL_PERIOD.as_secs_f64(),
            is_released: false,
        })
    }

    fn limit(&self, joint: usize, angle: f64) -> f64 {
        let in_range = angle.clamp(*self.limits[joint].start(), *self.limits[joint].end());
        match &self.commanded {
            Some(last) => in_range.clamp(last[joint] - self.max_step, last[joint] + self.max_step),
            None => in_range,
        }
    }
}

impl Servos for LimitedServos {
    fn drive(&mut self, angles: &JointAngles) -> Result<(), Fault> {
        if let Some(joint) = angles.iter().position(|angle| !angle.is_finite()) {
            return Err(Fault(format!("{} has no angle; check the body's dimensions", JOINT_NAMES[joint])));
        }
        let limited = std::array::from_fn(|joint| self.limit(joint, angles[joint]));
        self.commanded = Some(limited);
        self.is_released = false;
        self.driver.drive(&limited)
    }

    fn switch_off(&mut self) -> Result<(), Fault> {
        if !self.is_released {
            self.commanded = None;
            self.driver.switch_off()?;
            self.is_released = true;
        }
        Ok(())
    }

    fn commanded_angles(&mut self) -> Result<Option<JointAngles>, Fault> {
        Ok(self.commanded)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use rand::{Rng, SeedableRng};

    use super::*;

    impl Servos for mpsc::Sender<JointAngles> {
        fn drive(&mut self, angles: &JointAngles) -> Result<(), Fault> {
            self.send(*angles).map_err(|_| Fault("gone".into()))
        }

        fn switch_off(&mut self) -> Result<(), Fault> {
            Ok(())
        }

        fn commanded_angles(&mut self) -> Result<Option<JointAngles>, Fault> {
            Ok(None)
        }
    }

    #[test]
    fn whatever_is_asked_the_driver_gets_no_angle_beyond_its_range_or_speed() {
        let (driver, received) = mpsc::channel();
        let body = SpotMicro::default();
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut servos = LimitedServos::new(Box::new(driver), &body).unwrap();
        for _ in 0..2000 {
            servos.drive(&std::array::from_fn(|_| rng.random_range(-9.0..9.0))).unwrap();
        }
        assert!(servos.drive(&[f64::NAN; JOINT_COUNT]).is_err());

        let commands: Vec<JointAngles> = received.try_iter().collect();
        assert_eq!(commands.len(), 2000);
        for [before, after] in commands.array_windows() {
            for joint in 0..JOINT_COUNT {
                assert!(body.limits[joint].contains(&after[joint]));
                assert!((after[joint] - before[joint]).abs() < 0.1161);
            }
        }
    }
}
