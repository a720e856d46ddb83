//! Search the pen, collect its eggs, and go home.
//!
//! Frames and markers build the `world`: the robot's `place`, a `map` of the floor, the `eggs` and the hens. From it
//! a `goal` is chosen, reached by `travel`, and if it is an egg, ended by a `pickup`. Nothing here has a clock or a
//! socket, or knows the body.

mod eggs;
mod goal;
mod map;
mod pen;
mod pickup;
mod place;
mod shoulders;
mod travel;
mod world;

use std::f64::consts::TAU;

use clutch_bus::messages::{EggTrack, Grasp, HenTrack, KnownEgg, Markers, OccupancyGrid, Tracks, Twist, Vector3};
use clutch_geometry::{Point, Stance};
use eggs::{Fate, on_floor};
use glam::DVec2;
use goal::{Choice, Goal, Purpose};
pub use pen::{Errand, Pen};
use pickup::{Outcome, Pickup, Senses, Step};
use place::{flat, heading};
use shoulders::Shoulders;
use world::World;

use crate::Fault;

/// A way is planned anew after so many seconds, and given up after so many.
const REPLANNING: f64 = 0.4;
const MOST_TRAVEL: f64 = 90.0;
/// The first look around may take as long as so many turns, at so many radians a second.
const MOST_TURNS: f64 = 3.0;
const SLOWEST_TURN: f64 = 0.15;
/// The seconds for which it looks at a place, or waits.
const GLANCE: f64 = 0.8;
/// An egg is left after so many grasps that missed, or so many approaches.
const MOST_MISSES: u8 = 3;
const MOST_APPROACHES: usize = 4;
/// Within so many metres it is home. If it cannot get there in so many seconds, it lies down where it is.
const AT_HOME: f64 = 0.15;
const MOST_WAIT_FOR_HOME: f64 = 120.0;

/// Why it goes home before it has finished.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recall {
    Ordered,
    BatteryLow,
}

#[derive(Debug)]
enum Task {
    /// With the radians that are left.
    LookAround(f64),
    /// With the seconds at which it set off and last planned, and whether it has got there.
    Travel {
        goal: Goal,
        began: f64,
        planned: f64,
        has_arrived: bool,
    },
    /// Until this second, and then that purpose has come to nothing.
    Stand(f64, Option<Purpose>),
    Pickup(Pickup),
    Done,
}

#[derive(Debug)]
pub(crate) struct Mission {
    world: World,
    task: Task,
    way: Vec<DVec2>,
    shoulders: Shoulders,
    /// The last frame's eggs, the stance that they were seen from, and whether they have been acted on.
    tracks: (Vec<EggTrack>, Stance, bool),
    pockets_used: u8,
    /// The second at which it turned for home.
    returning: Option<f64>,
    /// Why the eggs that still wait are left.
    why_home: Option<Fate>,
}

impl Mission {
    /// For a robot that is at home.
    pub(crate) fn new(pen: Pen, errand: Errand, stance: Stance) -> Self {
        let (world, tracks) = (World::new(pen, errand, stance), (Vec::new(), stance, true));
        Self {
            world,
            task: Task::LookAround(TAU),
            way: Vec::new(),
            shoulders: Shoulders::default(),
            tracks,
            pockets_used: 0,
            returning: None,
            why_home: None,
        }
    }

    pub(crate) fn follow(&mut self, stance: Stance) {
        let before = self.world.place.pen_from_robot;
        self.world.place.advance(stance, self.world.errand.odometry_error);
        if let Task::LookAround(left) = &mut self.task {
            *left -= before.x_axis.angle_to(self.world.place.pen_from_robot.x_axis);
        }
    }

    pub(crate) fn see_markers(&mut self, markers: &Markers) {
        self.world.place.correct(markers, &self.world.pen);
    }

    /// `hens` are those of the tracks that are to be believed.
    pub(crate) fn see(&mut self, tracks: &Tracks, hens: &[HenTrack], floor: &OccupancyGrid) {
        self.world.see(tracks, hens, floor, matches!(&self.task, Task::Pickup(pickup) if !pickup.is_aligning()));
        self.why_home.into_iter().for_each(|why| self.world.eggs.leave(why));
        self.tracks = (tracks.eggs.clone(), tracks.pose.into(), false);
    }

