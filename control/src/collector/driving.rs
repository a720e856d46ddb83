//! Driving by hand. The robot moves only while fresh velocities arrive, and under the rules of a mission.

use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::{Teleop, Twist};
use clutch_bus::{Bus, BusError, Clock, Subscriber, TELEOP, Time};
use parking_lot::Mutex;

use super::{Collector, Decision};
use crate::body::BodyCommand;
use crate::hold::Hold;
use crate::node::Tick;
use crate::supervisor::Machine;

/// A robot that nobody has steered for this long pauses, and needs another order.
const MAX_IDLE_TIME: Duration = Duration::from_secs(60);

/// The velocity that the driver last asked for.
pub(super) struct Driver {
    /// With the time at which it expires.
    request: Arc<Mutex<(Twist, Time)>>,
    idle: Duration,
    /// Whether the last step refused to go forwards.
    pub(super) is_blocked: bool,
    _subscriber: Subscriber,
}

impl Driver {
    pub(super) fn subscribe(bus: &Bus, clock: Arc<dyn Clock>) -> Result<Self, BusError> {
        let request = Arc::<Mutex<(Twist, Time)>>::default();
        let subscriber = bus.subscribe(&TELEOP, {
            let request = request.clone();
            move |Teleop { twist, lifetime }| {
                let is_finite = (twist.linear.x + twist.angular.z).is_finite();
                let lifetime = Duration::try_from_secs_f32(lifetime).ok().filter(|_| is_finite).unwrap_or_default();
                *request.lock() = (twist, clock.now() + lifetime.min(Teleop::MAX_LIFETIME));
            }
        })?;
        Ok(Self { request, idle: Duration::ZERO, is_blocked: false, _subscriber: subscriber })
    }

    /// For each step in which the robot is not being driven.
    pub(super) fn reset(&mut self) {
        self.idle = Duration::ZERO;
        self.is_blocked = false;
    }

    fn twist(&mut self, tick: Tick) -> Twist {
        let (twist, expires) = *self.request.lock();
        let twist = if tick.now < expires { twist } else { Twist::default() };
        self.idle = if twist == Twist::default() { self.idle + tick.elapsed } else { Duration::ZERO };
        twist
    }
}

impl Collector {
    pub(super) fn drive_by_hand(&mut self, machine: &mut Machine, hold: Option<&Hold>, tick: Tick) -> Decision {
        let mut wanted = self.driver.twist(tick);
        if self.driver.idle > MAX_IDLE_TIME {
            return Decision::Pause;
        }
        // A base would take a quarter of a second to slow down. A hold stops it at once.
        if wanted == Twist::default() && self.command.twist != Twist::default() {
            return Decision::wait(None);
        }
        let config = self.setup.config;
        match hold {
            None => {}
            Some(Hold::Hen) if config.is_round || !self.hens.is_any_close(tick.now) => wanted.linear.x = 0.0,
            Some(_) => return Decision::wait(None),
        }
        let input = match self.prepare_mission(machine, tick) {
            Ok(input) => input,
            Err(decision) => return decision,
        };
        let Some(mission) = &mut self.mission else { return Decision::wait(None) };
        let mut twist = mission.steer(wanted, &input.with_hens(self.hens.near()));
        self.driver.is_blocked = wanted.linear.x > 0.0 && twist.linear.x == 0.0;
        if config.is_round && self.hens.may_be_at_its_side(tick.now) {
            self.creep.limit(&mut twist);
        }
        tick.speed_limit.apply(&mut twist, config.max_speed, config.max_turn_rate);
        Decision::Command(BodyCommand { twist, ..BodyCommand::stand() })
    }
}
