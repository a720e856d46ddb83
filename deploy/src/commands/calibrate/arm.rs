//! `clutch calibrate arm`: where the jaws come down, as the camera sees it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use clutch_bus::messages::Vector3;
use clutch_bus::{Bus, MonotonicClock};
use clutch_control::Supervisor;
use clutch_control::arm_calibration::ArmCalibration;
use clutch_control::body::ArmKind;
use clutch_control::body::so101::hand_eye::MARKER_SIDE;
use clutch_perception::marker_sheet::card_to_svg;
use clutch_platform::{OutputKind, OutputPath};

use crate::commands::control::open_body;
use crate::config::{Config, ConfigEditor};
use crate::options::Options;
use crate::output::{self, rounded};
use crate::prompt::Prompt;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only write the card that an SO-101 shows to the camera, as SVG to print
    #[arg(long, value_name = "FILE")]
    print: Option<OutputPath>,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    if let Some(file) = &arguments.print {
        return Ok(options.outputs.write(file, OutputKind::Printout, card_to_svg(MARKER_SIDE).as_bytes())?);
    }
    let config = options.config()?;
    if config.robot.body.arm == ArmKind::So101 {
        return super::hand_eye::run(&config, super::file_with_servos(options, &config)?);
    }
    let config = options.checked_config()?;
    let file = super::file_with_servos(options, &config)?;
    let target = Vector3 { x: config.mission.reach, y: 0.0, z: config.egg_width / 2.0 };
    let (_bus, mut calibration) = open(&config, target)?;

    let measured = measure_error(&mut calibration, target, &Prompt::start()?);
    calibration.lie_down();
    let error = measured?;

    let old_offset = config.robot.body.spotmicro.arm.offset;
    let offset: toml_edit::Value = old_offset.iter().zip(error).map(|(old, error)| rounded(old + error, 4)).collect();
    output::line(format_args!("[arm]\noffset_m = {offset}"))?;
    ConfigEditor::update(file, |editor| editor.set("arm", "offset_m", offset))
}

/// Takes the controller's place, on its bus and on the servos.
pub(super) fn open(config: &Config, target: Vector3) -> Result<(Bus, ArmCalibration)> {
    ensure!(
        config.robot.body.arm != ArmKind::Remote,
        "no arm of ours is known; give --config, with its `kind` under [arm]"
    );
    let bus = config.bus.open(Some(config.bus.endpoint), None)?;
    let body = open_body(config, &bus)?;
    let supervisor = Supervisor::for_calibration(config.stop.open()?, &bus)?;
    let calibration = ArmCalibration::new(body, supervisor, target, &bus, Arc::new(MonotonicClock))?;
    Ok((bus, calibration))
}

/// Leads the user through the procedure, and gives the arm's error in metres.
fn measure_error(calibration: &mut ArmCalibration, target: Vector3, prompt: &Prompt) -> Result<[f64; 3]> {
    prompt.wait_for_enter(
        "with perception running, lay the robot on a clear, level floor; Enter makes it stand and lower its arm",
        || Ok(calibration.rest()?),
    )?;
    calibration.lower_arm(prompt.interrupted())?;

    let question = format!(
        "lay an egg exactly midway between the pads; then type how many millimetres their middle is above the floor, \
         or only Enter if that is {:.0}",
        target.z * 1e3
    );
    let millimetres = prompt.ask_number(&question, 0.0..=70.0, || Ok(calibration.hold()?))?;
    let jaw_height = millimetres.map(|millimetres| millimetres / 1e3);
    Ok(calibration.measure_error(jaw_height, prompt.interrupted())?)
}
