//! `clutch calibrate servos`, for Feetech's: each servo's id, and the range of each joint of the SO-101. Nothing is driven.

use std::path::Path;

use anyhow::Result;
use clutch_control::body::ArmKind;
use clutch_control::body::so101::teaching::Teaching;
use clutch_control::drivers::feetech::{Servo, setup};
use clutch_control::{CONTROL_PERIOD, SharedServoBus};

use crate::config::{ConfigEditor, RobotConfig};
use crate::prompt::Prompt;

/// Does what is still to be done. With `is_forced`, the ranges are measured even if they are known.
pub fn run(robot: &RobotConfig, file: &Path, is_forced: bool, prompt: &Prompt) -> Result<()> {
    let bus = robot.require_link()?.open()?;
    assign_ids(&bus, &robot.bus_servos(), prompt)?;
    let mut joints = robot.body.so101.calibration.iter().enumerate();
    let is_calibrated =
        robot.has_so101_ranges && joints.all(|(joint, calibration)| calibration.check_stored(joint, &bus).is_ok());
    if robot.body.arm == ArmKind::So101 && (is_forced || !is_calibrated) {
        measure_ranges(bus, file, prompt)?;
    }
    Ok(())
}

fn assign_ids(bus: &SharedServoBus, servos: &[Servo], prompt: &Prompt) -> Result<()> {
    let missing: Vec<Servo> = servos.iter().copied().filter(|servo| !setup::is_present(bus, servo.id)).collect();
    for (index, &servo) in missing.iter().enumerate() {
        let instruction = format!(
            "{servo} does not answer; to give it its id, connect only that servo to the board, and press Enter"
        );
        prompt.wait_for_enter(&instruction, pause)?;
        while let Err(fault) = setup::assign_id(bus, servo, &missing[..index]) {
            prompt.wait_for_enter(&format!("{fault}; then press Enter"), pause)?;
        }
    }
    if !missing.is_empty() {
        prompt.wait_for_enter("connect all of the servos again, and press Enter", pause)?;
    }
    Ok(servos.iter().try_for_each(|&servo| setup::inspect(bus, servo).map(drop))?)
}

fn measure_ranges(bus: SharedServoBus, file: &Path, prompt: &Prompt) -> Result<()> {
    prompt.wait_for_enter(
        "the arm will go limp, and its servos get a new calibration; hold it, and press Enter",
        pause,
    )?;
    let mut teaching = Teaching::begin(bus)?;
    let middle = "hold the arm straight ahead, with the upper arm upright, the forearm and the hand level, and the moving jaw on \
                  top; then press Enter";
    prompt.wait_for_enter(middle, pause)?;
    teaching.centre()?;

    let mut instruction =
        "move each joint from one stop to the other, and the jaw too, but do not roll the hand; then press Enter"
            .to_owned();
    let calibration = loop {
        prompt.wait_for_enter(&instruction, || pause().and_then(|()| Ok(teaching.record()?)))?;
        match teaching.calibration() {
            Ok(calibration) => break calibration,
            Err(problem) => instruction = format!("{problem}; move it to both of its stops, and press Enter"),
        }
    };
    teaching.store(&calibration)?;
    ConfigEditor::update(file, |editor| editor.set_so101_calibration(&calibration))?;
    tracing::info!("the arm has new ranges, so run `clutch calibrate arm` once the camera is calibrated");
    Ok(())
}

fn pause() -> Result<()> {
    std::thread::sleep(CONTROL_PERIOD);
    Ok(())
}
