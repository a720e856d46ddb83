//! The table `[body]`: which base the robot has, its dimensions, and what is on its I2C bus.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::Result;
use clutch_control::body::spotmicro::{HipSpacing, LegLinks};
use clutch_control::body::{BaseKind, BatteryThresholds, BodyConfig};
use clutch_control::drivers::Wiring;
use serde::Deserialize;

use super::source::{Number, Source};

/// The 7-bit addresses that I2C does not reserve.
const I2C_ADDRESSES: RangeInclusive<u8> = 0x08..=0x77;

/// The bases that this program can drive, as a flag or a file names them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum BaseChoice {
    /// The walker
    Spotmicro,
    /// The base on three omni wheels
    Lekiwi,
    #[value(skip)]
    Remote,
}

impl From<BaseChoice> for BaseKind {
    fn from(choice: BaseChoice) -> Self {
        match choice {
            BaseChoice::Spotmicro => Self::SpotMicro,
            BaseChoice::Lekiwi => Self::LeKiwi,
            BaseChoice::Remote => Self::Remote,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BodyTable {
    kind: Option<BaseChoice>,
    pub(super) i2c: Option<PathBuf>,
    servo_address: Option<u8>,
    oscillator_hz: Option<Number>,
    imu_address: Option<u8>,
    imu_axes: Option<[String; 3]>,
    battery_address: Option<u8>,
    battery_volts: Option<[Number; 2]>,
    links_m: Option<[Number; 3]>,
    hips_m: Option<[Number; 2]>,
    height_m: Option<Number>,
    foot_radius_m: Option<Number>,
    sag_m: Option<Number>,
    joint_speed_deg_s: Option<Number>,
    most_tilt_deg: Option<Number>,
    wheels_m: Option<[Number; 3]>,
}

impl BodyTable {
    /// Without a kind, an I2C bus means the walker.
    pub(super) fn kind(&self) -> BaseKind {
        self.kind.map_or(if self.i2c.is_some() { BaseKind::SpotMicro } else { BaseKind::Remote }, BaseKind::from)
    }

    pub(super) fn apply_to(&self, source: &Source, config: &mut BodyConfig) -> Result<()> {
        source.set_angle(&mut config.max_tilt, &self.most_tilt_deg, 5.0..=60.0)?;
        source.set_all(&mut config.lekiwi.wheel_distances, &self.wheels_m, 0.08..=0.2)?;
        let body = &mut config.spotmicro;
        let LegLinks { hip, thigh, shin } = &mut body.legs.links;
        source.set_each([hip, thigh, shin], &self.links_m, 0.01..=0.5)?;
        let HipSpacing { length, width } = &mut body.legs.spacing;
        source.set_each([length, width], &self.hips_m, 0.02..=1.0)?;
        source.set(&mut body.legs.height, &self.height_m, 0.08..=0.6)?;
        source.set(&mut body.legs.foot_radius, &self.foot_radius_m, 0.002..=0.05)?;
        source.set(&mut body.legs.sag, &self.sag_m, 0.0..=0.02)?;
        source.set_angle(&mut body.joint_speed, &self.joint_speed_deg_s, 30.0..=1500.0)?;
        let BatteryThresholds { low_volts, empty_volts } = if config.base == BaseKind::LeKiwi {
            &mut config.lekiwi.battery_thresholds
        } else {
            &mut body.battery_thresholds
        };
        source.set_each([low_volts, empty_volts], &self.battery_volts, 3.0..=26.0)?;
        source.require(
            low_volts > empty_volts,
            "body.battery_volts",
            "`battery_volts` is the low voltage and then the empty one, which is less",
        )
    }

    pub(super) fn to_wiring(&self, source: &Source) -> Result<Wiring> {
        let mut wiring = Wiring::reference(self.i2c.clone().unwrap_or_default());
        wiring.servo_address = self.servo_address.unwrap_or(wiring.servo_address);
        wiring.imu_address = self.imu_address.unwrap_or(wiring.imu_address);
        // The address 0 means that there is no battery monitor.
        wiring.battery_address = self.battery_address.or(wiring.battery_address).filter(|&address| address != 0);
        source.require(
            has_valid_addresses(&wiring),
            "body",
            "each part needs an address of its own, from 0x08 to 0x77",
        )?;
        source.set(&mut wiring.oscillator, &self.oscillator_hz, 22e6..=28e6)?;
        if let Some(names) = &self.imu_axes {
            wiring.imu_axes = names.each_ref().map(|name| unit_vector(name));
            source.require(
                is_right_handed(wiring.imu_axes),
                "body.imu_axes",
                r#"`imu_axes` are the chip's that point forward, left and up, such as ["-y", "x", "z"]; no chip has these"#,
            )?;
        }
        Ok(wiring)
    }
}

fn has_valid_addresses(wiring: &Wiring) -> bool {
    let mut addresses = vec![wiring.servo_address, wiring.imu_address];
    addresses.extend(wiring.battery_address);
    addresses.sort_unstable();
    let are_distinct = addresses.is_sorted_by(|a, b| a < b);
    are_distinct && addresses.iter().all(|address| I2C_ADDRESSES.contains(address))
}

/// The direction of an axis such as `x` or `-y`. Any other name gives the zero vector.
fn unit_vector(name: &str) -> [f64; 3] {
    let sign = if name.starts_with('-') { -1.0 } else { 1.0 };
    let letter = name.strip_prefix('-').unwrap_or(name);
    ["x", "y", "z"].map(|axis| if letter.eq_ignore_ascii_case(axis) { sign } else { 0.0 })
}

/// Three unit axes form a right-handed frame if their triple product is 1.
fn is_right_handed([x, y, z]: [[f64; 3]; 3]) -> bool {
    let cross = [x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]];
    cross[0] * z[0] + cross[1] * z[1] + cross[2] * z[2] == 1.0
}
