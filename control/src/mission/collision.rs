//! The last check of each velocity. Whatever the plan says, the robot does not walk into an egg or an obstacle, nor
//! towards a near hen.

use clutch_bus::messages::{EggTrack, Twist};
use glam::DVec2;

use super::MissionConfig;
use super::egg_map::track_position;
use super::world_model::{UNSEEN_RADIUS_SHARE, WorldModel};
use crate::hens::NearHen;

/// The robot is this share of its radius wide, to either side.
const HALF_WIDTH_SHARE: f64 = 0.8;
/// An egg is underfoot if it is this many metres nearer than the reach, and was seen within this many seconds.
const UNDERFOOT_DISTANCE: f64 = 0.05;
const UNDERFOOT_MAX_UNSEEN: f32 = 1.0;
/// A base moves sideways only if the floor is clear for this many metres beyond that side of its footprint.
const SIDESTEP_ROOM: f64 = 0.05;
/// A robot that is driven by hand checks its footprint this many metres further on.
const DRIVING_LOOKAHEAD: f64 = 0.05;

/// Removes the part of a velocity that is not safe. Positions are in the ground frame.
pub(super) fn avoid(mut twist: Twist, eggs: &[EggTrack], near_hens: &[NearHen], world: &WorldModel) -> Twist {
    let speed = twist.linear.x;
    let is_way_barred = || eggs.iter().any(|egg| is_underfoot(egg, &world.config)) || has_obstacle_ahead(world);
    if near_hens.iter().any(|hen| hen.position.x * speed > 0.0) || (speed > 0.0 && is_way_barred()) {
        twist.linear.x = 0.0;
    }
    let swings_nose_at = |hen: DVec2| hen.x > 0.0 && hen.y * twist.angular.z > 0.0;
    if !world.config.is_round && near_hens.iter().any(|hen| hen.is_close && swings_nose_at(hen.position)) {
        twist.angular.z = 0.0;
    }
    twist
}

/// Whether the floor beside the robot has been seen clear, and is still taken to be. The camera does not show it now.
/// `side` is 1 for the left, and -1 for the right.
pub(super) fn has_room_at_side(side: f64, near_hens: &[NearHen], world: &WorldModel) -> bool {
    let WorldModel { floor, obstacles, eggs, config, .. } = world;
    let position = world.pose_filter.position();
    let radius = config.radius + SIDESTEP_ROOM;
    let outwards = side * world.pose_filter.pen_from_robot().y_axis;
    let is_at_side =
        |point: DVec2| point.distance(position) < radius && (point - position).dot(outwards) > SIDESTEP_ROOM;
    let is_clear = |cell| floor.is_seen(cell) && floor.wall_clearance(cell) > 0.0 && !obstacles.contains(cell);
    near_hens.is_empty()
        && !eggs.on_floor().any(|egg| is_at_side(egg.position))
        && floor.grid.cells_within(position, radius).filter(|&cell| is_at_side(floor.grid.centre(cell))).all(is_clear)
}

/// Whether a step forwards keeps to the pen, to floor that has been seen, and off every known egg. A plan does that by itself.
pub(super) fn is_floor_ahead_clear(world: &WorldModel) -> bool {
    let WorldModel { floor, eggs, config, .. } = world;
    let pen_from_robot = world.pose_filter.pen_from_robot();
    let here = pen_from_robot.translation;
    let next = pen_from_robot.transform_point2(DVec2::X * DRIVING_LOOKAHEAD);
    // A robot that is already too near to something may go away from it.
    let keeps_off = |distance: &dyn Fn(DVec2) -> f64| distance(next) > config.radius.min(distance(here));
    let mut front = (floor.grid.cells_within(next, UNSEEN_RADIUS_SHARE * config.radius))
        .filter(|&cell| (floor.grid.centre(cell) - next).dot(next - here) > 0.0);
    keeps_off(&|point| world.pen.room_at(point.into()))
        && keeps_off(&|point| eggs.distance_to_nearest(point, None))
        && front.all(|cell| !floor.is_unseen(cell))
}

