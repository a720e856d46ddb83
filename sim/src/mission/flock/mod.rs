//! The hens, and the robot's contacts with them.
//!
//! Lengths are in metres, angles in radians, and times in seconds.

mod hen;

use clutch_dataset::synthetic::{Rng, Vec2};
use glam::Vec3A;
pub(crate) use hen::Hen;
use hen::{Obstacle, Surroundings, Temperament};

use crate::coop::Coop;
use crate::skeleton::Skeleton;

/// In a bare pen, a hen keeps this far from other hens, from the circle that holds the robot, and from its arm.
const BARE_PEN_CLEARANCE: f32 = 0.1;
/// In any other, one hen in this many is bold.
const BOLD_INTERVAL: u8 = 3;
/// A point of the robot touches a hen if it is within this distance of her footprint.
const TOUCH_DISTANCE: f32 = 0.012;
/// She moves away if that point moves towards her faster than the first speed. From the second, it counts as a contact.
const MIN_NUDGE_SPEED: f32 = 0.005;
const MIN_CONTACT_SPEED: f32 = 0.02;
/// A contact is with a hen that the robot had seen, if she was in view within this time before it.
const SEEN_SECONDS: f32 = 3.0;

/// The robot has moved into a hen.
#[derive(Debug)]
pub(super) struct Contact {
    pub(super) description: String,
    pub(super) was_seen: bool,
}

/// What is recorded of one hen.
#[derive(Clone, Copy, Debug, Default)]
struct Record {
    /// Set from a contact until the robot no longer touches her, so that one contact counts once.
    is_in_contact: bool,
    last_in_view: Option<f32>,
}

#[derive(Debug)]
pub(super) struct Flock {
    pub(super) hens: Vec<Hen>,
    records: Vec<Record>,
    pub(super) contacts: Vec<Contact>,
    seconds: f32,
    rng: Rng,
    previous_robot_points: Vec<Vec3A>,
}

impl Flock {
    /// Hens that keep their distance from the robot.
    pub(super) fn distant(count: u8, coop: &Coop, robot_position: Vec2, rng: Rng) -> Self {
        Self::new((0..count).map(|_| Temperament::Distant), coop, robot_position, rng)
    }

    /// Hens that have lost their fear of it.
    pub(super) fn tame(count: u8, coop: &Coop, robot_position: Vec2, rng: Rng) -> Self {
        let temperament =
            |number| if number % BOLD_INTERVAL == 0 { Temperament::Bold } else { Temperament::Indifferent };
        Self::new((1..=count).map(temperament), coop, robot_position, rng)
    }

    fn new(temperaments: impl Iterator<Item = Temperament>, coop: &Coop, robot_position: Vec2, mut rng: Rng) -> Self {
        let hens: Vec<Hen> = temperaments.map(|kind| Hen::random(kind, coop, robot_position, &mut rng)).collect();
        let records = vec![Record::default(); hens.len()];
        Self { hens, records, contacts: Vec::new(), seconds: 0.0, rng, previous_robot_points: Vec::new() }
    }

    /// Notes which hens the robot's camera shows.
    pub(super) fn note_views(&mut self, is_in_view: impl Fn(&Hen) -> bool) {
        for (hen, record) in self.hens.iter().zip(&mut self.records) {
            if is_in_view(hen) {
                record.last_in_view = Some(self.seconds);
            }
        }
    }

    /// Advances by `dt`. `robot_radius` is that of the circle in which the robot turns, and `eggs` are those on
    /// the floor.
    pub(super) fn tick(&mut self, coop: &Coop, robot: &Skeleton, robot_radius: f32, eggs: &[Vec2], dt: f32) {
        let robot_points = robot.points();
        let robot_centre = robot.centre().truncate();
        for index in 0..self.hens.len() {
            let hen = self.hens[index];
            let others = self.hens.iter().enumerate().filter(|&(other, _)| other != index);
            let mut obstacles: Vec<_> =
                others.map(|(_, hen)| Obstacle { centre: hen.pose.position, radius: hen.radius() }).collect();
            obstacles.extend(robot_points.iter().map(|point| Obstacle { centre: point.truncate(), radius: 0.0 }));
            if hen.temperament == Temperament::Distant {
                obstacles.push(Obstacle { centre: robot_centre, radius: robot_radius });
                obstacles.iter_mut().for_each(|obstacle| obstacle.radius += BARE_PEN_CLEARANCE);
            }
            let distances = robot_points.iter().map(|point| point.truncate().distance(hen.pose.position));
            let robot_gap = distances.fold(f32::MAX, f32::min) - hen.radius();
            let surroundings =
                Surroundings { coop, obstacles, eggs, robot_centre, robot_forward: robot.forward(), robot_gap };
            self.hens[index].tick(&surroundings, dt, &mut self.rng);
            self.detect_contact(index, robot, &robot_points, dt);
        }
        self.previous_robot_points = robot_points;
        self.seconds += dt;
    }

