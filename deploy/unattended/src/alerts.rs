//! When the owner is told something: once for each mission, and once for each problem.

use std::time::Duration;

use clutch_bus::Time;
use clutch_bus::messages::{Fate, Outcome};

use crate::history::{Mission, SKIPPED};
use crate::{Summary, in_plain_words};

/// A problem is reported once it has lasted this long, so that a service can restart in peace. A flat battery switches
/// the computer off after half a minute, but has been low for long before that.
const PROBLEM_DELAY: Duration = Duration::from_secs(45);

/// A message for the owner's phone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Alert {
    /// One word for programs: `done`, `full`, `stuck`, `skipped` or `test`.
    pub event: &'static str,
    /// A few words in ASCII, since they go into a header.
    pub title: &'static str,
    /// A sentence or two.
    pub text: String,
}

impl Alert {
    /// For trying a webhook.
    pub fn test() -> Self {
        Self { event: "test", title: "A test from Clutch", text: "Alerts from your robot will arrive here.".into() }
    }

    /// Whether it should wake a phone.
    pub(crate) fn is_urgent(&self) -> bool {
        self.event == "stuck"
    }

    fn of_mission(mission: &Mission) -> Self {
        let reason = in_plain_words(&mission.reason);
        let (event, title) = match mission.outcome() {
            _ if mission.outcome == SKIPPED => {
                return Self { event: "skipped", title: "A mission was skipped", text: reason };
            }
            Outcome::Failed => ("stuck", "The robot needs help"),
            Outcome::BasketFull => ("full", "The basket is full"),
            Outcome::BatteryLow => ("done", "Back home, with a low battery"),
            Outcome::Interrupted => ("done", "The mission was interrupted"),
            _ => ("done", "The mission is done"),
        };
        let mut text = format!("Eggs collected: {}.", mission.count(Fate::Collected));
        for (label, count) in
            [("Perhaps collected", mission.count(Fate::Unconfirmed)), ("Left on the floor", mission.left())]
        {
            if count > 0 {
                text += &format!(" {label}: {count}.");
            }
        }
        Self { event, title, text: format!("{reason} {text}").trim().into() }
    }
}

/// Decides what is news.
#[derive(Default)]
pub(crate) struct AlertFilter {
    /// Since when the robot has needed help.
    problem_since: Option<Time>,
    is_problem_reported: bool,
    last_skipped: Option<(String, Time)>,
}

impl AlertFilter {
    /// For a mission that has ended, or was skipped. A robot that was switched off for a week reports that once.
    pub(crate) fn on_mission(&mut self, mission: &Mission, now: Time) -> Option<Alert> {
        if mission.outcome == SKIPPED {
            let last = self.last_skipped.replace((mission.reason.clone(), now));
            if last.is_some_and(|(reason, at)| reason == mission.reason && now.since(at) < PROBLEM_DELAY) {
                return None;
            }
        }
        self.is_problem_reported |= mission.outcome() == Outcome::Failed;
        Some(Alert::of_mission(mission))
    }

    /// For each step.
    pub(crate) fn on_summary(&mut self, summary: &Summary, now: Time) -> Option<Alert> {
        if !summary.needs_help {
            self.problem_since = None;
            self.is_problem_reported = false;
            return None;
        }
        let is_news = now.since(*self.problem_since.get_or_insert(now)) >= PROBLEM_DELAY && !self.is_problem_reported;
        self.is_problem_reported |= is_news;
        is_news.then(|| Alert { event: "stuck", title: summary.headline, text: summary.detail.clone() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The seconds at which alerts are given, over ten minutes in which the robot needs help at these times.
    fn alerts_at(needs_help: impl Fn(u64) -> bool) -> Vec<u64> {
        let mut filter = AlertFilter::default();
        let mut alert_at = |second: &u64| {
            let summary = Summary { headline: "", detail: String::new(), needs_help: needs_help(*second) };
            filter.on_summary(&summary, Time(Duration::from_secs(*second))).is_some()
        };
        (0..600).filter(|second| alert_at(second)).collect()
    }

    #[test]
    fn a_problem_is_reported_once_and_only_if_it_lasts() {
        assert_eq!(alerts_at(|second| second % 60 < 20), [0; 0]);
        assert_eq!(alerts_at(|second| !(300..310).contains(&second)), [45, 355]);
    }
}
