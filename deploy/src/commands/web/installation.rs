//! A real robot, as the page sets it up: through its configuration, and the commands that an owner would type.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clutch_control::Pen;
use clutch_control::body::ArmKind;
use clutch_inference::Detector;
use clutch_perception::Lens;
use clutch_web::{Console, Installation, Printout, RobotTask, SetupStep};
use toml_edit::Array;

use super::Program;
use crate::commands::send;
use crate::config::{self, Config, ConfigEditor};
use crate::lending::Device;
use crate::output::rounded;
use crate::tested_button;

/// The lens that the page has measured. It lies beside the configuration, and is put to use with the mount.
const LENS_FILE: &str = "lens.yaml";

pub(super) struct RealRobot {
    pub(super) program: Program,
    pub(super) config_file: Option<PathBuf>,
}

impl RealRobot {
    fn file(&self) -> Result<&Path> {
        self.config_file
            .as_deref()
            .context("this robot has no configuration; run `clutch init`, and give it as --config")
    }

    fn config(&self) -> Result<Config> {
        self.config_file.as_deref().map_or(Ok(Config::default()), Config::read)
    }

    /// Edits the configuration while the controller has let go, so that it starts anew with the result.
    fn edit(&self, changes: impl FnOnce(&mut ConfigEditor) -> Result<()>) -> Result<()> {
        let _servos = Device::Servos.borrow(self.file()?)?;
        ConfigEditor::update(self.file()?, changes)
    }

    /// The command for a task, and what it needs.
    fn command_for(&self, task: RobotTask) -> Result<(Command, &'static [Device])> {
        let file = self.file()?;
        let lens = file.with_file_name(LENS_FILE);
        let mut command = self.program.command();
        command.arg("--config").arg(file);
        let (words, devices): (&[&str], &[Device]) = match task {
            RobotTask::Button => (&["calibrate", "button"], &[Device::Servos]),
            RobotTask::Servos => (&["calibrate", "servos"], &[Device::Servos]),
            RobotTask::Lens { .. } => (&["calibrate", "camera", "--overwrite"], &[Device::Camera]),
            RobotTask::Mount { .. } => (&["calibrate", "mount"], &[Device::Camera]),
            RobotTask::Arm if self.config()?.robot.body.arm == ArmKind::So101 => {
                (&["calibrate", "arm"], &[Device::Servos, Device::Camera])
            }
            RobotTask::Arm => (&["calibrate", "arm"], &[Device::Servos]),
            RobotTask::Grip => (&["calibrate", "grip"], &[Device::Servos]),
            RobotTask::Map => (&["map", "--overwrite"], &[Device::Servos]),
        };
        command.args(words);
        match task {
            RobotTask::Lens { fisheye } => {
                command
                    .args(["--lens", if fisheye { "fisheye" } else { "plumb_bob" }, "--out"])
                    .arg(self.staged_lens()?);
            }
            RobotTask::Mount { forward_m } => {
                ensure!((-1.0..=1.0).contains(&forward_m), "the lens must be within a metre of the robot's middle");
                command.arg("--out").arg(file);
                if self.config()?.rig.is_none() {
                    ensure!(lens.exists(), "the mount is measured through a known lens; calibrate the lens first");
                    command.arg("--calibration").arg(lens);
                }
            }
            _ => {}
        }
        Ok((command, devices))
    }

    /// `calibrate camera` never replaces the file that the configuration reads.
    fn staged_lens(&self) -> Result<PathBuf> {
        Ok(self.file()?.with_file_name(format!("new-{LENS_FILE}")))
    }

    /// Puts what a task has measured into the configuration, where its command does not.
    fn keep_result(&self, task: RobotTask) -> Result<()> {
        let file = self.file()?;
        match task {
            RobotTask::Lens { .. } => {
                let lens = file.with_file_name(LENS_FILE);
                std::fs::rename(self.staged_lens()?, &lens)
                    .with_context(|| format!("cannot replace {}", lens.display()))?;
                if !ConfigEditor::has_keys(file, "mount") {
                    return Ok(());
                }
                ConfigEditor::update(file, |editor| {
                    editor.clear_table("camera");
                    editor.set_path("camera", "calibration", &lens)
                })
            }
            RobotTask::Mount { forward_m } => {
                ConfigEditor::update(file, |editor| editor.set("mount", "forward_m", forward_m))
            }
            _ => Ok(()),
        }
    }
}

