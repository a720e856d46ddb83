//! Limits of angle, speed and grip, around any servo driver.

use std::ops::RangeInclusive;

use crate::body::{Angles, Body, JOINTS};
use crate::{Controller, Fault, Servos};

pub(crate) struct Limited {
    servos: Box<dyn Servos>,
    limits: [RangeInclusive<f64>; 16],
    /// How far a servo may be sent on in one tick.
    stride: f64,
    held: Option<Angles>,
    /// Whether they are known to be off. That is not known after a failed attempt.
    is_released: bool,
}

impl Limited {
    pub(crate) fn new(mut servos: Box<dyn Servos>, body: &Body) -> Result<Self, Fault> {
        let (held, stride) = (servos.held()?, body.joint_speed * Controller::PERIOD.as_secs_f64());
        Ok(Self { servos, limits: body.limits.clone(), stride, held, is_released: false })
    }
}

impl Servos for Limited {
    fn drive(&mut self, wanted: &Angles) -> Result<(), Fault> {
        if let Some(joint) = wanted.iter().position(|angle| !angle.is_finite()) {
            return Err(Fault(format!("{} has no angle; check the body's dimensions", JOINTS[joint])));
        }
        let allowed = std::array::from_fn(|joint| {
            let within = wanted[joint].clamp(*self.limits[joint].start(), *self.limits[joint].end());
            self.held.map_or(within, |held| within.clamp(held[joint] - self.stride, held[joint] + self.stride))
        });
        (self.held, self.is_released) = (Some(allowed), false);
        self.servos.drive(&allowed)
    }

    fn release(&mut self) -> Result<(), Fault> {
        if !self.is_released {
            self.held = None;
            self.servos.release()?;
            self.is_released = true;
        }
        Ok(())
    }

    fn held(&mut self) -> Result<Option<Angles>, Fault> {
        Ok(self.held)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use rand::{Rng, SeedableRng};

    use super::*;

    impl Servos for mpsc::Sender<Angles> {
        fn drive(&mut self, angles: &Angles) -> Result<(), Fault> {
            self.send(*angles).map_err(|_| Fault("gone".into()))
        }

        fn release(&mut self) -> Result<(), Fault> {
            Ok(())
        }

        fn held(&mut self) -> Result<Option<Angles>, Fault> {
            Ok(None)
        }
    }

    #[test]
    fn whatever_is_asked_no_driver_gets_an_angle_too_far_or_too_soon() {
        let ((driver, driven), body, dice) =
            (mpsc::channel(), Body::default(), &mut rand_pcg::Pcg64Mcg::seed_from_u64(1));
        let mut servos = Limited::new(Box::new(driver), &body).unwrap();
        (0..2000).for_each(|_| servos.drive(&[(); 16].map(|()| dice.random_range(-9.0..9.0))).unwrap());
        assert!(servos.drive(&[f64::NAN; 16]).is_err());
        let all: Vec<Angles> = driven.try_iter().collect();
        assert_eq!(all.len(), 2000);
        for (pair, joint) in all.windows(2).flat_map(|pair| (0..16).map(move |joint| (pair, joint))) {
            assert!(body.limits[joint].contains(&pair[1][joint]) && (pair[1][joint] - pair[0][joint]).abs() < 0.1161);
        }
    }
}
