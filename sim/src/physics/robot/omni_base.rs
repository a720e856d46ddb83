//! The LeKiwi's chassis on its three omni wheels. Lengths are in metres, and masses in kilograms.
//!
//! The wheels are not bodies. Each is a force on the chassis, from what it does to the [`Litter`] under it.

use std::f32::consts::TAU;

use clutch_control::body::dimensions::DIMENSIONS;
use clutch_dataset::synthetic::{Vec2, vec2};
use glam::Vec3A;
use rapier3d::prelude::*;

use super::links::{cuboid, in_world, vector};
use crate::physics::feetech::{ServoChain, WHEEL_IDS};
use crate::physics::litter::{Litter, WheelContact};
use crate::physics::{EGG_GROUP, FIXED_GROUP, ROBOT_GROUP, Surface, Terrain, interaction_groups};
use crate::planar_pose::PlanarPose;
use crate::skeleton::Skeleton;

/// The plates, the wheels' servos and the battery; each wheel; the Jetson in its tray; the camera on its mast; and the bumper.
const CHASSIS_MASS: f32 = 1.2;
const WHEEL_MASS: f32 = 0.2;
const TRAY_MASS: f32 = 0.3;
const CAMERA_MASS: f32 = 0.06;
const BUMPER_MASS: f32 = 0.245;
/// A wheel's collider is this much smaller than it is, so that it never meets the boards under the litter.
const WHEEL_INSET: f32 = 0.003;
const POINTS_PER_WHEEL: u8 = 8;
const POINTS_PER_BUMPER: u8 = 48;

struct Wheel {
    /// In the chassis's frame.
    centre: Vector,
    axle: Vector,
    contact: WheelContact,
    /// In radians a second.
    speed: f32,
}

pub(super) struct OmniBase {
    chassis: RigidBodyHandle,
    wheels: [Wheel; 3],
}

impl OmniBase {
    /// The chassis's frame has its origin on the floor.
    pub(super) fn add(world: &mut PhysicsWorld, start: PlanarPose, terrain: &Terrain) -> Self {
        let base = &DIMENSIONS.base;
        let body = RigidBodyBuilder::dynamic()
            .can_sleep(false)
            .translation(vector([start.x, start.y, terrain.roughness.into()]))
            .rotation(Vector::Z * start.heading as f32);
        let chassis = world.insert_body(body);
        let mut add = |collider: ColliderBuilder| world.insert_collider(collider, Some(chassis));

        // rapier's cylinders stand along y.
        let along =
            |centre: Vector, axis: Vector| Pose::from_parts(centre, Rotation::from_rotation_arc(Vector::Y, axis));
        let half_height = (base.deck_height - base.underside_height) as f32 / 2.0;
        let plates = ColliderBuilder::cylinder(half_height, base.plate_radius as f32)
            .position(along(Vector::Z * (base.deck_height as f32 - half_height), Vector::Z));
        add(Surface::Frame.collider(plates).mass(CHASSIS_MASS));

        let deck = Vector::Z * base.deck_height as f32;
        let tray = vector(DIMENSIONS.tray.size) / 2.0;
        let tray_centre = deck + Vector::new(DIMENSIONS.tray.centre_ahead as f32, 0.0, tray.z);
        add(Surface::Frame.collider(cuboid(tray).translation(tray_centre)).mass(TRAY_MASS));
        let camera = &DIMENSIONS.camera;
        let half_size = vector([camera.depth, camera.board_side, camera.board_side]) / 2.0;
        let camera_centre = deck + vector(camera.lens) - Vector::X * half_size.x;
        add(Surface::Frame.collider(cuboid(half_size).translation(camera_centre)).mass(CAMERA_MASS));

        let half_height = DIMENSIONS.bumper.height as f32 / 2.0;
        let bumper = ColliderBuilder::cylinder(half_height, DIMENSIONS.bumper.radius as f32)
            .position(along(Vector::Z * (base.underside_height as f32 + half_height), Vector::Z));
        add(Surface::Frame.collider(bumper).mass(BUMPER_MASS));

        let wheels = std::array::from_fn(|wheel| {
            let axle = Rotation::from_rotation_z(base.wheel_bearings_deg[wheel].to_radians() as f32) * Vector::X;
            let centre = axle * base.wheel_distances[wheel] as f32 + Vector::Z * wheel_radius();
            let shape = ColliderBuilder::cylinder(base.wheel_width as f32 / 2.0, wheel_radius() - WHEEL_INSET);
            let groups = interaction_groups(ROBOT_GROUP, FIXED_GROUP | EGG_GROUP);
            add(Surface::Foot.collider(shape.position(along(centre, axle))).collision_groups(groups).mass(WHEEL_MASS));
            Wheel { centre, axle, contact: WheelContact::default(), speed: 0.0 }
        });
        Self { chassis, wheels }
    }

