//! `clutch doctor`: a check of the `machine`, of the robot's `parts` and of its `software`, with a remedy for each fault.
//!
//! It only reads. Each check has a thread of its own, so a driver that hangs costs only its own answer.

mod machine;
mod parts;
mod software;

use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clutch_board::Board;
use serde::Serialize;

use crate::config::Config;
use crate::options::{Options, parse_seconds};
use crate::output::{self, printable};

type Check = fn(&Patient) -> Vec<Finding>;

const CHECKS: [(&str, Check); 16] = [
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
    ("camera", parts::cameras),
    ("calibration", parts::calibration),
    ("i2c", parts::i2c),
    ("servos", parts::servos),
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
struct Patient {
    board: Board,
    options: Options,
    /// Read by the first check that asks.
    config: std::sync::OnceLock<Result<Config>>,
}

impl Patient {
    fn config(&self) -> Result<&Config, &anyhow::Error> {
        self.config.get_or_init(|| self.options.config()).as_ref()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Ok,
    /// It will work, but less well; or something is still to be set up.
    Warning,
    Fault,
}

#[derive(Debug)]
struct Finding {
    verdict: Verdict,
    found: String,
    remedy: Option<String>,
}

impl Finding {
    fn ok(found: impl Into<String>) -> Self {
        Self { verdict: Verdict::Ok, found: found.into(), remedy: None }
    }

    /// The same finding, with another verdict if `is_wrong`.
    fn unless(self, is_wrong: bool, verdict: Verdict, remedy: impl Into<String>) -> Self {
        if is_wrong { Self { verdict, remedy: Some(remedy.into()), ..self } } else { self }
    }

    /// From one of our errors: its cause, a semicolon and its remedy. The system's own words may follow.
    fn of(verdict: Verdict, error: impl std::fmt::Display) -> Self {
        let words = format!("{error:#}");
        let (found, remedy) = words.rsplit_once("; ").unwrap_or((&words, "mend that, and run this again"));
        Self::ok(found).unless(true, verdict, remedy)
    }

    fn print(&self, check: &str, as_json: bool) -> Result<()> {
        let Self { verdict, found, remedy } = self;
        if as_json {
            return output::line(
                serde_json::json!({"check": check, "status": verdict, "found": found, "remedy": remedy}),
            );
        }
        let word = if *verdict == Verdict::Fault { "FAULT".into() } else { format!("{verdict:?}").to_lowercase() };
        output::line(format_args!("{word:8} {check:14} {}", printable(found)))?;
        remedy.iter().try_for_each(|remedy| output::line(format_args!("{:23} -> {}", "", printable(remedy))))
    }
}

pub fn run(options: Options, arguments: &Arguments) -> Result<()> {
    let patient = Arc::new(Patient { board: Board::here(), options, config: Default::default() });
    let (deadline, mut faults) = (Instant::now() + arguments.seconds, 0);
    let answers = CHECKS.map(|(name, check)| {
        let (patient, (answer, answered)) = (patient.clone(), mpsc::channel());
        // What the parts would log is among the findings.
        let quietly =
            move || tracing::subscriber::with_default(tracing::subscriber::NoSubscriber::new(), || check(&patient));
        std::thread::spawn(move || answer.send(quietly()));
        (name, answered)
    });
    for (name, answered) in answers {
        let findings = answered.recv_timeout(deadline.saturating_duration_since(Instant::now())).unwrap_or_else(|_| {
            let silence = format!("there was no answer in {} s", arguments.seconds.as_secs_f32());
            vec![Finding::ok(silence).unless(
                true,
                Verdict::Fault,
                "look in `dmesg` for a driver that hangs, and reboot",
            )]
        });
        faults += findings.iter().filter(|finding| finding.verdict == Verdict::Fault).count();
        findings.iter().try_for_each(|finding| finding.print(name, arguments.json))?;
    }
    ensure!(faults == 0, "{faults} of the findings would keep the robot from working; each has its remedy");
    Ok(())
}
