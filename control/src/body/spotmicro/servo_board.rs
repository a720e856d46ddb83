//! The sixteen hobby servos, which the legs and the sprung arm share.

use std::sync::Arc;

use parking_lot::Mutex;

use super::joints::{ArmAngles, FIRST_ARM_JOINT, LegAngles};
use super::{JointAngles, SpotMicro};
use crate::safety::LimitedServos;
use crate::{Fault, Servos};

/// All servos get their angles in one transfer, and are switched together. The base is driven after its arm, so where
/// there are legs, they do that for both.
#[derive(Clone)]
pub(in crate::body) struct ServoBoard {
    /// The angles that a controller before this one left the servos in, unless they were off.
    pub(super) found_angles: Option<JointAngles>,
    shared: Arc<Mutex<Shared>>,
}

struct Shared {
    servos: LimitedServos,
    angles: JointAngles,
    has_legs: bool,
}

impl ServoBoard {
    pub(in crate::body) fn new(driver: Box<dyn Servos>, model: &SpotMicro) -> Result<Self, Fault> {
        let mut servos = LimitedServos::new(driver, model)?;
        let found_angles = servos.commanded_angles()?;
        let shared = Shared { servos, angles: model.lying_angles(), has_legs: false };
        Ok(Self { found_angles, shared: Arc::new(shared.into()) })
    }

    /// As they were last commanded.
    pub(super) fn angles(&self) -> JointAngles {
        self.shared.lock().angles
    }

    pub(super) fn attach_legs(&self) {
        self.shared.lock().has_legs = true;
    }

    pub(super) fn drive_legs(&self, legs: &LegAngles, is_on: bool) -> Result<(), Fault> {
        let mut shared = self.shared.lock();
        shared.angles[..FIRST_ARM_JOINT].copy_from_slice(legs.as_flattened());
        shared.send(is_on)
    }

    pub(super) fn drive_arm(&self, arm: &ArmAngles, is_on: bool) -> Result<(), Fault> {
        let mut shared = self.shared.lock();
        shared.angles[FIRST_ARM_JOINT..].copy_from_slice(arm);
        if shared.has_legs { Ok(()) } else { shared.send(is_on) }
    }

    /// For after a fault, which is the one to report.
    pub(super) fn switch_off(&self) {
        self.shared.lock().send(false).ok();
    }
}

impl Shared {
    fn send(&mut self, is_on: bool) -> Result<(), Fault> {
        if is_on { self.servos.drive(&self.angles) } else { self.servos.switch_off() }
    }
}
