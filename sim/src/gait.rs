//! Learning a gait: CMA-ES over its numbers, each set judged by walking in the simulator with a full basket.

use std::ops::RangeInclusive;

use clutch_bus::messages::{Twist, Vector3};
use clutch_control::body::{Body, Gait, Quadruped};
use clutch_control::{Base, Controller, Wish};
use clutch_sketch::{Dice, Throw, vec2};
use cmaes::{CMAESOptions, DVector, Mode};
use rand::SeedableRng;

use crate::physics::{Physics, Terrain};

/// Six eggs, in kilograms.
const FULL_BASKET: f32 = 0.35;
/// In ticks: to get up, to get going, to be timed, to slow into a turn, to turn on the spot, and to stop dead.
const COURSE: [u32; 6] = [85, 40, 100, 40, 60, 20];
/// The gaits of a generation, and the floors that each walks on.
const POPULATION: usize = 10;
const FLOORS: u64 = 2;
/// In metres a second: what a radian of sway (RMS) costs, since it shakes the camera and the eggs; and a fall.
const SWAY_PRICE: f64 = 4.0;
const FALL_PRICE: f64 = 1.0;
/// Among hens, more speed than this is worth nothing.
const FAST_ENOUGH: f64 = 0.2;
/// A gait that goes where it was not sent would tread on eggs, so drift counts so many times its speed.
const DRIFT_PRICE: f64 = 3.0;

/// Each number that is learnt, with its range. Feet must clear the litter, and the camera keep its frames close.
fn numbers(gait: &mut Gait) -> [(&mut f64, RangeInclusive<f64>); 8] {
    let Gait { speed, period, duty, lift, height, stance: [forward, outwards], levelling, .. } = gait;
    [
        (speed, 0.05..=0.24),
        (period, 0.32..=0.9),
        (duty, 0.5..=0.75),
        (lift, 0.018..=0.04),
        (height, 0.135..=0.18),
        (forward, -0.03..=0.03),
        (outwards, -0.04..=0.02),
        (levelling, 0.5..=3.0),
    ]
}

/// How some walks went.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Walks {
    /// Straight ahead, in metres a second: the mean, and that of the slowest.
    pub speed: f64,
    /// See `speed`.
    pub slowest: f64,
    /// While it is to turn on the spot, in metres a second.
    pub drift: f64,
    /// Of pitch and roll, in radians (RMS).
    pub sway: f64,
    /// The walks with a fall.
    pub falls: u32,
}

impl Walks {
    /// Walks on floors and with loads that learning never sees: rougher, more and less slippery, lighter and heavier.
    pub fn unseen(body: &Body, count: u64) -> Self {
        Self::of((0..count).map(|number| {
            let dice = &mut Dice::seed_from_u64(u64::MAX - number);
            let mut terrain = Terrain::random(vec2(2.4, 2.0), dice);
            (terrain.roughness, terrain.slip) = (dice.between(0.0, 0.007), [dice.between(0.0, 0.2); 2]);
            walk(body, terrain, dice.between(0.0, 0.5), dice)
        }))
    }

    fn of(walks: impl Iterator<Item = Self>) -> Self {
        let walks: Vec<Self> = walks.collect();
        let mean = |figure: fn(&Self) -> f64| walks.iter().map(figure).sum::<f64>() / walks.len() as f64;
        let slowest = walks.iter().map(|walk| walk.speed).fold(f64::INFINITY, f64::min);
        Self {
            speed: mean(|walk| walk.speed),
            slowest,
            drift: mean(|walk| walk.drift),
            sway: mean(|walk| walk.sway),
            falls: walks.iter().map(|walk| walk.falls).sum(),
        }
    }

    fn score(&self) -> f64 {
        self.speed.min(FAST_ENOUGH)
            - DRIFT_PRICE * self.drift
            - SWAY_PRICE * self.sway
            - FALL_PRICE * f64::from(self.falls)
    }
}

