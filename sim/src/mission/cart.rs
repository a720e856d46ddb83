//! Someone else's body: a base on wheels that knows nothing of Clutch but its messages. It has no physics.

use std::sync::{Arc, Mutex, PoisonError};

use clutch_bus::messages::{Grasp, Number, Odometry, Twist};
use clutch_bus::{Bus, BusError, CMD_VEL, GRASP, GRASPED, ODOMETRY, Publisher, Subscriber, Time};
use clutch_geometry::{Point, Stance};
use glam::{DVec2, Quat, Vec3A};

use crate::physics::{EggState, LaidEgg, Skeleton};

/// Its odometry counts so many times its real way, and its real turn.
const ODOMETRY_GAIN: [f64; 2] = [1.05, 0.98];
/// Its gripper takes so many seconds over a request, and gets an egg that is within so many metres.
const GRASP_TIME: f64 = 2.0;
const GRASP_PLAY: f64 = 0.02;

pub(super) struct Cart {
    /// x, y and heading: as they are, and by its odometry.
    truth: [f64; 3],
    reckoned: [f64; 3],
    pub(super) eggs: Vec<EggState>,
    /// What has come since the last tick. Without a new velocity it stops.
    orders: Arc<Mutex<(Twist, Option<Grasp>)>>,
    /// The last request that it finished, and the seconds that it has spent on the next.
    grasping: (u32, f64),
    odometry: Publisher<Odometry>,
    grasped: Publisher<Number>,
    _subscribers: [Subscriber; 2],
}

fn stance_of([x, y, heading]: [f64; 3]) -> Stance {
    Stance::from_angles(Point::new(x, y, 0.0), heading, 0.0, 0.0)
}

impl Cart {
    pub(super) fn new(bus: &Bus, place: [f64; 3], eggs: &[LaidEgg]) -> Result<Self, BusError> {
        let orders = Arc::<Mutex<(Twist, Option<Grasp>)>>::default();
        let [to_wheels, to_gripper] = [orders.clone(), orders.clone()];
        let subscribers = [
            bus.subscribe(&CMD_VEL, move |twist| to_wheels.lock().unwrap_or_else(PoisonError::into_inner).0 = twist)?,
            bus.subscribe(&GRASP, move |grasp| {
                to_gripper.lock().unwrap_or_else(PoisonError::into_inner).1 = Some(grasp)
            })?,
        ];
        let lying = |&LaidEgg { place, heading, size }: &LaidEgg| EggState {
            middle: place.extend(size[0] / 2.0).into(),
            turn: Quat::from_rotation_z(heading),
            size,
            is_in_basket: false,
            broken: None,
        };
        let (eggs, odometry, grasped) =
            (eggs.iter().map(lying).collect(), bus.publisher(&ODOMETRY)?, bus.publisher(&GRASPED)?);
        Ok(Self {
            truth: place,
            reckoned: [0.0; 3],
            eggs,
            orders,
            grasping: (0, 0.0),
            odometry,
            grasped,
            _subscribers: subscribers,
        })
    }

    pub(super) fn tick(&mut self, now: Time, seconds: f64) -> Result<(), BusError> {
        let (twist, grasp) = std::mem::take(&mut *self.orders.lock().unwrap_or_else(PoisonError::into_inner));
        for (place, [way, turn]) in [(&mut self.truth, [1.0; 2]), (&mut self.reckoned, ODOMETRY_GAIN)] {
            let step = DVec2::from_angle(place[2]) * twist.linear.x * way * seconds;
            *place = [place[0] + step.x, place[1] + step.y, place[2] + twist.angular.z * turn * seconds];
        }
        let robot_from_pen = self.stance().world_from_ground().inverse();
        for egg in self.eggs.iter_mut().filter(|egg| !egg.is_in_basket) {
            let place = robot_from_pen * Point::new(egg.middle.x.into(), egg.middle.y.into(), egg.middle.z.into());
            egg.broken = egg.broken.or((place.x.hypot(place.y) < 0.17).then_some("run over"));
            let is_taken =
                |grasp: Grasp| grasp.action == Grasp::PICK && place.distance(grasp.position.into()) < GRASP_PLAY;
            if grasp.is_some_and(is_taken) && self.grasping.1 > GRASP_TIME / 2.0 {
                (egg.is_in_basket, egg.middle.z) = (true, -1.0);
            }
        }
        if let Some(grasp) = grasp.filter(|grasp| grasp.id != self.grasping.0 && !grasp.hold) {
            self.grasping = if self.grasping.1 < GRASP_TIME {
                (self.grasping.0, self.grasping.1 + seconds)
            } else {
                (grasp.id, 0.0)
            };
        }
        self.grasped.send(&Number { data: self.grasping.0 })?;
        self.odometry.send(&Odometry::new(now, stance_of(self.reckoned)))
    }

    pub(super) fn stance(&self) -> Stance {
        stance_of(self.truth)
    }

    pub(super) fn skeleton(&self) -> Skeleton {
        let corner = |[x, y]: [f64; 2]| {
            Vec3A::from(<[f64; 3]>::from(self.stance().world_from_ground() * Point::new(x, y, 0.1)).map(|at| at as f32))
        };
        Skeleton {
            trunk: [[0.15, 0.12], [0.15, -0.12], [-0.15, -0.12], [-0.15, 0.12]].map(corner),
            ..Skeleton::default()
        }
    }
}
