//! From a velocity to where each foot must be.

use std::f64::consts::PI;

use clutch_bus::messages::Twist;
use glam::{DVec2, DVec3, dvec2};

use super::Legs;
use super::joints::LEG_COUNT;
use super::leg::corner_signs;
use super::sway::{SupportEdge, Sway};
use crate::body::attitude::Attitude;
use crate::body::kinematics::smoothstep;

/// The limit for starts and stops, in metres a second squared.
const MAX_ACCELERATION: f64 = 0.35;
/// The limit for turns, in radians a second squared.
const MAX_TURN_ACCELERATION: f64 = 1.6;
/// A standing robot does not lift a foot that is within this many metres of its neutral position.
const FOOT_TOLERANCE: f64 = 0.004;
/// When the robot must hold still, a raised foot comes down at this many metres a second.
const SET_DOWN_SPEED: f64 = 0.5;
/// Levelling tilts the plane of the feet by at most this slope.
const MAX_LEVELLING_SLOPE: f64 = 0.15;
/// A swinging foot only rises in this share of its swing, and only comes down in as much at the end. A leg gives under
/// load, so a foot that set off at once would drag.
const VERTICAL_SHARE: f64 = 0.2;
/// The trunk is centred within this many metres.
const SHIFT_TOLERANCE: f64 = 1e-3;

/// The order of the steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum GaitPattern {
    /// One foot at a time, with the weight over the other three. The robot could stop at any moment.
    Walk,
    /// Two opposite feet at a time.
    Trot,
}

impl GaitPattern {
    /// The phase at which each leg lifts off.
    ///
    /// A walk goes rear left, front left, rear right, front right. The two legs of a side step one straight after the
    /// other, which leaves the most time for the trunk to cross to the other side.
    fn lift_off_phases(self, duty: f64) -> [f64; LEG_COUNT] {
        let swing = 1.0 - duty;
        match self {
            Self::Trot => [duty, duty - 0.5, duty - 0.5, duty],
            Self::Walk => [0.25, 0.75, 0.25 - swing, 0.75 - swing],
        }
    }
}

/// The parameters of a gait.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Gait {
    /// The order of the steps.
    pub pattern: GaitPattern,
    /// The top speed, in metres a second.
    pub speed: f64,
    /// The seconds in which each foot steps once.
    pub period: f64,
    /// The duty factor: the share of the period for which a foot is down.
    pub duty: f64,
    /// How high a foot is lifted.
    pub lift: f64,
    /// The height of the hips.
    pub height: f64,
    /// Where all feet stand.
    pub foot_offset: FootOffset,
    /// How fast a tilt is levelled out, per second.
    pub levelling: f64,
    /// The share of each step that the body really travels, since feet slip. Odometry is scaled by it.
    pub odometry_scale: f64,
}

/// How far a foot stands from the point beneath its hanging leg.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FootOffset {
    /// Towards the nose.
    pub forward: f64,
    /// Away from the body's middle, to the side.
    pub outward: f64,
}

impl Gait {
    /// A walk that is slow and statically stable. Its hips bear more than a trot's, so weak servos can give way.
    pub const WALK: Self = Self {
        pattern: GaitPattern::Walk,
        // A tenth faster, it falls in about half of the simulated missions.
        speed: 0.041,
        period: 2.0,
        duty: 0.85,
        lift: 0.03,
        height: 0.175,
        foot_offset: FootOffset { forward: -0.018, outward: 0.0 },
        levelling: 0.3,
        odometry_scale: 1.0,
    };
    /// A slow trot, from which learning starts.
    pub const INITIAL_TROT: Self = Self {
        pattern: GaitPattern::Trot,
        speed: 0.1,
        period: 0.5,
        duty: 0.6,
        lift: 0.025,
        height: 0.17,
        foot_offset: FootOffset { forward: 0.0, outward: 0.0 },
        levelling: 1.0,
        odometry_scale: 0.85,
    };

    /// The seconds for which a foot is in the air.
    pub fn swing_time(&self) -> f64 {
        self.period * (1.0 - self.duty)
    }

    /// How far the robot goes in one period, at its top speed and without slip.
    pub fn stride(&self) -> f64 {
        self.speed * self.period
    }
}

impl Default for Gait {
    /// A gait that `clutch gait` learnt for the reference body, with a wider stance and lower steps, so that it rocks less.
    fn default() -> Self {
        Self {
            pattern: GaitPattern::Trot,
            speed: 0.18,
            period: 0.4,
            duty: 0.59,
            lift: 0.02,
            height: 0.18,
            foot_offset: FootOffset { forward: -0.018, outward: 0.005 },
            levelling: 0.5,
            odometry_scale: 1.05,
        }
    }
}

