//! Choosing where to go next: to an egg, to floor that has not been seen, or home.

use std::f64::consts::TAU;

use glam::DVec2;

use super::AT_HOME;
use super::eggs::{Egg, Fate};
use super::map::{Square, Ways};
use super::world::World;

/// An egg is approached from one of so many directions, and the last so many metres are walked by sight.
const DIRECTIONS: u8 = 24;
const BY_SIGHT: f64 = 0.15;
/// It backs away by sight from an egg that is up to so many metres too near.
const BACKING: f64 = 0.03;
/// Open jaws come down this far to each side of an egg, and need so many metres around them there.
const JAW: f64 = 0.05;
const JAW_ROOM: [f64; 2] = [0.01, 0.05];
/// In metres of walking: what it is worth to take an egg by its sides, to come from a new direction, and to turn a radian.
const BY_ITS_SIDES: f64 = 0.25;
const NEW_DIRECTION: f64 = 1.0;
const TURN: f64 = 0.25;
/// A place is looked at from between these shares of the camera's range.
const LOOKING_RANGE: [f64; 2] = [0.45, 0.75];
/// After a visit in vain, a place is left alone for so many seconds; and after so many visits, for good.
/// Together they outlast several hens that each sit for a minute.
const PAUSE: f64 = 10.0;
const MOST_VISITS: u8 = 18;
/// Floor this near to a known egg is not searched, and this near to a place that was visited counts as visited.
const BESIDE: f64 = 0.15;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Purpose {
    /// To pick up the egg of this name.
    Collect(u32),
    /// To see whether it can be reached after all.
    Watch(u32),
    /// To see this square.
    Search(usize),
    Home,
}

/// A square to stand on, and a point to face from there.
#[derive(Clone, Copy, Debug)]
pub(super) struct Goal {
    pub(super) purpose: Purpose,
    pub(super) square: usize,
    pub(super) facing: DVec2,
}

pub(super) enum Choice {
    Go(Goal),
    /// There is something left, but it is not due.
    Wait,
    Finished,
}

fn cheapest<T>(all: impl Iterator<Item = (f64, T)>) -> Option<T> {
    all.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, best)| best)
}

impl World {
    fn due_eggs(&self) -> impl Iterator<Item = &Egg> {
        self.eggs.all.iter().filter(|egg| egg.fate == Fate::Waiting && egg.due <= self.now)
    }

    pub(super) fn is_to_search(&self, square: &Square) -> bool {
        square.is_unseen()
            && square.visits < MOST_VISITS
            && self.eggs.lying().all(|egg| egg.place.distance(square.middle) > BESIDE)
    }

    /// The best way to pick up an egg. One that was only glimpsed is looked at first.
    pub(super) fn collection(&self, ways: &Ways) -> Option<Goal> {
        let eggs = self.due_eggs().filter(|egg| egg.is_well_seen());
        let directions =
            (0..DIRECTIONS).map(|number| DVec2::from_angle(TAU * f64::from(number) / f64::from(DIRECTIONS)));
        let (robot, reach) = (self.place.position(), self.errand.reach);
        let starts = |egg: &Egg| {
            // From near by it need not walk off first.
            let (place, is_near) =
                (egg.place, (reach - BACKING..reach + BY_SIGHT).contains(&egg.place.distance(robot)));
            directions
                .clone()
                .map(move |direction| place - direction * (reach + BY_SIGHT))
                .chain(is_near.then_some(robot))
        };
        cheapest(eggs.flat_map(|egg| starts(egg).filter_map(move |start| self.approach(egg, start, ways))))
    }

    fn approach(&self, egg: &Egg, start: DVec2, ways: &Ways) -> Option<(f64, Goal)> {
        let direction = (egg.place - start).normalize();
        let stand = egg.place - direction * self.errand.reach;
        // An egg that seems to be in the wall is against it.
        let room = |place: DVec2| self.pen.room_at(place.into());
        let is_jaw_free = |jaw: DVec2| {
            let others = self.eggs.lying().filter(|other| other.name != egg.name);
            room(jaw) > JAW_ROOM[0].min(room(egg.place) - JAW_ROOM[0])
                && others.map(|other| other.place.distance(jaw)).all(|gap| gap > JAW_ROOM[1])
        };
        let is_possible = self.margin(stand, room(stand), Some(egg.name)) > 0.0
            && self.margin_to_hens(stand) > 0.0
            && [JAW, -JAW].into_iter().all(|aside| is_jaw_free(egg.place + direction.perp() * aside));
        let square = self.map.square_at(start);
        let walk = ways.cost(square).filter(|_| is_possible)?;
        let was_tried = egg.tried.iter().filter(|tried| tried.dot(direction) > 0.8).count() as f64;
        let cost = walk + BY_ITS_SIDES * egg.axis.perp_dot(direction).abs() + NEW_DIRECTION * was_tried;
        Some((cost, Goal { purpose: Purpose::Collect(egg.name), square, facing: egg.place }))
    }

