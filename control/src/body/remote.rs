//! A base and an arm that another program drives, over zenoh.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use clutch_bus::messages::{BaseStatus, Odometry, UInt32};
use clutch_bus::{BASE, Bus, BusError, Clock, GRASPED, ODOMETRY, Subscriber, Time};
use clutch_geometry::BodyPose;
use parking_lot::Mutex;

use super::{Arm, ArmCommand, ArmState, Base, BaseCommand, BaseState, BatteryLevel, BatteryState, tilt};
use crate::Fault;
use crate::freshness::MAX_AGE;

/// What has arrived from a remote base.
#[derive(Default)]
struct Inbox {
    /// `None` if the last odometry held impossible numbers, or none has come.
    body_pose: Option<BodyPose>,
    body_pose_received_at: Time,
    status: BaseStatus,
}

/// Its program follows `clutch/cmd_vel`, and publishes `clutch/odom`. It may also publish its battery and its faults, on
/// `clutch/base`.
pub struct RemoteBase {
    inbox: Arc<Mutex<Inbox>>,
    clock: Arc<dyn Clock>,
    max_tilt: f64,
    /// Whether it was last told to stand; and whether it still stands, as it does through a hold.
    is_told_up: bool,
    is_up: bool,
    _subscribers: [Subscriber; 2],
}

impl RemoteBase {
    /// Subscribes to the base's topics. It has fallen if its odometry tilts by more than `max_tilt` radians.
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
        let status = bus.subscribe(&BASE, {
            let inbox = inbox.clone();
            move |status| inbox.lock().status = status
        })?;
        Ok(Self { inbox, clock, max_tilt, is_told_up: false, is_up: false, _subscribers: [odometry, status] })
    }
}

impl Base for RemoteBase {
    fn sense(&mut self, _seconds: f64) -> Result<BaseState, Fault> {
        let inbox = self.inbox.lock();
        if !inbox.status.fault.is_empty() {
            return Err(Fault(format!("the base has a fault: {}", inbox.status.fault)));
        }
        let is_fresh = self.clock.now().since(inbox.body_pose_received_at) <= MAX_AGE;
        let level = match inbox.status.battery {
            BaseStatus::BATTERY_ENOUGH => BatteryLevel::Enough,
            BaseStatus::BATTERY_LOW => BatteryLevel::Low,
            _ => BatteryLevel::Empty,
        };
        Ok(BaseState {
            body_pose: inbox.body_pose.filter(|_| is_fresh),
            is_up: self.is_up,
            is_down: !self.is_told_up,
            battery: BatteryState { volts: inbox.status.volts.into(), level, ..BatteryState::default() },
            ..BaseState::default()
        })
    }

    fn drive(&mut self, command: &BaseCommand, seconds: f64) -> Result<BaseState, Fault> {
        self.is_told_up = command.up;
        self.is_up = command.up || (command.hold && self.is_up);
        let state = self.sense(seconds)?;
        match state.body_pose.map(tilt) {
            Some(tilt) if command.up && tilt > self.max_tilt => {
                Err(Fault(format!("the base is tilted by {:.0}°; put it upright", tilt.to_degrees())))
            }
            _ => Ok(state),
        }
    }

    fn switch_off(&mut self) {
        self.is_up = false;
    }

    fn is_local(&self) -> bool {
        false
    }
}

/// Its program follows `clutch/grasp`, and publishes `clutch/grasped`.
pub struct RemoteArm {
    finished_grasp: Arc<AtomicU32>,
    _subscriber: Subscriber,
}

impl RemoteArm {
    /// Subscribes to the arm's topic.
    pub fn new(bus: &Bus) -> Result<Self, BusError> {
        let finished_grasp = Arc::<AtomicU32>::default();
        let subscriber = bus.subscribe(&GRASPED, {
            let finished_grasp = finished_grasp.clone();
            move |UInt32 { data }| finished_grasp.store(data, Relaxed)
        })?;
        Ok(Self { finished_grasp, _subscriber: subscriber })
    }
}

impl Arm for RemoteArm {
    fn step(&mut self, _command: &ArmCommand, _seconds: f64) -> Result<ArmState, Fault> {
        let finished_grasp = self.finished_grasp.load(Relaxed);
        Ok(ArmState { is_up: true, is_down: true, finished_grasp, ..ArmState::default() })
    }

    fn switch_off(&mut self) {}

    fn is_local(&self) -> bool {
        false
    }
}
