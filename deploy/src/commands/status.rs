//! `clutch status`: a running robot's health.

use std::collections::BTreeMap;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, bail};
use clutch_bus::HEALTH;
use clutch_bus::messages::Health;
use serde_json::{Value, json};

use crate::connection::Connection;
use crate::options::Options;
use crate::output::{self, rounded};

const PARTS: [&str; 2] = [Health::PERCEPTION, Health::CONTROL];
/// Each speaks once a second.
const PATIENCE: Duration = Duration::from_millis(2900);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each half of the robot
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (link, (arrivals, arrived)) =
        (arguments.connection.open(options)?.for_at_most(PATIENCE), mpsc::sync_channel(16));
    let (_subscriber, mut heard) =
        (link.bus.subscribe(&HEALTH, move |health| drop(arrivals.try_send(health)))?, BTreeMap::new());
    link.run(|patience| {
        let health = arrived.recv_timeout(patience).ok();
        heard.extend(health.and_then(|health| Some((PARTS.iter().position(|&part| part == health.part)?, health))));
        Ok(heard.len() < PARTS.len())
    })?;
    match arguments.json {
        true => heard.values().try_for_each(|health| output::line(to_json(health)))?,
        false => output::table(&heard.values().flat_map(in_words).collect::<Vec<_>>(), 2)?,
    }
    match (0..PARTS.len()).find(|part| !heard.contains_key(part)).map(|part| PARTS[part]) {
        Some(part) => bail!("{part} is not running; start it, or see `journalctl -u clutch-{part}`"),
        None => Ok(()),
    }
}

fn to_json(health: &Health) -> Value {
    let Health { part, state, engine, rate, delay, worst_delay, dropped, temperature, volts, pace, .. } = health;
    let mut all = json!({
        "part": part, "state": state, "rate_hz": rounded(*rate, 1), "delay_ms": rounded(delay * 1e3, 1),
        "worst_delay_ms": rounded(worst_delay * 1e3, 1), "dropped": dropped,
    });
    if part == Health::PERCEPTION {
        (all["engine"], all["pace"]) = (json!(engine), json!(rounded(*pace, 2)));
        all["temperature_c"] = json!(rounded(*temperature, 1));
    } else {
        all["volts"] = json!((*volts > 0.0).then(|| rounded(*volts, 2)));
    }
    all
}

fn in_words(health: &Health) -> Vec<Vec<String>> {
    let Health { part, state, engine, rate, dropped, temperature, volts, pace, .. } = health;
    let delays = format!("{:.0} ms (at worst {:.0})", health.delay * 1e3, health.worst_delay * 1e3);
    let slowed = if *pace < 1.0 {
        format!("; too hot, so at {:.0}% of its frame rate and speed", 100.0 * pace)
    } else {
        "".into()
    };
    let rows = if part == Health::PERCEPTION {
        vec![
            ("sight", state.clone()),
            ("frames", format!("{rate:.1} a second, each published after {delays}; {dropped} dropped so far")),
            ("engine", engine.clone()),
            ("heat", if temperature.is_nan() { "not known".into() } else { format!("{temperature:.0} °C{slowed}") }),
        ]
    } else {
        vec![
            ("state", state.clone()),
            ("control", format!("{rate:.1} ticks a second, {delays} apart; {dropped} bad messages so far")),
            ("battery", if *volts > 0.0 { format!("{volts:.2} V") } else { "not known".into() }),
        ]
    };
    rows.into_iter().map(|(name, words)| vec![name.into(), words]).collect()
}
