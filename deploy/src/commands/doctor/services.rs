//! The checks of the running robot. A service has other groups, devices and variables than this user, so only its own
//! report says what it can reach.

use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clutch_bus::messages::{FrameSource, Health, Sight};
use clutch_bus::{Bus, HEALTH};
use clutch_platform::ServiceState;

use super::System;
use super::devices::MIN_CAMERA_RATE;
use super::finding::Finding;
use crate::config;

/// Each node reports once a second.
const REPORT_TIMEOUT: Duration = Duration::from_secs(3);
/// Where systemd says that both nodes run, they are given longer, since the other checks keep the machine busy.
const EXPECTED_REPORT_TIMEOUT: Duration = Duration::from_secs(15);
const QUEUE_LENGTH: usize = 16;
const PERCEPTION_SERVICE: &str = "clutch-perception";
const CONTROL_SERVICE: &str = "clutch-control";
const WEB_SERVICE: &str = "clutch-web";
const GUARD_SERVICE: &str = "clutch-guard";

/// What each node has said of its health.
#[derive(Default)]
pub(super) struct Reports {
    pub(super) perception: Option<Health>,
    control: Option<Health>,
}

impl Reports {
    /// Listens at the configuration's endpoint. Without a configuration there is no robot to listen to.
    pub(super) fn collect(system: &System) -> Result<Self> {
        let mut reports = Self::default();
        let Some(file) = &system.options.config else { return Ok(reports) };
        let is_running =
            |name: &str| system.platform.service(name).is_some_and(|service| service.state == ServiceState::Running);
        let are_expected = is_running(PERCEPTION_SERVICE) && is_running(CONTROL_SERVICE);

        let bus = Bus::open(None, Some(config::read_endpoint(Some(file))?))?;
        let (sender, messages) = mpsc::sync_channel(QUEUE_LENGTH);
        let _subscriber = bus.subscribe_with_source(&HEALTH, move |health, source| {
            if !FrameSource::is_replay(source) {
                sender.try_send(health).ok();
            }
        })?;
        let deadline = Instant::now() + if are_expected { EXPECTED_REPORT_TIMEOUT } else { REPORT_TIMEOUT };
        while (reports.perception.is_none() || reports.control.is_none())
            && let Some(time_left) = deadline.checked_duration_since(Instant::now())
            && let Ok(health) = messages.recv_timeout(time_left)
        {
            match health.part.as_str() {
                Health::PERCEPTION => reports.perception = Some(health),
                Health::CONTROL => reports.control = Some(health),
                _ => {}
            }
        }
        Ok(reports)
    }
}

pub(super) fn services(system: &System) -> Vec<Finding> {
    let reports = system.reports();
    let mut findings = Vec::new();
    findings.extend(service(system, PERCEPTION_SERVICE, reports.perception.is_some()));
    findings.extend(service(system, CONTROL_SERVICE, reports.control.is_some()));
    // The guard sends no reports, and where there are no servos it ends at once.
    if system.config().is_ok_and(|config| config.robot.has_servos()) {
        findings.extend(service(system, GUARD_SERVICE, true));
    }
    findings.extend(service(system, WEB_SERVICE, true));
    findings
}

/// `None` if the service is not installed.
fn service(system: &System, name: &str, is_heard: bool) -> Option<Finding> {
    let read_log = format!("`journalctl -u {name}` says why");
    Some(match system.platform.service(name)?.state {
        ServiceState::Running if is_heard => Finding::ok(format!("{name} runs")),
        ServiceState::Running => Finding::fault(
            format!("{name} runs, but is not heard on the bus"),
            "check that clutch-control runs; after a change to [bus], `sudo systemctl restart clutch.target`",
        ),
        ServiceState::Failing => Finding::fault(format!("{name} keeps failing"), read_log),
        ServiceState::Starting => Finding::warning(format!("{name} is still starting"), "run this again in a minute"),
        ServiceState::Stopped => Finding::warning(
            format!("{name} is not running, so what it can reach is not checked"),
            "after the calibration, `sudo systemctl restart clutch.target`, and run this again",
        ),
    })
}

/// What the running robot gets from its camera.
pub(super) fn sight(health: &Health) -> Finding {
    let Health { state, rate, .. } = health;
    if *state == Sight::Lost.to_string() {
        let remedy = format!("`journalctl -u {PERCEPTION_SERVICE}` says why");
        return Finding::fault("the running robot gets no picture", remedy);
    }
    if *state == Sight::Standby.to_string() {
        return Finding::ok("the running robot's camera rests, until a mission or a viewer needs it");
    }
    if *state != Sight::Clear.to_string() {
        let remedy = "it does not move until it sees; check the light, the lens and the cable";
        return Finding::warning(format!("the running robot's sight is {state}"), remedy);
    }
    let found = format!("the running robot sees {rate:.0} frames a second");
    if f64::from(rate.round()) < MIN_CAMERA_RATE {
        return Finding::warning(found, "it needs 10; give it more light, or choose a smaller `resolution`");
    }
    Finding::ok(found)
}
