//! One hen's track: a place and a velocity.

use clutch_bus::messages::{HenTrack, Place, Vector3 as Triple};
use nalgebra::{Matrix2, Matrix2x4, Matrix4, Vector3};
use serde::{Deserialize, Serialize};

use super::belief::{Belief, Surprise};
use super::life::Life;
use super::motion::Motion;
use crate::sightline::{Sightline, packed, vector};

/// The standard deviation of a hen's velocity along each axis, in metres a second, and the seconds in which it
/// becomes another.
const SPEED: f64 = 0.25;
const SPEED_TIME: f64 = 1.5;
/// How far the bottom of her box lies from her feet, to the side and in height, in metres.
const BOX_ERROR: [f64; 2] = [0.03, 0.012];
/// After so many seconds unseen, she could be anywhere.
const MOST_UNSEEN: f64 = 2.5;

/// A hen as one frame showed her.
#[derive(Clone, Copy, Debug)]
pub(super) struct Footprint {
    pub(super) place: Place,
    pub(super) cut: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Hen {
    pub(super) life: Life,
    pub(super) belief: Belief<4>,
    radius: f64,
    cut: bool,
}

fn noise(line: &Sightline, distance: f64, tilt_error: f64) -> Matrix2<f64> {
    let of_box = BOX_ERROR.map(|error| error * error / (distance * distance));
    line.tilt_covariance(tilt_error) + Matrix2::from_diagonal(&of_box.into())
}

impl Hen {
    pub(super) fn new(
        id: u32,
        &Footprint { place, cut }: &Footprint,
        lens: Vector3<f64>,
        tilt_error: f64,
    ) -> Option<Self> {
        let feet = vector(place.position);
        let (line, distance) = (Sightline::new(feet - lens), (feet - lens).norm());
        let spread = line.on_floor(noise(&line, distance, tilt_error), distance)?;
        let belief = Belief::new(feet.xy(), spread, [0.0, 0.0, SPEED, SPEED]);
        Some(Self { life: Life::new(id), belief, radius: place.radius, cut })
    }

    pub(super) fn carry(&mut self, motion: &Motion) {
        let (kept, mut change, mut noise) =
            (libm::exp(-motion.seconds / SPEED_TIME), Matrix4::zeros(), Matrix4::zeros());
        change.fixed_view_mut::<2, 2>(0, 0).copy_from(&motion.rotation);
        change.fixed_view_mut::<2, 2>(0, 2).copy_from(&(motion.rotation * (SPEED_TIME * (1.0 - kept))));
        change.fixed_view_mut::<2, 2>(2, 2).copy_from(&(motion.rotation * kept));
        noise.fixed_view_mut::<2, 2>(0, 0).copy_from(&motion.noise_at(self.belief.place()));
        noise.fixed_view_mut::<2, 2>(2, 2).fill_diagonal(SPEED * SPEED * (1.0 - kept * kept));
        self.belief.carry(change, -motion.step, noise);
        self.life.age(motion.seconds);
    }

    pub(super) fn surprise(&self, seen: &Footprint, lens: Vector3<f64>, tilt_error: f64) -> Surprise<4> {
        let towards = self.belief.place().push(0.0) - lens;
        let (line, distance, mut slope) = (Sightline::new(towards), towards.norm(), Matrix2x4::zeros());
        slope.fixed_columns_mut::<2>(0).copy_from(&(line.per_floor() / distance));
        let offset = line.offset_of(&(vector(seen.place.position) - lens));
        Surprise { offset, slope, noise: noise(&line, distance, tilt_error) }
    }

    pub(super) fn see(&mut self, seen: &Footprint, lens: Vector3<f64>, tilt_error: f64) {
        self.belief.learn(&self.surprise(seen, lens, tilt_error));
        (self.radius, self.cut) = (self.radius + 0.3 * (seen.place.radius - self.radius), seen.cut);
        self.life.see();
    }

    pub(super) fn is_alive(&self) -> bool {
        !self.life.was_false() && self.life.unseen < MOST_UNSEEN && self.belief.place().norm() < 1e3
    }

    pub(super) fn to_message(self) -> HenTrack {
        let [x, y, along, across] = self.belief.mean.into();
        HenTrack {
            id: self.life.id,
            confirmed: self.life.is_confirmed(),
            cut: self.cut,
            unseen: self.life.unseen as f32,
            position: Triple { x, y, z: 0.0 },
            covariance: packed(self.belief.spread()),
            velocity: Triple { x: along, y: across, z: 0.0 },
            radius: self.radius as f32,
        }
    }
}
