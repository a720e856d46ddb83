//! One egg's track.
//!
//! Noise averages out over the frames, and a lasting error does not. So the filter also carries the errors that
//! last: odometry's, the mount's and the outline's. It learns them as the robot walks, and its covariance
//! counts what is left of them.

use clutch_bus::messages::{EggTrack, Vector3 as Triple};
use nalgebra::{Matrix2, SMatrix, Vector2, Vector3};
use serde::{Deserialize, Serialize};

use super::belief::{Belief, Surprise};
use super::life::Life;
use super::motion::Motion;
use crate::sightline::{Sightline, packed};
use crate::{EggFix, EggShape, Rig};

/// After x and y come: the shares of each step that odometry misses along it and across it; the error of the
/// camera's pitch; and how far to the left of the egg and above it its outline's middle lies, in metres.
const STATES: usize = 7;
const SLIP: usize = 2;
const PITCH: usize = 4;
const SKEW: usize = 5;
type Square = SMatrix<f64, STATES, STATES>;

/// The standard deviation of the lasting error of the pitch, as a share of one frame's.
const PITCH_ERROR: f64 = 0.25;
/// That of the outline's middle, in metres, and the time in which it becomes another, in seconds.
const SKEW_ERROR: f64 = 0.0008;
const SKEW_TIME: f64 = 4.0;
/// What a wholly blocked outline would add to the error of a track, in metres.
const BLOCKED_ERROR: f64 = 0.015;
/// How far an egg may creep in a second, in metres.
const CREEP: f64 = 0.0003;
/// The weight that its size keeps at each sighting, so that near views outweigh the many far ones.
const FADING: f64 = 0.95;
/// It is given up after so many seconds absent from plain view, or unseen at all, or when it could be anywhere
/// within so many metres.
const MOST_ABSENT: f64 = 3.0;
const MOST_UNSEEN: f64 = 30.0;
const MOST_ERROR: f64 = 1.0;

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Egg {
    pub(super) life: Life,
    pub(super) belief: Belief<STATES>,
    pub(super) shape: EggShape,
    /// The weight of the sightings that `shape` and `blocked` are the means of.
    weight: f64,
    blocked: f64,
    hidden: bool,
    cut: bool,
}

impl Egg {
    pub(super) fn new(id: u32, fix: &EggFix, rig: &Rig) -> Self {
        let ([xx, xy, yy], slip, pitch) = (fix.covariance, rig.odometry_error, PITCH_ERROR * rig.tilt_error);
        // Wider than the fix's own, which knows nothing of the errors that last.
        let (place, spread) = (Vector2::new(fix.position.x, fix.position.y), Matrix2::new(xx, xy, xy, yy) * 4.0);
        Self {
            life: Life::new(id),
            belief: Belief::new(place, spread, [0.0, 0.0, slip, slip, pitch, SKEW_ERROR, SKEW_ERROR]),
            shape: fix.shape,
            weight: weight_of(fix),
            blocked: fix.blocked,
            hidden: fix.hidden,
            cut: fix.cut,
        }
    }

    pub(super) fn middle(&self) -> Vector3<f64> {
        self.belief.place().push(self.shape.radius)
    }

    pub(super) fn carry(&mut self, motion: &Motion) {
        let Motion { seconds, rotation, step, .. } = *motion;
        let (mut change, mut noise) = (Square::identity(), Square::zeros());
        change.fixed_view_mut::<2, 2>(0, 0).copy_from(&rotation);
        change.fixed_view_mut::<2, 2>(0, SLIP).copy_from(&-Matrix2::new(step.x, -step.y, step.y, step.x));
        let creep = Matrix2::identity() * (CREEP * CREEP * seconds);
        noise.fixed_view_mut::<2, 2>(0, 0).copy_from(&(motion.noise_at(self.belief.place()) + creep));
        let kept = libm::exp(-seconds / SKEW_TIME);
        for skew in [(SKEW, SKEW), (SKEW + 1, SKEW + 1)] {
            (change[skew], noise[skew]) = (kept, SKEW_ERROR * SKEW_ERROR * (1.0 - kept * kept));
        }
        self.belief.carry(change, -step, noise);
        self.shape.stretch = (rotation * rotation * Vector2::from(self.shape.stretch)).into();
        self.life.age(seconds);
    }

    /// How a fix differs from what this egg would show a lens, when the tilt is off by so many radians.
    pub(super) fn surprise(&self, fix: &EggFix, lens: Vector3<f64>, tilt_error: f64) -> Surprise<STATES> {
        let (line, distance) = (Sightline::new(self.middle() - lens), (self.middle() - lens).norm());
        let mut slope = SMatrix::<f64, 2, STATES>::zeros();
        slope.set_column(PITCH, &line.per_tilt().column(1));
        slope.fixed_columns_mut::<2>(SKEW).copy_from(&(Matrix2::identity() / distance));
        let offset = line.offset_of(&fix.direction) - slope * self.belief.mean;
        slope.fixed_columns_mut::<2>(0).copy_from(&(line.per_floor() / distance));
        Surprise {
            offset,
            slope,
            noise: line.tilt_covariance(tilt_error) + Matrix2::identity() * (fix.error * fix.error),
        }
    }

    pub(super) fn see(&mut self, fix: &EggFix, lens: Vector3<f64>, rig: &Rig) {
        self.weight = FADING * self.weight + weight_of(fix);
        let share = weight_of(fix) / self.weight;
        let mix = |old: f64, new: f64| old + share * (new - old);
        let radius = mix(self.shape.radius, fix.shape.radius);
        // An egg that turns out taller is nearer, on the same line of sight.
        let nearer = (self.middle() - lens).xy() * ((radius - self.shape.radius) / (lens.z - self.shape.radius));
        self.belief.carry(SMatrix::identity(), -nearer, SMatrix::zeros());
        self.shape = EggShape { radius, stretch: [0, 1].map(|at| mix(self.shape.stretch[at], fix.shape.stretch[at])) };
        (self.blocked, self.hidden, self.cut) = (mix(self.blocked, fix.blocked), fix.hidden, fix.cut);
        self.belief.learn(&self.surprise(fix, lens, rig.tilt_error));
        self.life.see();
    }

    pub(super) fn is_alive(&self) -> bool {
        let Life { absent, unseen, .. } = self.life;
        let is_placed = self.life.is_seen_now() || self.belief.spread().trace() < MOST_ERROR * MOST_ERROR;
        !self.life.was_false()
            && absent < MOST_ABSENT
            && unseen < MOST_UNSEEN
            && is_placed
            && self.middle().norm() < 1e3
    }

    pub(super) fn to_message(self) -> EggTrack {
        let ([x, y, z], blocked) = (self.middle().into(), BLOCKED_ERROR * self.blocked);
        EggTrack {
            id: self.life.id,
            confirmed: self.life.is_confirmed(),
            hidden: self.hidden,
            cut: self.cut,
            sightings: self.life.sightings,
            unseen: self.life.unseen as f32,
            position: Triple { x, y, z },
            covariance: packed(self.belief.spread() + Matrix2::identity() * (blocked * blocked)),
            width: self.shape.width() as f32,
            length: self.shape.length() as f32,
            heading: self.shape.heading() as f32,
        }
    }
}

fn weight_of(fix: &EggFix) -> f64 {
    (fix.radius_error * fix.radius_error).recip()
}
