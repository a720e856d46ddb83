//! `clutch init`: a first configuration, from what is plugged in.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clutch_board::Board;
use clutch_control::drivers::Wiring;
use clutch_perception::CameraSettings;

use crate::config::Config;
use crate::options::Options;
use crate::{folders, output};

/// Every key is a comment in it, until something is found for it.
const TEMPLATE: &str = include_str!("../../package/clutch/usr/share/clutch/robot.toml");

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// The new file [default: --config; or /etc/clutch/robot.toml where the package is installed; or robot.toml]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The bus to look for the servo board on [default: pins 3 and 5 of a Jetson developer kit]
    #[arg(long, value_name = "DEVICE")]
    i2c: Option<PathBuf>,
    /// Write nothing, and only check the file that is there
    #[arg(long, conflicts_with = "i2c")]
    check: bool,
}

struct Draft(String);

impl Draft {
    /// Gives a key of the template a value. Its remark stays.
    fn set(&mut self, key: &str, value: impl Into<toml_edit::Value>) {
        let start = self.0.find(&format!("\n# {key} = ")).expect("the template has each key that is found") + 1;
        let line = self.0[start..].lines().next().unwrap_or_default();
        let end = start + line.find("  #").map_or(line.len(), |remark| line[..remark].trim_end().len());
        self.0.replace_range(start..end, &format!("{key} = {}", value.into()));
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let system = Some(folders::system_configuration()).filter(|file| file.parent().is_some_and(Path::is_dir));
    let file = arguments.out.clone().or(options.config.clone()).or(system.clone()).unwrap_or("robot.toml".into());
    if arguments.check {
        return Config::read(&file).map(drop);
    }
    ensure!(
        !file.exists(),
        "{} is there already, and is kept; move it away, or name another with --out",
        file.display()
    );
    let mut draft = Draft(TEMPLATE.into());
    find_camera(&mut draft);
    let header =
        Board::here().jetson().and_then(|jetson| jetson.header_bus).map(|bus| format!("/dev/i2c-{bus}").into());
    match arguments.i2c.clone().or(header) {
        Some(bus) => find_body(&mut draft, Wiring::on(bus)),
        None => {
            tracing::info!("no bus is known for a servo board; if there is one, give --i2c or set `i2c` under [body]")
        }
    }
    Config::parse(&draft.0, &file)?;
    output::file(&file, draft.0.as_bytes())?;
    output::line(file.display())?;
    let flag = if Some(&file) == system.as_ref() { String::new() } else { format!(" --config {}", file.display()) };
    tracing::info!("next, `clutch doctor{flag}` says what is still to be done");
    Ok(())
}

fn find_camera(draft: &mut Draft) {
    let mut surveys = CameraSettings::default().survey();
    surveys.sort_by_key(Result::is_err);
    match surveys.into_iter().next() {
        Some(Ok(camera)) => {
            tracing::info!("found a camera: {}, {}", camera.path.display(), camera.chosen);
            draft.set("device", camera.path.to_string_lossy().as_ref());
            let sides = [camera.chosen.size.width, camera.chosen.size.height];
            draft.set("resolution", toml_edit::Array::from_iter(sides.map(|side| side as i64)));
        }
        Some(Err(error)) => tracing::warn!("{error}"),
        None => tracing::warn!("found no camera; the first that is plugged in will be taken"),
    }
}

/// A bus without a servo board is left out: the mission then drives another base.
fn find_body(draft: &mut Draft, wiring: Wiring) {
    let probe = wiring.probe();
    if let Err(fault) = probe.servos {
        return tracing::warn!("{fault}");
    }
    tracing::info!("found a servo board on {}", wiring.bus.display());
    draft.set("i2c", wiring.bus.to_string_lossy().as_ref());
    probe.imu.unwrap_or_else(|fault| tracing::warn!("{fault}"));
    if probe.volts.is_err() {
        tracing::warn!("found no battery monitor, so nothing will send the robot home before its battery is empty");
        draft.set("battery_address", 0);
    }
}

#[test]
fn the_template_is_whole_with_its_keys_left_out_and_with_them_filled_in() {
    assert_eq!(Config::parse(TEMPLATE, "it".as_ref()).unwrap(), Config::default());
    let is_setting = |line: &&str| line.starts_with('[') || line.split(' ').nth(1) == Some("=");
    let lines = TEMPLATE.lines().map(|line| line.strip_prefix("# ").filter(is_setting).unwrap_or(line));
    let lines = lines.filter(|line| !["calibration", "gstreamer"].iter().any(|other_way| line.starts_with(other_way)));
    let config = Config::parse(&lines.collect::<Vec<_>>().join("\n"), "it".as_ref()).unwrap();
    assert!(config.rig.is_some() && config.pen.is_some() && config.robot.wiring.is_some() && config.record.is_some());
}