    pub(super) fn chassis(&self) -> RigidBodyHandle {
        self.chassis
    }

    /// Sets the wheels' forces for one step, and returns the sum of their torques, in stall torques. The left one can jam.
    pub(super) fn drive(
        &mut self,
        world: &mut PhysicsWorld,
        chain: &mut ServoChain,
        terrain: &Terrain,
        litter: Litter,
        is_jammed: bool,
    ) -> f32 {
        let chassis = &mut world.bodies[self.chassis];
        let mut load = 0.0;
        for (wheel, id) in self.wheels.iter_mut().zip(WHEEL_IDS) {
            let pose = *chassis.position();
            let bottom = pose * wheel.centre - Vector::Z * wheel_radius();
            let axle = (pose.rotation * wheel.axle).with_z(0.0).normalize_or(Vector::X);
            let axes = [Vector::Z.cross(axle), axle, Vector::Z];
            let velocity = Vector::from_array(axes.map(|axis| axis.dot(chassis.velocity_at_point(bottom))));
            let depth = terrain.height_at(vec2(bottom.x, bottom.y)) - bottom.z;
            let force =
                wheel.contact.force(litter, terrain.slip_at(bottom), depth, velocity, wheel.speed * wheel_radius());
            chassis.add_force_at_point(axes[0] * force.x + axes[1] * force.y + axes[2] * force.z, bottom, false);

            let servo = chain.servo(id);
            let torque = wheel.contact.thrust * wheel_radius();
            wheel.speed = servo.turn_wheel(torque, is_jammed && id == WHEEL_IDS[0]);
            load += torque.abs() / servo.stall_torque();
        }
        load
    }

    pub(super) fn skeleton(&self, world: &PhysicsWorld) -> Skeleton {
        let base = &DIMENSIONS.base;
        let place = |point: Vector| in_world(world, self.chassis, point);
        let signs = [[1.0, 1.0], [1.0, -1.0], [-1.0, -1.0], [-1.0, 1.0]].map(|[x, y]| Vector::new(x, y, 1.0));
        let half_side = base.plate_radius * std::f64::consts::FRAC_1_SQRT_2;
        let outer_rim = |wheel: &Wheel| {
            let centre = wheel.centre + wheel.axle * base.wheel_width as f32 / 2.0;
            let turn =
                |step| Rotation::from_axis_angle(wheel.axle, TAU * f32::from(step) / f32::from(POINTS_PER_WHEEL));
            (0..POINTS_PER_WHEEL).map(|step| place(centre + turn(step) * Vector::Z * wheel_radius())).collect()
        };
        // A circle that turns moves into nothing, so its points keep their directions in the pen.
        let centre = place(Vector::Z * (base.underside_height + DIMENSIONS.bumper.height) as f32);
        let direction = |step| Vec2::from_angle(TAU * f32::from(step) / f32::from(POINTS_PER_BUMPER));
        let bumper = (0..POINTS_PER_BUMPER)
            .map(|step| centre + Vec3A::from(direction(step).extend(0.0)) * DIMENSIONS.bumper.radius as f32);
        Skeleton {
            trunk: signs.map(|signs| place(signs * vector([half_side, half_side, base.deck_height]))),
            outlines: self.wheels.iter().map(outer_rim).collect(),
            bumper: bumper.collect(),
            ..Skeleton::default()
        }
    }
}

fn wheel_radius() -> f32 {
    DIMENSIONS.base.wheel_radius as f32
}
