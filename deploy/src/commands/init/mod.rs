//! `clutch init`: a first configuration, from what is plugged in.

mod feetech;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use clutch_control::body::{ArmKind, BaseKind};
use clutch_control::drivers::Wiring;
use clutch_perception::CameraSettings;
use clutch_platform::{OutputKind, OutputPath, Outputs, Platform, folders};

use crate::config::{ArmChoice, BaseChoice, Config, ConfigEditor};
use crate::options::Options;
use crate::output;

/// In the template, every key is commented out until a value is found for it.
const TEMPLATE: &str = include_str!("../../../package/clutch/usr/share/clutch/robot.toml");

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The new file [default: --config; or /etc/clutch/robot.toml where the package is installed; or robot.toml]
    #[arg(long, value_name = "FILE")]
    out: Option<OutputPath>,
    /// The robot's base [default: the walker, if a servo board is found]
    #[arg(long, value_enum)]
    body: Option<BaseChoice>,
    /// Its arm [default: sprung on the walker, and so101 on the LeKiwi]
    #[arg(long, value_enum)]
    arm: Option<ArmChoice>,
    /// The serial port of a LeKiwi's or an SO-101's servos [default: the USB port on which they answer]
    #[arg(long, value_name = "DEVICE")]
    port: Option<PathBuf>,
    /// LeRobot's calibration of the arm, which is only read [default: the one of its files that the servos confirm]
    #[arg(long, value_name = "FILE")]
    lerobot: Option<PathBuf>,
    /// The bus to look for the servo board and the IMU on [default: pins 3 and 5 of a Jetson developer kit]
    #[arg(long, value_name = "DEVICE")]
    i2c: Option<PathBuf>,
    /// Write nothing: check the file that is there, and print what it says of the robot and the pen
    #[arg(long, conflicts_with_all = ["i2c", "body", "arm", "port", "lerobot"])]
    check: bool,
}

/// The template, as it is being filled in.
struct Template {
    text: String,
}

