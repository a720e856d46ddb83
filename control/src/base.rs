//! The interface between the mission and a body. The mission asks only for a velocity and a grasp.

use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::{BaseStatus, Grasp, Odometry, Twist, UInt32};
use clutch_bus::{BASE, Bus, BusError, Clock, GRASPED, ODOMETRY, Subscriber, Time};
use clutch_geometry::BodyPose;
use parking_lot::Mutex;

use crate::freshness::MAX_AGE;
use crate::{Fault, OdometryCorrection};

/// What is asked of a base for the next control period.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct BaseCommand {
    /// Whether to stand. If not, the base lies down and switches its servos off, unless `hold` is set.
    pub up: bool,
    /// Whether to keep the present pose, whatever else is asked.
    pub hold: bool,
    /// The velocity.
    pub twist: Twist,
    /// Whether to begin a slow sway, which makes a hen get up that leans on the robot. A base may ignore this.
    pub nudge: bool,
    /// What the gripper is to do.
    pub grasp: Option<Grasp>,
}

impl BaseCommand {
    /// Lie down, and then switch the servos off.
    pub fn lie_down() -> Self {
        Self::default()
    }

    /// Get up if need be, and stand.
    pub fn stand() -> Self {
        Self { up: true, ..Self::default() }
    }

    /// Keep the present pose, standing or lying, with the arm where it is. `grasp` is the request that it is at.
    pub fn freeze(grasp: Option<Grasp>) -> Self {
        Self { hold: true, grasp, ..Self::default() }
    }
}

/// How much is left in the battery.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum BatteryLevel {
    /// Enough to work, or not known.
    #[default]
    Enough,
    /// Enough to go home.
    Low,
    /// Too little to walk.
    Empty,
}

/// What a base reports after a step.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct BaseState {
    /// The odometry, if it is fresh.
    pub body_pose: Option<BodyPose>,
    /// Whether the base is ready to walk.
    pub is_up: bool,
    /// Whether the base is at rest, and may be left so.
    pub is_down: bool,
    /// The id of the last grasp request that the gripper has finished.
    pub finished_grasp: u32,
    /// Whether the jaws are known to have begun to close on an egg, and the gripper has had no request since.
    pub is_gripping: bool,
    /// Whether it is a walker that is taking steps.
    pub is_stepping: bool,
    /// Whether a sway is under way.
    pub is_nudging: bool,
    /// The battery's voltage, or 0 if it is not known.
    pub volts: f64,
    /// What that voltage means.
    pub battery_level: BatteryLevel,
}

/// The fastest that a base can move, however fast it is told to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TopSpeeds {
    /// In metres a second.
    pub forward: f64,
    /// In radians a second.
    pub turn: f64,
}

/// A body that goes where it is told.
pub trait Base: Send {
    /// Acts on a command. `elapsed` is the time since the last step.
    fn step(&mut self, command: &BaseCommand, elapsed: Duration) -> Result<BaseState, Fault>;

    /// Whether this program drives the body's hardware, and must therefore publish its odometry.
    fn is_local(&self) -> bool;

    /// Its own limits. By default it has none.
    fn top_speeds(&self) -> TopSpeeds {
        TopSpeeds { forward: f64::INFINITY, turn: f64::INFINITY }
    }

    /// How many metres beyond `reach` its arm can still take an egg.
    fn spare_reach(&self, _reach: f64) -> f64 {
        0.0
    }

    /// What it does to its odometry.
    fn odometry_correction(&self) -> OdometryCorrection {
        OdometryCorrection::default()
    }

    /// Offers it what the markers have shown. If it takes that, perception gets better odometry too.
    fn set_odometry_correction(&mut self, _correction: OdometryCorrection) {}
}

/// What has arrived from a remote base.
#[derive(Default)]
struct Inbox {
    /// `None` if the last odometry held impossible numbers, or none has come.
    body_pose: Option<BodyPose>,
    body_pose_received_at: Time,
    finished_grasp: u32,
    status: BaseStatus,
}

/// A body that another program drives. That program follows `clutch/cmd_vel` and `clutch/grasp`, and publishes
/// `clutch/odom` and `clutch/grasped`. It may also publish its battery and its faults, on `clutch/base`.
pub struct RemoteBase {
    inbox: Arc<Mutex<Inbox>>,
    clock: Arc<dyn Clock>,
    max_tilt: f64,
    _subscribers: [Subscriber; 3],
}

impl RemoteBase {
    /// Subscribes to the body's topics. It has fallen if its odometry tilts by more than `max_tilt` radians.
    pub fn new(max_tilt: f64, bus: &Bus, clock: Arc<dyn Clock>) -> Result<Self, BusError> {
        let inbox = Arc::<Mutex<Inbox>>::default();
        let odometry = bus.subscribe(&ODOMETRY, {
            let inbox = inbox.clone();
            let clock = clock.clone();
            move |Odometry { pose, .. }| {
                let mut inbox = inbox.lock();
                inbox.body_pose = Some(BodyPose::from(pose)).filter(BodyPose::is_valid);
                inbox.body_pose_received_at = clock.now();
            }
        })?;
        let grasped = bus.subscribe(&GRASPED, {
            let inbox = inbox.clone();
            move |UInt32 { data }| inbox.lock().finished_grasp = data
        })?;
        let status = bus.subscribe(&BASE, {
            let inbox = inbox.clone();
            move |status| inbox.lock().status = status
        })?;
        Ok(Self { inbox, clock, max_tilt, _subscribers: [odometry, grasped, status] })
    }
}

impl Base for RemoteBase {
    fn step(&mut self, command: &BaseCommand, _: Duration) -> Result<BaseState, Fault> {
        let inbox = self.inbox.lock();
        let is_fresh = self.clock.now().since(inbox.body_pose_received_at) <= MAX_AGE;
        let body_pose = inbox.body_pose.filter(|_| is_fresh);
        if !inbox.status.fault.is_empty() {
            return Err(Fault(format!("the base has a fault: {}", inbox.status.fault)));
        }
        if let Some(tilt) = body_pose.map(tilt).filter(|&tilt| command.up && tilt > self.max_tilt) {
            return Err(Fault(format!("the base is tilted by {:.0}°; put it upright", tilt.to_degrees())));
        }
        Ok(BaseState {
            body_pose,
            is_up: command.up,
            is_down: !command.up,
            finished_grasp: inbox.finished_grasp,
            is_gripping: false,
            is_stepping: false,
            is_nudging: false,
            volts: inbox.status.volts.into(),
            battery_level: match inbox.status.battery {
                BaseStatus::BATTERY_ENOUGH => BatteryLevel::Enough,
                BaseStatus::BATTERY_LOW => BatteryLevel::Low,
                _ => BatteryLevel::Empty,
            },
        })
    }

    fn is_local(&self) -> bool {
        false
    }
}

/// The angle between the body's up and the world's, in radians.
pub(crate) fn tilt(body_pose: BodyPose) -> f64 {
    let angles = body_pose.angles();
    (angles.pitch.cos() * angles.roll.cos()).acos()
}