/// Positions are on the floor, from the point beneath the unshifted trunk.
#[derive(Clone, Copy)]
struct Foot {
    /// Where the foot is when the robot stands.
    neutral: DVec2,
    position: DVec2,
    height: f64,
    /// From 0 to 1 during a swing, and `None` during stance.
    swing_progress: Option<f64>,
}

impl Foot {
    fn is_swinging(&self) -> bool {
        self.swing_progress.is_some()
    }

    fn is_displaced(&self) -> bool {
        self.position.distance(self.neutral) > FOOT_TOLERANCE
    }

    fn set_down(&mut self, seconds: f64) {
        self.height = (self.height - SET_DOWN_SPEED * seconds).max(0.0);
        self.swing_progress = None;
    }

    /// Moves the foot over its part of the way that is left to `landing`, which may change during the swing.
    fn swing_towards(&mut self, landing: DVec2, progress: f64) {
        let way_at = |progress: f64| smoothstep((progress - VERTICAL_SHARE) / (1.0 - 2.0 * VERTICAL_SHARE));
        let covered = way_at(self.swing_progress.unwrap_or(0.0));
        self.position = self.position.lerp(landing, (way_at(progress) - covered) / (1.0 - covered).max(1e-9));
    }
}

/// Moves the feet through a gait, one control period at a time.
pub(super) struct GaitGenerator {
    gait: Gait,
    feet: [Foot; LEG_COUNT],
    /// From 0 to 1 in each period.
    phase: f64,
    /// How far the phase must go back, so that a swing that was broken off begins again.
    phase_to_rewind: f64,
    pub(super) velocity: DVec2,
    turn_rate: f64,
    /// A trot has none.
    sway: Option<Sway>,
    /// How far a walk has shifted the trunk over its feet.
    pub(super) trunk_shift: DVec2,
    /// How much higher the feet are for each metre forward, and for each metre to the left.
    levelling_slope: DVec2,
}

impl GaitGenerator {
    pub(super) fn new(gait: Gait, legs: &Legs) -> Self {
        let FootOffset { forward, outward } = gait.foot_offset;
        let feet = std::array::from_fn(|leg| {
            let neutral = legs.hanging_foot(leg) + dvec2(forward, corner_signs(leg).y * outward);
            Foot { neutral, position: neutral, height: 0.0, swing_progress: None }
        });
        let half_track = legs.hanging_foot(0).y + outward;
        Self {
            gait,
            feet,
            phase: 0.0,
            phase_to_rewind: 0.0,
            velocity: DVec2::ZERO,
            turn_rate: 0.0,
            sway: (gait.pattern == GaitPattern::Walk).then(|| Sway::new(half_track)),
            trunk_shift: DVec2::ZERO,
            levelling_slope: DVec2::ZERO,
        }
    }

    /// Each sole's position, from the floor beneath the middle of the hips.
    pub(super) fn soles(&self) -> [DVec3; LEG_COUNT] {
        self.feet.map(|foot| {
            (foot.position - self.trunk_shift).extend(foot.height + self.levelling_slope.dot(foot.position))
        })
    }

    /// The weight on each foot, as a multiple of what it bears when all four are down.
    pub(super) fn loads(&self) -> [f64; LEG_COUNT] {
        let feet_down = self.feet.iter().filter(|foot| !foot.is_swinging()).count();
        self.feet.map(|foot| if foot.is_swinging() { 0.0 } else { LEG_COUNT as f64 / feet_down as f64 })
    }

    fn is_moving(&self) -> bool {
        self.velocity != DVec2::ZERO || self.turn_rate != 0.0
    }

    /// Whether a foot is in the air, or has a step to take.
    pub(super) fn is_stepping(&self) -> bool {
        self.is_moving() || self.feet.iter().any(|foot| foot.is_swinging() || foot.is_displaced())
    }

    /// Whether the robot stands still, with each foot in its neutral position.
    pub(super) fn is_standing(&self) -> bool {
        let are_feet_down = self.feet.iter().all(|foot| foot.height == 0.0);
        are_feet_down
            && !self.is_stepping()
            && self.phase == self.half_cycle_end()
            && self.trunk_shift.length() < SHIFT_TOLERANCE
    }

    /// Stops at once, and puts raised feet down where they are.
    pub(super) fn hold(&mut self, seconds: f64) {
        self.velocity = DVec2::ZERO;
        self.turn_rate = 0.0;
        for foot in &mut self.feet {
            if let Some(progress) = foot.swing_progress {
                self.phase_to_rewind = progress * (1.0 - self.gait.duty) + seconds / self.gait.period;
            }
            foot.set_down(seconds);
        }
    }

