//! The true coop of one walk: what is in it, how it moves, and what has happened in it.

use clutch_bus::{Bus, BusError, Time};
use clutch_control::CONTROL_PERIOD;
use clutch_dataset::synthetic::{Rng, Sampling, Vec2};
use rand::{Rng as _, SeedableRng};

use super::camera::SimulatedCamera;
use super::flock::Flock;
use super::scenario::{HOME, Layout};
use super::wheeled_base::WheeledBase;
use super::{GroundTruth, Outcome, Part, Scenario, Stage};
use crate::coop::Shape;
use crate::physics::{Physics, Terrain};
use crate::planar_pose::PlanarPose;
use crate::render::BACKGROUND;

/// Nobody puts a robot down exactly. These are the largest errors, in metres and in radians.
const MAX_START_POSITION_ERROR: f32 = 0.03;
const MAX_START_HEADING_ERROR: f32 = 0.08;
/// A robot that is carried is put down this many metres from walls, furniture, eggs and hens. So many places are tried.
const CARRY_CLEARANCE: f32 = 0.35;
const CARRY_ATTEMPTS: usize = 300;
/// The viewer is given only those parts of a hen that have a larger radius than this, in metres.
const MIN_VIEWED_RADIUS: f32 = 0.01;

pub(super) enum SimulatedRobot {
    Physical(Box<Physics>),
    Remote(Box<WheeledBase>),
}

impl SimulatedRobot {
    fn truth(&self) -> GroundTruth {
        match self {
            Self::Physical(physics) => {
                GroundTruth { body_pose: physics.body_pose(), robot: physics.skeleton(), eggs: physics.eggs() }
            }
            Self::Remote(base) => {
                GroundTruth { body_pose: base.body_pose(), robot: base.skeleton(), eggs: base.eggs.clone() }
            }
        }
    }
}

pub(super) struct World {
    pub(super) layout: Layout,
    pub(super) robot: SimulatedRobot,
    /// Where the robot was put down.
    pub(super) start: PlanarPose,
    pub(super) truth: GroundTruth,
    pub(super) flock: Flock,
    pub(super) camera: SimulatedCamera,
    robot_radius: f32,
    rng: Rng,
}

impl World {
    /// Both stages have the same coop and camera. On the day of mapping, and on each after day 0, the eggs, the hens and the bucket are elsewhere.
    pub(super) fn new(
        scenario: &Scenario,
        stage: Stage,
        day: u32,
        is_modelled: bool,
        bus: &Bus,
    ) -> Result<Self, BusError> {
        let mut rng = Rng::seed_from_u64(scenario.seed);
        let mut layout = scenario.lay_out(&mut rng);
        let terrain = Terrain::random(scenario.pen_size(), &mut rng);
        let mut flock_rng = Rng::seed_from_u64(rng.random());
        let camera_rng = Rng::seed_from_u64(rng.random());
        if stage == Stage::Mapping || day > 0 {
            rng = Rng::seed_from_u64(flock_rng.random::<u64>() ^ u64::from(day));
            layout = scenario.on_another_day(layout, &mut rng);
        }
        let Layout { coop, eggs, .. } = &layout;
        let start = random_start(&mut rng);
        let robot = match scenario.physical_body() {
            Some(body) => {
                let physics = Physics::new(terrain, body, start, 0.0, eggs, &mut rng);
                let physics = if scenario.is_bare() { physics } else { physics.in_coop(coop, scenario.litter_depth) };
                SimulatedRobot::Physical(physics.into())
            }
            None => SimulatedRobot::Remote(WheeledBase::new(bus, start, eggs)?.into()),
        };
        let new_flock = if scenario.is_bare() { Flock::distant } else { Flock::tame };
        Ok(Self {
            flock: new_flock(scenario.hens, coop, HOME.position(), flock_rng),
            camera: SimulatedCamera::new(scenario, &layout, is_modelled, camera_rng),
            truth: robot.truth(),
            robot,
            start,
            layout,
            robot_radius: scenario.mission.radius as f32,
            rng,
        })
    }

