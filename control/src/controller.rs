//! The controller's place on the bus.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use clutch_bus::messages::{Place, Sighting, Sightings, Tracks, Twist};
use clutch_bus::{Bus, BusError, CMD_VEL, Clock, EGGS, HENS, Publisher, Subscriber, TRACKS};

use crate::outlook::{Latest, News};
use crate::safety::Pace;
use crate::{Decision, Intent, Mode, Steering};

/// Without odometry, a track that has not been seen for longer is not where it says; in seconds.
const MOST_UNSEEN_ADRIFT: f32 = 0.3;

#[derive(Default)]
struct Outlook {
    eggs: Latest<Sightings>,
    hens: Latest<Sightings>,
    tracks: Latest<Tracks>,
}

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
    pace: Pace,
    clock: Arc<dyn Clock>,
    outlook: Arc<Mutex<Outlook>>,
    velocity: Publisher<Twist>,
    _subscribers: [Subscriber; 3],
}

impl Controller {
    /// How often [`Controller::tick`] must be called.
    pub const PERIOD: Duration = Duration::from_millis(20);

    /// Joins the bus.
    pub fn new(bus: &Bus, steering: Steering, clock: Arc<dyn Clock>) -> Result<Self, BusError> {
        let outlook = Arc::<Mutex<Outlook>>::default();
        fn filing<M: News>(
            (outlook, clock): (Arc<Mutex<Outlook>>, Arc<dyn Clock>),
            slot: fn(&mut Outlook) -> &mut Latest<M>,
        ) -> impl Fn(M) + Send + Sync {
            move |message| {
                slot(&mut outlook.lock().unwrap_or_else(PoisonError::into_inner)).receive(message, clock.now())
            }
        }
        let shared = || (outlook.clone(), clock.clone());
        // Perception may start as soon as its eggs are heard, so they come last.
        let subscribers = [
            bus.subscribe(&TRACKS, filing(shared(), |outlook| &mut outlook.tracks))?,
            bus.subscribe(&HENS, filing(shared(), |outlook| &mut outlook.hens))?,
            bus.subscribe(&EGGS, filing(shared(), |outlook| &mut outlook.eggs))?,
        ];
        Ok(Self {
            steering,
            pace: Pace::follow(bus)?,
            clock,
            outlook,
            velocity: bus.publisher(&CMD_VEL)?,
            _subscribers: subscribers,
        })
    }

    /// Decides and publishes. It takes fresh news of both eggs and hens to move: no word of hens is not "no hens".
    pub fn tick(&self) -> Result<Tick, BusError> {
        self.tick_in(&Mode::Working)
    }

    /// The same, under orders: it moves only while it is working.
    pub fn tick_in(&self, mode: &Mode) -> Result<Tick, BusError> {
        let mut tick = {
            let (Outlook { eggs, hens, tracks }, now) =
                (&*self.outlook.lock().unwrap_or_else(PoisonError::into_inner), self.clock.now());
            match eggs.fresh(now).zip(hens.fresh(now)) {
                Some((eggs, hens)) => Tick {
                    sequence: Some(eggs.sequence),
                    eggs: eggs.sightings.len(),
                    hens: hens.sightings.len(),
                    late: false,
                    decision: self
                        .steering
                        .decide(tracks.fresh(now).map(targets).as_ref().unwrap_or(&eggs.sightings), &hens.sightings),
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
        if *mode != Mode::Working {
            tick.decision = Decision::stop(Intent::Held);
        }
        self.pace.limit(&mut tick.decision.twist, [self.steering.max_speed, self.steering.max_turn_rate]);
        self.velocity.send(&tick.decision.twist)?;
        Ok(tick)
    }
}

/// Where perception tracks, only confirmed eggs are steered for: one frame's false egg is none.
fn targets(tracks: &Tracks) -> Vec<Sighting> {
    let eggs = tracks.eggs.iter().filter(|egg| egg.confirmed && (tracks.posed || egg.unseen <= MOST_UNSEEN_ADRIFT));
    let places = eggs.map(|egg| Place { position: egg.position.into(), radius: f64::from(egg.width) / 2.0 });
    places.map(|place| Sighting::new([0.0; 4], 1.0, Some(place))).collect()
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
