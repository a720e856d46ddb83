//! The table `[feetech]`: the port of the wheels' and the SO-101's servos, and that arm's calibration.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clutch_control::body::so101::{CORRECTED_JOINTS, JOINT_COUNT, JointCalibration};
use clutch_control::drivers::feetech::{ARM_SERVOS, SerialLink};
use serde::Deserialize;
use toml_edit::Array;

use super::ConfigEditor;
use super::source::{Number, Source};
use clutch_report::rounded;

pub type So101Calibration = [JointCalibration; JOINT_COUNT];

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FeetechTable {
    port: Option<PathBuf>,
    timeout_ms: Option<Number>,
    homing_offsets: Option<[i32; JOINT_COUNT]>,
    ranges: Option<[[i32; 2]; JOINT_COUNT]>,
    corrections_deg: Option<[Number; 4]>,
}

impl FeetechTable {
    pub(super) fn link(&self, source: &Source) -> Result<Option<SerialLink>> {
        let milliseconds =
            source.number_or(&self.timeout_ms, 2.0..=1000.0, 1e3 * SerialLink::DEFAULT_TIMEOUT.as_secs_f64())?;
        Ok(self.port.clone().map(|port| SerialLink { port, timeout: Duration::from_secs_f64(milliseconds / 1e3) }))
    }

    pub(super) fn calibration(&self, source: &Source) -> Result<Option<So101Calibration>> {
        let (Some(offsets), Some(ranges)) = (self.homing_offsets, self.ranges) else {
            let has_none = self.homing_offsets.is_none() && self.ranges.is_none() && self.corrections_deg.is_none();
            let problem = "a calibration needs both `homing_offsets` and `ranges`; take it out, and run `clutch calibrate servos`";
            return source.require(has_none, "feetech", problem).map(|()| None);
        };
        let mut calibration = std::array::from_fn(JointCalibration::ideal);
        for (joint, servo) in ARM_SERVOS.into_iter().enumerate() {
            calibration[joint] = JointCalibration::new(joint, offsets[joint], ranges[joint]).map_err(|problem| {
                let problem = format!(
                    "for {}, {problem}; take the calibration out, and run `clutch calibrate servos`",
                    servo.name
                );
                source.error_at("feetech.ranges", problem)
            })?;
        }
        if let Some(corrections) = &self.corrections_deg {
            for (joint, degrees) in CORRECTED_JOINTS.zip(source.numbers(corrections, -200.0..=200.0)?) {
                calibration[joint].correction = Some(degrees.to_radians());
            }
        }
        Ok(Some(calibration))
    }
}

impl ConfigEditor<'_> {
    /// Replaces the SO-101's calibration.
    pub fn set_so101_calibration(&mut self, calibration: &So101Calibration) -> Result<()> {
        self.set(
            "feetech",
            "homing_offsets",
            Array::from_iter(calibration.map(|joint| i64::from(joint.homing_offset))),
        )?;
        self.set(
            "feetech",
            "ranges",
            Array::from_iter(calibration.map(|joint| Array::from_iter(joint.range.map(i64::from)))),
        )?;
        let corrections = CORRECTED_JOINTS.map(|joint| Some(rounded(calibration[joint].correction?.to_degrees(), 2)));
        match corrections.collect::<Option<Array>>() {
            Some(corrections) => self.set("feetech", "corrections_deg", corrections),
            None => {
                self.remove("feetech", "corrections_deg");
                Ok(())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use clutch_control::body::{ArmKind, BaseKind};

    use crate::Config;

    #[test]
    fn a_lekiwi_has_an_so101_and_the_limits_that_suit_both() {
        let config = Config::parse_checked("[body]\nkind = 'lekiwi'\n[feetech]\nport = '/dev/ttyACM0'").unwrap();
        assert_eq!((config.robot.body.base, config.robot.body.arm), (BaseKind::LeKiwi, ArmKind::So101));
        assert_eq!((config.mission.pockets, config.mission.radius), (4, 0.2));
        assert!(config.robot.link.is_some() && !config.robot.has_so101_ranges);
    }

    #[test]
    fn keys_that_cannot_be_right_are_refused_by_name() {
        let offsets = "[feetech]\nhoming_offsets = [0, 0, 0, 0, 0, 0]";
        for (tables, named) in [
            ("[arm]\ngrip_n = 30".to_owned(), "grip_n"),
            ("[arm]\nspring_n_mm = 0.3".to_owned(), "only for the kind \"sprung\""),
            (offsets.to_owned(), "needs both `homing_offsets` and `ranges`"),
            (format!("{offsets}\nranges = {:?}", [[2000, 2100]; 6]), "for shoulder_pan"),
        ] {
            let error = Config::parse_checked(&format!("[body]\nkind = 'lekiwi'\n{tables}")).unwrap_err();
            assert!(format!("{error:#}").contains(named), "{error:#}");
        }
    }
}
