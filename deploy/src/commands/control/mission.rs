//! The controller in a pen: missions, on the robot's own servos or on someone else's base.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use anyhow::{Result, ensure};
use clutch_bus::messages::Status;
use clutch_bus::{Bus, MonotonicClock};
use clutch_control::body::{JOINTS, Quadruped};
use clutch_control::drivers::Wiring;
use clutch_control::{Base, Collector, Controller, Mode, Pen, RemoteBase};

use super::Speech;
use crate::config::{Config, Robot};
use crate::printer::Printer;
use crate::{output, status};

/// The walking robot on its real parts. Servos whose zero is a guess would throw it over.
pub fn open_quadruped(robot: &Robot, wiring: &Wiring, reach: f64) -> Result<Quadruped> {
    if let Some(flaw) = robot.body.flaw(reach) {
        anyhow::bail!("the configuration's robot cannot work: {flaw}");
    }
    let missing: Vec<&str> =
        (0..16).filter(|joint| !robot.calibrated.contains(joint)).map(|joint| JOINTS[joint]).collect();
    ensure!(
        missing.is_empty(),
        "these servos are not calibrated: {}; run `clutch calibrate servos`",
        missing.join(", ")
    );
    Ok(Quadruped::new(robot.body.clone(), wiring.open()?)?)
}

/// Wakes once in each of the controller's periods. After a hold-up it does not hurry.
pub struct Metronome(Instant);

impl Metronome {
    pub fn start() -> Self {
        Self(Instant::now())
    }

    pub fn wait(&mut self) {
        let now = Instant::now();
        self.0 = (self.0 + Controller::PERIOD).max(now);
        std::thread::sleep(self.0 - now);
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
    let (mut metronome, mut last) = (Metronome::start(), Status::default());
    while !over.load(Relaxed) && printer.is_listening() || !collector.leave() {
        let status = collector.tick()?;
        if status::is_news(status, &last) {
            last.clone_from(status);
            printer.offer(status.clone());
        }
        metronome.wait();
    }
    drop(collector);
    printer.finish()
}
