//! What systemd says of Clutch's installed services.

use std::process::Command;

use crate::Platform;

/// An installed service.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Service {
    /// Whether it runs.
    pub state: ServiceState,
    /// The words of its `Environment` setting, with the owner's overrides.
    environment: Vec<String>,
}

/// Whether a service runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ServiceState {
    /// It has reported that it is ready.
    Running,
    /// It is starting, and has not failed so far.
    Starting,
    /// It has failed. systemd may be starting it again.
    Failing,
    /// It was stopped, has ended, or was never started.
    Stopped,
}

impl Service {
    /// The value that the service is given for an environment variable.
    pub fn variable(&self, name: &str) -> Option<&str> {
        self.environment.iter().rev().find_map(|word| word.strip_prefix(name)?.strip_prefix('='))
    }

    /// From the lines `Key=value` that `systemctl show` prints.
    fn parse(properties: &str) -> Option<Self> {
        let property = |key: &str| properties.lines().find_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        if property("LoadState")? != "loaded" {
            return None;
        }
        let has_failed = property("Result")? != "success" || property("NRestarts")? != "0";
        let state = match property("ActiveState")? {
            "active" => ServiceState::Running,
            "activating" if has_failed => ServiceState::Failing,
            "activating" => ServiceState::Starting,
            "failed" => ServiceState::Failing,
            _ => ServiceState::Stopped,
        };
        let environment = property("Environment").and_then(shlex::split).unwrap_or_default();
        Some(Self { state, environment })
    }
}

impl Platform {
    pub(crate) fn has_systemd(&self) -> bool {
        self.path("/run/systemd/system").is_dir()
    }

    /// A service such as `clutch-perception`. `None` if it is not installed, or if systemd does not run this machine.
    pub fn service(&self, name: &str) -> Option<Service> {
        if !self.has_systemd() {
            return None;
        }
        let properties = "--property=LoadState,ActiveState,Result,NRestarts,Environment";
        let output = Command::new("systemctl").args(["show", properties, name]).output().ok()?;
        Service::parse(str::from_utf8(&output.stdout).ok()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_that_keeps_failing_is_told_from_one_that_starts() {
        for (active_state, result, restarts, expected) in [
            ("active", "success", 3, ServiceState::Running),
            ("activating", "success", 0, ServiceState::Starting),
            ("activating", "exit-code", 0, ServiceState::Failing),
            ("activating", "success", 1, ServiceState::Failing),
            ("failed", "timeout", 0, ServiceState::Failing),
            ("inactive", "success", 3, ServiceState::Stopped),
        ] {
            let text = format!("Result={result}\nNRestarts={restarts}\nLoadState=loaded\nActiveState={active_state}");
            assert_eq!(Service::parse(&text).unwrap().state, expected, "{text}");
        }
        assert_eq!(Service::parse("Result=success\nNRestarts=0\nLoadState=not-found\nActiveState=inactive"), None);
    }

    #[test]
    fn a_variable_may_be_quoted() {
        let text = "Result=success\nNRestarts=0\nEnvironment=AB=1 \"A=/my lib\"\nLoadState=loaded\nActiveState=active";
        let service = Service::parse(text).unwrap();
        assert_eq!(service.variable("A"), Some("/my lib"));
        assert_eq!(service.variable("B"), None);
    }
}
