//! `clutch calibrate grip`: taking one egg from a place that the user gives, to try the arm before a mission.

use anyhow::{Result, bail};
use clutch_bus::messages::{Grasp, Vector3};
use clutch_control::body::GraspResult;

use crate::options::{Options, parse_within};
use crate::output;
use crate::prompt::Prompt;

#[derive(Debug, clap::Args)]
#[command(allow_negative_numbers = true)]
pub struct Arguments {
    /// How far ahead of the robot's middle the egg's middle is [default: the mission's reach]
    #[arg(long, value_name = "METRES", value_parser = parse_ahead)]
    ahead: Option<f64>,
    /// How far to the left it is
    #[arg(long, value_name = "METRES", default_value_t = 0.0, value_parser = parse_left)]
    left: f64,
    /// The egg's width [default: `width_m` under [eggs]]
    #[arg(long, value_name = "METRES", value_parser = parse_width)]
    width: Option<f64>,
    /// Its long axis, to the left of straight ahead
    #[arg(long, value_name = "DEGREES", default_value_t = 0.0, value_parser = parse_heading)]
    heading: f64,
}

fn parse_ahead(text: &str) -> Result<f64, &'static str> {
    parse_within(text, 0.26..=0.45).ok_or("give metres from 0.26 to 0.45")
}

fn parse_left(text: &str) -> Result<f64, &'static str> {
    parse_within(text, -0.1..=0.1).ok_or("give metres from -0.1 to 0.1")
}

fn parse_width(text: &str) -> Result<f64, &'static str> {
    parse_within(text, 0.03..=0.06).ok_or("give metres from 0.03 to 0.06")
}

fn parse_heading(text: &str) -> Result<f64, &'static str> {
    parse_within(text, -180.0..=180.0).ok_or("give degrees from -180 to 180")
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let config = options.checked_config()?;
    let width = arguments.width.unwrap_or(config.egg_width);
    let position = Vector3 { x: arguments.ahead.unwrap_or(config.mission.reach), y: arguments.left, z: width / 2.0 };
    let grasp =
        Grasp { position, width: width as f32, heading: arguments.heading.to_radians() as f32, ..Grasp::default() };
    let (_bus, mut trial) = super::arm::open(&config, position)?;
    let prompt = Prompt::start()?;

    let instruction = format!(
        "lay an egg {} m ahead of the robot's middle and {} m to its left, with its long axis {}° to the left; Enter makes the \
         arm take it",
        position.x, position.y, arguments.heading
    );
    prompt.wait_for_enter(&instruction, || Ok(trial.rest()?))?;
    let outcome = trial.pick_and_stow(grasp, config.mission.pockets, prompt.interrupted());
    trial.lie_down();
    let (pocket, result) = outcome?;
    match result {
        None => output::line(format_args!("the arm has been to pocket {}", pocket + 1))?,
        Some(GraspResult::Held) => {
            output::line(format_args!("the jaws held the egg until it was in pocket {}", pocket + 1))?
        }
        Some(GraspResult::Empty) => {
            bail!("the jaws missed the egg, or lost it; check its place, and run `clutch calibrate arm`")
        }
        Some(GraspResult::Obstructed) => {
            bail!("the arm did not get there; lay the egg nearer, with nothing in the way")
        }
    }
    if prompt.ask_yes_or_no("have you taken the egg out again?", || Ok(trial.rest()?))? {
        trial.mark_empty(pocket);
    }
    Ok(())
}
