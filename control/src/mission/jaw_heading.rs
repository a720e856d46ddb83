//! Which way to turn jaws that can be turned: across the egg's short axis, unless a wall or another egg is in the way.
//!
//! A heading is that of the long axis which the jaws suit best, in radians to the left. They close square to it.

use std::f64::consts::FRAC_PI_2;

use clutch_bus::messages::EggTrack;
use glam::DVec2;

use super::egg_map::track_position;
use super::world_model::WorldModel;

/// Within this many metres of a wall, the jaws turn by at most this many radians from the way that the robot came. That
/// way was planned so that they have room.
const WALL_DISTANCE: f64 = 0.1;
const MAX_TURN_AT_WALL: f64 = 0.3;
/// So many headings are tried to each side.
const STEPS: i8 = 12;
/// An open finger's middle is this many metres from the shell, and it needs this many around it.
const FINGER_GAP: f64 = 0.016;
const FINGER_RADIUS: f64 = 0.016;
/// Taking an egg by its ends is as bad as a finger that lacks this many metres of room.
const END_GRASP_COST: f64 = 0.012;
/// The longest hen's egg, in metres. Two eggs that were taken for one seem longer.
const MAX_LENGTH: f64 = 0.069;

/// Whether an egg at this point of the pen lies at a wall or at furniture.
pub(super) fn is_hemmed_in(egg: DVec2, world: &WorldModel) -> bool {
    world.pen.clearance_at(egg.into()) < WALL_DISTANCE
        || world.floor.grid.cells_within(egg, WALL_DISTANCE).any(|cell| world.obstacles.contains(cell))
}

/// The best heading for an egg among `tracks`.
pub(super) fn choose(egg: &EggTrack, tracks: &[EggTrack], is_hemmed_in: bool) -> f64 {
    let position = track_position(egg);
    let lack_of_room = |finger: DVec2, other: &EggTrack| {
        let to_other = track_position(other) - finger;
        (width_across(other, to_other.perp().to_angle()) / 2.0 + FINGER_RADIUS - to_other.length()).max(0.0)
    };
    let cost = |heading: f64| {
        let to_finger = DVec2::from_angle(heading).perp() * (width_across(egg, heading) / 2.0 + FINGER_GAP);
        let others = tracks.iter().filter(|other| other.id != egg.id);
        let crowding: f64 = others
            .map(|other| lack_of_room(position + to_finger, other) + lack_of_room(position - to_finger, other))
            .sum();
        crowding + END_GRASP_COST * (heading - f64::from(egg.heading)).sin().abs()
    };
    let max_turn = if is_hemmed_in { MAX_TURN_AT_WALL } else { FRAC_PI_2 };
    let headings = (-STEPS..=STEPS).map(|step| position.to_angle() + max_turn * f64::from(step) / f64::from(STEPS));
    headings.min_by(|&a, &b| cost(a).total_cmp(&cost(b))).unwrap_or_default()
}

/// How wide an egg is, square to a heading.
pub(super) fn width_across(egg: &EggTrack, heading: f64) -> f64 {
    let (sin, cos) = (heading - f64::from(egg.heading)).sin_cos();
    (f64::from(egg.width) * cos).hypot(f64::from(egg.length).min(MAX_LENGTH) * sin)
}

#[cfg(test)]
mod tests {
    use clutch_bus::messages::Vector3;

    use super::*;

    fn egg(id: u32, x: f64, y: f64, heading: f32) -> EggTrack {
        EggTrack {
            id,
            position: Vector3 { x, y, z: 0.022 },
            width: 0.044,
            length: 0.058,
            heading,
            ..EggTrack::default()
        }
    }

    #[test]
    fn the_jaws_turn_to_an_eggs_axis_unless_a_wall_or_a_neighbour_is_in_the_way() {
        let turned = egg(1, 0.3, 0.0, 1.0);
        let heading = choose(&turned, &[turned], false);
        assert!((heading - 1.0).abs() < 0.07, "{heading}");
        assert!((width_across(&turned, heading) - 0.044).abs() < 0.001);
        assert_eq!(choose(&turned, &[turned], true), MAX_TURN_AT_WALL);

        let side_by_side = [egg(1, 0.3, 0.0, 0.0), egg(2, 0.3, 0.046, 0.0)];
        let heading = choose(&side_by_side[0], &side_by_side, false);
        assert!(heading.abs() > 0.9, "{heading}");
        assert!(width_across(&side_by_side[0], heading) > 0.052);
    }
}
