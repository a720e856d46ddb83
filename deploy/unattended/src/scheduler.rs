//! Starts the scheduled missions, or notes in the history why it did not.
//!
//! A run is written down as skipped *before* its order is sent, and the mission then takes that entry's place. So a
//! power cut at any moment leaves neither a gap nor a second start.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::JoinHandle;

use clutch_bus::messages::{BatteryLevel, ChargerState, Order, Overview, Receipt, StateName};
use jiff::{SignedDuration, Timestamp};

use crate::history::{Mission, SKIPPED, ScheduleCursor};
use crate::mission_logger::MissionLogger;
use crate::schedule::next_due;
use crate::{Context, Error};

/// No mission starts later than this after its time.
const MAX_DELAY: SignedDuration = SignedDuration::from_mins(10);
/// An order that the robot refuses, as it does in the dark, is given again after this long.
const RETRY_PERIOD: SignedDuration = SignedDuration::from_secs(60);
/// The history lists the missed runs of at most so long a time.
const MAX_ABSENCE: SignedDuration = SignedDuration::from_hours(31 * 24);
/// A cursor that is further ahead than this was set by a clock that was wrong.
const MAX_CLOCK_STEP: SignedDuration = SignedDuration::from_hours(48);
const MISSED: &str = "the robot was switched off, or did not know the time";
const SILENT: &str = "its controller did not answer";

#[derive(Default)]
pub(crate) struct Scheduler {
    /// As the history has it.
    cursor: Option<ScheduleCursor>,
    run: Option<Run>,
}

/// A run that is due, and has neither started nor been skipped for good.
struct Run {
    due: Timestamp,
    entry: Mission,
    next_attempt: Timestamp,
    order: Option<JoinHandle<Receipt>>,
}

/// Why a scheduled mission must not start. The controller would obey `start` in some of these cases.
fn objection(overview: &Overview) -> Option<&'static str> {
    Some(match overview.status.state {
        StateName::Stopped => "it was stopped",
        StateName::Paused => "it was paused",
        StateName::Fault => "it had a fault",
        state if !matches!(state, StateName::Idle | StateName::Done) => "it was already under way",
        _ if !overview.has_pen() => "the pen was not mapped",
        _ if overview.charger == ChargerState::PluggedIn => "it was plugged in",
        _ if overview.charger == ChargerState::Unknown => "it could not tell whether it was plugged in",
        _ if !overview.at_home => "it was not at home",
        _ if overview.battery != BatteryLevel::Enough => "its battery was low",
        _ if overview.is_basket_full() => "its basket was full",
        _ => return None,
    })
}

impl Scheduler {
    /// Gives the run that has just been skipped, if there is one. Without a trusted clock it does nothing.
    pub(crate) fn step(
        &mut self,
        context: &Arc<Context>,
        logger: &mut MissionLogger,
    ) -> Result<Option<Mission>, Error> {
        let Some(now) = context.wall_clock.now() else { return Ok(None) };
        // A run is dropped if its schedules have been changed meanwhile.
        let is_unchanged = self.check_cursor(context, now)?;
        if self.run.is_none() {
            self.run = self.take_due(context, now)?;
        }
        let Some(run) = &mut self.run else { return Ok(None) };

        if let Some(order) = run.order.take_if(|order| order.is_finished()) {
            let Receipt { obeyed, words } = order.join().unwrap_or_default();
            // The answer may have been lost although the mission has begun.
            if obeyed || logger.scheduled.is_none() {
                self.run = None;
                return Ok(None);
            }
            logger.scheduled = None;
            run.entry.reason = words;
            run.next_attempt = now + RETRY_PERIOD;
        }
        if run.order.is_some() {
            return Ok(None);
        }

        let overview = context.robot.overview();
        let is_in_time = (SignedDuration::ZERO..=MAX_DELAY).contains(&now.duration_since(run.due));
        let reason = match overview.as_ref().map(objection) {
            _ if !is_in_time => run.entry.reason.clone(),
            _ if !is_unchanged => "its schedule was changed".into(),
            _ if context.is_being_set_up.load(Relaxed) => "it was being set up".into(),
            Some(Some(objection)) => objection.into(),
            Some(None) if now >= run.next_attempt => {
                logger.scheduled = Some(run.entry.clone());
                let context = context.clone();
                run.order = Some(std::thread::spawn(move || context.robot.order(Order::Start)));
                return Ok(None);
            }
            Some(None) => return Ok(None),
            None => {
                run.entry.reason = SILENT.into();
                return Ok(None);
            }
        };
        let mut entry = Mission { reason, ..run.entry.clone() };
        context.history.lock().save(&mut entry)?;
        self.run = None;
        Ok(Some(entry))
    }

    /// Begins anew from `now` if the schedules have changed, so that a new one has no missed runs. It is true if they have not.
    fn check_cursor(&mut self, context: &Context, now: Timestamp) -> Result<bool, Error> {
        let settings = context.settings();
        let schedules = serde_json::json!([settings.time_zone, settings.schedules]).to_string();
        if self.cursor.is_none() {
            self.cursor = context.history.lock().schedule_cursor()?;
        }
        if self
            .cursor
            .as_ref()
            .is_some_and(|cursor| cursor.schedules == schedules && cursor.until < now + MAX_CLOCK_STEP)
        {
            return Ok(true);
        }
        let cursor = ScheduleCursor { schedules, until: now };
        context.history.lock().advance_schedules(&cursor, None)?;
        self.cursor = Some(cursor);
        Ok(false)
    }

    /// Moves the cursor past the next run, if that is due.
    fn take_due(&mut self, context: &Context, now: Timestamp) -> Result<Option<Run>, Error> {
        let Some(cursor) = &mut self.cursor else { return Ok(None) };
        let settings = context.settings();
        let next = next_due(&settings.schedules, cursor.until.max(now - MAX_ABSENCE), &settings.zone());
        let Some((schedule, due)) = next.filter(|&(_, due)| due <= now) else { return Ok(None) };
        let schedule = Some(schedule.name.clone());
        let mut entry = Mission {
            started: Some(due),
            schedule,
            outcome: SKIPPED.into(),
            reason: MISSED.into(),
            ..Mission::default()
        };
        let advanced = ScheduleCursor { until: due, ..cursor.clone() };
        entry.id = context.history.lock().advance_schedules(&advanced, Some(&entry))?;
        *cursor = advanced;
        Ok(Some(Run { due, entry, next_attempt: now, order: None }))
    }
}
