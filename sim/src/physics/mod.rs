//! The robot, the eggs and the floor as rigid bodies, in rapier.
//!
//! A hobby `servo` or one of `feetech`'s turns each joint of the `robot`. Its feet push on the `terrain`, or its wheels
//! plough through the `litter`, and its jaws hold `eggs` by friction. The controller reaches all of this only through the `devices`, which tell it no more than real ones would.

mod battery;
#[cfg(test)]
mod coop_tests;
mod devices;
mod eggs;
mod feetech;
mod furniture;
#[cfg(test)]
mod grasp_tests;
#[cfg(test)]
mod lekiwi_tests;
mod litter;
mod robot;
mod servo;
mod terrain;

use battery::Battery;
use clutch_control::Hardware;
use clutch_control::body::spotmicro::JointAngles;
use clutch_control::body::{BaseKind, BodyConfig};
use clutch_dataset::synthetic::Rng;
use clutch_geometry::{BodyPose, Point};
use devices::SimulatedDevices;
use eggs::EggBody;
pub use eggs::{EggSize, EggState};
use furniture::ObstacleContacts;
use litter::Litter;
use rand::{Rng as _, SeedableRng};
use rapier3d::prelude::*;
use robot::Robot;
pub(crate) use robot::TRUNK_RADIUS;
pub use servo::ServoModel;
use terrain::FootSlip;
pub(crate) use terrain::Terrain;

use crate::coop::{Coop, EggPlacement};
use crate::planar_pose::PlanarPose;
use crate::skeleton::Skeleton;

/// The physics takes this many steps in each tick of the controller.
const STEPS_PER_TICK: u32 = 5;
const STEP_SECONDS: f32 = 0.004;
/// In metres a second squared.
const GRAVITY: f32 = 9.81;
/// The robot has fallen if it tilts further than this, in radians.
const FALLEN_TILT: f32 = 0.5;
/// An egg that is higher than this is carried by the robot, in metres.
const MIN_CARRIED_HEIGHT: f32 = 0.085;
/// The most that a cell of the battery is read at, and what it has in one that is low.
const FULL_CELL_VOLTS: f64 = 4.0;
const LOW_CELL_VOLTS: f64 = 3.4;
/// The time constant, in seconds, with which the trunk's velocity is smoothed over a few footsteps.
const SMOOTHING_SECONDS: f32 = 0.2;

const ROBOT_GROUP: Group = Group::GROUP_1;
/// Walls, furniture, and the floor under the litter.
const FIXED_GROUP: Group = Group::GROUP_2;
const EGG_GROUP: Group = Group::GROUP_3;
const LITTER_GROUP: Group = Group::GROUP_4;

fn interaction_groups(member_of: Group, collides_with: Group) -> InteractionGroups {
    InteractionGroups::new(member_of, collides_with, InteractionTestMode::And)
}

/// What a collider is made of. It is stored as the collider's user data.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Surface {
    Litter,
    Padding,
    /// Walls and furniture.
    Wall,
    Egg,
    Foot,
    Frame,
    Subfloor,
}

impl Surface {
    fn of(collider: &Collider) -> Self {
        [Self::Litter, Self::Padding, Self::Wall, Self::Egg, Self::Foot, Self::Frame, Self::Subfloor]
            [collider.user_data as usize]
    }

    fn is_soft(self) -> bool {
        matches!(self, Self::Litter | Self::Padding)
    }

    fn friction(self) -> f32 {
        match self {
            Self::Litter | Self::Padding | Self::Foot => 0.9,
            Self::Egg => 0.8,
            Self::Wall | Self::Frame | Self::Subfloor => 0.4,
        }
    }

    /// The robot's parts pass through each other.
    fn collision_groups(self) -> InteractionGroups {
        match self {
            Self::Litter => interaction_groups(LITTER_GROUP, ROBOT_GROUP | EGG_GROUP),
            Self::Wall | Self::Subfloor => interaction_groups(FIXED_GROUP, ROBOT_GROUP | EGG_GROUP),
            Self::Egg => interaction_groups(EGG_GROUP, Group::ALL),
            Self::Padding | Self::Foot | Self::Frame => interaction_groups(ROBOT_GROUP, !ROBOT_GROUP),
        }
    }

    /// A collider with this surface and the given shape.
    fn collider(self, shape: ColliderBuilder) -> ColliderBuilder {
        shape
            .user_data(self as u128)
            .collision_groups(self.collision_groups())
            .friction(self.friction())
            .friction_combine_rule(CoefficientCombineRule::Min)
    }
}

