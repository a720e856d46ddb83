//! `clutch doctor`: checks the `machine`, the robot's `devices` and `servos`, its `software` and its running `services`, and gives a
//! remedy for each fault.
//!
//! The checks only read. Each has a thread of its own, so a driver that hangs does not hold up the other checks.

mod devices;
mod finding;
mod machine;
mod services;
mod servos;
mod software;

use std::sync::{Arc, OnceLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clutch_platform::Platform;
use finding::{Finding, Severity};
use services::Reports;
use tracing::subscriber::NoSubscriber;

use crate::config::Config;
use crate::engine::EngineOptions;
use crate::options::{Options, parse_seconds};

type Check = fn(&System) -> Vec<Finding>;

const CHECKS: [(&str, Check); 18] = [
    ("board", machine::board),
    ("gpu", software::gpu),
    ("memory", machine::memory),
    ("disk", machine::disk),
    ("power", machine::power),
    ("temperature", machine::temperature),
    ("clock", machine::clock),
    ("network", machine::network),
    ("permissions", machine::permissions),
    ("configuration", software::configuration),
    ("services", services::services),
    ("camera", devices::cameras),
    ("calibration", devices::calibration),
    ("i2c", servos::i2c),
    ("servos", servos::servos),
    ("button", devices::button),
    ("model", software::model),
    ("libtorch", software::libtorch),
];

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Print one JSON object for each finding
    #[arg(long)]
    json: bool,
    /// How long the checks may take
    #[arg(long, value_name = "N", default_value = "30", value_parser = parse_seconds)]
    seconds: Duration,
}

/// What the checks look at.
struct System {
    platform: Platform,
    options: Options,
    /// Read by the first check that asks for it.
    config: OnceLock<Result<Config>>,
    /// Awaited by the first check that asks for them.
    reports: OnceLock<Reports>,
}

impl System {
    fn config(&self) -> Result<&Config, &anyhow::Error> {
        self.config.get_or_init(|| self.options.config()).as_ref()
    }

    /// A robot that cannot be reached has no reports. Other checks say what is wrong with it.
    fn reports(&self) -> &Reports {
        self.reports.get_or_init(|| Reports::collect(self).unwrap_or_default())
    }

    /// The engine that the robot is told to use.
    fn engine(&self) -> EngineOptions {
        self.options.engine.or_configured(self.config().map(|config| config.engine).unwrap_or_default())
    }
}

pub fn run(options: Options, arguments: &Arguments) -> Result<()> {
    let system =
        Arc::new(System { platform: Platform::current(), options, config: OnceLock::new(), reports: OnceLock::new() });
    let deadline = Instant::now() + arguments.seconds;
    let running_checks = CHECKS.map(|(name, check)| (name, spawn_check(check, system.clone())));

    let mut faults = 0;
    for (name, result) in running_checks {
        let time_left = deadline.saturating_duration_since(Instant::now());
        let findings = result.recv_timeout(time_left).unwrap_or_else(|_| vec![timed_out(arguments.seconds)]);
        for finding in findings {
            finding.print(name, arguments.json)?;
            if finding.severity == Severity::Fault {
                faults += 1;
            }
        }
    }
    ensure!(faults == 0, "{faults} of the findings would keep the robot from working; each has its remedy");
    Ok(())
}

fn spawn_check(check: Check, system: Arc<System>) -> mpsc::Receiver<Vec<Finding>> {
    let (sender, result) = mpsc::channel();
    std::thread::spawn(move || {
        // The log is switched off, because it would only repeat the findings.
        let findings = tracing::subscriber::with_default(NoSubscriber::new(), || check(&system));
        sender.send(findings).ok();
    });
    result
}

fn timed_out(timeout: Duration) -> Finding {
    let found = format!("there was no answer in {} s", timeout.as_secs_f32());
    Finding::fault(found, "look in `dmesg` for a driver that hangs, and reboot")
}
