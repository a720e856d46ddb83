//! What the page needs of the robot's configuration and its commands. A real and a simulated robot each provide it.

use std::process::Command;

use anyhow::Result;
use clutch_control::Pen;
use clutch_inference::Detector;
use serde::Serialize;

use crate::{Console, RobotTask};

/// A step of the set-up that this robot needs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct SetupStep {
    /// What does it.
    #[serde(flatten)]
    pub task: RobotTask,
    /// Whether it has been done; `None` if that cannot be told.
    pub done: Option<bool>,
}

/// Something to print at its true size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Printout {
    /// The marker with this number.
    Marker(u32),
    /// The chessboard, for the camera.
    Board,
    /// The card that an SO-101 shows to the camera.
    Card,
}

/// A robot's configuration, and the program that sets it up. Each call may block.
pub trait Installation: Send + Sync {
    /// Whether the robot is simulated.
    fn is_simulated(&self) -> bool;

    /// The program `clutch`.
    fn program(&self) -> Command;

    /// `clutch doctor`, with the flags that name this robot.
    fn doctor(&self) -> Command;

    /// The model in use, on one thread of the processor.
    fn detector(&self) -> Result<Detector>;

    /// `None` until the pen has been mapped or described.
    fn pen(&self) -> Result<Option<Pen>>;

    /// Replaces the keep-out zones of a robot at rest.
    fn set_keep_out(&self, zones: &[Vec<[f64; 2]>]) -> Result<()>;

    /// Whether the battery is taken out to be charged. `None` if the robot senses its charger, so that nobody is asked.
    fn charges_off_robot(&self) -> Result<Option<bool>>;

    /// Sets that, for a robot at rest.
    fn set_charges_off_robot(&self, is_off_robot: bool) -> Result<()>;

    /// The steps from a new robot to its first mission, in order.
    fn setup_steps(&self) -> Result<Vec<SetupStep>>;

    /// Carries out one of them, on a robot at rest.
    fn run(&self, task: RobotTask, console: &Console) -> Result<()>;

    /// An SVG file.
    fn printout(&self, printout: Printout) -> Result<String>;

    /// Leaves a stop where a controller that does not answer will find it, and says how that went.
    fn keep_stop(&self) -> String;
}