fn empty_world() -> PhysicsWorld {
    let mut world = PhysicsWorld { gravity: Vector::new(0.0, 0.0, -GRAVITY), ..PhysicsWorld::default() };
    let solver = &mut world.integration_parameters;
    solver.dt = STEP_SECONDS;
    solver.length_unit = 0.1;
    solver.num_solver_iterations = 1;
    solver.num_internal_pgs_iterations = 6;
    // `FootSlip` would not be applied to a contact that was kept from the last step.
    solver.contact_recycling = false;
    world
}

pub(crate) struct Physics {
    world: PhysicsWorld,
    terrain: Terrain,
    litter: Litter,
    robot: Robot,
    eggs: Vec<EggBody>,
    devices: SimulatedDevices,
    /// The trunk's velocities, smoothed over a few footsteps.
    smoothed_velocity: Vector,
    smoothed_angular_velocity: Vector,
    /// Of its battery.
    cells: u8,
    /// In a bare pen it is `None`, and the voltage is constant.
    battery: Option<Battery>,
    obstacle_contacts: ObstacleContacts,
    is_fallen: bool,
    pub(crate) falls: u32,
}

impl Physics {
    /// The robot lies at `start`, with `payload` kilograms fixed in its basket.
    pub(crate) fn new(
        terrain: Terrain,
        body: &BodyConfig,
        start: PlanarPose,
        payload: f32,
        eggs: &[EggPlacement],
        rng: &mut Rng,
    ) -> Self {
        // The results depend on the order in which bodies are added.
        let mut world = empty_world();
        // Without this, friction is solved only after the bodies have moved, and an egg wanders between rigid pads.
        world.integration_parameters.friction_in_bias_pass = true;
        terrain.add_to(&mut world);
        let robot = Robot::build(&mut world, body, start, &terrain, payload, rng);
        let cells = if body.base == BaseKind::LeKiwi { 3 } else { 2 };
        let eggs = eggs.iter().map(|egg| EggBody::new(&mut world, egg, &terrain)).collect();
        Self {
            world,
            terrain,
            litter: Litter::default(),
            robot,
            eggs,
            devices: SimulatedDevices::new(FULL_CELL_VOLTS * f64::from(cells), Rng::seed_from_u64(rng.random())),
            smoothed_velocity: Vector::ZERO,
            smoothed_angular_velocity: Vector::ZERO,
            cells,
            battery: None,
            obstacle_contacts: ObstacleContacts::default(),
            is_fallen: false,
            falls: 0,
        }
    }

    /// Fits other servos in place of the nominal ones.
    pub(crate) fn with_servos(mut self, servos: ServoModel) -> Self {
        self.robot.servos = servos;
        self
    }

    /// Adds what a bare pen leaves out: furniture, loose litter of this depth, backlash, and a battery that drains.
    pub(crate) fn in_coop(mut self, coop: &Coop, litter_depth: f32) -> Self {
        furniture::add_coop(&mut self.world, coop, litter_depth + self.terrain.roughness);
        self.robot.add_limb_colliders(&mut self.world);
        // The jaws go into the litter, down to the floor under it.
        for (_, collider) in self.world.colliders.iter_mut() {
            if Surface::of(collider) == Surface::Padding {
                collider.set_collision_groups(interaction_groups(ROBOT_GROUP, FIXED_GROUP | EGG_GROUP));
            }
        }
        self.robot.servos = self.robot.servos.with_backlash();
        self.battery = Some(Battery::new(self.cells));
        self.litter = Litter { depth: litter_depth };
        self
    }

    /// The owner takes the eggs out.
    pub(crate) fn empty_basket(&mut self) {
        for egg in &self.eggs {
            if self.robot.is_in_basket(&self.world, egg.centre(&self.world)) {
                egg.remove(&mut self.world);
            }
        }
    }

    /// Puts the robot down in another place, with the eggs that it holds.
    pub(crate) fn carry_to(&mut self, place: PlanarPose) {
        let here = self.trunk().translation();
        let there = Vector::new(place.x as f32, place.y as f32, here.z + 2.0 * self.terrain.roughness);
        let turn = Rotation::from_rotation_z((place.heading - self.body_pose().heading()) as f32);
        let motion = Pose::from_parts(there, turn) * Pose::from_translation(-here);
        for egg in &self.eggs {
            if egg.centre(&self.world).z > MIN_CARRIED_HEIGHT {
                egg.move_by(&mut self.world, motion);
            }
        }
        self.robot.move_by(&mut self.world, motion);
    }