    /// Makes it go home, once it has stowed what it holds.
    pub(crate) fn recall(&mut self, why: Recall) {
        self.turn_home(if why == Recall::Ordered { Fate::SentHome } else { Fate::BatteryLow });
    }

    fn turn_home(&mut self, why: Fate) {
        self.world.eggs.leave(*self.why_home.get_or_insert(why));
        let is_busy = matches!(&self.task, Task::Pickup(pickup) if !pickup.is_aligning());
        if self.returning.is_none() && !is_busy {
            (self.returning, self.task) = (Some(self.world.now), Task::Stand(0.0, None));
        }
    }

    /// What to do for the next `seconds`. `grasped` is the last request that the gripper has finished.
    pub(crate) fn step(&mut self, seconds: f64, stance: Stance, grasped: u32) -> Result<(Twist, Option<Grasp>), Fault> {
        self.world.now += seconds;
        let (tracks, is_new_frame) = (self.tracks_from(stance), !std::mem::replace(&mut self.tracks.2, true));
        let (now, errand, pen_from_robot) = (self.world.now, self.world.errand, self.world.place.pen_from_robot);
        let mut twist = Twist::default();
        match &mut self.task {
            Task::LookAround(_) if now > MOST_TURNS * TAU / errand.turn_rate.min(SLOWEST_TURN) => {
                return Err(Fault(
                    "it cannot finish looking around; check that it turns left, its odometry, and the markers' places"
                        .into(),
                ));
            }
            Task::LookAround(left) if *left > 0.0 => twist = travel::twist(0.0, errand.turn_rate, &errand),
            Task::LookAround(_) if self.world.place.find_itself() => {
                self.world.start_over();
                self.task = Task::LookAround(TAU);
            }
            Task::LookAround(_) => self.choose(),
            Task::Stand(until, purpose) if now >= *until => {
                purpose.take().into_iter().for_each(|purpose| self.world.put_off(purpose));
                self.choose();
            }
            Task::Travel { .. } => twist = self.travel(grasped),
            Task::Pickup(pickup) => {
                let expected = self
                    .world
                    .eggs
                    .named(pickup.egg)
                    .map_or(DVec2::NAN, |egg| pen_from_robot.inverse().transform_point2(egg.place));
                match pickup.step(&Senses { now, expected, tracks: &tracks, is_new_frame, grasped }, &errand) {
                    Step::Move(wanted) => twist = wanted,
                    Step::Grasp(grasp) => return Ok((twist, Some(grasp))),
                    Step::Over(outcome) => self.end_pickup(outcome)?,
                }
            }
            Task::Stand(..) | Task::Done => {}
        }
        // Whatever the plan says, it does not walk on into something that looks like an egg.
        let is_underfoot =
            |egg: DVec2| egg.x > 0.0 && egg.length() < errand.reach - 0.05 && egg.y.abs() < 0.8 * errand.radius;
        if tracks.iter().any(|track| track.unseen < 1.0 && is_underfoot(on_floor(track))) {
            twist.linear.x = twist.linear.x.min(0.0);
        }
        Ok((self.shoulders.check(twist, flat(stance), &errand), None))
    }

    /// The last frame's eggs, in the ground frame of a later stance.
    fn tracks_from(&self, stance: Stance) -> Vec<EggTrack> {
        let now_from_then = flat(stance).inverse() * flat(self.tracks.1);
        let moved = |track: &EggTrack| {
            let DVec2 { x, y } = now_from_then.transform_point2(on_floor(track));
            EggTrack { position: Vector3 { x, y, ..track.position }, ..*track }
        };
        self.tracks.0.iter().map(moved).collect()
    }

    fn choose(&mut self) {
        let (ways, now) = (self.world.ways(), self.world.now);
        let choice =
            if self.returning.is_some() { Choice::Go(self.world.homeward(&ways)) } else { self.world.choose(&ways) };
        match choice {
            Choice::Go(goal) => {
                tracing::debug!(now, ?goal, from = %self.world.place.position(), to = %self.world.map.squares[goal.square].middle);
                self.way = ways.to(goal.square, &self.world.map);
                self.task = Task::Travel { goal, began: now, planned: now, has_arrived: false };
            }
            Choice::Wait => self.task = Task::Stand(now + GLANCE, None),
            Choice::Finished => self.turn_home(Fate::Unreachable),
        }
    }

