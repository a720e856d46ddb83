//! `clutch train` and `clutch finetune`: they hand over to `clutch-train`, the only program that needs libtorch.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use anyhow::{Result, anyhow, ensure};

use crate::engine::EngineChoice;
use crate::libtorch;
use crate::options::Options;
use crate::shelf::Shelf;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// `--help` lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<OsString>,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    ensure!(options.config.is_none(), "training does not read the robot's configuration; its settings go in --recipe");
    hand_over(libtorch::trainer()?.0, options, arguments)
}

pub fn finetune(options: &Options, arguments: &Arguments) -> Result<()> {
    let (mut trainer, shelf) = (libtorch::trainer()?.0, Shelf::open()?);
    trainer.arg("--finetune").args(options.config.iter().flat_map(|config| ["--config".as_ref(), config.as_os_str()]));
    // It calls this program back to read recordings, and to put its model to use.
    trainer.envs(std::env::current_exe().map(|ours| ("CLUTCH_PROGRAM", ours)));
    trainer.envs(shelf.file_of(&shelf.in_use().sha256).map(|file| ("CLUTCH_MODEL_IN_USE", file)));
    hand_over(trainer, options, arguments)
}

fn hand_over(mut trainer: Command, options: &Options, Arguments { arguments }: &Arguments) -> Result<()> {
    // These were taken as ours if they came before the trainer's own arguments.
    trainer.args(options.model.iter().flat_map(|model| ["--model".as_ref(), model.as_os_str()]));
    trainer.args(options.engine.threads.map(|threads| format!("--threads={threads}")));
    trainer.args((options.engine.choice != EngineChoice::Auto).then(|| format!("--device={}", options.engine.choice)));
    trainer.args(arguments);
    give_way_to(trainer)
}

/// The trainer replaces this process, so that signals and the exit status are its own.
pub fn give_way_to(mut trainer: Command) -> Result<()> {
    let cause = trainer.exec();
    Err(anyhow!("cannot start {} ({cause}); install it again", trainer.get_program().display()))
}
