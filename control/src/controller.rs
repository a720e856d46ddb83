//! The controller's place on the bus.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clutch_bus::messages::Twist;
use clutch_bus::{Bus, BusError, CMD_VEL, Clock, EGGS, HENS, Publisher, Subscriber};

use crate::outlook::Latest;
use crate::{Decision, Intent, Steering};

/// What one tick saw and did.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Tick {
    /// The number of the frame that it acted on; `None` when blind.
    pub sequence: Option<u64>,
    /// The eggs in that frame.
    pub eggs: usize,
    /// The hens in it.
    pub hens: usize,
    /// Whether the last frame was passed over for having taken too long.
    pub late: bool,
    /// What was sent.
    pub decision: Decision,
}

/// Subscribes to eggs and hens, and publishes a velocity. Dropping it publishes a last zero.
pub struct Controller {
    steering: Steering,
    clock: Arc<dyn Clock>,
    /// The eggs, and the hens.
    latest: Arc<Mutex<[Latest; 2]>>,
    velocity: Publisher<Twist>,
    _subscribers: [Subscriber; 2],
}

impl Controller {
    /// How often [`Controller::tick`] must be called.
    pub const PERIOD: Duration = Duration::from_millis(20);

    /// Joins the bus.
    pub fn new(bus: &Bus, steering: Steering, clock: Arc<dyn Clock>) -> Result<Self, BusError> {
        let latest = Arc::<Mutex<[Latest; 2]>>::default();
        let follow = |topic, slot: usize| {
            let (latest, clock) = (latest.clone(), clock.clone());
            bus.subscribe(topic, move |message| {
                latest.lock().unwrap_or_else(PoisonError::into_inner)[slot].receive(message, clock.now())
            })
        };
        // Perception may start as soon as its eggs are heard, so the hens come first.
        let subscribers = [follow(&HENS, 1)?, follow(&EGGS, 0)?];
        Ok(Self { steering, clock, latest, velocity: bus.publisher(&CMD_VEL)?, _subscribers: subscribers })
    }

    /// Decides and publishes. It takes fresh news of both eggs and hens to move: no word of hens is not "no hens".
    pub fn tick(&self) -> Result<Tick, BusError> {
        let tick = {
            let ([eggs, hens], now) = (&*self.latest.lock().unwrap_or_else(PoisonError::into_inner), self.clock.now());
            match eggs.fresh(now).zip(hens.fresh(now)) {
                Some((eggs, hens)) => Tick {
                    sequence: Some(eggs.sequence),
                    eggs: eggs.sightings.len(),
                    hens: hens.sightings.len(),
                    late: false,
                    decision: self.steering.decide(&eggs.sightings, &hens.sightings),
                },
                None => Tick {
                    sequence: None,
                    eggs: 0,
                    hens: 0,
                    late: eggs.is_late(),
                    decision: Decision::stop(Intent::Blind),
                },
            }
        };
        self.velocity.send(&tick.decision.twist)?;
        Ok(tick)
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        if let Err(error) = self.velocity.send(&Twist::default()) {
            tracing::error!("the last stop was not sent: {error}");
        }
    }
}

impl std::fmt::Debug for Controller {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Controller").field("steering", &self.steering).finish_non_exhaustive()
    }
}
