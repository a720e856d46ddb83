//! From a velocity to where each foot must be.

use std::f64::consts::PI;

use clutch_bus::messages::Twist;
use glam::{DVec2, DVec3, dvec2};

use super::leg::corner;
use super::{Legs, ease};

/// Starts and stops take this much, in metres and in radians a second squared.
const ACCELERATION: f64 = 0.35;
const TURN_ACCELERATION: f64 = 1.6;
/// A foot this near to its place under the standing robot is not lifted for that alone.
const NEAR_ENOUGH: f64 = 0.004;
/// When it must hold still, a raised foot comes down at so many metres a second.
const SET_DOWN: f64 = 0.5;
/// Levelling moves the feet by at most this slope.
const MOST_LEVELLING: f64 = 0.15;
/// A walk leans this share of the way to the middle of the three feet that stay down.
const LEAN: f64 = 0.7;

/// The order of the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// One foot at a time, with the weight over the other three. It could stop at any moment.
    Walk,
    /// Two opposite feet at a time.
    Trot,
}

/// The numbers of a gait.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gait {
    /// The order of the steps.
    pub style: Style,
    /// The fastest that it is asked to go, in metres a second.
    pub speed: f64,
    /// The seconds in which each foot steps once.
    pub period: f64,
    /// The share of that time for which a foot is down.
    pub duty: f64,
    /// How high a foot is lifted.
    pub lift: f64,
    /// Of the hips.
    pub height: f64,
    /// How far forward of the hips all feet stand, and how far outwards.
    pub stance: [f64; 2],
    /// How fast a tilt is levelled out, each second.
    pub levelling: f64,
    /// The share of each step that the body really goes, since feet slip. Odometry counts by it.
    pub travel: f64,
}

impl Gait {
    /// Slow, and statically stable.
    pub const WALK: Self =
        Self { style: Style::Walk, speed: 0.03, period: 2.4, duty: 0.875, lift: 0.025, ..Self::FIRST_TROT };
    /// A trot that was set by hand. Learning starts from it.
    pub const FIRST_TROT: Self = Self {
        style: Style::Trot,
        speed: 0.1,
        period: 0.7,
        duty: 0.65,
        lift: 0.02,
        height: 0.155,
        stance: [0.0; 2],
        levelling: 1.0,
        travel: 0.85,
    };
}

