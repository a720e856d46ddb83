//! A third party's body: a base on wheels that knows nothing of Clutch but its messages. It has no physics.

use std::sync::Arc;

use clutch_bus::messages::{Grasp, Odometry, Twist, UInt32};
use clutch_bus::{Bus, BusError, CMD_VEL, GRASP, GRASPED, ODOMETRY, Publisher, Subscriber, Time};
use clutch_geometry::{BodyPose, Point};
use glam::{DVec2, Quat, Vec3A};
use parking_lot::Mutex;

use crate::coop::{Coop, EggPlacement};
use crate::physics::EggState;
use crate::planar_pose::PlanarPose;
use crate::skeleton::Skeleton;

/// The odometry reports these multiples of the true distance and of the true rotation.
const ODOMETRY_LINEAR_GAIN: f64 = 1.05;
const ODOMETRY_ANGULAR_GAIN: f64 = 0.98;
/// How long the gripper takes over a request.
const GRASP_SECONDS: f64 = 2.0;
/// The gripper gets an egg that is within this distance of the requested position, in metres.
const GRASP_TOLERANCE: f64 = 0.02;
/// An egg within this distance of the base's centre is run over, in metres.
const FOOTPRINT_RADIUS: f64 = 0.17;
/// In metres.
const TRUNK_CORNERS: [[f64; 2]; 4] = [[0.15, 0.12], [0.15, -0.12], [-0.15, -0.12], [-0.15, 0.12]];
const TRUNK_HEIGHT: f64 = 0.1;
/// There is no basket to draw, so a collected egg is put below the floor, at this height.
const COLLECTED_HEIGHT: f32 = -1.0;

/// The messages that have come since the last tick. Without a new velocity, the base stops.
#[derive(Default)]
struct Inbox {
    twist: Twist,
    grasp: Option<Grasp>,
}

pub(super) struct WheeledBase {
    pub(super) true_pose: PlanarPose,
    odometry_pose: PlanarPose,
    pub(super) eggs: Vec<EggState>,
    /// The times that it has driven into a wall or furniture. Nothing stops it there.
    pub(super) obstacle_contacts: u32,
    is_in_obstacle: bool,
    inbox: Arc<Mutex<Inbox>>,
    /// The id of the last grasp request that was finished.
    finished_grasp: u32,
    /// The time spent so far on the current request.
    grasp_seconds: f64,
    odometry: Publisher<Odometry>,
    grasped: Publisher<UInt32>,
    _subscribers: [Subscriber; 2],
}

impl WheeledBase {
    pub(super) fn new(bus: &Bus, start: PlanarPose, eggs: &[EggPlacement]) -> Result<Self, BusError> {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let twist_inbox = inbox.clone();
        let grasp_inbox = inbox.clone();
        let subscribers = [
            bus.subscribe(&CMD_VEL, move |twist| twist_inbox.lock().twist = twist)?,
            bus.subscribe(&GRASP, move |grasp| grasp_inbox.lock().grasp = Some(grasp))?,
        ];
        Ok(Self {
            true_pose: start,
            odometry_pose: PlanarPose::default(),
            eggs: eggs.iter().map(egg_on_floor).collect(),
            obstacle_contacts: 0,
            is_in_obstacle: false,
            inbox,
            finished_grasp: 0,
            grasp_seconds: 0.0,
            odometry: bus.publisher(&ODOMETRY)?,
            grasped: bus.publisher(&GRASPED)?,
            _subscribers: subscribers,
        })
    }

    /// Advances by `dt` seconds.
    pub(super) fn tick(&mut self, coop: &Coop, now: Time, dt: f64) -> Result<(), BusError> {
        let Inbox { twist, grasp } = std::mem::take(&mut *self.inbox.lock());
        integrate(&mut self.true_pose, &twist, 1.0, 1.0, dt);
        integrate(&mut self.odometry_pose, &twist, ODOMETRY_LINEAR_GAIN, ODOMETRY_ANGULAR_GAIN, dt);
        let centre = self.true_pose.position().extend(TRUNK_HEIGHT as f32 / 2.0);
        let is_in_obstacle = coop.clearance(centre.into()) < FOOTPRINT_RADIUS as f32;
        self.obstacle_contacts += u32::from(is_in_obstacle && !self.is_in_obstacle);
        self.is_in_obstacle = is_in_obstacle;
        self.update_eggs(grasp);
        if let Some(grasp) = grasp {
            self.work_on(grasp, dt);
        }
        self.grasped.send(&UInt32 { data: self.finished_grasp })?;
        self.odometry.send(&Odometry::new(now, self.odometry_pose.level()))
    }

    fn update_eggs(&mut self, grasp: Option<Grasp>) {
        let ground_from_world = self.body_pose().world_from_ground().inverse();
        let has_gripper_closed = self.grasp_seconds > GRASP_SECONDS / 2.0;
        for egg in self.eggs.iter_mut().filter(|egg| !egg.is_in_basket) {
            let [x, y, z] = egg.centre.as_dvec3().to_array();
            let position = ground_from_world * Point::new(x, y, z);
            if position.x.hypot(position.y) < FOOTPRINT_RADIUS {
                egg.broken.get_or_insert("run over");
            }
            if let Some(grasp) = grasp
                && grasp.action == Grasp::PICK
                && has_gripper_closed
                && position.distance(grasp.position.into()) < GRASP_TOLERANCE
            {
                egg.is_in_basket = true;
                egg.centre.z = COLLECTED_HEIGHT;
            }
        }
    }

    fn work_on(&mut self, grasp: Grasp, dt: f64) {
        if grasp.id == self.finished_grasp || grasp.hold {
            return;
        }
        if self.grasp_seconds < GRASP_SECONDS {
            self.grasp_seconds += dt;
        } else {
            self.finished_grasp = grasp.id;
            self.grasp_seconds = 0.0;
        }
    }

    pub(super) fn body_pose(&self) -> BodyPose {
        self.true_pose.level()
    }

    pub(super) fn skeleton(&self) -> Skeleton {
        let world_from_ground = self.body_pose().world_from_ground();
        let trunk = TRUNK_CORNERS.map(|[x, y]| {
            let corner = world_from_ground * Point::new(x, y, TRUNK_HEIGHT);
            Vec3A::new(corner.x as f32, corner.y as f32, corner.z as f32)
        });
        Skeleton { trunk, ..Skeleton::default() }
    }
}

fn egg_on_floor(placement: &EggPlacement) -> EggState {
    EggState {
        centre: placement.position.extend(placement.size.width / 2.0 - placement.sunk.unwrap_or(0.0)).into(),
        rotation: Quat::from_rotation_z(placement.heading),
        size: placement.size,
        is_in_basket: false,
        broken: None,
    }
}

/// Moves a pose at a velocity for `dt` seconds, with the distance and the rotation each scaled by a gain.
fn integrate(pose: &mut PlanarPose, twist: &Twist, linear_gain: f64, angular_gain: f64, dt: f64) {
    let step = DVec2::from_angle(pose.heading) * twist.linear.x * linear_gain * dt;
    pose.x += step.x;
    pose.y += step.y;
    pose.heading += twist.angular.z * angular_gain * dt;
}