impl Template {
    /// Uncomments a key and gives it a value. The comment at the end of its line stays.
    fn set(&mut self, table: &str, key: &str, value: impl Into<toml_edit::Value>) {
        let header = self.text.find(&format!("\n[{table}]")).expect("the template has each table that is filled in");
        let newline = self.text[header..].find(&format!("\n# {key} = ")).expect("and each key that is found");
        let start = header + newline + 1;
        let line = self.text[start..].lines().next().unwrap_or_default();
        let setting = line.split_once("  #").map_or(line, |(setting, _comment)| setting.trim_end());
        let end = start + setting.len();
        self.text.replace_range(start..end, &format!("{key} = {}", value.into()));
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let system_file = system_file();
    let chosen_file = arguments.out.as_deref().or(options.config.as_deref()).or(system_file.as_deref());
    let file = chosen_file.unwrap_or(Path::new("robot.toml"));
    if arguments.check {
        let summary = Config::read_checked(file)?.summary();
        return output::table(
            &summary.into_iter().map(|(topic, text)| vec![topic.into(), text]).collect::<Vec<_>>(),
            2,
        );
    }
    // Here `--config` names the output.
    let new_file = Outputs::new(arguments.lerobot.clone(), options.overwrite).claim(file, OutputKind::Configuration)?;

    let mut template = Template { text: TEMPLATE.into() };
    probe_camera(&mut template);
    let is_lekiwi = arguments.body == Some(BaseChoice::Lekiwi);
    match arguments.i2c.clone().or_else(header_bus) {
        Some(bus) if is_lekiwi => probe_imu(&mut template, &Wiring::reference(bus)),
        None if is_lekiwi => tracing::info!("no bus is known for an IMU; if there is one, set `i2c` under [body]"),
        Some(bus) => probe_body(&mut template, &Wiring::reference(bus)),
        None => {
            tracing::info!("no bus is known for a servo board; if there is one, give --i2c or set `i2c` under [body]")
        }
    }
    for (table, kind) in [("body", arguments.body.and_then(name_of)), ("arm", arguments.arm.and_then(name_of))] {
        if let Some(kind) = kind {
            template.set(table, "kind", kind);
        }
    }
    new_file.write(with_servo_bus(&template.text, file, arguments)?.as_bytes())?;

    output::line(file.display())?;
    let flag =
        if Some(file) == system_file.as_deref() { String::new() } else { format!(" --config {}", file.display()) };
    tracing::info!("next, `clutch doctor{flag}` says what is still to be done");
    Ok(())
}

fn name_of(choice: impl ValueEnum) -> Option<String> {
    Some(choice.to_possible_value()?.get_name().into())
}

/// Adds the port and the calibration, if the robot that a text describes has Feetech's servos.
fn with_servo_bus(text: &str, file: &Path, arguments: &Arguments) -> Result<String> {
    let robot = Config::parse(text, file)?.robot;
    let has_so101 = robot.body.arm == ArmKind::So101;
    ensure!(has_so101 || arguments.lerobot.is_none(), "--lerobot is for an SO-101; add --body lekiwi, or --arm so101");
    if !has_so101 && robot.body.base != BaseKind::LeKiwi {
        ensure!(arguments.port.is_none(), "--port is for Feetech's servos; add --body lekiwi, or --arm so101");
        return Ok(text.into());
    }
    let found = feetech::find_port(arguments.port.as_deref(), &robot.bus_servos())?;
    let calibration =
        if has_so101 { feetech::find_calibration(arguments.lerobot.as_deref(), found.as_ref())? } else { None };
    ConfigEditor::apply(text, file, |editor| {
        if let Some(found) = &found {
            editor.set("feetech", "port", std::path::absolute(&found.port)?.to_string_lossy().as_ref())?;
        }
        calibration.map_or(Ok(()), |calibration| editor.set_so101_calibration(&calibration))
    })
}

/// The services' configuration, if the package has made its folder.
fn system_file() -> Option<PathBuf> {
    let file = folders::system_configuration();
    file.parent().is_some_and(Path::is_dir).then_some(file)
}

/// The I2C bus on pins 3 and 5 of a Jetson developer kit.
fn header_bus() -> Option<PathBuf> {
    let number = Platform::current().jetson()?.header_bus?;
    Some(format!("/dev/i2c-{number}").into())
}

fn probe_camera(template: &mut Template) {
    let mut cameras = CameraSettings::default().query_capabilities();
    // Cameras that work come first.
    cameras.sort_by_key(Result::is_err);
    match cameras.into_iter().next() {
        Some(Ok(camera)) => {
            tracing::info!("found a camera: {}, {}", camera.path.display(), camera.chosen);
            template.set("capture", "device", camera.path.to_string_lossy().as_ref());
            let size = camera.chosen.size;
            template.set("capture", "resolution", toml_edit::Array::from_iter([size.width as i64, size.height as i64]));
        }
        Some(Err(error)) => tracing::warn!("{error}"),
        None => tracing::warn!("found no camera; the first that is plugged in will be taken"),
    }
}

/// A LeKiwi can do without one.
fn probe_imu(template: &mut Template, wiring: &Wiring) {
    match wiring.probe().imu {
        Ok(()) => template.set("body", "i2c", wiring.bus.to_string_lossy().as_ref()),
        Err(fault) => tracing::warn!("{fault}"),
    }
}

/// A bus without a servo board is left out of the configuration. The mission then drives another base.
fn probe_body(template: &mut Template, wiring: &Wiring) {
    let probe = wiring.probe();
    if let Err(fault) = probe.servos {
        tracing::warn!("{fault}");
        return;
    }
    tracing::info!("found a servo board on {}", wiring.bus.display());
    template.set("body", "i2c", wiring.bus.to_string_lossy().as_ref());
    if let Err(fault) = probe.imu {
        tracing::warn!("{fault}");
    }
    if probe.volts.is_err() {
        tracing::warn!("found no battery monitor, so nothing will send the robot home before its battery is empty");
        template.set("body", "battery_address", 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Config {
        Config::parse(text, Path::new("robot.toml")).unwrap()
    }

    fn uncommented(line: &str) -> &str {
        match line.strip_prefix("# ") {
            Some(rest) if rest.starts_with('[') || rest.split(' ').nth(1) == Some("=") => rest,
            _ => line,
        }
    }

    #[test]
    fn the_untouched_template_gives_the_defaults() {
        assert_eq!(parse(TEMPLATE), Config::default());
    }

    #[test]
    fn the_template_with_its_keys_uncommented_describes_a_whole_robot() {
        // These two keys are alternatives to others, and cannot be given with them.
        let is_alternative = |line: &str| line.starts_with("calibration") || line.starts_with("gstreamer");
        let lines: Vec<&str> = TEMPLATE.lines().map(uncommented).filter(|line| !is_alternative(line)).collect();
        let config = Config::parse_checked(&lines.join("\n")).unwrap();
        assert!(config.rig.is_some());
        assert!(config.pen.is_some());
        assert!(config.robot.wiring.is_some());
        assert!(config.record.is_some());
    }
}
