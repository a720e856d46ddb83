//! A base that ROS drives. It takes the controller's velocities and grasps, and gives its odometry back.
//!
//! These messages pass on their senders' threads, so that none waits behind a picture.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clutch_bus::messages::{Header, Odometry, Twist};
use clutch_bus::ros2::messages::TwistStamped;
use clutch_bus::ros2::{self, Declaration, Name, Node};
use clutch_bus::{Bus, BusError, CMD_VEL, Clock, GRASP, GRASPED, MonotonicClock, ODOMETRY, Subscriber};
use parking_lot::Mutex;

/// A velocity of zero is repeated for this long. The topic is then left to others, such as a joystick.
const HALT_TIME: Duration = Duration::from_secs(1);

/// Where a base listens and reports.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BaseTopics {
    /// Its velocity.
    pub cmd_vel: Name,
    /// Whether that is a `TwistStamped`, and not a `Twist`.
    pub is_stamped: bool,
    /// Its odometry.
    pub odom: Name,
}

pub(crate) struct BaseBridge {
    _from_bus: [Subscriber; 2],
    _from_ros: [Declaration; 2],
}

impl BaseBridge {
    pub(crate) fn start(node: &Node, bus: &Bus, topics: &BaseTopics) -> Result<Self, BusError> {
        let velocities = if topics.is_stamped {
            let publisher = node.publisher(&topics.cmd_vel)?;
            let stamped = |twist| TwistStamped { header: Header::new(ros2::date(), "base_link"), twist };
            pass_velocities(bus, move |twist| publisher.send(&stamped(twist)))?
        } else {
            let publisher = node.publisher(&topics.cmd_vel)?;
            pass_velocities(bus, move |twist| publisher.send(&twist))?
        };
        let grasp = node.publisher(&node.resolve("grasp"))?;
        let grasped = bus.publisher(&GRASPED)?;
        Ok(Self {
            _from_bus: [velocities, bus.subscribe(&GRASP, move |request| grasp.send(&request))?],
            _from_ros: [
                pass_odometry(node, bus, &topics.odom)?,
                node.subscribe(&node.resolve("grasped"), move |id| grasped.send(&id).unwrap_or(()))?,
            ],
        })
    }
}

fn pass_velocities(bus: &Bus, send: impl Fn(Twist) + Send + Sync + 'static) -> Result<Subscriber, BusError> {
    // It begins with a halt too, in case the controller before this one has died in motion.
    let last_motion = Mutex::new(None);
    bus.subscribe(&CMD_VEL, move |twist: Twist| {
        let now = MonotonicClock.now();
        let mut last_motion = last_motion.lock();
        if twist != Twist::default() {
            *last_motion = Some(now);
        }
        if now.since(*last_motion.get_or_insert(now)) <= HALT_TIME {
            send(twist);
        }
    })
}

fn pass_odometry(node: &Node, bus: &Bus, topic: &Name) -> Result<Declaration, BusError> {
    let publisher = bus.publisher(&ODOMETRY)?;
    let is_refusing = AtomicBool::new(false);
    let name = topic.clone();
    node.subscribe(topic, move |odometry: Odometry| {
        let time = ros2::fresh_time(odometry.header.stamp);
        let was_refusing = is_refusing.swap(time.is_err(), Relaxed);
        match time {
            Ok(time) => {
                publisher.send(&Odometry::new(time, odometry.pose.into())).ok();
            }
            Err(stale) if !was_refusing => tracing::warn!("{name}: {stale}"),
            Err(_) => {}
        }
    })
}