/// The real controller gets up, walks ahead, turns, and is made to hold still in mid stride.
fn walk(body: &Body, terrain: Terrain, load: f32, dice: &mut Dice) -> Walks {
    let mut physics = Physics::new(terrain, body, [0.4, 1.0, 0.0], load, &[], dice);
    let Ok(mut robot) = Quadruped::new(body.clone(), physics.hardware()) else {
        return Walks { falls: 1, ..Walks::default() };
    };
    let twist = |x: f64, z: f64| Twist {
        linear: Vector3 { x, ..Vector3::default() },
        angular: Vector3 { z, ..Vector3::default() },
    };
    let (up, mut ends, mut squares, mut has_failed) = (Wish { up: true, ..Wish::default() }, Vec::new(), 0.0, false);
    let [ahead, round] = [twist(1.0, 0.0), twist(0.0, 0.8)].map(|twist| Wish { twist, ..up });
    for (wish, ticks) in [up, ahead, ahead, round, round, Wish { hold: true, ..up }].into_iter().zip(COURSE) {
        for _ in 0..ticks {
            has_failed |= robot.step(&wish, Controller::PERIOD).is_err();
            physics.tick();
            let [_, pitch, roll] = physics.stance().angles();
            squares += if wish.twist == Twist::default() { 0.0 } else { pitch * pitch + roll * roll };
        }
        ends.push(physics.stance().position);
    }
    let seconds = COURSE.map(|ticks| (Controller::PERIOD * ticks).as_secs_f64());
    let (speed, drift) = ((ends[2].x - ends[1].x) / seconds[2], ends[4].distance(ends[3]) / seconds[4]);
    let sway = (squares / f64::from(COURSE[1..5].iter().sum::<u32>())).sqrt();
    Walks { speed, slowest: speed, drift, sway, falls: (has_failed || physics.falls > 0).into() }
}

/// Learns a gait for a body, from the one that it has. `report` gets the gait after each generation and how it walks,
/// and says whether to go on.
pub fn learn_gait(body: &Body, seed: u64, mut report: impl FnMut(&Gait, &Walks) -> bool) -> Gait {
    let gait_of = |shares: &DVector<f64>| {
        let mut gait = body.gait;
        for ((number, range), share) in numbers(&mut gait).into_iter().zip(shares) {
            *number = ((range.start() + (range.end() - range.start()) * share.clamp(0.0, 1.0)) * 1e3).round() / 1e3;
        }
        gait
    };
    // Each generation has floors of its own, so that no gait can fit one floor.
    let generation = std::sync::atomic::AtomicU64::new(0);
    let try_out = |gait: Gait| {
        let mut body = body.clone();
        body.gait = gait;
        Walks::of((0..FLOORS).map(|floor| {
            let number = generation.load(std::sync::atomic::Ordering::Relaxed) * FLOORS + floor;
            let dice = &mut Dice::seed_from_u64(seed.wrapping_mul(1 << 20).wrapping_add(number));
            walk(&body, Terrain::random(vec2(2.4, 2.0), dice), FULL_BASKET, dice)
        }))
    };
    let outside =
        |shares: &DVector<f64>| shares.iter().map(|share| (share - share.clamp(0.0, 1.0)).powi(2)).sum::<f64>();
    let score = |shares: &DVector<f64>| try_out(gait_of(shares)).score() - 0.1 * outside(shares);
    let mut gait = body.gait;
    let start =
        numbers(&mut gait).map(|(number, range)| (*number - range.start()) / (range.end() - range.start())).to_vec();
    let options = CMAESOptions::new(start, 0.2).mode(Mode::Maximize).population_size(POPULATION).seed(seed);
    let mut search = options.build(score).expect("these options are valid");
    let mut travel = gait.travel;
    loop {
        let walks = try_out(gait);
        // Two floors say little of the slip, so this is a running mean.
        travel += (walks.speed / gait.speed - travel) / 4.0;
        gait.travel = (travel * 100.0).round().clamp(30.0, 150.0) / 100.0;
        if !report(&gait, &walks) || search.next_parallel().is_some() {
            return gait;
        }
        generation.fetch_add(1, std::sync::atomic::Ordering::Relaxed);
        gait = gait_of(search.mean());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn litter_that_slips_by_a_fifth_takes_a_fifth_of_the_speed() {
        let [firm, loose] = [0.0, 0.2].map(|slip| {
            let (mut body, dice) = (Body::default(), &mut Dice::seed_from_u64(1));
            let mut terrain = Terrain::random(vec2(2.4, 2.0), dice);
            (terrain.roughness, terrain.slip) = (0.0, [slip; 2]);
            body.gait.speed = 0.12;
            walk(&body, terrain, FULL_BASKET, dice)
        });
        assert!(firm.speed > 0.09 && (loose.speed / firm.speed - 0.8).abs() < 0.05, "{firm:?} {loose:?}");
    }
}
