//! `clutch send --wait`: following a mission to its end.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clutch_bus::messages::{Order, Outcome, Overview, StateName};
use clutch_bus::{Address, Bus, OVERVIEW, Subscriber};
use clutch_platform::printable;

use crate::connection::{self, POLL_PERIOD};
use crate::{mission_status, output};

/// The controller reports five times a second. A network may drop out for a moment.
const MAX_SILENCE: Duration = Duration::from_secs(10);

pub(super) struct MissionWatch {
    overviews: mpsc::Receiver<Overview>,
    /// The id of a mission that had ended before the order.
    earlier: Option<u64>,
    _subscriber: Subscriber,
    _bus: Bus,
}

impl MissionWatch {
    /// This comes before the order, to tell its mission from the last.
    pub(super) fn start(address: Address) -> Result<Self> {
        let advice = connection::advice(&address);
        let bus = Bus::connect(address)?;
        let (sender, overviews) = mpsc::channel();
        let subscriber = bus.subscribe(&OVERVIEW, move |overview: Overview| sender.send(overview).unwrap_or(()))?;
        let mission = overviews.recv_timeout(MAX_SILENCE).ok().context(advice)?.mission;
        Ok(Self {
            overviews,
            earlier: (!mission.is_under_way()).then_some(mission.id),
            _subscriber: subscriber,
            _bus: bus,
        })
    }

    /// Fails unless the mission ends as `order` meant it to. A pause is waited out, and a stop is not.
    pub(super) fn wait(self, order: Order, limit: Option<Duration>) -> Result<()> {
        let interrupted = crate::commands::interrupt_flag()?;
        let started = Instant::now();
        let mut last_heard = started;
        let mut id = None;
        let Overview { mission, status, .. } = loop {
            ensure!(!interrupted.load(Relaxed), "the wait was interrupted, and the robot goes on");
            ensure!(limit.is_none_or(|limit| started.elapsed() < limit), "the time is up, and the robot goes on");
            ensure!(last_heard.elapsed() < MAX_SILENCE, "the controller has fallen silent; see `clutch status`");
            let Ok(overview) = self.overviews.recv_timeout(POLL_PERIOD) else { continue };
            ensure!(overview.status.state != StateName::Stopped, "the robot was stopped");
            if id.is_none() && Some(overview.mission.id) == self.earlier {
                continue;
            }
            last_heard = Instant::now();
            ensure!(
                *id.get_or_insert(overview.mission.id) == overview.mission.id,
                "the controller was restarted, which ends a mission"
            );
            if !overview.mission.is_under_way() {
                break overview;
            }
        };
        output::line(mission_status::to_text(&status))?;
        match mission.outcome {
            outcome if outcome.is_success() => Ok(()),
            Outcome::SentHome | Outcome::BatteryLow | Outcome::GaveUp if order == Order::Home => Ok(()),
            outcome if mission.reason.is_empty() => {
                bail!("the mission ended early: {}", outcome.to_string().replace('_', " "))
            }
            _ => bail!("the mission ended early: {}", printable(&mission.reason)),
        }
    }
}
