//! Which eggs a robot could get. This is judged from the truth and the body's dimensions, and from nothing else.

use std::f32::consts::TAU;
use std::ops::Range;

use clutch_control::body::dimensions::DIMENSIONS;
use clutch_control::body::{ArmKind, BaseKind, BodyConfig};
use clutch_dataset::synthetic::{Vec2, vec2};
use glam::{IVec2, Vec3A, dvec2};

use super::Coop;

/// The side of a cell, in metres.
const RESOLUTION: f32 = 0.025;
const DIRECTIONS: u8 = 72;
/// The arm is tried at this many distances within its reach.
const DISTANCES: u8 = 4;
/// The room that a link of the arm needs around its middle, and that a pad needs.
const LINK_RADIUS: f32 = 0.015;
const PAD_THICKNESS: f32 = 0.004;
/// Half of a pad's length, and how far each pad is from the middle when it just passes the widest egg.
const PAD_HALF_LENGTH: f32 = 0.022;
const JAW_OFFSET: f32 = 0.032;
const PAD_HEIGHT: f32 = 0.02;
/// A hand that can tilt reaches furthest at this angle from upright, in radians.
const HAND_TILT: f32 = 0.5;

/// The room that a robot takes up.
#[derive(Clone, Debug)]
pub(crate) struct Envelope {
    /// Of the upright cylinder in which it turns.
    pub(crate) radius: f32,
    pub(crate) height: f32,
    /// How far ahead of its centre it can take an egg.
    pub(crate) reach: Range<f32>,
    /// Ahead of its centre, and up.
    pub(crate) shoulder: Vec2,
    /// From the pads up to the wrist.
    pub(crate) hand: f32,
}

impl Envelope {
    pub(crate) fn of(body: &BodyConfig) -> Self {
        let ArmSize { shoulder, links: [first, second], hand } = ArmSize::of(body);
        let radius = base_radius(body);
        // A straight arm has no play, so its last tenth is not used.
        let stretched = 0.9 * (first + second) as f32;
        let farthest =
            shoulder.x + (stretched.powi(2) - (shoulder.y - hand.y - PAD_HEIGHT).powi(2)).max(0.0).sqrt() + hand.x;
        // Between grasps, one link stands about upright.
        let height = shoulder.y + first.max(second) as f32 + LINK_RADIUS;
        let nearest = radius + 2.0 * PAD_HALF_LENGTH;
        Self { radius, height, reach: nearest..farthest, shoulder, hand: hand.y }
    }
}

/// Vectors are ahead and up.
struct ArmSize {
    shoulder: Vec2,
    links: [f64; 2],
    /// How far the pads are ahead of the wrist, and below it.
    hand: Vec2,
}

impl ArmSize {
    fn of(body: &BodyConfig) -> Self {
        if body.arm != ArmKind::So101 {
            let arm = &body.spotmicro.arm;
            let [ahead, _, up] = arm.shoulder.map(|length| length as f32);
            let links = [arm.links.upper_arm, arm.links.forearm];
            return Self { shoulder: vec2(ahead, up), links, hand: vec2(0.0, arm.links.hand as f32) };
        }
        let arm = &DIMENSIONS.arm;
        let [ahead, _, up] = body.so101.deck;
        let hand = (arm.wrist + arm.fingertip[0] - DIMENSIONS.pads.depths[0]) as f32;
        Self {
            shoulder: dvec2(ahead + arm.pan_axis_ahead + arm.shoulder[0], up + arm.shoulder[1]).as_vec2(),
            links: [arm.upper_arm, arm.forearm].map(|[x, z]| x.hypot(z)),
            hand: vec2(HAND_TILT.sin(), HAND_TILT.cos()) * hand,
        }
    }
}

/// Of the circle that holds a base.
fn base_radius(body: &BodyConfig) -> f32 {
    if body.base == BaseKind::LeKiwi {
        return DIMENSIONS.bumper.radius as f32;
    }
    let legs = &body.spotmicro.legs;
    let [hip_x, hip_y, _] = legs.hip(0);
    let [[_, hip_link, _], ..] = legs.link_vectors(0);
    ((hip_x.hypot(hip_y.abs() + hip_link.abs()) + legs.foot_radius) as f32).max(crate::physics::TRUNK_RADIUS)
}

/// The places that a robot can walk to from its home.
pub(crate) struct Reach<'a> {
    coop: &'a Coop,
    envelope: &'a Envelope,
    cells: IVec2,
    can_stand: Vec<bool>,
}

impl<'a> Reach<'a> {
    pub(crate) fn new(coop: &'a Coop, envelope: &'a Envelope, home: Vec2) -> Self {
        let cells = (coop.plan.size / RESOLUTION).ceil().as_ivec2();
        let mut reach = Self { coop, envelope, cells, can_stand: vec![false; cells.element_product() as usize] };
        let mut is_tried = reach.can_stand.clone();
        let mut open = vec![(home / RESOLUTION).as_ivec2()];
        while let Some(cell) = open.pop() {
            let Some(index) = reach.index(cell).filter(|&index| !is_tried[index]) else { continue };
            is_tried[index] = true;
            if reach.has_room((cell.as_vec2() + 0.5) * RESOLUTION) {
                reach.can_stand[index] = true;
                open.extend([IVec2::X, IVec2::Y, IVec2::NEG_X, IVec2::NEG_Y].map(|step| cell + step));
            }
        }
        reach
    }

