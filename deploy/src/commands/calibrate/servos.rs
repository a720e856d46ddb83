//! `clutch calibrate servos`: each hobby servo's zero, direction and limits, with only that one switched on.

use std::ops::RangeInclusive;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use clutch_bus::Bus;
use clutch_control::arm_calibration::CalibrationError;
use clutch_control::body::spotmicro::{FIRST_ARM_JOINT, JOINT_NAMES};
use clutch_control::drivers::{Pca9685, Wiring};
use clutch_control::servo_calibration::ServoCalibration;
use clutch_control::{CONTROL_PERIOD, Servos, Supervisor};
use toml_edit::Array;

use crate::config::{Config, ConfigEditor};
use crate::options::Options;
use crate::output::rounded;
use crate::prompt::Prompt;

/// How a joint is described to the user.
struct JointDescription {
    zero_pose: &'static str,
    /// What a greater angle does.
    positive_motion: &'static str,
}

const LEG_JOINTS: [JointDescription; 3] = [
    JointDescription {
        zero_pose: "the leg hangs straight down, seen from the front",
        positive_motion: "swing the foot to the robot's left",
    },
    JointDescription {
        zero_pose: "the thigh points 45° back from straight down",
        positive_motion: "swing the knee backwards and up",
    },
    JointDescription { zero_pose: "the shin is square to the thigh", positive_motion: "straighten the leg" },
];
const ARM_JOINTS: [JointDescription; 4] = [
    JointDescription {
        zero_pose: "the arm points to the robot's left",
        positive_motion: "turn the arm towards the tail",
    },
    JointDescription { zero_pose: "the upper arm points 45° up from level", positive_motion: "raise the arm" },
    JointDescription { zero_pose: "the forearm is square to the upper arm", positive_motion: "straighten the arm" },
    JointDescription {
        zero_pose: "each jaw is a quarter turn of its pinion from shut: 63 mm apart, on the reference arm",
        positive_motion: "open the jaws",
    },
];
/// The name for all joints of the SO-101, which are calibrated together.
const SO101: &str = "so101";

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only these; `so101` stands for all joints of that arm [default: those that are not calibrated yet]
    #[arg(value_name = "SERVO", value_parser = PossibleValuesParser::new(JOINT_NAMES.into_iter().chain([SO101])))]
    servos: Vec<String>,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let config = options.config()?;
    let file = super::file_with_servos(options, &config)?;
    // Holding the controller's port keeps a controller from driving the same servos.
    let bus = Bus::open(Some(config.bus.endpoint), None)?;
    let prompt = Prompt::start()?;
    if config.robot.link.is_some() {
        super::bus_servos::run(&config.robot, file, arguments.servos.iter().any(|name| name == SO101), &prompt)?;
    }
    if let Some(wiring) = config.robot.servo_board() {
        calibrate_board(&config, wiring, arguments, file, &bus, &prompt)?;
    }
    tracing::info!(
        "{} is up to date; to calibrate a servo again, give its name, or `{SO101}` for that arm",
        file.display()
    );
    Ok(())
}

fn calibrate_board(
    config: &Config,
    wiring: &Wiring,
    arguments: &Arguments,
    file: &Path,
    bus: &Bus,
    prompt: &Prompt,
) -> Result<()> {
    let mut board = wiring.open_servos()?;
    let mut supervisor = Supervisor::for_calibration(config.stop.open()?, bus)?;
    ensure!(
        board.commanded_angles()?.is_none(),
        "the servos are holding a pose; run `clutch control`, which lays the robot down"
    );

    let is_selected = |joint: &usize| {
        if arguments.servos.is_empty() {
            !config.robot.calibrated.contains(joint)
        } else {
            arguments.servos.iter().any(|name| name == JOINT_NAMES[*joint])
        }
    };
    let mut outcome = Ok(());
    for joint in config.robot.hobby_servos().filter(is_selected) {
        let servo = ServoCalibration::new(joint, wiring.channels[joint]);
        let dialogue = Dialogue { board: &mut board, supervisor: &mut supervisor, prompt, servo };
        outcome = dialogue.run(&config.robot.body.spotmicro.limits[joint], file);
        if outcome.is_err() {
            break;
        }
    }
    // The servos are switched off after a failure too.
    let released = board.switch_off();
    outcome?;
    Ok(released?)
}