    fn detect_contact(&mut self, index: usize, robot: &Skeleton, robot_points: &[Vec3A], dt: f32) {
        let hen = &mut self.hens[index];
        let record = &mut self.records[index];
        let position = hen.pose.position;
        let reach = hen.radius() + TOUCH_DISTANCE;
        let moves = robot_points.iter().zip(&self.previous_robot_points);
        let mut touching = moves.filter(|(point, _)| point.truncate().distance(position) < reach).peekable();
        record.is_in_contact &= touching.peek().is_some();
        let approach_speed = |(&point, &previous): (&Vec3A, &Vec3A)| {
            let towards_hen = (position - point.truncate()).normalize_or_zero();
            (point, (point - previous).truncate().dot(towards_hen) / dt)
        };
        let Some((point, speed)) = touching.map(approach_speed).max_by(|(_, a), (_, b)| a.total_cmp(b)) else { return };
        if speed > MIN_NUDGE_SPEED {
            hen.flee_from(robot.centre().truncate());
        }
        if speed > MIN_CONTACT_SPEED && !std::mem::replace(&mut record.is_in_contact, true) {
            let seen_before = record.last_in_view.map(|time| self.seconds - time).filter(|&ago| ago <= SEEN_SECONDS);
            let mut description = describe_contact(self.seconds, robot, point, position);
            description.extend(seen_before.map(|ago| format!(", who was in view {ago:.1} s before")));
            self.contacts.push(Contact { description, was_seen: seen_before.is_some() });
        }
    }
}

fn describe_contact(seconds: f32, robot: &Skeleton, point: Vec3A, hen_position: Vec2) -> String {
    let centre = robot.centre().truncate();
    let bearing = robot.forward().angle_to(hen_position - centre).to_degrees();
    let reach = (point.truncate() - centre).length();
    let height = point.z;
    format!("at {seconds:.1} s, a part {reach:.2} m out and {height:.2} m up met a hen at {bearing:.0}° to the left")
}

#[cfg(test)]
mod tests {
    use clutch_dataset::synthetic::vec2;
    use rand::SeedableRng;

    use super::*;
    use crate::coop::FloorPlan;

    const DT: f32 = 0.02;
    const ROBOT_RADIUS: f32 = 0.21;

    fn robot_at(position: Vec2) -> Skeleton {
        let corner = |angle| (position + Vec2::from_angle(angle) * 0.17).extend(0.1).into();
        Skeleton { trunk: [0.8, 2.4, 3.9, 5.5].map(corner), ..Skeleton::default() }
    }

    #[test]
    fn a_robot_that_stands_is_never_touched_and_one_that_charges_a_hen_is_counted() {
        let mut position = vec2(0.75, 0.75);
        let coop = Coop::bare(FloorPlan::rectangle(vec2(1.5, 1.5)));
        let mut flock = Flock::distant(4, &coop, position, Rng::seed_from_u64(1));
        let mut min_distance = f32::MAX;
        let mut sitting_ticks = 0;
        for _ in 0..90_000 {
            flock.tick(&coop, &robot_at(position), ROBOT_RADIUS, &[vec2(0.2, 0.3)], DT);
            for hen in &flock.hens {
                min_distance = min_distance.min(hen.pose.position.distance(position));
                sitting_ticks += usize::from(hen.pose.sitting == 1.0);
            }
        }
        assert!(flock.contacts.is_empty(), "{:?}", flock.contacts);
        assert!((0.43..0.45).contains(&min_distance), "{min_distance}");
        assert!(sitting_ticks > 500, "{sitting_ticks}");

        for _ in 0..100 {
            position = position.move_towards(flock.hens[0].pose.position, 0.02);
            flock.tick(&coop, &robot_at(position), ROBOT_RADIUS, &[], DT);
        }
        assert!(!flock.contacts.is_empty());
    }

    #[test]
    fn bold_hens_come_from_all_sides_to_peck_and_lie_against_a_robot_and_none_walks_through_furniture() {
        let position = vec2(1.5, 1.5);
        let coop = Coop::furnished(FloorPlan::rectangle(vec2(3.0, 3.0)), position, &mut Rng::seed_from_u64(1));
        let mut flock = Flock::tame(6, &coop, position, Rng::seed_from_u64(1));
        let mut quadrants = std::collections::HashSet::new();
        let [mut pecking, mut lying] = [0; 2];
        for _ in 0..60_000 {
            flock.tick(&coop, &robot_at(position), ROBOT_RADIUS, &[], DT);
            for hen in &flock.hens {
                assert!(coop.clearance(hen.pose.position.extend(hen.radius()).into()) > 0.09, "{hen:?}");
                let offset = hen.pose.position - position;
                if offset.length() < 0.19 + hen.radius() {
                    quadrants.insert(offset.is_negative_bitmask());
                    pecking += usize::from(hen.pose.pecking == 1.0);
                    lying += usize::from(hen.pose.sitting == 1.0);
                }
            }
        }
        assert_eq!(quadrants.len(), 4);
        assert!(pecking > 500 && lying > 5000, "{pecking} and {lying}");
        assert!(flock.contacts.is_empty(), "a robot that stands makes no contact: {:?}", flock.contacts);
    }

    #[test]
    fn a_hen_that_is_touched_moves_away_and_counts_as_seen_for_three_seconds() {
        let coop = Coop::bare(FloorPlan::rectangle(vec2(9.0, 9.0)));
        for (unseen_seconds, was_seen) in [(1.0, true), (4.0, false)] {
            let mut flock = Flock::tame(1, &coop, Vec2::ZERO, Rng::seed_from_u64(2));
            flock.hens[0].pose.position = vec2(4.0, 4.0);
            flock.note_views(|_| true);
            flock.seconds += unseen_seconds;
            let mut position = vec2(3.7, 4.0);
            while flock.contacts.is_empty() {
                position.x += 0.01;
                flock.tick(&coop, &robot_at(position), ROBOT_RADIUS, &[], DT);
            }
            for _ in 0..100 {
                flock.tick(&coop, &robot_at(position), ROBOT_RADIUS, &[], DT);
            }
            assert!(flock.hens[0].pose.position.distance(position) > 0.6, "{:?}", flock.hens[0]);
            assert_eq!(flock.contacts.iter().map(|contact| contact.was_seen).collect::<Vec<_>>(), [was_seen]);
        }
    }
}
