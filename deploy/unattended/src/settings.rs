//! What the owner sets on the page. It is kept apart from the robot's configuration, since recordings carry that, and
//! this holds passwords.

use clutch_platform::is_loopback;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Error, MqttSettings, Schedule, VersionedFile, WebhookSettings};

const MAX_SCHEDULES: usize = 20;
const MAX_NAME_LENGTH: usize = 60;

/// The schedules, and where word of the robot goes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The owner's zone, such as `Europe/Berlin`. Without one, the machine's own counts.
    pub time_zone: Option<String>,
    /// When missions start by themselves.
    pub schedules: Vec<Schedule>,
    /// The broker of Home Assistant, or of any other program.
    pub mqtt: Option<MqttSettings>,
    /// Where alerts are posted.
    pub webhook: Option<WebhookSettings>,
}

impl VersionedFile for Settings {
    const VERSION: i64 = 1;
}

impl Settings {
    /// Their file, beside the history.
    pub const FILE_NAME: &str = "settings.json";

    /// The zone of the schedules, and of the history's days.
    pub fn zone(&self) -> TimeZone {
        self.time_zone.as_ref().and_then(|name| TimeZone::get(name).ok()).unwrap_or_else(TimeZone::system)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if let Some(name) = &self.time_zone {
            require(TimeZone::get(name).is_ok(), format!("{name:?} is no time zone; give one such as Europe/Berlin"))?;
        }
        require(self.schedules.len() <= MAX_SCHEDULES, format!("there can be at most {MAX_SCHEDULES} schedules"))?;
        for Schedule { name, days, .. } in &self.schedules {
            check_name(name)?;
            require((1..=7).contains(&days.len()), format!("{name:?} needs from one to seven days"))?;
        }
        self.mqtt.iter().try_for_each(MqttSettings::check)?;
        self.webhook.iter().try_for_each(WebhookSettings::check)
    }
}

/// A name that the owner types must be one short line.
pub fn check_name(name: &str) -> Result<(), Error> {
    let is_short_line = name.chars().count() <= MAX_NAME_LENGTH && !name.contains(char::is_control);
    require(
        is_short_line && !name.trim().is_empty(),
        format!("a name needs 1 to {MAX_NAME_LENGTH} characters, on one line"),
    )
}

/// Nothing leaves this machine unencrypted, unless the owner has agreed to that.
pub(crate) fn check_encryption(host: &str, is_encrypted: bool, has_consent: bool, remedy: &str) -> Result<(), Error> {
    let problem = format!("{host} is on another machine; {remedy}, or allow an unencrypted connection");
    require(is_encrypted || is_loopback(host) || has_consent, problem)
}

#[cfg(test)]
mod tests {
    use super::*;

    const FIXTURE: &str = include_str!("../../../tests/fixtures/settings-v1.json");

    fn read(bytes: &[u8]) -> Result<Settings, String> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("settings.json");
        std::fs::write(&path, bytes).unwrap();
        Settings::read(&path)
            .and_then(|settings| settings.check().map(|()| settings))
            .map_err(|error| error.to_string())
    }

    #[test]
    fn version_1_is_read_also_as_windows_saves_it() {
        let settings = read(FIXTURE.as_bytes()).unwrap();
        assert_eq!(settings.zone().iana_name(), Some("Europe/Berlin"));
        assert_eq!(settings.schedules[0].time, jiff::civil::time(6, 30, 0, 0));
        assert!(settings.mqtt.as_ref().is_some_and(|mqtt| mqtt.tls && !mqtt.accept_orders));
        assert_eq!(read(format!("\u{feff}{}", FIXTURE.replace('\n', "\r\n")).as_bytes()), Ok(settings));
    }

    #[test]
    fn a_cut_file_is_refused_by_its_name() {
        for length in 0..FIXTURE.trim_end().len() {
            assert!(read(&FIXTURE.as_bytes()[..length]).unwrap_err().contains("settings.json"));
        }
    }

    #[test]
    fn what_cannot_work_or_would_leak_is_refused_with_the_reason() {
        for (right, wrong, reason) in [
            ("\"version\": 1", "\"version\": 2", "upgrade Clutch"),
            ("Europe/Berlin", "Europe/Atlantis", "no time zone"),
            ("Morning", "Mor\\nning", "on one line"),
            ("06:30", "25:30", "hour"),
            ("\"tls\": true", "\"tls\": false", "broker.example is on another machine"),
            ("https://", "http://", "ntfy.example is on another machine"),
            ("\"coop\"", "\"coop/#\"", "letters"),
        ] {
            let error = read(FIXTURE.replace(right, wrong).as_bytes()).unwrap_err();
            assert!(error.contains(reason), "{error}");
        }
    }
}