    /// Advances by one control period.
    pub(super) fn tick(&mut self, now: Time) -> Result<(), BusError> {
        match &mut self.robot {
            SimulatedRobot::Physical(physics) => physics.tick(),
            SimulatedRobot::Remote(base) => base.tick(&self.layout.coop, now, CONTROL_PERIOD.as_secs_f64())?,
        }
        self.truth = self.robot.truth();
        let eggs = self.eggs_on_floor();
        self.flock.tick(&self.layout.coop, &self.truth.robot, self.robot_radius, &eggs, CONTROL_PERIOD.as_secs_f32());
        Ok(())
    }

    pub(super) fn eggs_on_floor(&self) -> Vec<Vec2> {
        self.truth.eggs.iter().filter(|egg| !egg.is_in_basket).map(|egg| egg.centre.truncate()).collect()
    }

    /// Puts the robot down on open floor that is far from where it was. None of its sensors feels that.
    pub(super) fn carry_robot(&mut self) {
        let coop = &self.layout.coop;
        let mut others = self.eggs_on_floor();
        others.extend(self.flock.hens.iter().map(|hen| hen.pose.position));
        let has_room = |place: &Vec2| {
            let heights = [0.1, 0.3].map(|height| place.extend(height).into());
            heights.into_iter().all(|point| coop.clearance(point) > CARRY_CLEARANCE)
                && others.iter().all(|other| other.distance(*place) > CARRY_CLEARANCE)
        };
        let here = self.truth.robot.centre().truncate();
        let places = (0..CARRY_ATTEMPTS).map(|_| self.rng.point(coop.plan.size)).filter(has_room);
        let Some(place) = places.max_by(|a, b| a.distance(here).total_cmp(&b.distance(here))) else { return };
        let pose = PlanarPose { x: place.x.into(), y: place.y.into(), heading: self.rng.angle().into() };
        self.put_robot_down(pose);
    }

    pub(super) fn carry_robot_home(&mut self) {
        self.put_robot_down(self.start);
    }

    pub(super) fn empty_basket(&mut self) {
        if let SimulatedRobot::Physical(physics) = &mut self.robot {
            physics.empty_basket();
        }
    }

    fn put_robot_down(&mut self, pose: PlanarPose) {
        match &mut self.robot {
            SimulatedRobot::Physical(physics) => physics.carry_to(pose),
            SimulatedRobot::Remote(base) => base.true_pose = pose,
        }
    }

    /// The parts of the furniture that are boxes, or else those that are round.
    pub(super) fn furniture(&self, are_boxes: bool) -> Vec<Part> {
        let solids = self.layout.coop.solids().filter(|solid| matches!(solid.shape, Shape::Cuboid { .. }) == are_boxes);
        solids.map(Part::of_solid).collect()
    }

    pub(super) fn hen_parts(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        for hen in &self.flock.hens {
            hen.appearance.add_to(hen.pose, BACKGROUND, &mut parts);
        }
        parts.iter().filter(|part| part.radii.max_element() > MIN_VIEWED_RADIUS).map(Part::of_ovoid).collect()
    }

    /// What has happened in this many seconds.
    pub(super) fn outcome(&self, seconds: f64) -> Outcome {
        let eggs = &self.truth.eggs;
        let contacts = &self.flock.contacts;
        let (falls, obstacle_contacts) = match &self.robot {
            SimulatedRobot::Physical(physics) => (physics.falls, physics.obstacle_contacts()),
            SimulatedRobot::Remote(base) => (0, base.obstacle_contacts),
        };
        Outcome {
            eggs: eggs.len(),
            reachable: self.layout.is_reachable.iter().filter(|&&is_reachable| is_reachable).count(),
            collected: eggs.iter().filter(|egg| egg.is_in_basket && egg.broken.is_none()).count(),
            broken: eggs.iter().filter_map(|egg| egg.broken).collect(),
            hen_contacts: contacts.len() as u32,
            seen_hen_contacts: contacts.iter().filter(|contact| contact.was_seen).count() as u32,
            contacts: contacts.iter().map(|contact| contact.description.clone()).collect(),
            obstacle_contacts,
            falls,
            seconds,
            network: self.camera.stats,
        }
    }
}

fn random_start(rng: &mut Rng) -> PlanarPose {
    let mut error = |max: f32| f64::from(rng.uniform(-max, max));
    PlanarPose {
        x: HOME.x + error(MAX_START_POSITION_ERROR),
        y: HOME.y + error(MAX_START_POSITION_ERROR),
        heading: HOME.heading + error(MAX_START_HEADING_ERROR),
    }
}