    /// Moves the feet on by `seconds`, towards a velocity and against the body's pitch and roll.
    pub(super) fn advance(&mut self, twist: &Twist, attitude: Attitude, seconds: f64) {
        let levelling = dvec2(-attitude.pitch, attitude.roll) * self.gait.levelling * seconds;
        self.levelling_slope = (self.levelling_slope + levelling).clamp_length_max(MAX_LEVELLING_SLOPE);

        let phase_step = seconds / self.gait.period;
        if self.phase_to_rewind > 0.0 {
            self.hold(seconds);
            self.phase = (self.phase - phase_step).rem_euclid(1.0);
            self.phase_to_rewind -= phase_step;
        } else {
            self.accelerate_towards(twist, seconds);
            let last_phase = self.phase;
            let max_phase = if self.is_stepping() { f64::INFINITY } else { self.half_cycle_end() };
            self.phase = (self.phase + phase_step).min(max_phase).fract();
            for leg in 0..LEG_COUNT {
                self.advance_foot(leg, last_phase, seconds);
            }
        }
        self.shift_trunk(phase_step);
    }

    /// The phase at which a robot that has no step to take comes to rest. All feet are down there, and the sway is 0.
    fn half_cycle_end(&self) -> f64 {
        (2.0 * self.phase).ceil() / 2.0
    }

    fn accelerate_towards(&mut self, twist: &Twist, seconds: f64) {
        let velocity = dvec2(twist.linear.x, twist.linear.y);
        let turn_rate = twist.angular.z;
        // The outer feet of a turn go faster than the trunk, and no foot may go faster than the gait's speed.
        let max_speed = self.gait.speed;
        let foot_speeds = self.feet.iter().map(|foot| (velocity + foot.neutral.perp() * turn_rate).length());
        let fastest = foot_speeds.fold(max_speed, f64::max);

        self.velocity = self.velocity.move_towards(velocity * max_speed / fastest, MAX_ACCELERATION * seconds);
        let max_turn_change = MAX_TURN_ACCELERATION * seconds;
        self.turn_rate += (turn_rate * max_speed / fastest - self.turn_rate).clamp(-max_turn_change, max_turn_change);
    }

    fn advance_foot(&mut self, leg: usize, last_phase: f64, seconds: f64) {
        let is_in_swing = |progress: f64| 0.0 < progress && progress < 1.0;
        let progress = self.swing_progress(leg, self.phase);
        let is_swing_due = is_in_swing(progress) && !is_in_swing(self.swing_progress(leg, last_phase));
        let lifts_off = is_swing_due && (self.is_moving() || self.feet[leg].is_displaced());
        let landing = self.landing(leg, (1.0 - progress).max(0.0) * self.gait.swing_time());

        // A foot moves with the floor in its swing too, so that it neither pushes nor brakes if it touches early or
        // leaves late.
        let floor_velocity = -self.velocity_at(self.feet[leg].position);
        let foot = &mut self.feet[leg];
        foot.position += floor_velocity * seconds;
        if !foot.is_swinging() && !lifts_off {
            foot.set_down(seconds);
        } else if progress < 1.0 {
            foot.swing_towards(landing, progress);
            foot.height = self.gait.lift * (PI * progress).sin();
            foot.swing_progress = Some(progress);
        } else {
            foot.swing_towards(landing, 1.0);
            foot.height = 0.0;
            foot.swing_progress = None;
        }
    }

    /// The time since a leg was last due to lift off, as a share of a swing.
    fn swing_progress(&self, leg: usize, phase: f64) -> f64 {
        let Gait { pattern, duty, .. } = self.gait;
        (phase - pattern.lift_off_phases(duty)[leg]).rem_euclid(1.0) / (1.0 - duty)
    }

    /// The velocity of the body above a point of the floor.
    fn velocity_at(&self, point: DVec2) -> DVec2 {
        self.velocity + point.perp() * self.turn_rate
    }

    /// The point of the floor on which a foot lands in `seconds`. It is then as far ahead of its neutral position as
    /// it will lift off behind it.
    fn landing(&self, leg: usize, seconds: f64) -> DVec2 {
        let neutral = self.feet[leg].neutral;
        neutral + self.velocity_at(neutral) * (seconds + self.gait.period * self.gait.duty / 2.0)
    }

    fn shift_trunk(&mut self, phase_step: f64) {
        let Some(mut sway) = self.sway else { return };
        let edges = if self.is_stepping() { self.support_edges() } else { [None; 2] };
        sway.correct(edges.into_iter().flatten(), self.phase, phase_step);
        self.trunk_shift = sway.shift(self.phase);
        self.sway = Some(sway);
    }

