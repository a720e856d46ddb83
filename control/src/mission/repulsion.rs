//! Keeping clear at close quarters. A path leaves little room to spare, and a turn on the spot wanders by centimetres.
//! So whatever is near the footprint pushes the robot gently away, as in a potential field.

use clutch_bus::messages::Twist;
use glam::DVec2;

use super::world_model::{UNSEEN_RADIUS_SHARE, WorldModel};
use crate::TopSpeeds;
use crate::hens::NearHen;

/// A thing begins to push at this many metres from the footprint, and pushes fully once it is at the footprint.
const RANGE: f64 = 0.07;
/// The speed of a full push, in metres a second.
const SPEED: f64 = 0.05;
/// A robot that goes more slowly than this many metres a second turns on the spot.
const MAX_SPEED_ON_THE_SPOT: f64 = 0.01;

/// Adds the push to a velocity. A robot that goes forwards is pushed only sideways, if its base can move so.
pub(super) fn apply(mut twist: Twist, near_hens: &[NearHen], speeds: TopSpeeds, world: &WorldModel) -> Twist {
    let mut push = SPEED * direction(near_hens, world);
    push.y = push.y.clamp(-speeds.sideways, speeds.sideways);
    if twist.linear.x.abs() > MAX_SPEED_ON_THE_SPOT {
        push.x = 0.0;
    }
    if near_hens.iter().all(|hen| hen.position.dot(push) <= 0.0) {
        twist.linear.x += push.x;
        twist.linear.y += push.y;
    }
    twist
}

/// The push in the ground frame, with a length of at most 1. No hen pushes the robot against anything else.
fn direction(near_hens: &[NearHen], world: &WorldModel) -> DVec2 {
    let WorldModel { floor, obstacles, eggs, config, .. } = world;
    let robot_from_pen = world.pose_filter.pen_from_robot().inverse();
    let push_from = |point: DVec2, least_distance: f64| {
        let (away, distance) = (-robot_from_pen.transform_point2(point)).normalize_and_length();
        away * (1.0 - (distance - least_distance) / RANGE).clamp(0.0, 1.0)
    };
    let from_cells = floor.grid.cells_within(world.pose_filter.position(), config.radius + RANGE).filter_map(|cell| {
        let centre = floor.grid.centre(cell);
        if obstacles.contains(cell) || floor.room(cell) <= 0.0 {
            Some(push_from(centre, config.radius))
        } else {
            floor.is_unseen(cell).then(|| push_from(centre, UNSEEN_RADIUS_SHARE * config.radius))
        }
    });
    let from_eggs = eggs.on_floor().map(|egg| push_from(egg.position, config.radius - RANGE / 2.0));
    let fixed: Vec<DVec2> = from_cells.chain(from_eggs).collect();

    let from_hens = resultant(near_hens.iter().filter(|hen| hen.is_close).map(|hen| -hen.position.normalize_or_zero()));
    let has_room = fixed.iter().all(|push| push.dot(from_hens) >= 0.0);
    resultant(fixed.into_iter().chain(has_room.then_some(from_hens)))
}

/// Along each axis only the strongest push from each side counts. So a thin post weighs as much as a wall, and the
/// robot keeps to the middle between them.
fn resultant(pushes: impl Iterator<Item = DVec2>) -> DVec2 {
    let (least, most) =
        pushes.fold((DVec2::ZERO, DVec2::ZERO), |(least, most), push| (least.min(push), most.max(push)));
    (least + most).clamp_length_max(1.0)
}

#[cfg(test)]
mod tests {
    use clutch_geometry::BodyPose;
    use glam::dvec2;

    use super::*;
    use crate::fixtures::{mission_setup, square_pen};
    use crate::{HomePose, Pen};

    const WALKER: TopSpeeds = TopSpeeds { forward: 0.2, sideways: 0.1, turn: 1.0 };
    const AHEAD: [f64; 2] = [1.225, 1.025];
    const BEHIND: [f64; 2] = [0.825, 1.025];
    const LEFT: [f64; 2] = [1.025, 1.225];
    const RIGHT: [f64; 2] = [1.025, 0.825];

    /// What is added to a turn at this forward speed. The robot stands at (1.025, 1.025), and faces along x.
    fn push(speed: f64, posts: &[[f64; 2]], hens: &[NearHen], speeds: TopSpeeds) -> DVec2 {
        let home = HomePose { position: [1.025, 1.025], heading: 0.0 };
        let pen = Pen { home, obstacles: posts.into(), ..square_pen() };
        let world = WorldModel::new(&mission_setup(pen), BodyPose::ORIGIN, &Default::default());
        let twist = apply(Twist::planar(speed, 0.5), hens, speeds, &world);
        assert_eq!(twist.angular.z, 0.5);
        (dvec2(twist.linear.x - speed, twist.linear.y) / SPEED * 100.0).round() / 100.0
    }

    #[test]
    fn a_turning_robot_moves_away_from_a_post_and_keeps_to_the_middle_between_two() {
        assert_eq!(push(0.0, &[], &[], WALKER), DVec2::ZERO);
        assert_eq!(push(0.0, &[BEHIND], &[], WALKER), DVec2::X);
        assert_eq!(push(0.0, &[LEFT], &[], WALKER), DVec2::NEG_Y);
        assert_eq!(push(0.0, &[LEFT, RIGHT], &[], WALKER), DVec2::ZERO);
    }

    #[test]
    fn a_robot_that_goes_forwards_is_pushed_only_sideways_and_only_if_it_can_move_so() {
        assert_eq!(push(0.1, &[AHEAD], &[], WALKER), DVec2::ZERO);
        assert_eq!(push(0.1, &[RIGHT], &[], WALKER), DVec2::Y);
        assert_eq!(push(0.1, &[RIGHT], &[], TopSpeeds { sideways: 0.0, ..WALKER }), DVec2::ZERO);
    }

    #[test]
    fn it_backs_away_from_a_close_hen_but_never_into_a_post_and_no_post_pushes_it_at_a_hen() {
        let hen = |is_close| [NearHen { position: dvec2(0.3, 0.0), is_close }];
        assert_eq!(push(0.0, &[], &hen(true), WALKER), DVec2::NEG_X);
        assert_eq!(push(0.0, &[], &hen(false), WALKER), DVec2::ZERO);
        assert_eq!(push(0.0, &[[0.775, 1.025]], &hen(true), WALKER), DVec2::ZERO);
        assert_eq!(push(0.0, &[BEHIND], &hen(false), WALKER), DVec2::ZERO);
    }
}