    fn travel(&mut self, last_request: u32) -> Twist {
        let is_home = self.is_home();
        let Task::Travel { goal, began, planned, has_arrived } = &mut self.task else { return Twist::default() };
        let World { now, errand, ref place, .. } = self.world;
        if now - *planned >= REPLANNING {
            let ways = self.world.ways();
            let is_stale = match goal.purpose {
                Purpose::Collect(name) => {
                    self.world.eggs.lying().all(|egg| egg.name != name || egg.place.distance(goal.facing) > 0.08)
                }
                Purpose::Search(at) if !self.world.is_to_search(&self.world.map.squares[at]) => true,
                Purpose::Search(_) | Purpose::Watch(_) => self.world.collection(&ways).is_some(),
                Purpose::Home => false,
            };
            if is_stale || ways.cost(goal.square).is_none() && !*has_arrived {
                self.choose();
                return self.travel(last_request);
            }
            (*planned, self.way) = (now, ways.to(goal.square, &self.world.map));
        }
        let walk = if *has_arrived { None } else { travel::along(&mut self.way, place.pen_from_robot, &errand) };
        *has_arrived = walk.is_none();
        let is_overdue = now - *began > MOST_TRAVEL;
        if let Some(twist) =
            walk.or_else(|| travel::towards(goal.facing, place.pen_from_robot, &errand)).filter(|_| !is_overdue)
        {
            return twist;
        }
        self.way.clear();
        self.task = match goal.purpose {
            Purpose::Collect(egg) if !is_overdue => {
                Task::Pickup(Pickup::new(egg, self.pockets_used, last_request, now))
            }
            Purpose::Home if is_home || self.returning.is_some_and(|since| now - since > MOST_WAIT_FOR_HOME) => {
                Task::Done
            }
            purpose => Task::Stand(now + GLANCE, Some(purpose)),
        };
        Twist::default()
    }

    fn end_pickup(&mut self, outcome: Outcome) -> Result<(), Fault> {
        let Task::Pickup(Pickup { egg, .. }) = std::mem::replace(&mut self.task, Task::Stand(0.0, None)) else {
            return Ok(());
        };
        tracing::debug!(self.world.now, egg, ?outcome);
        if outcome == Outcome::GripperSilent {
            return Err(Fault("the gripper does not finish; check what answers clutch/grasp".into()));
        }
        self.pockets_used += u8::from(matches!(outcome, Outcome::Stowed | Outcome::Unsure));
        let direction = self.world.place.pen_from_robot.x_axis;
        if let Some(egg) = self.world.eggs.named(egg) {
            egg.tried.push(direction);
            egg.misses += u8::from(outcome != Outcome::Lost);
            egg.fate = match outcome {
                Outcome::Stowed => Fate::Collected,
                _ if egg.misses < MOST_MISSES && egg.tried.len() < MOST_APPROACHES => egg.fate,
                Outcome::Lost => Fate::NotSeenAgain,
                _ => Fate::NotGrasped,
            };
        }
        if self.pockets_used >= self.world.errand.pockets {
            self.turn_home(Fate::BasketFull);
        }
        Ok(())
    }

    pub(crate) fn is_home(&self) -> bool {
        self.world.place.position().distance(self.world.pen.home_place()) < AT_HOME
    }

    pub(crate) fn is_done(&self) -> bool {
        matches!(self.task, Task::Done)
    }

    /// One word for what it does.
    pub(crate) fn state(&self) -> &'static str {
        match &self.task {
            Task::Done => "done",
            _ if self.returning.is_some() => "returning",
            Task::Pickup(pickup) if !pickup.is_aligning() => "grasping",
            Task::Pickup(_) | Task::Travel { goal: Goal { purpose: Purpose::Collect(_), .. }, .. } => "approaching",
            _ => "searching",
        }
    }

    /// Its place in the pen, its way, and the eggs that it has found.
    pub(crate) fn overview(&self) -> (Stance, Vec<Vector3>, Vec<KnownEgg>) {
        let (place, point) = (&self.world.place, |at: DVec2| Point::new(at.x, at.y, 0.0));
        let stance = Stance::from_angles(point(place.position()), heading(place.pen_from_robot), 0.0, 0.0);
        (stance, self.way.iter().map(|&at| point(at).into()).collect(), self.world.eggs.to_message())
    }
}
