//! The robot's own base and arm, as several tables describe them, and opening their hardware.

use std::ops::Range;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clutch_control::Hardware;
use clutch_control::body::so101::So101;
use clutch_control::body::spotmicro::{FIRST_ARM_JOINT, JOINT_NAMES, SpotMicro};
use clutch_control::body::{ArmKind, BaseKind, BodyConfig};
use clutch_control::drivers::Wiring;
use clutch_control::drivers::feetech::{ARM_SERVOS, SerialLink, Servo, WHEEL_SERVOS};
use clutch_control::guard::GuardProcess;

use super::file::ConfigFile;
use super::servos;
use super::source::Source;

#[derive(Clone, Debug, PartialEq)]
pub struct RobotConfig {
    pub body: BodyConfig,
    /// `None` if the file names no I2C bus.
    pub wiring: Option<Wiring>,
    /// The hobby servos whose zero has been measured.
    pub calibrated: Vec<usize>,
    /// `None` if the file names no port for Feetech's servos.
    pub link: Option<SerialLink>,
    /// Whether the file has the SO-101's ranges.
    pub has_so101_ranges: bool,
}

impl Default for RobotConfig {
    /// Another program drives it.
    fn default() -> Self {
        let body = BodyConfig::new(BaseKind::Remote, ArmKind::Remote);
        Self { body, wiring: None, calibrated: Vec::new(), link: None, has_so101_ranges: false }
    }
}

impl RobotConfig {
    pub(super) fn from_file(source: &Source, file: &ConfigFile) -> Result<Self> {
        let mut wiring = file.body.to_wiring(source)?;
        let base = file.body.kind();
        let mut body = BodyConfig::new(base, file.arm.kind.map_or(base.usual_arm(), ArmKind::from));
        file.body.apply_to(source, &mut body)?;
        file.arm.apply_to(source, &mut body)?;
        body.spotmicro.gait = file.gait.to_gait(source)?;
        let calibrated = servos::apply(source, &file.servos, &mut wiring, &mut body.spotmicro)?;
        let calibration = file.feetech.calibration(source)?;
        body.so101.calibration = calibration.unwrap_or(body.so101.calibration);

        let wiring = file.body.i2c.is_some().then_some(wiring);
        let robot = Self {
            body,
            wiring,
            calibrated,
            link: file.feetech.link(source)?,
            has_so101_ranges: calibration.is_some(),
        };
        source.require(
            robot.link.is_none() || !robot.bus_servos().is_empty(),
            "feetech.port",
            r#"no part uses this port; set `kind = "lekiwi"` under [body], or `kind = "so101"` under [arm]"#,
        )?;
        Ok(robot)
    }

    /// The channels of the servo board that it uses, as indices of joints.
    pub fn hobby_servos(&self) -> Range<usize> {
        let first = if self.body.base == BaseKind::SpotMicro { 0 } else { FIRST_ARM_JOINT };
        first..if self.body.arm == ArmKind::Sprung { JOINT_NAMES.len() } else { FIRST_ARM_JOINT }
    }

    /// Feetech's servos that it uses.
    pub fn bus_servos(&self) -> Vec<Servo> {
        let arm = ARM_SERVOS.into_iter().filter(|_| self.body.arm == ArmKind::So101);
        arm.chain(WHEEL_SERVOS.into_iter().filter(|_| self.body.base == BaseKind::LeKiwi)).collect()
    }

    /// The wiring of its servo board, if it uses one.
    pub fn servo_board(&self) -> Option<&Wiring> {
        self.wiring.as_ref().filter(|_| !self.hobby_servos().is_empty())
    }

    /// Whether this program drives any servo of it.
    pub fn has_servos(&self) -> bool {
        self.servo_board().is_some() || self.link.is_some()
    }

    /// The body that the file describes. Dimensions of the walker describe it even if it is not wired.
    pub fn described_body(&self) -> BodyConfig {
        let is_remote = self.body.base == BaseKind::Remote && self.body.arm == ArmKind::Remote;
        if is_remote && self.body.spotmicro != SpotMicro::default() {
            self.simulated_body(None, None)
        } else {
            self.body.clone()
        }
    }

    /// The body for a simulation: of the kinds that are asked for, or else of the file's, or else the walker.
    pub fn simulated_body(&self, base: Option<BaseKind>, arm: Option<ArmKind>) -> BodyConfig {
        let own = &self.body;
        let base = base.or((own.base != BaseKind::Remote).then_some(own.base)).unwrap_or_default();
        let arm =
            arm.or((base == own.base && own.arm != ArmKind::Remote).then_some(own.arm)).unwrap_or(base.usual_arm());
        let mut body = BodyConfig::new(base, arm);
        body.spotmicro = own.spotmicro.clone();
        body.max_tilt = own.max_tilt;
        // The simulated SO-101 has its own calibration and its own pads.
        if base == own.base {
            body.so101 = So101::on_deck(own.so101.deck);
            body.so101.pockets.clone_from(&own.so101.pockets);
            body.so101.grip_force = own.so101.grip_force;
        }
        body
    }

    /// Opens the parts that its base and its arm need, once they are calibrated.
    pub fn open(&self) -> Result<Hardware> {
        self.check_hobby_servos()?;
        self.check_so101()?;
        let mut hardware = Hardware::default();
        if !self.hobby_servos().is_empty() {
            let wiring = self.wiring.as_ref().context("no servo board is known; set its bus as `i2c` under [body]")?;
            hardware.servos = Some(Box::new(wiring.open_servos()?));
        }
        if let Some(wiring) = self.wiring.as_ref().filter(|_| self.body.base != BaseKind::Remote) {
            hardware.imu = Some(wiring.open_imu()?);
            hardware.battery = if self.body.base == BaseKind::SpotMicro { wiring.open_battery()? } else { None };
        }
        if !self.bus_servos().is_empty() {
            hardware.servo_bus = Some(self.require_link()?.open()?);
        }
        if self.body.base == BaseKind::LeKiwi {
            let mut guard =
                Command::new(std::env::current_exe().context("cannot find this program, to start the wheels' guard")?);
            guard.args(["guard", "--wheels-on"]).arg(&self.require_link()?.port);
            hardware.watchdog = Some(Box::new(GuardProcess::start(guard)?));
        }
        Ok(hardware)
    }

    pub fn require_link(&self) -> Result<&SerialLink> {
        self.link
            .as_ref()
            .context("the servos' port is not known; plug their board in, and set it as `port` under [feetech]")
    }

    /// Uncalibrated servos would make the robot fall over.
    pub fn check_hobby_servos(&self) -> Result<()> {
        let uncalibrated: Vec<&str> = self
            .hobby_servos()
            .filter(|joint| !self.calibrated.contains(joint))
            .map(|joint| JOINT_NAMES[joint])
            .collect();
        let names = if uncalibrated.len() == JOINT_NAMES.len() { "all".into() } else { uncalibrated.join(", ") };
        ensure!(uncalibrated.is_empty(), "these servos are not calibrated: {names}; run `clutch calibrate servos`");
        Ok(())
    }

    /// An uncalibrated arm would strike the basket and the eggs.
    pub fn check_so101(&self) -> Result<()> {
        if self.body.arm == ArmKind::So101 {
            self.check_so101_ranges()?;
            ensure!(self.body.so101.is_corrected(), "the camera has not measured the arm; run `clutch calibrate arm`");
        }
        Ok(())
    }

    pub fn check_so101_ranges(&self) -> Result<()> {
        ensure!(self.has_so101_ranges, "the arm's ranges are not known; run `clutch calibrate servos`");
        Ok(())
    }
}
