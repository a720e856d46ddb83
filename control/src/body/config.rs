//! Which base and which arm a robot has, and putting the two together.

use std::sync::Arc;

use clutch_bus::{Bus, BusError, Clock};
use clutch_geometry::{Mount, Point};
use glam::DVec3;

use super::dimensions::DIMENSIONS;
use super::lekiwi::{LeKiwi, OmniBase};
use super::so101::{So101, So101Arm};
use super::spotmicro::{Quadruped, ServoBoard, SpotMicro, SprungArm};
use super::{Arm, Base, Body, Posture, RemoteArm, RemoteBase};
use crate::{Fault, Hardware, MissionConfig};

/// The kinds of base.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum BaseKind {
    /// The walker.
    #[default]
    SpotMicro,
    /// Three omni wheels.
    LeKiwi,
    /// One that another program drives.
    Remote,
}

/// The kinds of arm.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ArmKind {
    /// The small arm with sprung jaws.
    #[default]
    Sprung,
    /// The SO-101.
    So101,
    /// One that another program drives.
    Remote,
}

impl BaseKind {
    /// The arm that it has unless another is named.
    pub fn usual_arm(self) -> ArmKind {
        match self {
            Self::SpotMicro => ArmKind::Sprung,
            Self::LeKiwi => ArmKind::So101,
            Self::Remote => ArmKind::Remote,
        }
    }
}

/// A body's two kinds, and the dimensions of each kind. The default is the walker with the sprung arm.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct BodyConfig {
    /// The kind of its base.
    pub base: BaseKind,
    /// The kind of its arm.
    pub arm: ArmKind,
    /// The walker and the sprung arm.
    pub spotmicro: SpotMicro,
    /// The wheeled base.
    pub lekiwi: LeKiwi,
    /// The SO-101, and its place on the base.
    pub so101: So101,
    /// Beyond this tilt the robot has fallen.
    pub max_tilt: f64,
}

impl Default for BodyConfig {
    fn default() -> Self {
        Self::new(BaseKind::default(), ArmKind::default())
    }
}

impl From<SpotMicro> for BodyConfig {
    fn from(spotmicro: SpotMicro) -> Self {
        Self { spotmicro, ..Self::default() }
    }
}

impl BodyConfig {
    /// The reference robot of these kinds.
    pub fn new(base: BaseKind, arm: ArmKind) -> Self {
        let deck = match base {
            BaseKind::SpotMicro => DIMENSIONS.walker.deck,
            BaseKind::LeKiwi | BaseKind::Remote => [0.0, 0.0, DIMENSIONS.base.deck_height],
        };
        Self {
            base,
            arm,
            spotmicro: SpotMicro::default(),
            lekiwi: LeKiwi::default(),
            so101: So101::on_deck(deck),
            max_tilt: 30f64.to_radians(),
        }
    }

    /// That of its base.
    pub fn posture(&self) -> Posture {
        if self.base == BaseKind::SpotMicro { self.spotmicro.posture() } else { Posture::default() }
    }

    /// The middle of the floor of each pocket, if the arm is ours.
    pub fn pockets(&self) -> Option<&[[f64; 3]]> {
        match self.arm {
            ArmKind::Sprung => Some(&self.spotmicro.arm.pockets),
            ArmKind::So101 => Some(&self.so101.pockets),
            ArmKind::Remote => None,
        }
    }

    /// The indices of two pockets whose eggs would lie against or on top of each other, with the earlier one first.
    pub fn find_overlapping_pockets(&self, egg_width: f64) -> Option<[usize; 2]> {
        let pockets = self.pockets()?;
        let on_floor = |pocket: usize| DVec3::from(pockets[pocket]).truncate();
        let mut pairs = (0..pockets.len()).flat_map(|later| (0..later).map(move |earlier| [earlier, later]));
        pairs.find(|&[earlier, later]| on_floor(earlier).distance(on_floor(later)) < egg_width)
    }

    /// The radius of the circle that holds its base, or 0 if that is not ours.
    pub fn radius(&self) -> f64 {
        match self.base {
            BaseKind::SpotMicro => self.spotmicro.radius(),
            BaseKind::LeKiwi => DIMENSIONS.bumper.radius,
            BaseKind::Remote => 0.0,
        }
    }

    /// The limits that suit it, unless its owner gives others.
    pub fn mission_defaults(&self) -> MissionConfig {
        let mut mission = MissionConfig::default();
        if self.base == BaseKind::LeKiwi {
            mission.radius = DIMENSIONS.bumper.radius;
        }
        mission.pockets = self.pockets().map_or(mission.pockets, |pockets| pockets.len() as u8);
        mission
    }

    /// Where the reference robot with this base has its camera.
    pub fn camera_mount(&self) -> Mount {
        let [x, y, above_deck] = DIMENSIONS.camera.lens;
        let (position, pitch_degrees) = match self.base {
            BaseKind::LeKiwi => {
                (Point::new(x, y, DIMENSIONS.base.deck_height + above_deck), DIMENSIONS.camera.pitch_deg)
            }
            BaseKind::SpotMicro | BaseKind::Remote => (Point::new(0.15, 0.0, 0.2), 25.0),
        };
        Mount { position, yaw: 0.0, pitch: f64::to_radians(pitch_degrees), roll: 0.0 }
    }

    /// Takes the hardware over as it is, and moves nothing. A remote part is heard through `link`.
    pub fn assemble(&self, hardware: Hardware, link: Option<(&Bus, Arc<dyn Clock>)>) -> Result<Body, Fault> {
        let Hardware { servos, imu, battery, servo_bus, watchdog } = hardware;
        let board = servos.map(|servos| ServoBoard::new(servos, &self.spotmicro)).transpose()?;
        let board = || board.clone().ok_or_else(|| missing("a servo board"));
        let servo_bus = || servo_bus.clone().ok_or_else(|| missing("a servo bus"));
        let link = || link.clone().ok_or_else(|| missing("zenoh"));
        let cannot_listen = |error: BusError| Fault(error.to_string());

        let base: Box<dyn Base> = match self.base {
            BaseKind::SpotMicro => {
                let imu = imu.ok_or_else(|| missing("an IMU"))?;
                Box::new(Quadruped::new(self.spotmicro.clone(), self.max_tilt, board()?, imu, battery))
            }
            BaseKind::LeKiwi => {
                let watchdog = watchdog.ok_or_else(|| missing("a guard"))?;
                Box::new(OmniBase::new(self.lekiwi, self.max_tilt, servo_bus()?, watchdog, imu)?)
            }
            BaseKind::Remote => {
                let (bus, clock) = link()?;
                Box::new(RemoteBase::new(self.max_tilt, bus, clock).map_err(cannot_listen)?)
            }
        };
        let arm: Box<dyn Arm> = match self.arm {
            ArmKind::Sprung => Box::new(SprungArm::new(self.spotmicro.clone(), board()?)),
            ArmKind::So101 => Box::new(So101Arm::new(self.so101.clone(), servo_bus()?)?),
            ArmKind::Remote => {
                let (bus, _) = link()?;
                Box::new(RemoteArm::new(bus).map_err(cannot_listen)?)
            }
        };
        Ok(Body::new(base, arm))
    }
}

fn missing(part: &str) -> Fault {
    Fault(format!("this body needs {part}; check the configuration"))
}