    /// For the rear and the front leg that step in this half of a walk's cycle, the edge that the trunk must be
    /// inside while that leg swings. A leg whose swing is over has none.
    fn support_edges(&self) -> [Option<SupportEdge>; 2] {
        let Gait { pattern, period, duty, .. } = self.gait;
        let [front, rear, other_front, other_rear] = if self.phase < 0.5 { [0, 2, 1, 3] } else { [1, 3, 0, 2] };
        let seconds_to_land = |leg: usize| (pattern.lift_off_phases(duty)[leg] + 1.0 - duty - self.phase) * period;
        let position = |leg: usize| self.feet[leg].position;
        let edge = |leg: usize, ends: [DVec2; 2]| {
            (seconds_to_land(leg) > 0.0).then_some(SupportEdge { ends, outside: self.feet[leg].neutral })
        };
        let rear_after_swing =
            if seconds_to_land(rear) > 0.0 { self.landing(rear, seconds_to_land(rear)) } else { position(rear) };
        [edge(rear, [position(front), position(other_rear)]), edge(front, [rear_after_swing, position(other_front)])]
    }
}

#[cfg(test)]
mod tests {
    use clutch_geometry::polygon;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// The legs in the order that goes round the body.
    const CLOCKWISE_LEGS: [usize; LEG_COUNT] = [0, 1, 3, 2];

    /// How far the trunk's centre is inside the feet that are down.
    fn stability_margin(generator: &GaitGenerator) -> f64 {
        let soles = generator.soles();
        let legs_down = CLOCKWISE_LEGS.into_iter().filter(|&leg| !generator.feet[leg].is_swinging());
        let support: Vec<[f64; 2]> = legs_down.map(|leg| soles[leg].truncate().into()).collect();
        assert!(support.len() >= 3, "{support:?}");
        polygon::signed_distance(&support, [0.0; 2])
    }

    #[test]
    fn a_walk_keeps_its_centre_well_within_the_support_polygon() {
        let twists = [Twist::planar(1.0, 0.0), Twist::planar(0.0, 1.0), Twist::planar(-1.0, -1.0), Twist::default()];
        let mut generator = GaitGenerator::new(Gait::WALK, &Legs::default());
        for tick in 0..3000 {
            generator.advance(&twists[tick / 333 % twists.len()], Attitude::default(), 0.02);
            let margin = stability_margin(&generator);
            assert!(margin > 0.01, "at {tick}: {margin}");
        }
    }

    #[test]
    fn a_walk_stays_statically_stable_through_any_sudden_commands_and_holds() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        let mut generator = GaitGenerator::new(Gait::WALK, &Legs::default());
        for command in 0..300 {
            let twist = Twist::planar(rng.random_range(-1..=1).into(), rng.random_range(-2..=2).into());
            for _ in 0..rng.random_range(5..200) {
                generator.advance(&twist, Attitude::default(), 0.02);
                let margin = stability_margin(&generator);
                assert!(margin > 0.0, "in command {command}: {margin}");
            }
            if rng.random_bool(0.5) {
                generator.hold(0.02);
            }
        }
    }

    #[test]
    fn a_foot_leaves_the_floor_and_meets_it_at_the_speed_of_the_floor() {
        const SECONDS: f64 = 0.002;
        for gait in [Gait::default(), Gait::WALK] {
            let mut generator = GaitGenerator::new(gait, &Legs::default());
            for _ in 0..3000 {
                let before = generator.feet;
                generator.advance(&Twist::planar(9.0, 0.0), Attitude::default(), SECONDS);
                for (before, now) in before.iter().zip(generator.feet) {
                    let over_floor = (now.position - before.position) / SECONDS + generator.velocity;
                    assert!(now.height > 0.002 || over_floor.length() < 1e-6, "{gait:?}: {over_floor}");
                }
            }
        }
    }

    #[test]
    fn a_trot_starts_and_stops_without_a_jump_and_ends_standing() {
        const LAST_WALKING_TICK: usize = 312;
        let mut generator = GaitGenerator::new(Gait::default(), &Legs::default());
        for tick in 0..500 {
            let soles_before = generator.soles();
            let velocity_before = generator.velocity;
            let twist = if tick <= LAST_WALKING_TICK { Twist::planar(9.0, 0.0) } else { Twist::default() };
            generator.advance(&twist, Attitude::default(), 0.02);

            assert!(soles_before.iter().zip(generator.soles()).all(|(before, now)| before.distance(now) < 0.025));
            assert!(velocity_before.distance(generator.velocity) < 0.008);
            assert!(generator.velocity.x <= Gait::default().speed + 1e-9);
            if tick == LAST_WALKING_TICK {
                assert!(!generator.is_standing());
            }
        }
        assert!(generator.is_standing());
    }
}
