//! Whether a charger's cable holds the robot.

use clutch_bus::messages::ChargerState;

use crate::{Button, SavedState};

/// How the robot knows that it is plugged in.
#[derive(Default)]
pub enum Charger {
    /// It does not know.
    #[default]
    Unknown,
    /// It never is, since its battery is taken out to be charged.
    OffRobot,
    /// A plug opens a contact of its socket, which is wired as the stop button is. A broken wire counts as a plug.
    Socket(Box<dyn Button>),
}

impl Charger {
    /// A wrong line can read as closed for ever, so a socket is believed only once it has shown a plug.
    pub(crate) fn read(&mut self, saved: &mut SavedState) -> ChargerState {
        match self {
            Self::Unknown => ChargerState::Unknown,
            Self::OffRobot => ChargerState::Unplugged,
            Self::Socket(contact) => {
                let is_plugged_in = contact.is_pressed();
                saved.has_seen_plug |= is_plugged_in;
                match (is_plugged_in, saved.has_seen_plug) {
                    (true, _) => ChargerState::PluggedIn,
                    (false, true) => ChargerState::Unplugged,
                    (false, false) => ChargerState::Unknown,
                }
            }
        }
    }
}
