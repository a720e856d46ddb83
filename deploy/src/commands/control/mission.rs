//! The controller in a pen: missions, on the robot's own servos or on someone else's base.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use clutch_bus::messages::Status;
use clutch_bus::{Bus, MonotonicClock};
use clutch_control::body::Quadruped;
use clutch_control::drivers::Wiring;
use clutch_control::{Base, Collector, Controller, Mode, Pen, RemoteBase};

use super::Speech;
use crate::config::{Config, Robot};
use crate::health::Pulse;
use crate::printer::Printer;
use crate::{output, status};

/// The walking robot on its real parts.
pub fn open_quadruped(robot: &Robot, wiring: &Wiring, reach: f64) -> Result<Quadruped> {
    robot.check(reach)?;
    Ok(Quadruped::new(robot.body.clone(), wiring.open()?)?)
}

/// Wakes once in each of the controller's periods. After a hold-up it does not hurry.
pub struct Metronome {
    due: Instant,
    woke: Instant,
}

impl Metronome {
    pub fn start() -> Self {
        Self { due: Instant::now(), woke: Instant::now() }
    }

    /// Gives the time since it last woke.
    pub fn wait(&mut self) -> Duration {
        let (now, before) = (Instant::now(), self.woke);
        self.due = (self.due + Controller::PERIOD).max(now);
        std::thread::sleep(self.due - now);
        self.woke = Instant::now();
        self.woke - before
    }
}

/// Runs missions until `over` is set, and then until the robot lies.
pub fn collect(config: &Config, pen: &Pen, bus: &Bus, speech: Speech, over: &AtomicBool) -> Result<()> {
    let clock = Arc::new(MonotonicClock);
    let base: Box<dyn Base> = match &config.robot.wiring {
        Some(wiring) => Box::new(open_quadruped(&config.robot, wiring, config.errand.reach)?),
        None => Box::new(RemoteBase::new(bus, clock.clone())?),
    };
    let body = if base.is_ours() { "the robot's own servos" } else { "a base on clutch/cmd_vel and clutch/grasp" };
    let mut collector =
        Collector::new(bus, pen.clone(), config.errand, base, config.stop.orders(bus, Mode::Idle)?, clock)?;
    tracing::info!("ready, for {body}; `clutch send start` begins a mission");
    let printer = Printer::start(move |status: Status| match speech {
        Speech::Json => output::line(status::to_json(&status)),
        Speech::Lines => output::line(status::in_words(&status)),
        Speech::Log => {
            tracing::info!("{}", status::in_words(&status));
            Ok(())
        }
    });
    let (pulse, mut metronome, mut last) = (Pulse::of_control(bus)?, Metronome::start(), Status::default());
    while !over.load(Relaxed) && printer.is_listening() || !collector.leave() {
        let status = collector.tick()?;
        if status::is_news(status, &last) {
            last.clone_from(status);
            printer.offer(status.clone());
        }
        let (state, reason) = (&status.state, &status.reason);
        let state = format_args!("{state}{}{reason}", if reason.is_empty() { "" } else { ": " });
        pulse.beat(state, metronome.wait(), super::bad_messages(bus), status.volts);
    }
    drop(collector);
    printer.finish()
}
