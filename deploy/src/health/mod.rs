//! Each half of the robot says how it fares, once a second: on the bus, and to systemd's watchdog.
//!
//! Its loop only counts. A thread of its own does the rest, and feeds the watchdog only if the count has moved.

mod cooling;

use std::fmt::{Display, Write};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use anyhow::Result;
use clutch_board::Board;
use clutch_bus::messages::{Header, Health, Sight};
use clutch_bus::{Bus, Clock, HEALTH, MonotonicClock};
use clutch_perception::Throttle;
use cooling::Cooling;
use sd_notify::NotifyState;

const PERIOD: Duration = Duration::from_secs(1);

/// What a loop has done since the last report.
#[derive(Default)]
struct Tally {
    rounds: u32,
    delay: Duration,
    worst_delay: Duration,
    state: String,
    dropped: u64,
    volts: f32,
}

/// It reports until it is dropped.
pub struct Pulse {
    tally: Arc<Mutex<Tally>>,
    reporter: Option<(Sender<()>, JoinHandle<()>)>,
}

fn lock(tally: &Mutex<Tally>) -> MutexGuard<'_, Tally> {
    tally.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Without systemd this does nothing, and a lost word is made good by the next.
fn tell_systemd(state: NotifyState) {
    sd_notify::notify(&[state]).ok();
}

impl Pulse {
    /// Perception's, for a camera of this rate. It also minds the board's heat, and sets the throttle by it.
    pub fn of_perception(bus: &Bus, engine: String, rate: f64, throttle: Throttle) -> Result<Self> {
        let (board, mut cooling, clear) = (Board::here(), Cooling::new(rate as f32), Sight::Clear.to_string());
        Self::start(bus, Health { part: Health::PERCEPTION.into(), engine, ..Health::default() }, move |health| {
            let heat = board.heat();
            health.temperature = heat.as_ref().map_or(f32::NAN, |heat| heat.degrees);
            if health.state == clear {
                cooling.note_rate(health.rate);
            }
            let news = heat.map(|heat| (cooling.adjust(heat.headroom), heat));
            match news {
                Some((Some(1.0), _)) => tracing::info!("the board has cooled; back to the full frame rate and speed"),
                Some((Some(pace), heat)) => tracing::warn!(
                    "{} is at {:.0} °C; keeping to {:.0}% of the frame rate and speed",
                    heat.zone,
                    heat.degrees,
                    100.0 * pace
                ),
                _ => {}
            }
            health.pace = cooling.pace();
            throttle.set(cooling.interval());
        })
    }

    pub fn of_control(bus: &Bus) -> Result<Self> {
        let health = Health { part: Health::CONTROL.into(), temperature: f32::NAN, pace: 1.0, ..Health::default() };
        Self::start(bus, health, |_| ())
    }

    fn start(bus: &Bus, mut health: Health, mut complete: impl FnMut(&mut Health) + Send + 'static) -> Result<Self> {
        let (publisher, tally, (leash, held)) = (bus.publisher(&HEALTH)?, Arc::<Mutex<Tally>>::default(), channel());
        let (counted, mut began) = (tally.clone(), MonotonicClock.now());
        let report = move || {
            while held.recv_timeout(PERIOD) == Err(RecvTimeoutError::Timeout) {
                let now = MonotonicClock.now();
                lock(&counted).drain_into(&mut health, now.since(std::mem::replace(&mut began, now)));
                if health.rate > 0.0 {
                    tell_systemd(NotifyState::Watchdog);
                }
                health.header = Header::new(now, "");
                complete(&mut health);
                publisher.send(&health).unwrap_or_else(|error| tracing::error!("health was not sent: {error}"));
            }
        };
        let reporter = std::thread::Builder::new().name("health".into()).spawn(report)?;
        tell_systemd(NotifyState::Ready);
        Ok(Self { tally, reporter: Some((leash, reporter)) })
    }

    /// Counts a frame or a tick.
    pub fn beat(&self, state: impl Display, delay: Duration, dropped: u64, volts: f32) {
        let tally = &mut *lock(&self.tally);
        (tally.rounds, tally.delay, tally.dropped, tally.volts) =
            (tally.rounds + 1, tally.delay + delay, dropped, volts);
        tally.worst_delay = tally.worst_delay.max(delay);
        tally.state.clear();
        write!(tally.state, "{state}").expect("a string takes any text");
    }
}

impl Tally {
    fn drain_into(&mut self, health: &mut Health, span: Duration) {
        let rounds = std::mem::take(&mut self.rounds);
        health.rate = rounds as f32 / span.as_secs_f32();
        health.delay = (std::mem::take(&mut self.delay) / rounds.max(1)).as_secs_f32();
        health.worst_delay = std::mem::take(&mut self.worst_delay).as_secs_f32();
        health.state = if rounds == 0 { "stalled" } else { &self.state }.into();
        (health.dropped, health.volts) = (self.dropped, self.volts);
    }
}

impl Drop for Pulse {
    fn drop(&mut self) {
        if let Some((leash, reporter)) = self.reporter.take() {
            drop(leash);
            reporter.join().ok();
        }
    }
}
