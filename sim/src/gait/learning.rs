//! Learns a gait by CMA-ES. Each candidate is scored by walking in the physics with a full basket, once on
//! nominal servos and once on weak ones.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use clutch_control::body::BodyConfig;
use clutch_control::body::spotmicro::Gait;
use clutch_dataset::synthetic::Rng;
use cmaes::{CMAESOptions, DVector, Mode};
use rand::SeedableRng;

use super::{COURSE_SIZE, WalkStats, walk};
use crate::physics::{ServoModel, Terrain};

/// The mass of six eggs, in kilograms.
const FULL_BASKET: f32 = 0.35;
/// The number of candidates in a generation.
const POPULATION_SIZE: usize = 10;
/// Each candidate walks once on each of these, on a floor of its own.
const SERVOS: [ServoModel; 2] = [ServoModel::NOMINAL, ServoModel::WEAK];
/// The share of a step that the litter takes. It is the same everywhere, so that any other loss or gain is the gait's.
const SLIP: f32 = 0.1;
/// The search's first standard deviation, as a fraction of each parameter's range.
const INITIAL_STEP_SIZE: f64 = 0.2;

// A walk's score is its speed in metres a second, less these penalties. A candidate's is the mean of its walks'.
/// Among hens, a higher speed than this is worth nothing.
const MAX_REWARDED_SPEED: f64 = 0.2;
/// For each metre a second of drift. A gait that goes where it was not sent would tread on eggs.
const DRIFT_PENALTY: f64 = 1.0;
/// For each radian of sway, which shakes the camera and the eggs.
const SWAY_PENALTY: f64 = 1.5;
/// For the share of a step by which the body travels further, or less far, than the slip explains. A gait that bounces
/// or drags its feet does so differently on other servos, and odometry is then wrong.
const TRAVEL_PENALTY: f64 = 0.15;
const FALL_PENALTY: f64 = 1.0;
/// For the squared distance by which a candidate lies outside the parameters' ranges.
const BOUNDS_PENALTY: f64 = 0.1;

/// One of a gait's values that is learnt, with its range.
struct Parameter<'a> {
    value: &'a mut f64,
    min: f64,
    max: f64,
}

impl Parameter<'_> {
    /// The value as a fraction of its range, which is what the search works on.
    fn normalised(&self) -> f64 {
        (*self.value - self.min) / (self.max - self.min)
    }

    /// Rounds to three decimals, so that the gait in a configuration is exactly the one that was scored.
    fn set_normalised(&mut self, fraction: f64) {
        let value = self.min + (self.max - self.min) * fraction.clamp(0.0, 1.0);
        *self.value = (value * 1e3).round() / 1e3;
    }
}

/// The ranges keep the feet clear of the litter, and the camera's successive frames close together. With a shorter
/// period the body bounces, and how far it then travels depends on the servos.
fn parameters(gait: &mut Gait) -> [Parameter<'_>; 8] {
    [
        Parameter { value: &mut gait.speed, min: 0.05, max: 0.24 },
        Parameter { value: &mut gait.period, min: 0.4, max: 0.9 },
        Parameter { value: &mut gait.duty, min: 0.5, max: 0.75 },
        Parameter { value: &mut gait.lift, min: 0.018, max: 0.04 },
        Parameter { value: &mut gait.height, min: 0.135, max: 0.18 },
        Parameter { value: &mut gait.foot_offset.forward, min: -0.03, max: 0.03 },
        Parameter { value: &mut gait.foot_offset.outward, min: -0.04, max: 0.02 },
        Parameter { value: &mut gait.levelling, min: 0.5, max: 3.0 },
    ]
}

/// Scores the candidates for one body.
struct Objective<'a> {
    body: &'a BodyConfig,
    seed: u64,
    /// Each generation has floors of its own, so that no gait can overfit one floor.
    generation: AtomicU64,
}

impl Objective<'_> {
    fn gait_of(&self, candidate: &DVector<f64>) -> Gait {
        let mut gait = self.body.spotmicro.gait;
        for (parameter, &fraction) in parameters(&mut gait).iter_mut().zip(candidate) {
            parameter.set_normalised(fraction);
        }
        gait
    }

    /// Walks on this generation's floors.
    fn evaluate(&self, gait: Gait) -> [WalkStats; SERVOS.len()] {
        let mut body = self.body.clone();
        body.spotmicro.gait = gait;
        std::array::from_fn(|floor| {
            let index = self.generation.load(Relaxed) * SERVOS.len() as u64 + floor as u64;
            let rng = &mut Rng::seed_from_u64(self.seed.wrapping_mul(1 << 20).wrapping_add(index));
            let mut terrain = Terrain::random(COURSE_SIZE, rng);
            terrain.set_uniform_slip(SLIP);
            walk(&body, SERVOS[floor], terrain, FULL_BASKET, 0, rng)
        })
    }

    fn score(&self, candidate: &DVector<f64>) -> f64 {
        let walks = self.evaluate(self.gait_of(candidate));
        let out_of_bounds: f64 = candidate.iter().map(|fraction| (fraction - fraction.clamp(0.0, 1.0)).powi(2)).sum();
        walks.iter().map(score_walk).sum::<f64>() / walks.len() as f64 - BOUNDS_PENALTY * out_of_bounds
    }
}

fn score_walk(stats: &WalkStats) -> f64 {
    stats.speed.min(MAX_REWARDED_SPEED)
        - DRIFT_PENALTY * stats.drift
        - SWAY_PENALTY * stats.sway
        - TRAVEL_PENALTY * (stats.travel - f64::from(1.0 - SLIP)).abs()
        - FALL_PENALTY * f64::from(stats.falls)
}

/// Learns a gait for a body, starting from the gait that it has.
///
/// `report` gets each generation's mean gait and how well that walks, over both kinds of servo. It returns whether to go on.
pub fn learn_gait(body: &BodyConfig, seed: u64, mut report: impl FnMut(&Gait, &WalkStats) -> bool) -> Gait {
    let objective = Objective { body, seed, generation: AtomicU64::new(0) };
    let mut gait = body.spotmicro.gait;
    let start: Vec<f64> = parameters(&mut gait).iter().map(Parameter::normalised).collect();
    let mut search = CMAESOptions::new(start, INITIAL_STEP_SIZE)
        .mode(Mode::Maximize)
        .population_size(POPULATION_SIZE)
        .seed(seed)
        .build(|candidate: &DVector<f64>| objective.score(candidate))
        .expect("these options are valid");
    let mut travel_ratio = gait.odometry_scale;
    loop {
        let stats = WalkStats::summarise(&objective.evaluate(gait));
        // Two walks are few, so the ratio of true to commanded speed is a running mean.
        travel_ratio += (stats.travel - travel_ratio) / 4.0;
        gait.odometry_scale = (travel_ratio * 100.0).round().clamp(30.0, 150.0) / 100.0;
        if !report(&gait, &stats) {
            return gait;
        }
        let termination = search.next_parallel();
        if termination.is_some() {
            return gait;
        }
        objective.generation.fetch_add(1, Relaxed);
        gait = objective.gait_of(search.mean());
    }
}