/// Whether a point lies in the robot's way, within a distance of its centre.
fn is_ahead(point: DVec2, distance: f64, config: &MissionConfig) -> bool {
    point.x > 0.0 && point.length() < distance && point.y.abs() < HALF_WIDTH_SHARE * config.radius
}

/// Whether something that looks like an egg lies just ahead of the feet.
fn is_underfoot(track: &EggTrack, config: &MissionConfig) -> bool {
    track.unseen < UNDERFOOT_MAX_UNSEEN && is_ahead(track_position(track), config.reach - UNDERFOOT_DISTANCE, config)
}

/// A path keeps clear of obstacles, but the robot cuts its corners, and leaves it to align with an egg.
fn has_obstacle_ahead(world: &WorldModel) -> bool {
    let WorldModel { floor, obstacles, config, .. } = world;
    let pen_from_robot = world.pose_filter.pen_from_robot();
    let robot_from_pen = pen_from_robot.inverse();
    let mut near = floor.grid.cells_within(pen_from_robot.translation, config.radius);
    near.any(|cell| {
        obstacles.contains(cell)
            && is_ahead(robot_from_pen.transform_point2(floor.grid.centre(cell)), config.radius, config)
    })
}

#[cfg(test)]
mod tests {
    use clutch_geometry::BodyPose;
    use glam::dvec2;

    use super::*;
    use crate::fixtures::mission_setup;
    use crate::{HomePose, Pen};

    /// The robot stands at (1, 1), and faces along x.
    fn world_with(obstacles: &[[f64; 2]]) -> WorldModel {
        let home = HomePose { position: [1.0, 1.0], heading: 0.0 };
        let mut pen = Pen::new(vec![[0.0, 0.0], [2.0, 0.0], [2.0, 2.0], [0.0, 2.0]], home);
        pen.obstacles = obstacles.into();
        WorldModel::new(&mission_setup(pen), BodyPose::ORIGIN, &Default::default())
    }

    #[test]
    fn an_obstacle_stops_the_walk_only_if_it_is_just_ahead() {
        let twist = Twist::planar(0.2, 0.5);
        assert_eq!(avoid(twist, &[], &[], &world_with(&[[1.175, 1.075]])), Twist::planar(0.0, 0.5));
        for post in [[1.275, 1.025], [1.025, 1.175], [0.825, 1.025]] {
            assert_eq!(avoid(twist, &[], &[], &world_with(&[post])), twist, "{post:?}");
        }
    }

    #[test]
    fn a_base_moves_sideways_only_over_floor_that_it_has_seen_clear() {
        let left_and_right = |hens: &[NearHen], world| [1.0, -1.0].map(|side| has_room_at_side(side, hens, &world));
        assert_eq!(left_and_right(&[], world_with(&[])), [true, true]);
        assert_eq!(left_and_right(&[], world_with(&[[1.025, 1.225]])), [false, true]);
        let hen = NearHen { position: dvec2(0.3, 0.3), is_close: false };
        assert_eq!(left_and_right(&[hen], world_with(&[])), [false, false]);
        let mut world = world_with(&[]);
        world.floor.forget(world.floor.grid.cell_at(dvec2(1.025, 0.775)));
        assert_eq!(left_and_right(&[], world), [true, false]);
    }

    #[test]
    fn a_round_robot_may_turn_either_way_beside_a_close_hen() {
        let mut world = world_with(&[]);
        world.config.is_round = true;
        let hen = NearHen { position: dvec2(0.3, 0.15), is_close: true };
        assert_eq!(avoid(Twist::planar(0.2, 0.5), &[], &[hen], &world), Twist::planar(0.0, 0.5));
    }

    #[test]
    fn the_robot_turns_away_from_a_close_hen_and_never_towards_her() {
        let world = world_with(&[]);
        let turn = |rate: f64, is_close: bool| {
            let on_the_left = NearHen { position: dvec2(0.3, 0.15), is_close };
            avoid(Twist::planar(0.2, rate), &[], &[on_the_left], &world)
        };
        assert_eq!(turn(0.5, true), Twist::default());
        assert_eq!(turn(-0.5, true), Twist::planar(0.0, -0.5));
        assert_eq!(turn(0.5, false), Twist::planar(0.0, 0.5));
    }
}
