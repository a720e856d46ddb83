//! Reading the calibration that LeRobot has made of a LeKiwi, or of an SO-101 alone. Its file is never changed.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{JOINT_COUNT, JointCalibration};
use crate::drivers::feetech::ARM_SERVOS;

/// A real file has about 1 kB.
const MAX_BYTES: u64 = 1 << 16;
/// The folders of the kinds of robot that have this arm, the best first.
const ROBOT_FOLDERS: [&str; 3] = ["lekiwi", "so_follower", "so101_follower"];

/// A file is no calibration that can be used.
#[derive(Debug, thiserror::Error)]
#[error("{} is no usable calibration of LeRobot's: {cause}; calibrate again there, or run `clutch calibrate servos`", file.display())]
pub struct LeRobotError {
    file: PathBuf,
    cause: String,
}

#[derive(Deserialize)]
struct Motor {
    id: u8,
    drive_mode: u8,
    homing_offset: i32,
    range_min: i32,
    range_max: i32,
}

/// The files that LeRobot has saved, wherever its variables put them.
pub fn find_files() -> Vec<PathBuf> {
    let variable = |name: &str, below: &str| {
        Some(PathBuf::from(std::env::var_os(name).filter(|value| !value.is_empty())?).join(below))
    };
    let folder = variable("HF_LEROBOT_CALIBRATION", "")
        .or_else(|| variable("HF_LEROBOT_HOME", "calibration"))
        .or_else(|| variable("HF_HOME", "lerobot/calibration"))
        .or_else(|| variable("XDG_CACHE_HOME", "huggingface/lerobot/calibration"))
        .or_else(|| variable("HOME", ".cache/huggingface/lerobot/calibration"));
    let mut files = Vec::new();
    for robot in folder.iter().flat_map(|folder| ROBOT_FOLDERS.map(|robot| folder.join("robots").join(robot))) {
        let entries = robot.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
        let mut found: Vec<_> =
            entries.filter(|path| path.extension().is_some_and(|extension| extension == "json")).collect();
        found.sort();
        files.extend(found);
    }
    files
}

/// The arm's part of a file.
pub fn read(file: &Path) -> Result<[JointCalibration; JOINT_COUNT], LeRobotError> {
    let mut bytes = Vec::new();
    let read = std::fs::File::open(file).and_then(|opened| opened.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    let calibration = read.map_err(|cause| cause.to_string()).and_then(|_| parse(&bytes));
    calibration.map_err(|cause| LeRobotError { file: file.into(), cause })
}

fn parse(bytes: &[u8]) -> Result<[JointCalibration; JOINT_COUNT], String> {
    if bytes.len() as u64 > MAX_BYTES {
        return Err("it is larger than 64 KiB".into());
    }
    let motors: BTreeMap<String, Motor> =
        serde_json::from_str(&encoding_rs::UTF_8.decode(bytes).0).map_err(|cause| cause.to_string())?;
    let mut calibration = std::array::from_fn(JointCalibration::ideal);
    for (joint, servo) in ARM_SERVOS.into_iter().enumerate() {
        let name = servo.name;
        let motor = motors.get(&format!("arm_{name}")).or(motors.get(name)).ok_or(format!("it lacks {name}"))?;
        if motor.id != servo.id {
            return Err(format!("{name} has the id {}, and not {}", motor.id, servo.id));
        }
        if motor.drive_mode != 0 {
            return Err(format!("{name} is reversed"));
        }
        calibration[joint] = JointCalibration::new(joint, motor.homing_offset, [motor.range_min, motor.range_max])
            .map_err(|problem| format!("for {name}, {problem}"))?;
    }
    Ok(calibration)
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    const SAVED: &str = include_str!("../../../../tests/fixtures/lerobot-lekiwi.json");

    #[test]
    fn a_lekiwis_file_and_an_arms_own_read_the_same() {
        let calibration = parse(SAVED.as_bytes()).unwrap();
        assert_eq!(calibration[1], JointCalibration { homing_offset: -1203, range: [915, 3191], correction: None });
        assert!(calibration[3].is_zero_a_guess());
        assert_eq!(parse(SAVED.replace("arm_", "").as_bytes()), Ok(calibration));
        assert_eq!(parse(format!("\u{feff}{}", SAVED.replace('\n', "\r\n")).as_bytes()), Ok(calibration));
    }

    #[test]
    fn what_cannot_be_right_is_refused_by_name() {
        for (from, to, cause) in [
            ("arm_elbow_flex", "elbow", "it lacks elbow_flex"),
            ("\"id\": 2", "\"id\": 12", "shoulder_lift has the id 12"),
            ("-1203", "-2100", "for shoulder_lift, its homing offset"),
            ("3191", "1200", "for shoulder_lift, its range is 25°"),
            ("915", "3500", "does not rise"),
        ] {
            let error = parse(SAVED.replace(from, to).as_bytes()).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_damaged_file_is_refused_or_gives_limits_that_rise() {
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..3000 {
            let mut bytes = SAVED.as_bytes().to_vec();
            let place = rng.random_range(0..bytes.len());
            bytes[place] = b"0123456789-\" }\xff"[rng.random_range(0..15)];
            for (joint, calibration) in parse(&bytes).into_iter().flatten().enumerate() {
                assert!(!calibration.limits(joint).is_empty(), "{calibration:?}");
            }
        }
    }
}
