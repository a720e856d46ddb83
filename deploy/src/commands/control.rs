//! `clutch control`: the controller, on its own.

use std::sync::atomic::Ordering;
use std::sync::{Arc, mpsc};

use anyhow::Result;
use clutch_bus::{Bus, Endpoint, MonotonicClock};
use clutch_control::{Controller, Tick};
use serde_json::json;

use crate::options::Options;
use crate::output::{self, rounded};

/// Ticks that may wait to be printed. Past that they go unprinted: a blocked terminal must not delay a stop.
const BACKLOG: usize = 1024;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each frame acted on, and one when perception stops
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
    let bus = Bus::open(listen, arguments.connect)?;
    let controller = Controller::new(&bus, config.steering, Arc::new(MonotonicClock))?;
    listen.inspect(|endpoint| tracing::info!("listening on {endpoint}"));

    let (ticks, to_print) = mpsc::sync_channel(BACKLOG);
    let json = arguments.json;
    let printer = std::thread::spawn(move || print(&to_print, json));
    while !interrupted.load(Ordering::Relaxed) && !printer.is_finished() {
        ticks.try_send(controller.tick()?).ok();
        std::thread::sleep(Controller::PERIOD);
    }
    drop((controller, ticks));
    printer.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Prints the ticks that differ from the one before.
fn print(ticks: &mpsc::Receiver<Tick>, json: bool) -> Result<()> {
    let mut last: Option<Tick> = None;
    for tick in ticks {
        let (intent, twist) = (tick.decision.intent, tick.decision.twist);
        if tick.late && last.is_none_or(|last| !last.late) {
            tracing::warn!(
                "frames take too long from capture to here to steer by; use smaller ones, or `replay --live`"
            );
        }
        if json && last != Some(tick) {
            let (linear, angular) = (rounded(twist.linear.x, 4), rounded(twist.angular.z, 4));
            output::line(json!({
                "sequence": tick.sequence, "eggs": tick.eggs, "hens": tick.hens,
                "intent": intent, "linear": linear, "angular": angular,
            }))?;
        } else if !json && last.is_none_or(|last| last.decision.intent != intent) {
            match tick.sequence {
                Some(frame) => {
                    output::line(format_args!("{intent} (frame {frame}; eggs: {}, hens: {})", tick.eggs, tick.hens))?
                }
                None => output::line(intent)?,
            }
        }
        last = Some(tick);
    }
    Ok(())
}
