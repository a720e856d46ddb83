//! The stop button: a switch that is normally closed, between a GPIO line and ground, with a pull-up resistor.
//! A broken wire then stops the robot too.

use std::path::Path;

use crate::{Button, Fault};

#[cfg(target_os = "linux")]
impl Button for gpio_cdev::LineHandle {
    fn is_pressed(&mut self) -> bool {
        !matches!(self.get_value(), Ok(0))
    }
}

/// The button on a line of a chip such as `/dev/gpiochip0`.
pub fn open_button(chip: &Path, line: u32) -> Result<Box<dyn Button>, Fault> {
    #[cfg(target_os = "linux")]
    let button = gpio_cdev::Chip::new(chip)
        .and_then(|mut chip| chip.get_line(line)?.request(gpio_cdev::LineRequestFlags::INPUT, 0, "clutch stop"))
        .map(|button| Box::new(button) as _);
    #[cfg(not(target_os = "linux"))]
    let button = Err("GPIO is only on Linux");
    button.map_err(|cause| {
        Fault(format!(
            "the stop button on line {line} of {} cannot be opened ({cause}); `gpioinfo` lists the lines",
            chip.display()
        ))
    })
}
