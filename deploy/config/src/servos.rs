//! The tables `[servos.NAME]`: each servo's channel, and what `clutch calibrate servos` measured.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use anyhow::Result;
use clutch_control::body::spotmicro::{JOINT_NAMES, SpotMicro};
use clutch_control::drivers::{Channel, Wiring};
use serde::Deserialize;

use super::source::{Number, Source};
use super::suggestion::suggest;

/// The number of outputs of the servo board.
const CHANNELS: u8 = 16;
/// A smaller gain is refused as a mistake. A servo of 180° has about 11.
const MIN_MICROSECONDS_PER_DEGREE: f64 = 3.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ServoTable {
    channel: Option<u8>,
    zero_us: Option<Number>,
    us_per_deg: Option<Number>,
    limits_deg: Option<[Number; 2]>,
}

/// Puts the tables into the wiring and the joint limits, and gives the joints whose zero has been measured.
pub(super) fn apply(
    source: &Source,
    tables: &BTreeMap<String, ServoTable>,
    wiring: &mut Wiring,
    body: &mut SpotMicro,
) -> Result<Vec<usize>> {
    let mut calibrated = Vec::new();
    for (name, table) in tables {
        let table_key = format!("servos.{name}");
        let Some(joint) = JOINT_NAMES.iter().position(|known| known == name) else {
            return Err(
                source.error_at(&table_key, format_args!("{name:?} is no servo; {}", suggest(name, &JOINT_NAMES)))
            );
        };
        table.apply_to(source, &table_key, &mut wiring.channels[joint], &mut body.limits[joint])?;
        if table.zero_us.is_some() {
            calibrated.push(joint);
        }
    }
    check_channels_differ(source, tables, wiring)?;
    Ok(calibrated)
}

/// The error quotes a `channel` that the file sets, since the default channels all differ.
fn check_channels_differ(source: &Source, tables: &BTreeMap<String, ServoTable>, wiring: &Wiring) -> Result<()> {
    for (name, channel) in JOINT_NAMES.into_iter().zip(&wiring.channels) {
        let is_set_in_file = tables.get(name).is_some_and(|table| table.channel.is_some());
        let servos_on_channel = wiring.channels.iter().filter(|other| other.number == channel.number).count();
        if is_set_in_file && servos_on_channel > 1 {
            let problem = format!("two servos are on channel {}; give each its own", channel.number);
            return Err(source.error_at(&format!("servos.{name}.channel"), problem));
        }
    }
    Ok(())
}

impl ServoTable {
    fn apply_to(
        &self,
        source: &Source,
        table_key: &str,
        channel: &mut Channel,
        limits: &mut RangeInclusive<f64>,
    ) -> Result<()> {
        channel.number = self.channel.unwrap_or(channel.number);
        source.set(&mut channel.zero_pulse, &self.zero_us, Channel::PULSE_RANGE)?;
        let per_degree = source.number_or(&self.us_per_deg, -30.0..=30.0, channel.microseconds_per_degree())?;
        // The gain is per radian. An angle in the denominator converts the other way round.
        channel.gain = per_degree.to_degrees();
        if let Some(degrees) = &self.limits_deg {
            let [min, max] = source.numbers(degrees, -270.0..=270.0)?;
            *limits = min.to_radians()..=max.to_radians();
        }

        source.require(channel.number < CHANNELS, &format!("{table_key}.channel"), "`channel` is from 0 to 15")?;
        source.require(
            per_degree.abs() >= MIN_MICROSECONDS_PER_DEGREE,
            &format!("{table_key}.us_per_deg"),
            "it is about 11 for a servo of 180°, and negative for one that is reversed",
        )?;
        source.require(
            !limits.is_empty(),
            &format!("{table_key}.limits_deg"),
            "it is the least angle and then the greatest",
        )
    }
}
