//! The tables `[body]`, `[arm]`, `[gait]` and `[servos]`: the walking robot, and how it is wired.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use clutch_control::body::{Arm, Body, Gait, JOINTS};
use clutch_control::drivers::{Channel, Wiring};
use serde::Deserialize;

use super::spelling::nearest;
use super::text::{Number, Text};

const MOST_POCKETS: usize = 60;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BodyTable {
    i2c: Option<PathBuf>,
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
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ArmTable {
    shoulder_m: Option<[Number; 3]>,
    links_m: Option<[Number; 3]>,
    pinion_m: Option<Number>,
    offset_m: Option<[Number; 3]>,
    pockets_m: Option<Vec<[Number; 3]>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct GaitTable {
    style: Option<StyleName>,
    speed_m_s: Option<Number>,
    period_s: Option<Number>,
    duty: Option<Number>,
    lift_m: Option<Number>,
    height_m: Option<Number>,
    stance_m: Option<[Number; 2]>,
    levelling_hz: Option<Number>,
    travel: Option<Number>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum StyleName {
    Walk,
    Trot,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ServoTable {
    channel: Option<u8>,
    zero_us: Option<Number>,
    us_per_deg: Option<Number>,
    limits_deg: Option<[Number; 2]>,
}

/// The walking robot. Without wiring it is only simulated.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Robot {
    pub body: Body,
    pub wiring: Option<Wiring>,
    /// The joints whose zero has been measured.
    pub calibrated: Vec<usize>,
}

impl Robot {
    pub(super) fn read(
        text: &Text,
        table: &BodyTable,
        arm: &ArmTable,
        gait: &GaitTable,
        servos: &BTreeMap<String, ServoTable>,
    ) -> Result<Self> {
        let (mut body, mut wiring, mut calibrated) = (Body::default(), table.wiring(text)?, Vec::new());
        text.set_all(&mut body.legs.links, &table.links_m, 0.01..=0.5)?;
        text.set_all(&mut body.legs.spacing, &table.hips_m, 0.02..=1.0)?;
        text.set(&mut body.legs.height, &table.height_m, 0.08..=0.6)?;
        text.set(&mut body.legs.foot_radius, &table.foot_radius_m, 0.002..=0.05)?;
        text.set(&mut body.legs.sag, &table.sag_m, 0.0..=0.02)?;
        text.set_angle(&mut body.joint_speed, &table.joint_speed_deg_s, 30.0..=1500.0)?;
        text.set_angle(&mut body.most_tilt, &table.most_tilt_deg, 5.0..=60.0)?;
        text.set_all(&mut body.volts, &table.battery_volts, 3.0..=26.0)?;
        text.require(
            body.volts[0] > body.volts[1],
            "body.battery_volts",
            "`battery_volts` is the low voltage and then the empty one, which is less",
        )?;
        arm.fill(text, &mut body.arm)?;
        body.gait = gait.gait(text)?;
        for (name, servo) in servos {
            let (joint, table) = (JOINTS.iter().position(|known| known == name), format!("servos.{name}"));
            let joint = joint
                .ok_or_else(|| text.refuse(&table, format_args!("{name:?} is no servo; {}", nearest(name, &JOINTS))))?;
            servo.fill(text, &table, &mut wiring.channels[joint], &mut body.limits[joint])?;
            calibrated.extend(servo.zero_us.is_some().then_some(joint));
        }
        let mut sharing = (0..16).filter(|&joint| {
            wiring.channels.iter().filter(|other| other.number == wiring.channels[joint].number).count() > 1
        });
        if let Some(joint) =
            sharing.find(|&joint| servos.get(JOINTS[joint]).is_some_and(|servo| servo.channel.is_some()))
        {
            let problem = format!("two servos are on channel {}; give each its own", wiring.channels[joint].number);
            return Err(text.refuse(&format!("servos.{}.channel", JOINTS[joint]), problem));
        }
        Ok(Self { body, wiring: table.i2c.is_some().then_some(wiring), calibrated })
    }

    /// Whether it may be switched on, to grasp so far ahead. Servos whose zero is a guess would throw it over.
    pub fn check(&self, reach: f64) -> Result<()> {
        if let Some(flaw) = self.body.flaw(reach) {
            bail!("the configuration's robot cannot work: {flaw}");
        }
        let missing: Vec<&str> =
            (0..16).filter(|joint| !self.calibrated.contains(joint)).map(|joint| JOINTS[joint]).collect();
        let names = if missing.len() == JOINTS.len() { "all".into() } else { missing.join(", ") };
        ensure!(missing.is_empty(), "these servos are not calibrated: {names}; run `clutch calibrate servos`");
        Ok(())
    }
}

impl BodyTable {
    fn wiring(&self, text: &Text) -> Result<Wiring> {
        let mut wiring = Wiring::on(self.i2c.clone().unwrap_or_default());
        wiring.servo_address = self.servo_address.unwrap_or(wiring.servo_address);
        wiring.imu_address = self.imu_address.unwrap_or(wiring.imu_address);
        wiring.battery_address = self.battery_address.or(wiring.battery_address).filter(|&address| address != 0);
        let mut addresses: Vec<u8> =
            [wiring.servo_address, wiring.imu_address].into_iter().chain(wiring.battery_address).collect();
        addresses.sort_unstable();
        let are_sound =
            addresses.iter().all(|address| (0x08..=0x77).contains(address)) && addresses.is_sorted_by(|a, b| a < b);
        text.require(are_sound, "body", "each part needs an address of its own, from 0x08 to 0x77")?;
        text.set(&mut wiring.oscillator, &self.oscillator_hz, 22e6..=28e6)?;
        if let Some(names) = &self.imu_axes {
            let axis = |name: &String| {
                let (sign, letter) = name.strip_prefix('-').map_or((1.0, name.as_str()), |letter| (-1.0, letter));
                ["x", "y", "z"].map(|known| if letter.eq_ignore_ascii_case(known) { sign } else { 0.0 })
            };
            let [x, y, z] = names.each_ref().map(axis);
            let handedness: f64 =
                (0..3).map(|at| (x[(at + 1) % 3] * y[(at + 2) % 3] - x[(at + 2) % 3] * y[(at + 1) % 3]) * z[at]).sum();
            text.require(
                handedness == 1.0, "body.imu_axes", r#"`imu_axes` are the chip's that point forward, left and up, such as ["-y", "x", "z"]; no chip has these"#)?;
            wiring.imu_axes = [x, y, z];
        }
        Ok(wiring)
    }
}

impl ArmTable {
    fn fill(&self, text: &Text, arm: &mut Arm) -> Result<()> {
        text.set_all(&mut arm.shoulder, &self.shoulder_m, -0.6..=0.6)?;
        text.set_all(&mut arm.links, &self.links_m, 0.01..=0.5)?;
        text.set(&mut arm.pinion, &self.pinion_m, 0.005..=0.1)?;
        text.set_all(&mut arm.offset, &self.offset_m, -0.05..=0.05)?;
        if let Some(pockets) = &self.pockets_m {
            text.require(
                (1..=MOST_POCKETS).contains(&pockets.len()),
                "arm.pockets_m",
                format_args!("`pockets_m` needs 1 to {MOST_POCKETS} pockets"),
            )?;
            arm.pockets = pockets.iter().map(|pocket| text.numbers(pocket, -0.6..=0.6)).collect::<Result<_>>()?;
        }
        Ok(())
    }
}

impl GaitTable {
    fn gait(&self, text: &Text) -> Result<Gait> {
        let (mut gait, duties) = match self.style {
            Some(StyleName::Walk) => (Gait::WALK, 0.8..=0.95),
            Some(StyleName::Trot) | None => (Gait::default(), 0.5..=0.85),
        };
        text.set(&mut gait.speed, &self.speed_m_s, 0.005..=0.5)?;
        text.set(&mut gait.period, &self.period_s, 0.3..=6.0)?;
        text.set(&mut gait.duty, &self.duty, duties)?;
        text.set(&mut gait.lift, &self.lift_m, 0.005..=0.08)?;
        text.set(&mut gait.height, &self.height_m, 0.08..=0.6)?;
        text.set_all(&mut gait.stance, &self.stance_m, -0.06..=0.06)?;
        text.set(&mut gait.levelling, &self.levelling_hz, 0.0..=5.0)?;
        text.set(&mut gait.travel, &self.travel, 0.3..=1.5)?;
        Ok(gait)
    }
}

impl ServoTable {
    fn fill(
        &self,
        text: &Text,
        table: &str,
        channel: &mut Channel,
        limits: &mut std::ops::RangeInclusive<f64>,
    ) -> Result<()> {
        channel.number = self.channel.unwrap_or(channel.number);
        text.set(&mut channel.zero.1, &self.zero_us, Channel::PULSES)?;
        let gain = text.number_or(self.us_per_deg.as_ref(), -30.0..=30.0, channel.gain.to_radians())?;
        channel.gain = gain.to_degrees();
        if let Some(given) = &self.limits_deg {
            let [least, most] = text.numbers(given, -270.0..=270.0)?;
            *limits = least.to_radians()..=most.to_radians();
        }
        let (key, problem) = match (channel.number, gain.abs(), limits.is_empty()) {
            (16.., ..) => ("channel", "`channel` is from 0 to 15"),
            (_, ..3.0, _) => {
                ("us_per_deg", "it is about 11 for a servo of 180°, and negative for one that is reversed")
            }
            (.., true) => ("limits_deg", "it is the least angle and then the greatest"),
            _ => return Ok(()),
        };
        Err(text.refuse(&format!("{table}.{key}"), problem))
    }
}
