//! The table `[power]`: the charger, standby, and switching off before the battery is flat.

use anyhow::Result;
use clutch_control::Charger;
use serde::Deserialize;

use super::source::Source;
use super::stop::gpio_wiring;

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Power {
    /// Whether the camera and the network rest while nothing needs them.
    pub standby: bool,
    /// Whether the computer is switched off once the battery is flat.
    pub shutdown: bool,
    pub charges_off_robot: bool,
    pub charger_gpio_line: Option<u32>,
    charger_gpio_chip: Option<String>,
}

impl Default for Power {
    fn default() -> Self {
        Self {
            standby: true,
            shutdown: true,
            charges_off_robot: false,
            charger_gpio_line: None,
            charger_gpio_chip: None,
        }
    }
}

impl Power {
    pub(super) fn check(self, source: &Source) -> Result<Self> {
        let has_line = self.charger_gpio_line.is_some();
        source.require(
            has_line || self.charger_gpio_chip.is_none(),
            "power.charger_gpio_chip",
            "add `charger_gpio_line`",
        )?;
        source.require(
            !has_line || !self.charges_off_robot,
            "power.charges_off_robot",
            "a robot with a `charger_gpio_line` is charged in place; take one of the two out",
        )?;
        Ok(self)
    }

    pub fn open_charger(&self) -> Result<Charger> {
        Ok(match gpio_wiring(self.charger_gpio_chip.as_deref(), self.charger_gpio_line) {
            Some(wiring) => Charger::Socket(wiring.open()?),
            None if self.charges_off_robot => Charger::OffRobot,
            None => Charger::Unknown,
        })
    }
}
