//! The table `[stop]`: the emergency stop's button, and the file that makes a stop outlast the program.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clutch_control::drivers::{ButtonWiring, GpioChip};
use clutch_control::{Button, FileStore, SupervisorDevices};
use clutch_platform::folders;
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use super::file::read_with;
use super::source::Source;
use crate::tested_button;

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Stop {
    file: Option<PathBuf>,
    gpio_chip: Option<String>,
    gpio_line: Option<u32>,
}

impl Stop {
    /// Checks the table, and makes the path of its file absolute.
    pub(super) fn resolve(mut self, source: &Source) -> Result<Self> {
        source.require(
            self.gpio_line.is_some() || self.gpio_chip.is_none(),
            "stop.gpio_chip",
            "add the button's `gpio_line`",
        )?;
        if let Some(file) = &mut self.file {
            *file = std::path::absolute(source.resolve_path(file))?;
        }
        Ok(self)
    }

    /// Where the button is connected, if there is one.
    pub fn button(&self) -> Option<ButtonWiring> {
        gpio_wiring(self.gpio_chip.as_deref(), self.gpio_line)
    }

    /// A button that has never been seen pressed is refused, because its owner would rely on it.
    fn open_button(&self) -> Result<Option<Box<dyn Button>>> {
        let Some(wiring) = self.button() else { return Ok(None) };
        tested_button::require(&wiring.find()?)?;
        Ok(Some(wiring.open()?))
    }

    /// The file that exists while the robot is stopped.
    pub fn file(&self) -> Result<PathBuf> {
        if let Some(file) = &self.file {
            return Ok(file.clone());
        }
        let folder = folders::state().context("an emergency stop has no place to be kept; set `file` under [stop]")?;
        Ok(folder.join("stopped"))
    }

    /// Opens the stop button, and the files that keep the controller's state.
    pub fn open(&self) -> Result<SupervisorDevices> {
        Ok(SupervisorDevices { button: self.open_button()?, ..SupervisorDevices::new(FileStore::new(self.file()?)) })
    }
}

/// A chip is given by its label or by its device.
pub(super) fn gpio_wiring(chip: Option<&str>, line: Option<u32>) -> Option<ButtonWiring> {
    let chip = match chip {
        None => GpioChip::Header,
        Some(device) if device.contains('/') => GpioChip::Device(device.into()),
        Some(label) => GpioChip::Label(label.into()),
    };
    Some(ButtonWiring { chip, line: line? })
}

/// Reads only [`Stop::file`]. A mistake elsewhere in the configuration must not keep a stop from being kept.
pub fn read_stop_file(path: Option<&Path>) -> Result<PathBuf> {
    let Some(path) = path else { return Stop::default().file() };
    read_with(path, |source| {
        let (tables, _errors) = DeTable::parse_recoverable(source.text);
        let root = DeValue::Table(tables.into_inner());
        let file = root.get("stop").and_then(|stop| stop.get_ref().get("file")?.get_ref().as_str());
        Stop { file: file.map(PathBuf::from), ..Stop::default() }.resolve(source)?.file()
    })
}
