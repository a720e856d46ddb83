//! The file that names the GPIO line on which the stop button has been seen to work.
//!
//! It is kept with the machine's state, so that a configuration that is copied to another robot does not vouch for that
//! robot's wiring.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clutch_control::drivers::ButtonLine;
use clutch_platform::{folders, write_file};

/// Fails unless the last test was of this line, and passed.
pub fn require(line: &ButtonLine) -> Result<()> {
    let is_tested = std::fs::read_to_string(file()?).is_ok_and(|text| text == contents(line));
    ensure!(is_tested, "the stop button on {line} has not been seen pressed; run `clutch calibrate button`");
    Ok(())
}

pub fn remember(line: &ButtonLine) -> Result<()> {
    Ok(write_file(&file()?, contents(line).as_bytes())?)
}

pub fn forget() -> Result<()> {
    Ok(write_file(&file()?, b"")?)
}

fn contents(line: &ButtonLine) -> String {
    format!("{} {}\n", line.chip_label, line.number)
}

fn file() -> Result<PathBuf> {
    let folder = folders::state().context("the stop button's test has no place to be kept; set XDG_STATE_HOME")?;
    Ok(folder.join("tested-button"))
}