impl Installation for RealRobot {
    fn is_simulated(&self) -> bool {
        false
    }

    fn program(&self) -> Command {
        self.program.command()
    }

    fn doctor(&self) -> Command {
        let mut command = self.program.command();
        command.arg("doctor").env_remove("NOTIFY_SOCKET");
        command.args(self.config_file.iter().flat_map(|file| ["--config".as_ref(), file.as_os_str()]));
        command
    }

    fn detector(&self) -> Result<Detector> {
        super::review_detector(self.config()?.egg_score)
    }

    fn pen(&self) -> Result<Option<Pen>> {
        Ok(self.config()?.pen)
    }

    fn set_keep_out(&self, zones: &[Vec<[f64; 2]>]) -> Result<()> {
        let Config { pen, map, mission, .. } = self.config()?;
        let mut pen = pen.context("the pen is not mapped yet")?;
        pen.keep_out = zones.into();
        config::check_pen(&pen, map.is_some(), &mission)?;
        let corner = |corner: &[f64; 2]| Array::from_iter(corner.map(|metres| rounded(metres, 3)));
        let zones: Array = zones.iter().map(|zone| zone.iter().map(corner).collect::<Array>()).collect();
        self.edit(|editor| editor.set("pen", "keep_out_m", zones))
    }

    fn charges_off_robot(&self) -> Result<Option<bool>> {
        let power = self.config()?.power;
        Ok(power.charger_gpio_line.is_none().then_some(power.charges_off_robot))
    }

    fn set_charges_off_robot(&self, is_off_robot: bool) -> Result<()> {
        self.edit(|editor| editor.set("power", "charges_off_robot", is_off_robot))
    }

    fn setup_steps(&self) -> Result<Vec<SetupStep>> {
        let Config { rig, pen, robot, stop, .. } = self.config()?;
        let mut steps = Vec::new();
        let mut add = |task, done| steps.push(SetupStep { task, done });
        if let Some(wiring) = stop.button() {
            add(RobotTask::Button, Some(wiring.find().is_ok_and(|line| tested_button::require(&line).is_ok())));
        }
        if robot.has_servos() {
            let has_ranges = robot.body.arm != ArmKind::So101 || robot.has_so101_ranges;
            add(
                RobotTask::Servos,
                Some(has_ranges && robot.hobby_servos().all(|joint| robot.calibrated.contains(&joint))),
            );
        }
        let has_lens = rig
            .as_ref()
            .map_or(self.file()?.with_file_name(LENS_FILE).exists(), |rig| matches!(rig.lens, Lens::Calibrated(_)));
        add(RobotTask::Lens { fisheye: true }, Some(has_lens));
        let forward_m = rig.as_ref().map(|rig| rig.mount.position.x).filter(|&forward| forward != 0.0);
        add(
            RobotTask::Mount { forward_m: forward_m.unwrap_or(robot.body.camera_mount().position.x) },
            Some(rig.is_some()),
        );
        if robot.has_servos() && robot.body.arm != ArmKind::Remote {
            let key =
                if robot.body.arm == ArmKind::So101 { ("feetech", "corrections_deg") } else { ("arm", "offset_m") };
            add(RobotTask::Arm, Some(ConfigEditor::has_key(self.file()?, key.0, key.1)));
            add(RobotTask::Grip, None);
        }
        add(RobotTask::Map, Some(pen.is_some()));
        Ok(steps)
    }

    fn run(&self, task: RobotTask, console: &Console) -> Result<()> {
        let file = self.file()?;
        let (mut command, devices) = self.command_for(task)?;
        let borrow = |devices: &[Device]| devices.iter().map(|device| device.borrow(file)).collect::<Result<Vec<_>>>();
        let _borrowed = borrow(devices)?;
        console.run(&mut command, devices.contains(&Device::Servos))?;
        self.keep_result(task)?;
        // Both nodes start anew with what has been measured.
        let others: Vec<Device> =
            [Device::Servos, Device::Camera].into_iter().filter(|device| !devices.contains(device)).collect();
        borrow(&others).map(drop)
    }

    fn printout(&self, printout: Printout) -> Result<String> {
        super::printout(printout, self.config()?.marker_side)
    }

    fn keep_stop(&self) -> String {
        send::keep_stop(self.config_file.as_deref())
    }
}
