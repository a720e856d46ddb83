//! The trainer, and the libtorch that it needs: finding both, and installing the second from PyTorch's own `wheels`.

mod install;
pub mod wheels;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};
pub use install::install;

use crate::folders;

const TRAINER: &str = "clutch-train";
/// The one release that the trainer works with.
const VERSION: &str = "2.11.0";

/// Where [`install`] puts it, unless told otherwise.
pub fn home() -> Option<PathBuf> {
    Some(folders::data()?.join(format!("libtorch-{VERSION}")))
}

/// The folder of its libraries: under `LIBTORCH`, or else the installed one.
fn libraries() -> Option<PathBuf> {
    let given =
        std::env::var_os("LIBTORCH").filter(|folder| !folder.is_empty()).map(|folder| Path::new(&folder).join("lib"));
    given.or_else(|| Some(home()?.join("torch/lib")).filter(|folder| folder.is_dir()))
}

fn program() -> Result<PathBuf> {
    let beside_us = std::env::current_exe().ok().map(|ours| ours.with_file_name(TRAINER));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut places = beside_us.into_iter().chain(std::env::split_paths(&path).map(|folder| folder.join(TRAINER)));
    places.find(|place| place.is_file()).with_context(|| {
        format!(
            "{TRAINER} is neither beside clutch nor on the PATH; install its package, or build it with `./run build`"
        )
    })
}

/// The trainer, ready to start; and the file that it will take for libtorch, where the system tells.
pub fn trainer() -> Result<(Command, Option<PathBuf>)> {
    let (program, usual) = (program()?, std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default());
    let others = std::env::split_paths(&usual).filter(|folder| folder != "");
    let folders = std::env::join_paths(libraries().into_iter().chain(others))
        .context("move libtorch to a path without a colon")?;
    let command = || {
        let mut command = Command::new(&program);
        command.envs((!folders.is_empty()).then_some(("LD_LIBRARY_PATH", &folders)));
        command
    };
    // The loader then only lists what it would load. Its own error would name no remedy.
    let listing = command().arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").output();
    let listing = listing.with_context(|| format!("cannot start {}; install it again", program.display()))?.stdout;
    let listing = String::from_utf8_lossy(&listing);
    let mut loaded = listing.lines().filter_map(|line| line.trim().split_once(" => "));
    if let Some((missing, _)) = loaded.clone().find(|&(_, place)| place == "not found") {
        bail!(
            "{TRAINER} cannot find {missing}; run `clutch libtorch install`, or set LIBTORCH to a libtorch {VERSION}"
        );
    }
    let place = loaded.find(|&(name, _)| name == "libtorch_cpu.so").and_then(|(_, place)| place.rsplit_once(" ("));
    Ok((command(), place.map(|(place, _)| place.into())))
}
