//! A base with an arm and a basket, as one articulated body that only its servos move.

mod basket;
mod legs;
mod links;
mod omni_base;
mod so101;
mod sprung_arm;

use basket::{Basket, Pocket};
use clutch_control::body::spotmicro::JointAngles;
use clutch_control::body::{ArmKind, BaseKind, BodyConfig};
use clutch_dataset::synthetic::Rng;
use legs::Legs;
pub(crate) use legs::TRUNK_RADIUS;
use links::{Joint, vector};
use omni_base::OmniBase;
use rapier3d::prelude::*;
use so101::So101;
use sprung_arm::SprungArm;

use super::Terrain;
use super::feetech::ServoChain;
use super::litter::Litter;
use super::servo::ServoModel;
use crate::planar_pose::PlanarPose;
use crate::skeleton::Skeleton;

enum Base {
    Legs(Box<Legs>),
    Wheels(Box<OmniBase>),
}

enum Arm {
    Sprung(SprungArm),
    So101(So101),
}

pub(super) struct Robot {
    pub(super) trunk: RigidBodyHandle,
    /// Of the trunk's frame above the floor, when the robot stands. In metres.
    pub(super) trunk_height: f32,
    /// Its hobby servos.
    pub(super) servos: ServoModel,
    /// Whether one servo of its base does not move.
    pub(super) is_jammed: bool,
    base: Base,
    arm: Arm,
    basket: Basket,
}

impl Robot {
    /// Adds the robot to the world, at rest, with `payload` kilograms fixed in its basket. Neither part may be remote.
    pub(super) fn build(
        world: &mut PhysicsWorld,
        body: &BodyConfig,
        start: PlanarPose,
        terrain: &Terrain,
        payload: f32,
        rng: &mut Rng,
    ) -> Self {
        let wheels = (body.base == BaseKind::LeKiwi).then(|| OmniBase::add(world, start, terrain));
        let (trunk, trunk_height) = match &wheels {
            Some(wheels) => (wheels.chassis(), 0.0),
            None => (Legs::add_trunk(world, start), body.spotmicro.legs.height as f32),
        };
        let in_trunk_frame = |point: [f64; 3]| vector(point) - Vector::Z * trunk_height;
        let pocket = if body.arm == ArmKind::So101 { Pocket::printed() } else { Pocket::PLAIN };
        let centres = body.pockets().into_iter().flatten().copied().map(in_trunk_frame).collect();
        let basket = Basket::add(world, trunk, pocket, centres, payload);
        let base = match wheels {
            Some(wheels) => Base::Wheels(wheels.into()),
            None => Base::Legs(Legs::add(world, trunk, &body.spotmicro).into()),
        };
        let arm = if body.arm == ArmKind::So101 {
            Arm::So101(So101::add(world, trunk, in_trunk_frame(body.so101.deck), rng))
        } else {
            Arm::Sprung(SprungArm::add(world, trunk, &body.spotmicro, in_trunk_frame(body.spotmicro.arm.shoulder)))
        };
        let robot = Self { trunk, trunk_height, servos: ServoModel::NOMINAL, is_jammed: false, base, arm, basket };
        robot.initialise_joints(world);
        robot
    }

    fn legs(&self) -> Option<&Legs> {
        match &self.base {
            Base::Legs(legs) => Some(legs),
            Base::Wheels(_) => None,
        }
    }

    fn arm_joints(&self) -> &[Joint; 6] {
        match &self.arm {
            Arm::Sprung(arm) => &arm.joints,
            Arm::So101(arm) => &arm.joints,
        }
    }

    /// Works the links' poses out from the joints, and from the trunk's pose if that has been set.
    fn update_links(&self, world: &mut PhysicsWorld, has_trunk_moved: bool) {
        let (multibody, _) = world.multibody_joints.get_mut(self.arm_joints()[0].handle).expect("the robot has joints");
        multibody.forward_kinematics(&world.bodies, has_trunk_moved);
        multibody.update_rigid_bodies(&mut world.bodies, true);
    }

