//! `clutch calibrate servos`: each servo's zero, direction and limits, with only that one switched on.

use anyhow::{Context, Result, ensure};
use clutch_bus::Bus;
use clutch_control::body::JOINTS;
use clutch_control::drivers::{Channel, Pca9685};
use clutch_control::{Controller, Mode, Orders, Servos};
use toml_edit::Value;

use super::dialogue::{Dialogue, number_or_nothing};
use crate::config::Edit;
use crate::options::Options;
use crate::output::rounded;

/// A servo is moved by so many microseconds a tick, slowly enough to be stopped by hand.
const PACE: f64 = 10.0;
/// So many degrees show which way it turns.
const NUDGE: f64 = 15.0;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Only these [default: those that are not calibrated yet]
    #[arg(value_name = "SERVO", value_parser = JOINTS)]
    servos: Vec<String>,
}

/// The pose at a joint's zero, and what a greater angle does.
fn words(joint: usize) -> [&'static str; 2] {
    let leg = [
        ["the leg hangs straight down, seen from the front", "swing the foot to the robot's left"],
        ["the thigh points 45° back from straight down", "swing the knee backwards and up"],
        ["the shin is square to the thigh", "straighten the leg"],
    ];
    let arm = [
        ["the arm points to the robot's left", "turn the arm towards the tail"],
        ["the upper arm points 45° up from level", "raise the arm"],
        ["the forearm is square to the upper arm", "straighten the arm"],
        ["each jaw is a quarter turn of its pinion from shut: 63 mm apart, on the reference arm", "open the jaws"],
    ];
    if joint < 12 { leg[joint % 3] } else { arm[joint - 12] }
}

fn pause() -> Result<()> {
    std::thread::sleep(Controller::PERIOD);
    Ok(())
}

/// One servo that is switched on.
struct Bench<'a> {
    board: &'a mut Pca9685,
    orders: &'a mut Orders,
    dialogue: &'a Dialogue,
    joint: usize,
    pulse: f64,
}

impl Bench<'_> {
    /// Moves it to a pulse, and then takes an answer.
    fn ask<T>(&mut self, pulse: f64, question: &str, understand: impl Fn(&str) -> Option<T>) -> Result<T> {
        while !self.dialogue.is_interrupted() {
            ensure!(self.orders.mode() == Mode::Working, super::HALTED);
            self.pulse += (pulse - self.pulse).clamp(-PACE, PACE);
            self.board.send(std::array::from_fn(|joint| (joint == self.joint).then_some(self.pulse)))?;
            if (self.pulse - pulse).abs() < 1e-6 {
                break;
            }
            pause()?;
        }
        self.dialogue.ask(question, understand, pause)
    }

    fn calibrate(&mut self, channel: &mut Channel, limits: &mut [f64; 2]) -> Result<()> {
        let [pose, motion] = words(self.joint);
        let question = format!("type microseconds to add, such as 40 or -10, until {pose}; then only Enter");
        while let Some(more) = self.ask(channel.zero.1, &question, number_or_nothing(-500.0..=500.0))? {
            channel.zero.1 = (channel.zero.1 + more).clamp(*Channel::PULSES.start(), *Channel::PULSES.end());
        }
        let yes_or_no = |answer: &str| [["n", "no"], ["y", "yes"]].iter().position(|words| words.contains(&answer));
        if self.ask(
            channel.pulse(channel.zero.0 + NUDGE.to_radians()),
            &format!("did that {motion}? y or n"),
            yes_or_no,
        )? == 0
        {
            channel.gain = -channel.gain;
        }
        let zero = channel.zero.0.to_degrees();
        for (limit, side, range) in [(0, "least", zero - 135.0..=zero), (1, "greatest", zero..=zero + 135.0)] {
            let mut angle = zero;
            let question = |limit: f64| {
                format!(
                    "its {side} angle is {limit:.0}°, and its zero {zero:.0}°; type degrees to go there and make that the limit, or only Enter"
                )
            };
            while let Some(typed) =
                self.ask(channel.pulse(angle.to_radians()), &question(limits[limit]), number_or_nothing(range.clone()))?
            {
                (angle, limits[limit]) = (typed, typed);
            }
        }
        Ok(())
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (config, advice) = (options.config()?, "give --config, with the bus as `i2c` under [body]");
    let (file, wiring) = options
        .config
        .as_ref()
        .zip(config.robot.wiring.as_ref())
        .with_context(|| format!("no servo board is known; {advice}"))?;
    // Holding the controller's port keeps a controller from driving the same servos.
    let (bus, mut board, dialogue) =
        (Bus::open(Some(config.endpoint), None)?, wiring.open_servos()?, Dialogue::start()?);
    let mut orders = config.stop.orders(&bus, Mode::Working)?;
    ensure!(board.held()?.is_none(), "the servos are holding a pose; run `clutch control`, which lays the robot down");
    let is_wanted = |joint: &usize| match arguments.servos.is_empty() {
        true => !config.robot.calibrated.contains(joint),
        false => arguments.servos.iter().any(|name| name == JOINTS[*joint]),
    };
    let mut calibrate = |joint: usize| {
        let (mut channel, name, limits) = (wiring.channels[joint], JOINTS[joint], &config.robot.body.limits[joint]);
        let ready = format!(
            "{name}, on channel {}, will jump to its zero; with the robot on a stand and its legs free, press Enter",
            channel.number
        );
        dialogue.ask(&ready, |_| Some(()), pause)?;
        let mut limits = [limits.start(), limits.end()].map(|limit| rounded(limit.to_degrees(), 1));
        Bench { board: &mut board, orders: &mut orders, dialogue: &dialogue, joint, pulse: channel.zero.1 }
            .calibrate(&mut channel, &mut limits)?;
        board.release()?;
        let keys: [(_, Value); 3] = [
            ("zero_us", channel.zero.1.into()),
            ("us_per_deg", rounded(channel.gain.to_radians(), 3).into()),
            ("limits_deg", limits.into_iter().collect()),
        ];
        Edit::apply(file, |edit| {
            keys.into_iter().try_for_each(|(key, value)| edit.set(&format!("servos.{name}"), key, value))
        })
    };
    let calibrated = (0..JOINTS.len()).filter(is_wanted).try_for_each(&mut calibrate);
    calibrated.and(board.release().map_err(Into::into))?;
    tracing::info!("{} is up to date; name a servo to calibrate it again", file.display());
    Ok(())
}
