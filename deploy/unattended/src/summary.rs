//! The robot's state in plain words, for the page, for Home Assistant and for alerts.

use clutch_bus::messages::{BatteryLevel, Outcome, Overview, Purpose, Sight, StateName, Status};

/// The controller's messages name commands. Their readers here have buttons instead.
const REWORDINGS: [(&str, &str); 11] = [
    ("`clutch send start`", "press Start"),
    ("`clutch send pause`", "press Pause"),
    ("only `clutch send stop`", "only Stop"),
    ("`clutch send release`", "press Release"),
    ("`clutch send emptied`", "press Emptied"),
    ("`clutch send placed`", "press Placed"),
    ("until press", "until you press"),
    ("start perception, or see `clutch status`", "check the light and the camera"),
    ("`clutch status` says how perception is", "check the light and the camera"),
    ("; see `clutch status`", ""),
    (", since the configuration has no [pen]", ", since the pen is not mapped yet"),
];

/// One of the controller's messages, as a sentence for someone who has no terminal.
pub fn in_plain_words(message: &str) -> String {
    let message = match message {
        Status::BLIND => "it cannot see, so it keeps still",
        Status::HEN => "it is waiting for a hen",
        Status::BATTERY => "its battery is empty; charge it",
        other => other,
    };
    let text = REWORDINGS.iter().fold(message.to_owned(), |text, (command, button)| text.replace(command, button));
    let mut letters = text.chars();
    letters.next().map(|first| format!("{}{}.", first.to_uppercase(), letters.as_str())).unwrap_or_default()
}

/// What the owner is told of the robot.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Summary {
    /// What it does, in a few words.
    pub headline: &'static str,
    /// A sentence more, or nothing.
    pub detail: String,
    /// Whether it cannot go on until a person helps. The detail then says what to do.
    pub needs_help: bool,
}

impl Summary {
    /// `overview` and `sight` are `None` for a part of the robot that is silent.
    pub(crate) fn new(overview: Option<&Overview>, sight: Option<&str>, is_being_set_up: bool) -> Self {
        let Some(overview) = overview else {
            if is_being_set_up {
                return Self::fine("Being set up", "");
            }
            return Self::help(
                "Not responding",
                "its controller is silent; check the servos' switch, and run the checks",
            );
        };
        let Overview { status: Status { state, reason, .. }, mission, .. } = overview;
        let headline = match state {
            StateName::Idle | StateName::Done => return Self::at_rest(overview, sight, is_being_set_up),
            StateName::Fault => return Self::help("Fault", &format!("{reason}; then press Release")),
            StateName::Stopped if reason.is_empty() => {
                return Self::fine("Stopped", "it keeps still until you press Release");
            }
            StateName::Paused if reason.is_empty() => return Self::fine("Paused", "press Start or Home to go on"),
            StateName::Searching if mission.purpose == Purpose::Explore => "Mapping the pen",
            StateName::Searching => "Looking for eggs",
            StateName::Approaching => "Going to an egg",
            StateName::Grasping => "Picking up an egg",
            StateName::Returning => "Going home",
            StateName::Driving => "Driven by hand",
            StateName::Paused => "Paused",
            StateName::Stopped => "Stopped",
            StateName::Unknown => "Busy",
        };
        Self { needs_help: reason == Status::BATTERY, ..Self::fine(headline, reason) }
    }

    fn at_rest(overview: &Overview, sight: Option<&str>, is_being_set_up: bool) -> Self {
        let Overview { status, mission, .. } = overview;
        let has_no_camera = sight.is_none_or(|sight| sight == Sight::Lost.to_string());
        if is_being_set_up {
            Self::fine("Being set up", "")
        } else if !overview.has_pen() {
            Self::fine("No map yet", "finish the set-up, and let it map the pen")
        } else if !overview.at_home && mission.outcome == Outcome::Failed && !mission.reason.is_empty() {
            Self::help("Needs help", &mission.reason)
        } else if !overview.at_home {
            Self::help("Not at home", "press Home; or carry it there, and press Placed")
        } else if overview.battery != BatteryLevel::Enough {
            Self::help("Battery low", "charge it, and check that the servos' switch is on")
        } else if overview.is_basket_full() {
            Self::fine("Basket full", "take the eggs out, and press Emptied")
        } else if has_no_camera {
            Self::help("No picture", "check the camera's cable, and run the checks")
        } else {
            Self::fine("At home", &status.reason)
        }
    }

    fn fine(headline: &'static str, detail: &str) -> Self {
        Self { headline, detail: in_plain_words(detail), needs_help: false }
    }

    fn help(headline: &'static str, detail: &str) -> Self {
        Self { needs_help: true, ..Self::fine(headline, detail) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_controllers_commands_become_buttons() {
        for (message, sentence) in [
            ("stopped, until `clutch send release`", "Stopped, until you press Release."),
            ("it is lost; carry it home, and `clutch send placed`", "It is lost; carry it home, and press Placed."),
            ("hen", "It is waiting for a hen."),
            ("", ""),
        ] {
            assert_eq!(in_plain_words(message), sentence);
        }
    }

    #[test]
    fn a_robot_needs_help_when_it_is_silent_away_from_home_or_blind_but_not_while_it_is_set_up() {
        let status = Status { state: StateName::Done, ..Status::default() };
        let home = Overview { status, pockets: 6, at_home: true, ..Overview::default() };
        let away = Overview { at_home: false, ..home.clone() };
        for (overview, sight, needs_help) in [
            (Some(&home), Some("standby"), false),
            (Some(&home), Some("dark"), false),
            (Some(&home), None, true),
            (Some(&away), Some("clear"), true),
            (None, Some("clear"), true),
        ] {
            assert_eq!(Summary::new(overview, sight, false).needs_help, needs_help, "{overview:?}, {sight:?}");
            assert!(!Summary::new(overview, sight, true).needs_help);
        }
    }
}
