//! The button on Linux's GPIO character devices.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use gpio_cdev::{Chip, Line, LineHandle, LineRequestFlags};

use super::{ButtonLine, ButtonWiring, GpioChip};
use crate::{Button, Fault};

/// The chips behind the 40-pin header of a Xavier, an Orin and a Thor. Their numbers differ: on a Xavier NX,
/// `/dev/gpiochip0` is the power chip.
const JETSON_CHIP_LABELS: [&str; 3] = ["tegra194-gpio", "tegra234-gpio", "tegra264-gpio"];
const FIRST_CHIP: &str = "/dev/gpiochip0";
/// The name under which `gpioinfo` shows the line in use.
const CONSUMER: &str = "clutch stop";

impl ButtonWiring {
    /// Finds the line without taking it, so a controller may be running.
    pub fn find(&self) -> Result<ButtonLine, Fault> {
        Ok(describe(&self.find_line()?))
    }

    /// Takes the line, as an input.
    pub fn open(&self) -> Result<Box<dyn Button>, Fault> {
        let line = self.find_line()?;
        match line.request(LineRequestFlags::INPUT, 0, CONSUMER) {
            Ok(handle) => Ok(Box::new(handle)),
            Err(cause) => Err(Fault(format!(
                "the stop button on {} cannot be opened ({cause}); `gpioinfo` names the line's user, and if that is \
                 \"{CONSUMER}\", `sudo systemctl stop clutch.target`",
                describe(&line)
            ))),
        }
    }

    fn find_line(&self) -> Result<Line, Fault> {
        let mut chip = match &self.chip {
            GpioChip::Device(device) => open_chip(device)?,
            GpioChip::Label(label) => find_chip(&[label])?.ok_or_else(|| {
                Fault(format!("no GPIO chip has the label {label:?}; `gpiodetect` lists the chips for the stop button"))
            })?,
            GpioChip::Header => match find_chip(&JETSON_CHIP_LABELS)? {
                Some(chip) => chip,
                None => open_chip(FIRST_CHIP.as_ref())?,
            },
        };
        chip.get_line(self.line).map_err(|_| {
            Fault(format!("{} has no line {} for the stop button; `gpioinfo` lists its lines", chip.label(), self.line))
        })
    }
}

fn describe(line: &Line) -> ButtonLine {
    let chip = line.chip();
    ButtonLine { device: chip.path().into(), chip_label: chip.label().into(), number: line.offset() }
}

fn open_chip(device: &Path) -> Result<Chip, Fault> {
    Chip::new(device).map_err(|cause| cannot_open(device, cause))
}

fn cannot_open(device: &Path, cause: impl Display) -> Fault {
    Fault(format!(
        "{} cannot be opened for the stop button or the charger ({cause}); `gpiodetect` lists the chips, and the user must be in the \
         group `gpio`",
        device.display()
    ))
}

/// The chip with one of these labels. If there is none, a chip that cannot be opened is an error, as it may be the one.
fn find_chip(labels: &[&str]) -> Result<Option<Chip>, Fault> {
    let mut outcome = Ok(None);
    for device in chip_devices()? {
        match open_chip(&device) {
            Ok(chip) if labels.contains(&chip.label()) => return Ok(Some(chip)),
            Ok(_) => {}
            Err(fault) => outcome = Err(fault),
        }
    }
    outcome
}

fn chip_devices() -> Result<Vec<PathBuf>, Fault> {
    let folder = Path::new("/dev");
    let entries = folder.read_dir().map_err(|cause| cannot_open(folder, cause))?.flatten();
    let chips = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with("gpiochip"));
    Ok(chips.map(|entry| entry.path()).collect())
}

impl Button for LineHandle {
    fn is_pressed(&mut self) -> bool {
        !matches!(self.get_value(), Ok(0))
    }
}
