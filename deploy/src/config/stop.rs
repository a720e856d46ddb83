//! The table `[stop]`: the emergency stop's button, and the file that makes a stop outlast the program.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clutch_bus::Bus;
use clutch_control::drivers::open_button;
use clutch_control::{Mode, Orders};
use serde::Deserialize;

use super::text::Text;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    file: Option<PathBuf>,
    gpio_chip: Option<PathBuf>,
    gpio_line: Option<u32>,
}

impl Stop {
    /// With its file followed from the folder of the configuration at `path`.
    pub(super) fn beside(self, text: &Text, path: &Path) -> Result<Self> {
        text.require(
            self.gpio_line.is_some() || self.gpio_chip.is_none(),
            "stop.gpio_chip",
            "add the button's `gpio_line`",
        )?;
        Ok(Self { file: self.file.map(|file| std::path::absolute(path.with_file_name(file))).transpose()?, ..self })
    }

    pub fn orders(&self, bus: &Bus, first: Mode) -> Result<Orders> {
        let usual = || Some(crate::folders::state()?.join("stopped"));
        let file = self
            .file
            .clone()
            .or_else(usual)
            .context("an emergency stop has no place to be kept; set `file` under [stop]")?;
        let chip = self.gpio_chip.as_deref().unwrap_or("/dev/gpiochip0".as_ref());
        Ok(Orders::new(bus, first, Some(file), self.gpio_line.map(|line| open_button(chip, line)).transpose()?)?)
    }
}
