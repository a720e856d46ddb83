//! `clutch calibrate arm`: where the jaws come down, as the camera sees it.

use std::sync::Arc;

use anyhow::Result;
use clutch_bus::MonotonicClock;
use clutch_bus::messages::Vector3;
use clutch_control::Supervisor;
use clutch_control::arm_calibration::ArmCalibration;

use crate::config::ConfigEditor;
use crate::options::Options;
use crate::output::{self, rounded};
use crate::prompt::{Prompt, parse_optional_number};

pub fn run(options: &Options) -> Result<()> {
    let config = options.checked_config()?;
    let (file, wiring) = super::file_and_wiring(options, &config)?;
    let bus = config.bus.open(Some(config.bus.endpoint), None)?;
    let robot = config.robot.open(wiring)?;
    let supervisor = Supervisor::for_calibration(config.stop.open()?, &bus)?;
    let target = Vector3 { x: config.mission.reach, y: 0.0, z: config.egg_width / 2.0 };
    let mut calibration = ArmCalibration::new(robot, supervisor, target, &bus, Arc::new(MonotonicClock))?;

    let measured = measure_error(&mut calibration, target, &Prompt::start()?);
    calibration.lie_down();
    let error = measured?;

    let old_offset = config.robot.body.arm.offset;
    let offset: toml_edit::Value = old_offset.iter().zip(error).map(|(old, error)| rounded(old + error, 4)).collect();
    output::line(format_args!("[arm]\noffset_m = {offset}"))?;
    ConfigEditor::update(file, |editor| editor.set("arm", "offset_m", offset))
}

/// Leads the user through the procedure, and gives the arm's error in metres.
fn measure_error(calibration: &mut ArmCalibration, target: Vector3, prompt: &Prompt) -> Result<[f64; 3]> {
    prompt.wait_for_enter(
        "start `clutch perceive`, and lay the robot on a clear, level floor; Enter makes it stand and lower its arm",
        || Ok(calibration.rest()?),
    )?;
    calibration.lower_arm(prompt.interrupted())?;

    let question = format!(
        "lay an egg exactly midway between the pads; then type how many millimetres their middle is above the floor, \
         or only Enter if that is {:.0}",
        target.z * 1e3
    );
    let millimetres =
        prompt.ask(&question, |answer| parse_optional_number(answer, 0.0..=70.0), || Ok(calibration.hold()?))?;
    let jaw_height = millimetres.map(|millimetres| millimetres / 1e3);
    Ok(calibration.measure_error(jaw_height, prompt.interrupted())?)
}