/// The questions and movements that calibrate one servo.
struct Dialogue<'a> {
    board: &'a mut Pca9685,
    supervisor: &'a mut Supervisor,
    prompt: &'a Prompt,
    servo: ServoCalibration,
}

impl Dialogue<'_> {
    /// Leads the user through the steps, and saves the results in `file`. `limits` are those so far, in radians.
    fn run(mut self, limits: &RangeInclusive<f64>, file: &Path) -> Result<()> {
        let name = JOINT_NAMES[self.servo.joint()];
        let warning = format!(
            "{name}, on channel {}, will jump to its zero; with the robot on a stand and its legs free, press Enter",
            self.servo.channel().number
        );
        self.prompt.wait_for_enter(&warning, || wait_one_tick(self.supervisor))?;

        self.find_zero()?;
        self.find_direction()?;
        let min = self.find_limit("least", *limits.start(), self.servo.lower_limit_range())?;
        let max = self.find_limit("greatest", *limits.end(), self.servo.upper_limit_range())?;
        self.board.switch_off()?;

        let table = format!("servos.{name}");
        let channel = self.servo.channel();
        ConfigEditor::update(file, |editor| {
            editor.set(&table, "zero_us", channel.zero_pulse)?;
            editor.set(&table, "us_per_deg", rounded(channel.microseconds_per_degree(), 3))?;
            editor.set(&table, "limits_deg", Array::from_iter([min, max]))
        })
    }

    fn find_zero(&mut self) -> Result<()> {
        let pose = self.description().zero_pose;
        let question = format!("type microseconds to add, such as 40 or -10, until {pose}; then only Enter");
        loop {
            self.move_to(self.servo.channel().zero_pulse)?;
            let Some(change) = self.ask_number(&question, -500.0..=500.0)? else { return Ok(()) };
            self.servo.shift_zero(change);
        }
    }

    fn find_direction(&mut self) -> Result<()> {
        self.move_to(self.servo.direction_test_pulse())?;
        let question = format!("did that {}?", self.description().positive_motion);
        let moved_as_expected = self.prompt.ask_yes_or_no(&question, || wait_one_tick(self.supervisor))?;
        if !moved_as_expected {
            self.servo.reverse();
        }
        Ok(())
    }

    /// `old_limit` is in radians. `allowed` and the result are in degrees, as the user types them.
    fn find_limit(&mut self, side: &str, old_limit: f64, allowed: RangeInclusive<f64>) -> Result<f64> {
        let zero = self.servo.zero_degrees();
        let mut limit = rounded(old_limit.to_degrees(), 1);
        self.move_to(self.servo.pulse_for(zero))?;
        loop {
            let question = format!(
                "its {side} angle is {limit:.0}°, and its zero {zero:.0}°; type degrees to go there and make that the \
                 limit, or only Enter"
            );
            let Some(typed) = self.ask_number(&question, allowed.clone())? else { return Ok(limit) };
            limit = typed;
            self.move_to(self.servo.pulse_for(limit))?;
        }
    }

    /// Changes the pulse slowly. Ctrl-C ends the movement, and the next question then ends the calibration.
    fn move_to(&mut self, target_pulse: f64) -> Result<()> {
        while !self.prompt.interrupted().load(Relaxed) {
            wait_one_tick(self.supervisor)?;
            self.board.send(self.servo.step_towards(target_pulse))?;
            if self.servo.has_reached(target_pulse) {
                break;
            }
        }
        Ok(())
    }

    /// Gives `None` if the user only presses Enter.
    fn ask_number(&mut self, question: &str, range: RangeInclusive<f64>) -> Result<Option<f64>> {
        self.prompt.ask_number(question, range, || wait_one_tick(self.supervisor))
    }

    fn description(&self) -> &'static JointDescription {
        let joint = self.servo.joint();
        if joint < FIRST_ARM_JOINT {
            &LEG_JOINTS[joint % LEG_JOINTS.len()]
        } else {
            &ARM_JOINTS[joint - FIRST_ARM_JOINT]
        }
    }
}

/// It fails after a stop, so that a servo that strains while an answer is awaited can be switched off with the button.
pub(super) fn wait_one_tick(supervisor: &mut Supervisor) -> Result<()> {
    std::thread::sleep(CONTROL_PERIOD);
    ensure!(supervisor.poll().is_working(), CalibrationError::Halted);
    Ok(())
}