impl Default for Gait {
    /// What `clutch gait` learns for the reference body.
    fn default() -> Self {
        Self {
            style: Style::Trot,
            speed: 0.205,
            period: 0.32,
            duty: 0.577,
            lift: 0.018,
            height: 0.177,
            stance: [-0.013, -0.003],
            levelling: 0.5,
            travel: 1.09,
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Foot {
    /// On the floor beneath the trunk.
    place: DVec2,
    raised: f64,
    /// How far through its swing it is, if it is in one.
    swung: Option<f64>,
}

/// The state of the walking.
#[derive(Debug)]
pub(super) struct Stepper {
    gait: Gait,
    homes: [DVec2; 4],
    feet: [Foot; 4],
    /// From 0 to 1.
    phase: f64,
    pub(super) velocity: DVec2,
    turn_rate: f64,
    /// How far a walk has moved the trunk over its feet.
    pub(super) lean: DVec2,
    /// How much higher the feet are for each metre forward, and to the left.
    slope: DVec2,
}

impl Stepper {
    pub(super) fn new(gait: Gait, legs: &Legs) -> Self {
        let homes =
            std::array::from_fn(|leg| legs.beneath(leg) + dvec2(gait.stance[0], corner(leg).y * gait.stance[1]));
        let feet = homes.map(|place| Foot { place, raised: 0.0, swung: None });
        Self {
            gait,
            homes,
            feet,
            phase: 0.0,
            velocity: DVec2::ZERO,
            turn_rate: 0.0,
            lean: DVec2::ZERO,
            slope: DVec2::ZERO,
        }
    }

    /// Each sole, from the floor beneath the middle of the hips.
    pub(super) fn soles(&self) -> [DVec3; 4] {
        self.feet.map(|foot| (foot.place - self.lean).extend(foot.raised + self.slope.dot(foot.place)))
    }

    /// The weight on each foot, as a multiple of what it bears when all four do.
    pub(super) fn loads(&self) -> [f64; 4] {
        let down = self.feet.iter().filter(|foot| foot.swung.is_none()).count() as f64;
        self.feet.map(|foot| if foot.swung.is_none() { 4.0 / down } else { 0.0 })
    }

    fn is_going(&self) -> bool {
        self.velocity != DVec2::ZERO || self.turn_rate != 0.0
    }

    fn is_astray(&self, leg: usize) -> bool {
        self.feet[leg].place.distance(self.homes[leg]) > NEAR_ENOUGH
    }

    /// Whether it stands on all four, each in its place.
    pub(super) fn is_standing(&self) -> bool {
        let is_down = self.feet.iter().all(|foot| foot.raised == 0.0 && foot.swung.is_none());
        is_down && !self.is_going() && !(0..4).any(|leg| self.is_astray(leg)) && self.lean.length() < 1e-3
    }

    /// Stops dead, and puts raised feet down where they are.
    pub(super) fn hold(&mut self, seconds: f64) {
        (self.velocity, self.turn_rate) = (DVec2::ZERO, 0.0);
        for foot in &mut self.feet {
            (foot.raised, foot.swung) = ((foot.raised - SET_DOWN * seconds).max(0.0), None);
        }
    }

    /// Moves the feet on, towards a velocity and against the body's pitch and roll.
    pub(super) fn advance(&mut self, twist: &Twist, [pitch, roll]: [f64; 2], seconds: f64) {
        let Gait { speed, period, duty, lift, levelling, .. } = self.gait;
        // The outer feet of a turn go faster than the trunk, and no foot may go faster than the gait's speed.
        let (wanted, turn) = (dvec2(twist.linear.x, twist.linear.y), twist.angular.z);
        let fastest = self.homes.iter().map(|home| (wanted + home.perp() * turn).length()).fold(speed, f64::max);
        self.velocity = self.velocity.move_towards(wanted * speed / fastest, ACCELERATION * seconds);
        self.turn_rate +=
            (turn * speed / fastest - self.turn_rate).clamp(-TURN_ACCELERATION * seconds, TURN_ACCELERATION * seconds);
        self.slope = (self.slope + dvec2(-pitch, roll) * levelling * seconds).clamp_length_max(MOST_LEVELLING);

        let (before, is_going) = (self.phase, self.is_going());
        self.phase = (self.phase + seconds / period).fract();
        for leg in 0..4 {
            let [was, is] = [before, self.phase].map(|phase| ((phase + self.lead(leg)).fract() - duty) / (1.0 - duty));
            let lifts = was < 0.0 && is >= 0.0 && (is_going || self.is_astray(leg));
            let (home, foot) = (self.homes[leg], &mut self.feet[leg]);
            let Some(swung) = foot.swung.or(lifts.then_some(0.0)) else {
                foot.place -= (self.velocity + foot.place.perp() * self.turn_rate) * seconds;
                foot.raised = (foot.raised - SET_DOWN * seconds).max(0.0);
                continue;
            };
            // It lands as far ahead of its place as it will leave behind it.
            let (landing, now) = (
                home + (self.velocity + home.perp() * self.turn_rate) * period * duty / 2.0,
                if is < 0.0 { 1.0 } else { is },
            );
            foot.place = foot.place.lerp(landing, (ease(now) - ease(swung)) / (1.0 - ease(swung)).max(1e-9));
            (foot.raised, foot.swung) = if is < 0.0 { (0.0, None) } else { (lift * (PI * now).sin(), Some(now)) };
        }
        if self.gait.style == Style::Walk {
            self.lean = self.lean.lerp(self.safest_lean(), (seconds / (0.045 * period)).min(1.0));
        }
    }

    /// How far ahead in the cycle a leg is. A walk goes rear left, front left, rear right, front right.
    fn lead(&self, leg: usize) -> f64 {
        match self.gait.style {
            Style::Trot => [0.0, 0.5, 0.5, 0.0][leg],
            Style::Walk => [0.5, 0.0, 0.75, 0.25][leg],
        }
    }

    /// Away from the foot that is up, or is next to be.
    fn safest_lean(&self) -> DVec2 {
        let next = (0..4).find(|&leg| (self.phase + self.lead(leg)).fract() >= 0.75).unwrap_or(0);
        let others = (0..4).filter(|&leg| leg != next).map(|leg| self.feet[leg].place).sum::<DVec2>() / 3.0;
        let is_needed = self.is_going() || (0..4).any(|leg| self.is_astray(leg) || self.feet[leg].swung.is_some());
        if is_needed { others * LEAN } else { DVec2::ZERO }
    }
}

#[cfg(test)]
mod tests {
    use clutch_bus::messages::Vector3;
    use clutch_geometry::polygon;

    use super::*;

    fn twist(x: f64, z: f64) -> Twist {
        Twist { linear: Vector3 { x, ..Vector3::default() }, angular: Vector3 { z, ..Vector3::default() } }
    }

    #[test]
    fn a_walk_always_has_its_middle_well_within_its_feet() {
        let mut stepper = Stepper::new(Gait::WALK, &Legs::default());
        for tick in 0..3000 {
            stepper.advance(
                &[twist(1.0, 0.0), twist(0.0, 1.0), twist(-1.0, -1.0), twist(0.0, 0.0)][tick / 333 % 4],
                [0.0; 2],
                0.02,
            );
            let soles = stepper.soles();
            let down: Vec<[f64; 2]> = [0, 1, 3, 2]
                .map(|leg| soles[leg])
                .iter()
                .filter(|sole| sole.z == 0.0)
                .map(|sole| [sole.x, sole.y])
                .collect();
            assert!(down.len() >= 3 && polygon::depth(&down, [0.0; 2]) > 0.01, "at {tick}: {down:?}");
        }
    }

    #[test]
    fn a_trot_starts_and_stops_without_a_jump_and_ends_standing() {
        let mut stepper = Stepper::new(Gait::default(), &Legs::default());
        for tick in 0..500 {
            let (before, velocity) = (stepper.soles(), stepper.velocity);
            stepper.advance(&if tick < 313 { twist(9.0, 0.0) } else { twist(0.0, 0.0) }, [0.0; 2], 0.02);
            assert!(before.iter().zip(stepper.soles()).all(|(before, now)| before.distance(now) < 0.025));
            assert!(velocity.distance(stepper.velocity) < 0.008 && stepper.velocity.x <= Gait::default().speed + 1e-9);
            assert!(tick != 312 || !stepper.is_standing());
        }
        assert!(stepper.is_standing());
    }
}
