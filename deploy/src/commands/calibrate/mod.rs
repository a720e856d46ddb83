//! `clutch calibrate`: measuring the camera, the servos and the arm, trying the grip and the stop button, and printing what that needs.

mod arm;
mod bus_servos;
mod button;
mod grip;
mod hand_eye;
mod lens;
mod live;
mod markers;
mod mount;
mod servos;

use std::path::Path;

use anyhow::{Result, bail};
use clutch_perception::calibration::Chessboard;
use clutch_platform::{OutputKind, OutputPath};

use crate::config::Config;
use crate::options::{Options, parse_pair, parse_within};

/// The board of the flags' defaults.
pub const DEFAULT_BOARD: Chessboard = Chessboard { corners: [9, 6], square: 0.025 };

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Measure the lens, from photos of the board or live, and write it as ROS camera YAML
    Camera(lens::Arguments),
    /// Measure the camera's height, pitch and roll, from the board lying on the floor
    Mount(mount::Arguments),
    /// Test the stop button, which the robot trusts only after that
    Button(button::Arguments),
    /// Find each servo's zero and limits, and put them into --config; give new bus servos their ids
    Servos(servos::Arguments),
    /// Find the jaws' place in the picture, and put it into --config
    Arm(arm::Arguments),
    /// Try the arm on one egg, at a place that you give
    Grip(grip::Arguments),
    /// Write the markers for the pen's walls, to print
    Markers(markers::Arguments),
}

#[derive(Debug, clap::Args)]
struct BoardFlags {
    /// The corners where four squares meet, each way: one fewer than the squares
    #[arg(long, value_name = "AxB", default_value = "9x6", value_parser = parse_corners)]
    board: [usize; 2],
    /// The side of a square, as printed
    #[arg(long, value_name = "METRES", default_value_t = DEFAULT_BOARD.square, value_parser = parse_square)]
    square: f64,
    /// Only write the board to print, as SVG
    #[arg(long, value_name = "FILE")]
    print: Option<OutputPath>,
}

fn parse_corners(text: &str) -> Result<[usize; 2], &'static str> {
    parse_pair(text, 3..=30).ok_or("give two numbers from 3 to 30, such as 9x6")
}

fn parse_square(text: &str) -> Result<f64, &'static str> {
    parse_within(text, 0.003..=0.5).ok_or("give metres from 0.003 to 0.5: 0.025 for 25 mm")
}

impl BoardFlags {
    fn board(&self) -> Chessboard {
        Chessboard { corners: self.board, square: self.square }
    }

    /// What to check if no board is found in an image.
    fn advice(&self) -> String {
        let [across, down] = self.board;
        format!(
            "all of it must show, with {}x{} squares, which is a board of {across}x{down} inner corners",
            across + 1,
            down + 1
        )
    }
}

/// The configuration's file, which gets the results. It must say where the servos are.
fn file_with_servos<'a>(options: &'a Options, config: &Config) -> Result<&'a Path> {
    match &options.config {
        Some(file) if config.robot.has_servos() => Ok(file),
        _ => bail!(
            "no servo board is known; give --config, with the bus as `i2c` under [body], or as `port` under [feetech]"
        ),
    }
}

pub fn run(options: &Options, command: &Command) -> Result<()> {
    if let Command::Camera(lens::Arguments { flags, .. }) | Command::Mount(mount::Arguments { flags, .. }) = command
        && let Some(file) = &flags.print
    {
        return Ok(options.outputs.write(file, OutputKind::Printout, flags.board().to_svg().as_bytes())?);
    }
    match command {
        Command::Camera(arguments) => lens::run(options, arguments),
        Command::Mount(arguments) => mount::run(options, arguments),
        Command::Button(arguments) => button::run(options, arguments),
        Command::Servos(arguments) => servos::run(options, arguments),
        Command::Arm(arguments) => arm::run(options, arguments),
        Command::Grip(arguments) => grip::run(options, arguments),
        Command::Markers(arguments) => markers::run(options, arguments),
    }
}
