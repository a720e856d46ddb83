//! `clutch control`: the controller, on its own.

mod mission;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use clutch_bus::{Bus, Endpoint, MonotonicClock};
use clutch_control::{Controller, Mode, Tick};
pub use mission::{Metronome, open_quadruped};
use serde_json::json;

use crate::config::Config;
use crate::options::Options;
use crate::output::{self, rounded};
use crate::printer::Printer;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each change of the mission's state; with no pen, for each frame acted on
    #[arg(long)]
    json: bool,
    /// Listen for perception and the body here [default: tcp/127.0.0.1:7447]
    #[arg(long, value_name = "ENDPOINT")]
    listen: Option<Endpoint>,
    /// Connect to a listener, such as `clutch replay --listen`, instead
    #[arg(long, value_name = "ENDPOINT")]
    connect: Option<Endpoint>,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (config, interrupted) = (options.config()?, super::interruption()?);
    let listen = arguments.listen.or(arguments.connect.is_none().then_some(config.endpoint));
    let bus = config.bus(listen, arguments.connect)?;
    steer(&config, &bus, if arguments.json { Speech::Json } else { Speech::Lines }, &interrupted)
}

/// How the controller says what it does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Speech {
    Json,
    Lines,
    /// In the log, where standard output is perception's.
    Log,
}

/// Runs the controller until `over` is set.
pub fn steer(config: &Config, bus: &Bus, speech: Speech, over: &AtomicBool) -> Result<()> {
    let outcome = match &config.pen {
        Some(pen) => mission::collect(config, pen, bus, speech, over),
        None => chase(config, bus, speech, over),
    };
    super::log_dropped(bus);
    outcome
}

/// Without a pen there is no mission: it heads for the nearest egg in view, at once.
fn chase(config: &Config, bus: &Bus, speech: Speech, over: &AtomicBool) -> Result<()> {
    let mut orders = config.stop.orders(bus, Mode::Working)?;
    let (controller, mut last) = (Controller::new(bus, config.steering, Arc::new(MonotonicClock))?, None);
    let printer = Printer::start(move |tick| say(tick, last.replace(tick), speech));
    while !over.load(Ordering::Relaxed) && printer.is_listening() {
        printer.offer(controller.tick_in(&orders.mode())?);
        std::thread::sleep(Controller::PERIOD);
    }
    drop(controller);
    printer.finish()
}

/// Says how a tick differs from the one before.
fn say(tick: Tick, last: Option<Tick>, speech: Speech) -> Result<()> {
    let (intent, twist) = (tick.decision.intent, tick.decision.twist);
    if tick.late && last.is_none_or(|last| !last.late) {
        tracing::warn!("frames take too long from capture to here to steer by; use smaller ones, or `replay --live`");
    }
    if speech == Speech::Json && last != Some(tick) {
        let (linear, angular) = (rounded(twist.linear.x, 4), rounded(twist.angular.z, 4));
        output::line(json!({
            "sequence": tick.sequence, "eggs": tick.eggs, "hens": tick.hens,
            "intent": intent, "linear": linear, "angular": angular,
        }))?;
    } else if speech != Speech::Json && last.is_none_or(|last| last.decision.intent != intent) {
        let seen = tick.sequence.map(|frame| format!(" (frame {frame}; eggs: {}, hens: {})", tick.eggs, tick.hens));
        let line = format!("{intent}{}", seen.unwrap_or_default());
        if speech == Speech::Log { tracing::info!("{line}") } else { output::line(line)? }
    }
    Ok(())
}
