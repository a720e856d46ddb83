//! What carries the mission about. The mission does not know the body: it asks for a velocity and a grasp.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clutch_bus::messages::{Grasp, Number, Odometry, Twist};
use clutch_bus::{Bus, BusError, Clock, GRASPED, ODOMETRY, Subscriber, Time};
use clutch_geometry::Stance;

use crate::Fault;
use crate::outlook::PATIENCE;

/// What is asked of a base for the next 20 ms.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Wish {
    /// Whether to be on its feet. If not, it lies down and switches its servos off.
    pub up: bool,
    /// Whether to keep the pose that it has, whatever else is asked.
    pub hold: bool,
    /// Its velocity.
    pub twist: Twist,
    /// What its gripper is to do.
    pub grasp: Option<Grasp>,
}

/// How much is left in the battery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Charge {
    /// Enough, or it is not known.
    #[default]
    Enough,
    /// Enough to go home.
    Low,
    /// Too little to walk.
    Empty,
}

/// How a base is.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Bearing {
    /// Its odometry, if that is fresh.
    pub stance: Option<Stance>,
    /// Whether it is ready to walk, and whether it is at rest and may be left so.
    pub is_up: bool,
    /// See `is_up`.
    pub is_down: bool,
    /// The last grasp that it has finished.
    pub grasped: u32,
    /// The battery's voltage, or 0.
    pub volts: f64,
    /// What that means.
    pub charge: Charge,
}

/// A body that goes where it is told.
pub trait Base: Send {
    /// Acts on a wish, `elapsed` after the last.
    fn step(&mut self, wish: &Wish, elapsed: Duration) -> Result<Bearing, Fault>;

    /// Whether its odometry is the controller's to publish.
    fn is_ours(&self) -> bool;
}

#[derive(Default)]
struct Heard {
    stance: Option<(Time, Stance)>,
    grasped: u32,
}

/// Someone else's body. It follows `clutch/cmd_vel` and `clutch/grasp`, and publishes `clutch/odom` and `clutch/grasped`.
pub struct RemoteBase {
    heard: Arc<Mutex<Heard>>,
    clock: Arc<dyn Clock>,
    _subscribers: [Subscriber; 2],
}

impl RemoteBase {
    /// Joins the bus.
    pub fn new(bus: &Bus, clock: Arc<dyn Clock>) -> Result<Self, BusError> {
        let heard = Arc::<Mutex<Heard>>::default();
        let ([of_odometry, of_gripper], arrivals) = ([heard.clone(), heard.clone()], clock.clone());
        let subscribers = [
            bus.subscribe(&ODOMETRY, move |Odometry { pose, .. }| {
                let stance = Some(Stance::from(pose)).filter(Stance::is_sound).map(|stance| (arrivals.now(), stance));
                of_odometry.lock().unwrap_or_else(PoisonError::into_inner).stance = stance;
            })?,
            bus.subscribe(&GRASPED, move |Number { data }| {
                of_gripper.lock().unwrap_or_else(PoisonError::into_inner).grasped = data
            })?,
        ];
        Ok(Self { heard, clock, _subscribers: subscribers })
    }
}

impl Base for RemoteBase {
    fn step(&mut self, wish: &Wish, _: Duration) -> Result<Bearing, Fault> {
        let Heard { stance, grasped } = *self.heard.lock().unwrap_or_else(PoisonError::into_inner);
        let stance =
            stance.filter(|&(arrived, _)| self.clock.now().since(arrived) <= PATIENCE).map(|(_, stance)| stance);
        Ok(Bearing { stance, is_up: wish.up, is_down: !wish.up, grasped, ..Bearing::default() })
    }

    fn is_ours(&self) -> bool {
        false
    }
}

impl std::fmt::Debug for RemoteBase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("RemoteBase").finish_non_exhaustive()
    }
}
