//! Turns the controller's overviews into the history's missions.

use std::time::Duration;

use clutch_bus::Time;
use clutch_bus::messages::{KnownEgg, Overview, Purpose};
use jiff::{SignedDuration, Timestamp};

use crate::history::{Egg, History, Mission};
use crate::still_collector::Photo;
use crate::{Error, path};

/// The path is saved this often, by the controller's clock. What becomes of an egg is saved at once.
const SAVE_PERIOD: Duration = Duration::from_secs(15);
/// A scheduled run begins within this time. A later mission is not that run.
const MAX_START_DELAY: SignedDuration = SignedDuration::from_mins(11);

#[derive(Default)]
pub(crate) struct MissionLogger {
    /// The controller's id in the last overview.
    controller_id: Option<u64>,
    /// The mission with that id, if it collects eggs.
    mission: Option<Mission>,
    last_saved: Time,
    photos: Vec<Photo>,
    /// The entry of a scheduled run that has been ordered. The next new mission takes its place.
    pub(crate) scheduled: Option<Mission>,
}

impl MissionLogger {
    /// Takes in one overview. It gives the mission, if that has just ended.
    pub(crate) fn update(
        &mut self,
        overview: &Overview,
        now: Option<Timestamp>,
        history: &mut History,
    ) -> Result<Option<Mission>, Error> {
        let summary = &overview.mission;
        if self.controller_id != Some(summary.id) {
            history.interrupt_all_but(summary.id)?;
            self.mission = history.resume(summary.id)?;
            self.photos = self.mission.iter().flat_map(|mission| &mission.eggs).filter_map(Photo::of_saved).collect();
            self.controller_id = Some(summary.id);
        }
        if summary.purpose != Purpose::Collect {
            return Ok(None);
        }
        let mission = self.mission.get_or_insert_with(|| {
            let is_recent = |run: &Mission| {
                now.zip(run.started).is_some_and(|(now, due)| now.duration_since(due) < MAX_START_DELAY)
            };
            let Mission { id, schedule, .. } = self.scheduled.take().filter(is_recent).unwrap_or_default();
            Mission { id, schedule, controller_id: Some(summary.id), ..Mission::default() }
        });

        let stamp = Time::from(overview.status.header.stamp);
        let started = mission.started.or_else(|| now?.checked_sub(stamp.since(summary.started.into())).ok());
        let outcome = summary.outcome.to_string();
        let has_ended = !summary.is_under_way() && mission.outcome != outcome;
        path::extend(&mut mission.path, overview);
        let fates = overview.status.eggs.iter().map(|egg| <&str>::from(egg.fate));
        let has_changed = mission.outcome != outcome
            || mission.started != started
            || fates.ne(mission.eggs.iter().map(|egg| egg.fate.as_str()));
        let is_due = overview.status.state.is_moving() && stamp.since(self.last_saved) > SAVE_PERIOD;
        if !has_changed && !is_due {
            return Ok(None);
        }

        let to_egg = |egg: &KnownEgg| {
            let position = path::to_point(egg.position);
            let photo = Photo::best(&self.photos, position.into()).map(|photo| photo.jpeg.clone());
            Egg { position, fate: egg.fate.to_string(), has_photo: photo.is_some(), photo }
        };
        let eggs = overview.status.eggs.iter().map(to_egg).collect();
        let seconds = summary.duration().as_secs_f64();
        // The copy in memory changes only once it is saved, so a failure is tried again.
        let mut changed =
            Mission { started, seconds, outcome, reason: summary.reason.clone(), eggs, ..mission.clone() };
        history.save(&mut changed)?;
        *mission = changed;
        self.last_saved = stamp;
        Ok(has_ended.then(|| mission.clone()))
    }

    /// The best photo of each egg so far.
    pub(crate) fn photos(&mut self) -> &mut Vec<Photo> {
        &mut self.photos
    }
}
