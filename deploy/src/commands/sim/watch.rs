//! One mission from start to end, with what is shown, said and recorded of it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use clutch_bus::Bus;
use clutch_bus::messages::Status;
use clutch_recording::Pace;
use clutch_sim::{Outcome, Scenario, Simulation};
use serde_json::json;

use crate::config::MISSION_EGG_SCORE;
use crate::journal::{self, Journal, RecordFlags};
use crate::options::Options;
use crate::output::{self, rounded};
use crate::report::{Replayed, Report};
use crate::status;
use crate::viewing::Viewing;

/// The simulated camera's.
pub const FRAMES_A_SECOND: f64 = 10.0;

/// What is said while a mission runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Commentary {
    None,
    States {
        json: bool,
    },
    /// Each frame as JSON, with the states in the log.
    Frames,
}

/// How one mission is watched.
pub struct Audience<'a> {
    pub viewing: Viewing,
    pub recording: &'a RecordFlags,
    pub commentary: Commentary,
    /// Frames a second, at most.
    pub rate: Option<f64>,
    pub interrupted: &'a AtomicBool,
}

pub fn watch(
    options: &Options,
    scenario: Scenario,
    bus: &Bus,
    is_modelled: bool,
    audience: Audience,
) -> Result<(Outcome, Status)> {
    let Audience { viewing, recording, commentary, rate, interrupted } = audience;
    let mut config = options.config()?;
    config.egg_score.get_or_insert(MISSION_EGG_SCORE);
    let mut simulation =
        Simulation::new(scenario, bus, (!is_modelled).then(|| options.detector_for(&config)).transpose()?)?;
    let setup = journal::setup(options, &config, simulation.detector(), Some(&Scenario::rig()))?;
    let (mut journal, classes) =
        (Journal::open(bus, &setup, recording, Pace::Patient)?, simulation.detector().classes().to_vec());
    let period =
        rate.or(viewing.is_window().then_some(FRAMES_A_SECOND)).map(|rate| Duration::from_secs_f64(rate.recip()));
    let (began, mut last) = (Instant::now(), Status::default());
    let mut relay = || {
        while !simulation.is_over() && !interrupted.load(Relaxed) {
            simulation.tick(|frame| journal.develop(frame))?;
            let (seconds, status) = (simulation.now().0.as_secs_f64(), simulation.status());
            if let Some(frame) = simulation.frame() {
                journal.note(frame, simulation.now())?;
                viewing.show_in(frame, || simulation.tableau());
                if commentary == Commentary::Frames {
                    Report::of(frame, &classes).with(Replayed::of(frame, false)).print(true)?;
                }
            }
            if status::is_news(status, &last) {
                comment(commentary, seconds, status)?;
                last.clone_from(status);
            }
            period.inspect(|period| {
                std::thread::sleep(period.mul_f64(seconds * FRAMES_A_SECOND).saturating_sub(began.elapsed()))
            });
        }
        anyhow::Ok(())
    };
    // Whatever went wrong, the files are completed first.
    relay().and(viewing.finish()).and(journal.finish())?;
    if commentary != Commentary::None {
        tracing::info!("{:.1} times as fast as real time", simulation.now().0.div_duration_f64(began.elapsed()));
    }
    Ok((simulation.outcome(), simulation.status().clone()))
}

fn comment(commentary: Commentary, seconds: f64, status: &Status) -> Result<()> {
    match commentary {
        Commentary::None => {}
        Commentary::Frames => tracing::info!("{seconds:6.2} s  {}", status::in_words(status)),
        Commentary::States { json: false } => {
            output::line(format_args!("{seconds:6.2} s  {}", status::in_words(status)))?
        }
        Commentary::States { json: true } => {
            let mut line = status::to_json(status);
            line["seconds"] = json!(rounded(seconds, 2));
            output::line(line)?;
        }
    }
    Ok(())
}
