//! `clutch-train`: labelled photos in, one INT8 ONNX file out. `clutch train` runs this program.
//!
//! A [`recipe`] says what to do. [`architecture`] lays out the layers and [`start`] gives them weights.
//! Then the [`trainer`] loops: the [`loader`] composes scenes, [`gradient`] takes them through [`net`] and [`loss`],
//! the ranks of the [`crew`] average that, and the [`optimiser`] moves the weights. [`mining`] feeds the network's
//! mistakes back into the scenes. Now and then the [`examiner`] has the [`judge`] score the weights on held-out photos,
//! and takes the best so far through [`quantise`] into the model file. A [`checkpoint`] holds all of it.
//!
//! A [`job`] is one such [`run`], or a [`population`] of them. `clutch finetune` and `clutch eval --watch` start this
//! program too, with a flag of their own first: [`tune`] and [`watch`] put the same parts together otherwise.

mod architecture;
mod arguments;
mod checkpoint;
mod crew;
mod data;
mod device;
mod errand;
mod events;
mod examiner;
mod folder;
mod gradient;
mod interruption;
mod job;
mod judge;
mod loader;
mod log;
mod loss;
mod memory;
mod meter;
mod mining;
mod net;
mod optimiser;
mod plot;
mod population;
mod progress;
mod quantise;
mod recipe;
mod run;
mod start;
mod trainer;
mod tune;
mod watch;

use std::process::ExitCode;

use arguments::Arguments;
use clap::{CommandFactory, Parser};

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
        Some(first) if first == "--watch" => watch::watch(&watch::Arguments::parse()),
        // `clutch doctor` and the packaging call these two.
        Some(first) if first == "--device-check" => device::check(),
        Some(first) if first == "--manual" => write_man_pages(),
        _ => job::train(&Arguments::parse()),
    };
    log::flush();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<crew::Deserted>() => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}