    pub(crate) fn obstacle_contacts(&self) -> u32 {
        self.obstacle_contacts.count
    }

    /// The robot's devices, for a controller. They keep their state when that controller is dropped.
    pub(crate) fn hardware(&self) -> Hardware {
        self.devices.hardware()
    }

    /// Makes one servo of the base stay where it is from now on, or frees it.
    pub(crate) fn set_jammed(&mut self, is_jammed: bool) {
        self.robot.is_jammed = is_jammed;
    }

    /// Lets the devices read the battery's voltage, or that of a low one.
    pub(crate) fn update_volts(&self, is_low: bool) {
        let limit = f64::from(self.cells) * if is_low { LOW_CELL_VOLTS } else { FULL_CELL_VOLTS };
        self.devices.set_volts(self.battery.as_ref().map_or(limit, |battery| battery.volts().min(limit)));
    }

    /// Advances by one tick of the controller.
    pub(crate) fn tick(&mut self) {
        self.robot.normalise_rotation(&mut self.world);
        self.devices.poll_guard();
        let servo_targets = self.devices.next_servo_targets(self.robot.servos.delay_ticks);
        let velocity_before = self.trunk().linvel();
        // The IMU measures in the trunk's frame, and averages over the tick.
        let mut angular_velocity = Vector::ZERO;
        for _ in 0..STEPS_PER_TICK {
            self.step(servo_targets.as_ref());
            let trunk = self.trunk();
            angular_velocity += trunk.rotation().inverse() * trunk.angvel() / STEPS_PER_TICK as f32;
        }
        let trunk = self.trunk();
        let acceleration = (trunk.linvel() - velocity_before) / (STEPS_PER_TICK as f32 * STEP_SECONDS);
        let specific_force = trunk.rotation().inverse() * (acceleration - self.world.gravity);
        self.devices.update_imu(angular_velocity.into(), specific_force.into());
        self.count_falls(servo_targets.as_ref());
    }

    fn step(&mut self, servo_targets: Option<&JointAngles>) {
        let load = self.robot.drive(
            &mut self.world,
            servo_targets,
            &mut self.devices.chain.lock(),
            &self.terrain,
            self.litter,
        );
        if let Some(battery) = &mut self.battery {
            battery.drain(load, STEP_SECONDS);
        }
        for egg in &mut self.eggs {
            egg.before_step(&mut self.world);
        }
        let trunk_position = self.trunk().translation();
        let slip = FootSlip {
            ratio: self.terrain.slip_at(trunk_position),
            trunk_position,
            trunk_velocity: self.smoothed_velocity,
            yaw_rate: self.smoothed_angular_velocity.z,
        };
        self.world.step_with_events(&slip, &());
        for egg in &mut self.eggs {
            egg.after_step(&self.world);
        }
        self.obstacle_contacts.after_step(&self.world);
        let weight = STEP_SECONDS / SMOOTHING_SECONDS;
        self.smoothed_velocity = self.smoothed_velocity.lerp(self.trunk().linvel(), weight);
        self.smoothed_angular_velocity = self.smoothed_angular_velocity.lerp(self.trunk().angvel(), weight);
    }

    fn count_falls(&mut self, servo_targets: Option<&JointAngles>) {
        let trunk = self.trunk();
        let is_tilted = (*trunk.rotation() * Vector::Z).z < FALLEN_TILT.cos();
        let is_fallen = is_tilted || self.robot.has_collapsed(&self.world, servo_targets);
        if is_fallen && !self.is_fallen {
            self.falls += 1;
        }
        self.is_fallen = is_fallen;
    }

    fn trunk(&self) -> &RigidBody {
        &self.world.bodies[self.robot.trunk]
    }

    /// The robot's true pose.
    pub(crate) fn body_pose(&self) -> BodyPose {
        let origin = *self.trunk().position() * Vector::new(0.0, 0.0, -self.robot.trunk_height);
        let [x, y, z] = origin.to_array().map(f64::from);
        BodyPose { position: Point::new(x, y, z), orientation: self.trunk().rotation().to_array().map(f64::from) }
    }

    pub(crate) fn skeleton(&self) -> Skeleton {
        self.robot.skeleton(&self.world)
    }

    pub(crate) fn eggs(&self) -> Vec<EggState> {
        let state = |egg: &EggBody| {
            let is_in_basket =
                egg.is_removed(&self.world) || self.robot.is_in_basket(&self.world, egg.centre(&self.world));
            egg.state(&self.world, is_in_basket)
        };
        self.eggs.iter().map(state).collect()
    }
}
