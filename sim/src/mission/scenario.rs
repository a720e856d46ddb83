//! What a mission is run on. A seed fixes all of it.

use std::ops::Range;

use clutch_control::body::Body;
use clutch_control::{Errand, Pen};
use clutch_geometry::{Distortion, Intrinsics, Mount, Point};
use clutch_perception::{Lens, Rig};
use clutch_sketch::{Dice, Throw, Vec2, vec2};

use crate::physics::LaidEgg;
use crate::render::Poster;

/// One egg in so many lies by a wall.
const BY_A_WALL: f32 = 0.35;
/// Eggs lie at least so many metres from each other, and from the robot's home.
const APART: f32 = 0.12;
const FROM_HOME: f32 = 0.45;

/// Something that goes wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Mishap {
    /// The camera gives no pictures.
    CameraLost,
    /// The perception process is dead, and then starts anew.
    PerceptionKilled,
    /// Its messages come 0.7 s after their frames.
    LateMessages,
    /// The front left knee does not move.
    StuckServo,
    /// The battery is low.
    LowBattery,
    /// The emergency stop is sent, and then released.
    EmergencyStop,
    /// The controller is dead, and then starts anew and is told to start.
    ControllerKilled,
}

/// A pen, what is in it, and what happens.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Scenario {
    /// Where all of its chance comes from.
    pub seed: u64,
    /// The pen's sides, in metres.
    pub size: [f32; 2],
    /// How many eggs lie in it.
    pub eggs: u8,
    /// How many hens live in it.
    pub hens: u8,
    /// The mission is cut off after so many.
    pub seconds: f64,
    /// The walking robot; `None` for a base on wheels that gets only the mission's messages.
    pub body: Option<Body>,
    /// The mission's limits.
    pub errand: Errand,
    /// Each with the seconds in which it lasts.
    pub mishaps: Vec<(Mishap, Range<f64>)>,
}

impl Scenario {
    /// The reference robot in a pen of 3 by 3 m, with 6 eggs, 4 hens and 10 minutes.
    pub fn new(seed: u64) -> Self {
        let (body, errand) = (Some(Body::default()), Errand::default());
        Self { seed, size: [3.0; 2], eggs: 6, hens: 4, seconds: 600.0, body, errand, mishaps: Vec::new() }
    }

    /// The reference robot's camera: a wide webcam at its nose.
    pub fn rig() -> Rig {
        let mount = Mount { position: Point::new(0.15, 0.0, 0.2), yaw: 0.0, pitch: 25f64.to_radians(), roll: 0.0 };
        let mut rig = Rig::new(Lens::Calibrated(Self::lens()), mount, 0.044);
        (rig.odometry_error, rig.tilt_error) = (Errand::default().odometry_error, 0.8f64.to_radians());
        rig
    }

    /// It sees 120° across. With 90°, a hen can stand unseen at the robot's shoulder, where a bend in its way leads into her.
    pub(super) fn lens() -> Intrinsics {
        Intrinsics::distorted([640, 480], [305.0; 2], [319.5, 239.5], Distortion::Fisheye([0.0; 4]))
    }

    pub(super) fn far(&self) -> Vec2 {
        self.size.into()
    }

    pub(super) fn posters(&self) -> Vec<Poster> {
        Poster::all_round(self.far(), if self.far().max_element() > 2.0 { 3 } else { 2 }, 0.16, 0)
    }

    /// The pen as its owner would describe it.
    pub(super) fn pen(&self) -> Pen {
        let [x, y] = self.size.map(f64::from);
        let mut pen = Pen::new(vec![[0.0, 0.0], [x, 0.0], [x, y], [0.0, y]], [0.45, 0.45, 0.7]);
        pen.markers = self
            .posters()
            .iter()
            .map(|poster| (poster.id as u32, poster.middle.truncate().as_dvec2().into()))
            .collect();
        pen
    }

    pub(super) fn lay_eggs(&self, dice: &mut Dice) -> Vec<LaidEgg> {
        let (far, [x, y, _], mut eggs) = (self.far(), self.pen().home, Vec::<LaidEgg>::new());
        for _ in 0..10_000 {
            let (width, mut place) = (dice.between(0.035, 0.05), dice.point(far - 0.08) + 0.04);
            if dice.chance(BY_A_WALL) {
                let (axis, gap) = (usize::from(dice.chance(0.5)), dice.between(0.036, 0.08));
                place[axis] = if dice.chance(0.5) { gap } else { far[axis] - gap };
            }
            let is_free = place.distance(vec2(x as f32, y as f32)) > FROM_HOME
                && eggs.iter().all(|egg| egg.place.distance(place) > APART);
            if is_free && eggs.len() < usize::from(self.eggs) {
                eggs.push(LaidEgg { place, heading: dice.angle(), size: [width, width * dice.between(1.25, 1.4)] });
            }
        }
        eggs
    }

    pub(super) fn has(&self, mishap: Mishap, second: f64) -> bool {
        self.mishaps.iter().any(|(kind, seconds)| *kind == mishap && seconds.contains(&second))
    }
}
