//! The robot, its eggs and the floor as rigid bodies, in rapier.
//!
//! Servos turn the `robot`'s joints, its feet push on the `ground`, and its jaws hold `eggs` by friction. The
//! controller reaches all that only through the `parts`, which tell it no more than the real ones would.

mod eggs;
#[cfg(test)]
mod grasps;
mod ground;
mod parts;
mod robot;

use clutch_control::Hardware;
use clutch_control::body::Body;
use clutch_geometry::{Point, Stance};
use clutch_sketch::Dice;
pub(crate) use eggs::{EggState, LaidEgg};
pub(crate) use ground::Terrain;
use parts::Parts;
use rand::{Rng, SeedableRng};
use rapier3d::prelude::*;
use robot::Robot;
pub(crate) use robot::Skeleton;

/// Each tick of the controller is so many steps, of so many seconds.
const STEPS: u32 = 5;
const STEP: f32 = 0.004;
/// It has fallen if it tilts further, in radians; or if its hips are lower, in metres, while its legs are stretched.
const FALLEN_TILT: f32 = 0.6;
const FALLEN_HEIGHT: f32 = 0.085;

/// What a collider is, as its user data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stuff {
    Litter,
    Padding,
    Wall,
    Egg,
    Foot,
    Frame,
}

impl Stuff {
    fn of(collider: &Collider) -> Self {
        [Self::Litter, Self::Padding, Self::Wall, Self::Egg, Self::Foot, Self::Frame][collider.user_data as usize]
    }

    /// A collider of this. The robot's parts pass through each other.
    fn shaped(self, shape: ColliderBuilder) -> ColliderBuilder {
        let (robot, fixed) = (Group::GROUP_1, Group::GROUP_2);
        let (own, others, friction) = match self {
            Self::Litter => (fixed, !fixed, 0.9),
            Self::Wall => (fixed, !fixed, 0.4),
            Self::Egg => (Group::GROUP_3, Group::ALL, 0.8),
            Self::Padding | Self::Foot => (robot, !robot, 0.9),
            Self::Frame => (robot, !robot, 0.4),
        };
        let groups = InteractionGroups::new(own, others, InteractionTestMode::And);
        shape
            .user_data(self as u128)
            .collision_groups(groups)
            .friction(friction)
            .friction_combine_rule(CoefficientCombineRule::Min)
    }
}

fn empty_world() -> PhysicsWorld {
    let mut world = PhysicsWorld { gravity: Vector::new(0.0, 0.0, -9.81), ..PhysicsWorld::default() };
    let solver = &mut world.integration_parameters;
    (solver.dt, solver.length_unit, solver.num_solver_iterations, solver.num_internal_pgs_iterations) =
        (STEP, 0.1, 1, 6);
    // A contact that was kept from the last step would not be made to slip.
    solver.contact_recycling = false;
    world
}

pub(crate) struct Physics {
    world: PhysicsWorld,
    terrain: Terrain,
    robot: Robot,
    eggs: Vec<eggs::Egg>,
    parts: Parts,
    /// The trunk's velocity and turn rate, averaged over a few steps of its feet.
    drift: (Vector, Vector),
    is_fallen: bool,
    pub(crate) falls: u32,
}

impl Physics {
    /// A robot that lies at x, y and a heading, with so many kilograms fixed in its basket.
    pub(crate) fn new(
        terrain: Terrain,
        body: &Body,
        place: [f64; 3],
        load: f32,
        eggs: &[LaidEgg],
        dice: &mut Dice,
    ) -> Self {
        let mut world = empty_world();
        terrain.lay(&mut world);
        let robot = Robot::build(&mut world, body, place, load);
        let eggs = eggs.iter().map(|egg| eggs::Egg::lay(&mut world, egg, &terrain)).collect();
        let parts = Parts::new(Dice::seed_from_u64(dice.random()));
        Self { world, terrain, robot, eggs, parts, drift: Default::default(), is_fallen: false, falls: 0 }
    }

    /// The robot's parts, for a controller. They stay as they are when it goes.
    pub(crate) fn hardware(&self) -> Hardware {
        self.parts.hardware()
    }

    /// Makes one servo stay where it is from now on, or none.
    pub(crate) fn jam(&mut self, joint: Option<usize>) {
        self.robot.jammed = joint;
    }

    pub(crate) fn set_volts(&self, volts: f64) {
        self.parts.set_volts(volts);
    }

    /// Goes on by one tick of the controller.
    pub(crate) fn tick(&mut self) {
        let (pulses, before) = (self.parts.pulses(), self.trunk().linvel());
        let mut turning = Vector::ZERO;
        for _ in 0..STEPS {
            self.robot.drive(&mut self.world, pulses.as_ref());
            self.eggs.iter_mut().for_each(|egg| egg.prepare(&mut self.world));
            let (place, (velocity, turn_rate)) = (self.trunk().translation(), self.drift);
            let slipping = ground::Slipping { share: self.terrain.slip_at(place), place, velocity, turn_rate };
            self.world.step_with_events(&slipping, &());
            self.eggs.iter_mut().for_each(|egg| egg.judge(&self.world));
            let trunk = self.trunk();
            turning += trunk.rotation().inverse() * trunk.angvel() / STEPS as f32;
            self.drift = (velocity.lerp(trunk.linvel(), STEP / 0.2), turn_rate.lerp(trunk.angvel(), STEP / 0.2));
        }
        let (trunk, seconds) = (self.trunk(), STEPS as f32 * STEP);
        let felt = trunk.rotation().inverse() * ((trunk.linvel() - before) / seconds - self.world.gravity);
        let is_stretched = pulses.is_some_and(|angles| (0..4).all(|leg| angles[3 * leg + 2] > -2.15));
        let is_fallen = (*trunk.rotation() * Vector::Z).z < FALLEN_TILT.cos()
            || is_stretched && trunk.translation().z < FALLEN_HEIGHT;
        self.parts.feel(turning.into(), felt.into());
        self.falls += u32::from(is_fallen && !std::mem::replace(&mut self.is_fallen, true));
        self.is_fallen &= is_fallen;
    }

    fn trunk(&self) -> &RigidBody {
        &self.world.bodies[self.robot.trunk]
    }

    /// The robot's true stance.
    pub(crate) fn stance(&self) -> Stance {
        let [x, y, z] =
            (*self.trunk().position() * Vector::new(0.0, 0.0, -self.robot.height)).to_array().map(f64::from);
        Stance { position: Point::new(x, y, z), orientation: self.trunk().rotation().to_array().map(f64::from) }
    }

    pub(crate) fn skeleton(&self) -> Skeleton {
        self.robot.skeleton(&self.world)
    }

    pub(crate) fn eggs(&self) -> Vec<EggState> {
        self.eggs
            .iter()
            .map(|egg| egg.state(&self.world, self.robot.is_in_basket(&self.world, egg.middle(&self.world))))
            .collect()
    }
}
