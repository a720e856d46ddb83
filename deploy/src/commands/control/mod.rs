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
use crate::health::Pulse;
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
    /// Wait for `clutch send start` even with no pen
    #[arg(long)]
    idle: bool,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (config, interrupted) = (options.config()?, super::interruption()?);
    let listen = arguments.listen.or(arguments.connect.is_none().then_some(config.endpoint));
    let bus = config.bus(listen, arguments.connect)?;
    let speech = if arguments.json { Speech::Json } else { Speech::Lines };
    steer(&config, &bus, if arguments.idle { Mode::Idle } else { Mode::Working }, speech, &interrupted)
}

/// How the controller says what it does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Speech {
    Json,
    Lines,
    /// In the log, where standard output is perception's.
    Log,
}

/// Runs the controller until `over` is set. It begins in the mode `first`, unless it has a pen, and then it is idle.
pub fn steer(config: &Config, bus: &Bus, first: Mode, speech: Speech, over: &AtomicBool) -> Result<()> {
    let outcome = match &config.pen {
        Some(pen) => mission::collect(config, pen, bus, speech, over),
        None => chase(config, bus, first, speech, over),
    };
    super::log_dropped(bus);
    outcome
}

/// Without a pen there is no mission: it heads for the nearest egg in view.
fn chase(config: &Config, bus: &Bus, first: Mode, speech: Speech, over: &AtomicBool) -> Result<()> {
    let mut orders = config.stop.orders(bus, first)?;
    let (controller, mut last) = (Controller::new(bus, config.steering, Arc::new(MonotonicClock))?, None);
    let printer = Printer::start(move |tick| say(tick, last.replace(tick), speech));
    let (pulse, mut metronome) = (Pulse::of_control(bus)?, Metronome::start());
    while !over.load(Ordering::Relaxed) && printer.is_listening() {
        let tick = controller.tick_in(&orders.mode())?;
        printer.offer(tick);
        pulse.beat(tick.decision.intent, metronome.wait(), bad_messages(bus), 0.0);
    }
    drop(controller);
    printer.finish()
}

fn bad_messages(bus: &Bus) -> u64 {
    let dropped = bus.dropped();
    dropped.malformed + dropped.oversized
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