    fn index(&self, cell: IVec2) -> Option<usize> {
        (cell.cmpge(IVec2::ZERO) & cell.cmplt(self.cells)).all().then(|| (cell.y * self.cells.x + cell.x) as usize)
    }

    /// The cylinder is taken as the balls along its axis, which reach above it. So only what starts below its top counts.
    fn has_room(&self, position: Vec2) -> bool {
        let Envelope { radius, height, .. } = *self.envelope;
        let is_too_near = |solid: &&super::Solid| {
            let distance_at = |level: u8| solid.distance(position.extend(height * f32::from(level) / 4.0).into());
            (0..=4).any(|level| distance_at(level) < radius)
        };
        let is_low = |solid: &super::Solid| solid.box_corners().iter().any(|corner| corner.z < height);
        self.coop.plan.clearance(position) >= radius && !self.coop.solids().filter(is_too_near).any(is_low)
    }

    /// Whether the robot can stand somewhere from where its arm and jaws have room at this egg. Other eggs do not count,
    /// since a clutch can be taken from the outside in.
    pub(crate) fn includes(&self, egg: Vec2) -> bool {
        let Range { start, end } = self.envelope.reach;
        (0..DIRECTIONS).any(|step| {
            let direction = Vec2::from_angle(TAU * f32::from(step) / f32::from(DIRECTIONS));
            let mut distances =
                (0..DISTANCES).map(|step| start + (end - start) * f32::from(step) / f32::from(DISTANCES - 1));
            self.jaws_have_room(egg, direction) && distances.any(|distance| self.can_reach(egg, direction, distance))
        })
    }

    fn jaws_have_room(&self, egg: Vec2, direction: Vec2) -> bool {
        [[1.0, 1.0], [1.0, -1.0], [-1.0, 1.0], [-1.0, -1.0]].into_iter().all(|[along, across]| {
            let corner = egg + direction.rotate(vec2(along * PAD_HALF_LENGTH, across * JAW_OFFSET));
            self.coop.clearance(corner.extend(PAD_HEIGHT).into()) > PAD_THICKNESS
        })
    }

    /// The arm is taken to go level from the shoulder, and then straight down to the hand.
    fn can_reach(&self, egg: Vec2, direction: Vec2, distance: f32) -> bool {
        let stand = egg - direction * distance;
        let Envelope { shoulder, hand, .. } = *self.envelope;
        let shoulder = Vec3A::from((stand + direction * shoulder.x).extend(shoulder.y));
        let elbow = Vec3A::from((egg - direction * LINK_RADIUS).extend(shoulder.z));
        let wrist = Vec3A::from(egg.extend(PAD_HEIGHT + hand));
        let is_clear = |from: Vec3A, to: Vec3A| {
            (0..=8u8).all(|step| self.coop.clearance(from.lerp(to, f32::from(step) / 8.0)) > LINK_RADIUS)
        };
        self.index((stand / RESOLUTION).floor().as_ivec2()).is_some_and(|index| self.can_stand[index])
            && is_clear(shoulder, elbow)
            && is_clear(elbow, wrist)
    }
}

#[cfg(test)]
mod tests {
    use clutch_dataset::synthetic::{Colour, Rng};
    use glam::{Vec3, vec3};
    use rand::SeedableRng;

    use super::*;
    use crate::coop::{FloorPlan, Piece, Shape, Solid};
    use crate::render::Paint;

    /// Whether the walker could get an egg in a pen of 2 by 2 m that holds boxes, each given by two opposite corners.
    fn is_reachable(egg: Vec2, boxes: &[[Vec3; 2]]) -> bool {
        let paint = Paint::plain(Colour::ONE, &mut Rng::seed_from_u64(1));
        let solid = |&[min, max]: &[Vec3; 2]| {
            Solid::new(Shape::Cuboid { half_size: ((max - min) / 2.0).into() }, min.midpoint(max), paint)
        };
        let piece =
            Piece { name: "boxes", solids: boxes.iter().map(solid).collect(), is_at_wall: false, nests: vec![] };
        let coop = Coop { plan: FloorPlan::rectangle(vec2(2.0, 2.0)), furniture: vec![piece] };
        Reach::new(&coop, &Envelope::of(&BodyConfig::default()), vec2(0.4, 0.4)).includes(egg)
    }

    #[test]
    fn the_jaws_fit_at_a_wall_but_not_right_in_a_corner() {
        assert!(is_reachable(vec2(1.0, 1.97), &[]));
        assert!(is_reachable(vec2(1.94, 1.94), &[]));
        assert!(!is_reachable(vec2(1.97, 1.97), &[]));
    }

    #[test]
    fn the_arm_needs_headroom_and_the_body_a_door() {
        let shelf_at = |height: f32| [[vec3(0.0, 1.5, height), vec3(2.0, 2.0, height + 0.05)]];
        assert!(!is_reachable(vec2(1.0, 1.6), &shelf_at(0.15)));
        assert!(is_reachable(vec2(1.0, 1.6), &shelf_at(0.35)));

        let fence_with_door = |width: f32| [[vec3(width, 1.0, 0.0), vec3(2.0, 1.05, 0.5)]];
        assert!(!is_reachable(vec2(1.0, 1.7), &fence_with_door(0.3)));
        assert!(is_reachable(vec2(1.0, 1.7), &fence_with_door(0.5)));
    }
}