    fn initialise_joints(&self, world: &mut PhysicsWorld) {
        let (multibody, _) = world.multibody_joints.get_mut(self.arm_joints()[0].handle).expect("the robot has joints");
        multibody.forward_kinematics(&world.bodies, true);
        if let Some(legs) = self.legs() {
            legs.initialise(world);
        }
        match &self.arm {
            Arm::Sprung(arm) => arm.initialise(world),
            Arm::So101(arm) => arm.initialise(world),
        }
        self.update_links(world, false);
    }

    pub(super) fn move_by(&self, world: &mut PhysicsWorld, motion: Pose) {
        let trunk = &mut world.bodies[self.trunk];
        trunk.set_position(motion * *trunk.position(), true);
        self.update_links(world, true);
    }

    /// rapier never normalises the rotation of a multibody's root. Minutes of rounding errors would displace each contact,
    /// and the friction that holds an egg would then pull it out of the jaws.
    pub(super) fn normalise_rotation(&self, world: &mut PhysicsWorld) {
        let trunk = &mut world.bodies[self.trunk];
        trunk.set_rotation(trunk.rotation().normalize(), true);
        self.update_links(world, true);
    }

    /// Lets the thighs, the shins and the sprung arm's links strike walls and furniture.
    pub(super) fn add_limb_colliders(&self, world: &mut PhysicsWorld) {
        if let Some(legs) = self.legs() {
            legs.add_thigh_colliders(world);
        }
        if let Arm::Sprung(arm) = &self.arm {
            arm.add_limb_colliders(world);
        }
        if let Some(legs) = self.legs() {
            legs.add_shin_colliders(world);
        }
    }

    /// Sets all forces for one step. `commanded` is `None` while the hobby servos are off.
    /// It returns the sum of the torques that draw on the battery, in stall torques.
    pub(super) fn drive(
        &mut self,
        world: &mut PhysicsWorld,
        commanded: Option<&JointAngles>,
        chain: &mut ServoChain,
        terrain: &Terrain,
        litter: Litter,
    ) -> f32 {
        let joints = self.legs().map(Legs::joints).into_iter().flatten().chain(self.arm_joints());
        for link in joints.map(|joint| joint.link).chain([self.trunk]) {
            world.bodies[link].reset_torques(false);
            world.bodies[link].reset_forces(false);
        }
        let [mut hobby_load, mut bus_load] = [0.0; 2];
        match &mut self.base {
            Base::Legs(legs) => hobby_load = legs.drive(world, self.servos, commanded, self.is_jammed),
            Base::Wheels(wheels) => bus_load = wheels.drive(world, chain, terrain, litter, self.is_jammed),
        }
        match &mut self.arm {
            Arm::Sprung(arm) => arm.drive(world, self.servos, commanded, &mut hobby_load),
            Arm::So101(arm) => arm.drive(world, chain, &mut bus_load),
        }
        bus_load + if commanded.is_some() { hobby_load } else { 0.0 }
    }

    /// Whether its legs have given way.
    pub(super) fn has_collapsed(&self, world: &PhysicsWorld, commanded: Option<&JointAngles>) -> bool {
        self.legs().is_some_and(|legs| legs.has_collapsed(world, commanded))
    }

    pub(super) fn is_in_basket(&self, world: &PhysicsWorld, egg_centre: Vector) -> bool {
        self.basket.holds(world, egg_centre)
    }

    pub(super) fn skeleton(&self, world: &PhysicsWorld) -> Skeleton {
        let mut skeleton = match &self.base {
            Base::Legs(legs) => legs.skeleton(world),
            Base::Wheels(wheels) => wheels.skeleton(world),
        };
        skeleton.arm = Some(match &self.arm {
            Arm::Sprung(arm) => arm.skeleton(world),
            Arm::So101(arm) => {
                // These pockets stand out beside the trunk.
                skeleton.outlines.extend(self.basket.outlines(world));
                arm.skeleton(world)
            }
        });
        skeleton
    }
}