    pub(super) fn choose(&self, ways: &Ways) -> Choice {
        let effort = |place: DVec2| {
            let from_robot = self.place.pen_from_robot.inverse().transform_point2(place);
            from_robot.length() + TURN * from_robot.to_angle().abs()
        };
        let squares = || self.map.squares.iter().enumerate().filter(|(_, square)| self.is_to_search(square));
        let unseen = squares()
            .filter(|(_, square)| square.due <= self.now)
            .map(|(at, square)| (Purpose::Search(at), square.middle));
        let sights = unseen.chain(self.due_eggs().map(|egg| (Purpose::Watch(egg.name), egg.place)));
        let look = || {
            cheapest(sights.map(|sight| (effort(sight.1), sight)))
                .map(|(purpose, place)| self.viewpoint(purpose, place, ways))
        };
        match self.collection(ways).or_else(look) {
            Some(goal) => Choice::Go(goal),
            None if squares().next().is_some() || self.eggs.all.iter().any(|egg| egg.fate == Fate::Waiting) => {
                Choice::Wait
            }
            None => Choice::Finished,
        }
    }

    /// The square from which a place is seen soonest; or else the one that comes nearest to that.
    fn viewpoint(&self, purpose: Purpose, place: DVec2, ways: &Ways) -> Goal {
        let [near, far] = LOOKING_RANGE.map(|share| share * self.errand.sight);
        let fault = |from: DVec2| {
            let distance = from.distance(place);
            let is_hidden = distance > self.errand.sight || !self.map.is_in_sight(from, place);

            (distance - distance.clamp(near, far)).abs() + f64::from(u8::from(is_hidden))
        };
        self.best_square(purpose, place, ways, fault)
    }

    /// While a hen has its home, it waits nearby and watches her.
    pub(super) fn homeward(&self, ways: &Ways) -> Goal {
        let home = self.pen.home_place();
        let goal = self.best_square(Purpose::Home, home, ways, |from| from.distance(home));
        let is_there = self.map.squares[goal.square].middle.distance(home) < AT_HOME;
        if is_there { Goal { facing: home + 100.0 * DVec2::from_angle(self.pen.home[2]), ..goal } } else { goal }
    }

    /// A metre of fault outweighs any walk.
    fn best_square(&self, purpose: Purpose, facing: DVec2, ways: &Ways, fault: impl Fn(DVec2) -> f64) -> Goal {
        let costs = self
            .map
            .squares
            .iter()
            .enumerate()
            .filter_map(|(at, square)| Some((ways.cost(at)? + 20.0 * fault(square.middle), at)));
        Goal { purpose, square: cheapest(costs).unwrap_or(self.map.square_at(self.place.position())), facing }
    }

    /// Notes that a goal came to nothing.
    pub(super) fn put_off(&mut self, purpose: Purpose) {
        let due = self.now + PAUSE;
        match purpose {
            Purpose::Search(at) => {
                let place = self.map.squares[at].middle;
                let near = self
                    .map
                    .squares
                    .iter_mut()
                    .filter(|square| square.is_unseen() && square.middle.distance(place) < 2.0 * BESIDE);
                near.for_each(|square| (square.visits, square.due) = (square.visits.saturating_add(1), due));
            }
            Purpose::Collect(name) | Purpose::Watch(name) => {
                let Some(egg) = self.eggs.named(name) else { return };
                (egg.visits, egg.due) = (egg.visits + 1, due);
                egg.fate = if egg.visits < MOST_VISITS { egg.fate } else { Fate::Unreachable };
            }
            Purpose::Home => {}
        }
    }
}
