//! `clutch-train`: labelled photos in, one INT8 ONNX file out. `clutch train` runs this program.
//!
//! A [`recipe`] says what to do. [`architecture`] lays out the layers and [`start`] gives them weights.
//! Then [`run`] loops: the [`loader`] composes scenes, [`gradient`] takes them through [`net`] and
//! [`loss`], and the [`optimiser`] moves the weights. Now and then [`judge`] scores them on held-out
//! photos, and the best so far go through [`quantise`] into the model file. [`mining`] feeds the network's
//! mistakes back into the scenes. A [`checkpoint`] holds all of it.
//!
//! `clutch finetune` runs this program too, with `--finetune` first: [`tune`] puts the same parts together otherwise.

mod architecture;
mod checkpoint;
mod data;
mod device;
mod folder;
mod gradient;
mod judge;
mod loader;
mod loss;
mod memory;
mod mining;
mod net;
mod optimiser;
mod plot;
mod progress;
mod quantise;
mod recipe;
mod run;
mod start;
mod tune;

use std::num::{NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser};
use clutch_dataset::Renaming;

/// Train a network on labelled photos. Run the same command again to resume.
#[derive(Debug, Parser)]
#[command(name = "clutch-train", bin_name = "clutch train", version)]
struct Arguments {
    /// Labelled photos, in any format
    #[arg(value_name = "DIR")]
    data: PathBuf,
    /// The folder for the model, the checkpoint, the curves and the overlays
    #[arg(long, value_name = "RUN")]
    out: PathBuf,
    /// Photos that hold none of the classes: scenes to paste into, and things to tell apart
    #[arg(long, value_name = "DIR")]
    backgrounds: Option<PathBuf>,
    /// Take one of the labels' classes as another, as `background`, or as something to `ignore`
    #[arg(long = "class", value_name = "FROM=TO")]
    classes: Vec<Renaming>,
    /// A TOML file of settings: losses, augmentation, learning rate, sources to hold out
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    /// Starting weights: a Clutch model, ResNet-18 as .safetensors, or `scratch` [default: the bundled model]
    #[arg(long, value_name = "FILE", alias = "model")]
    start: Option<PathBuf>,
    /// Stop after this many steps [default: 2000, unless --minutes is given]
    #[arg(long, value_name = "N")]
    steps: Option<NonZeroU64>,
    /// Stop after this much training; the learning rate then follows the clock
    #[arg(long, value_name = "N", value_parser = recipe::parse_minutes)]
    minutes: Option<f64>,
    /// Where all of the run's randomness comes from
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Where to compute; `auto` says what it chose and why
    #[arg(long, value_enum, default_value_t, alias = "engine")]
    device: device::Choice,
    /// Threads that compute; the result does not depend on it [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Use fewer threads, if need be, to stay under this much memory, such as 1.5G
    #[arg(long, value_name = "SIZE", value_parser = memory::parse_size)]
    max_memory: Option<u64>,
}

/// Into the current folder.
fn write_man_pages() -> anyhow::Result<()> {
    let pages = [Arguments::command(), tune::Arguments::command().name("clutch-finetune")];
    Ok(pages.into_iter().try_for_each(|page| clap_mangen::generate_to(page, "."))?)
}

fn main() -> ExitCode {
    let outcome = match std::env::args_os().nth(1) {
        Some(first) if first == "--finetune" => {
            tune::finetune(&tune::Arguments::parse_from(std::env::args_os().skip(1)))
        }
        // `clutch doctor` and the packaging call these two.
        Some(first) if first == "--device-check" => device::check(),
        Some(first) if first == "--manual" => write_man_pages(),
        _ => run::train(&Arguments::parse()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
