//! The leader's files of a population.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use clutch_picture::Picture;

use super::family::Family;
use super::tree;
use crate::checkpoint::{Checkpoint, State};
use crate::events::Events;
use crate::folder::{CHECKPOINT, CURVES, EVENTS, MEMBERS, OVERLAYS, POPULATION, RunFolder, TREE};
use crate::job::Job;
use crate::plot;

pub struct Archive<'a> {
    job: &'a Job<'a>,
    folder: &'a RunFolder,
    /// Each member's.
    events: Vec<Events>,
    latest: Mutex<Family>,
    /// Those of a champion that has no files yet.
    overlays: Mutex<Option<Picture>>,
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Archive<'a> {
    pub fn new(job: &'a Job, folder: &'a RunFolder, family: &Family) -> Result<Self> {
        let events = |(member, bytes): (usize, &Arc<[u8]>)| {
            Ok(Events::new(format!("{EVENTS}/member-{member}"), State::of(bytes, POPULATION)?.step))
        };
        let events = family.members.iter().enumerate().map(events).collect::<Result<_>>()?;
        Ok(Self { job, folder, events, latest: Mutex::new(family.clone()), overlays: Mutex::default() })
    }

    pub fn take_down(&self, family: &Family) {
        *lock(&self.latest) = family.clone();
    }

    /// Notes the turn that brought a member to `state`.
    pub fn note_turn(&self, member: usize, state: &State, overlays: Picture, is_champion: bool) {
        let (events, mut verdicts) = (&self.events[member], state.verdicts.iter().rev());
        let (ours, began) = (verdicts.next(), verdicts.next().map_or(0, |(step, _)| *step));
        state
            .losses
            .iter()
            .filter(|(step, _)| *step > began)
            .for_each(|&(step, loss)| events.numbers(step, [("train/loss", loss)]));
        events.numbers(state.step, [("recipe/rate", state.recipe.rate)]);
        ours.inspect(|(step, verdict)| events.verdict(*step, verdict, &overlays));
        if is_champion {
            *lock(&self.overlays) = Some(overlays);
        }
    }

    pub fn save(&self) -> Result<()> {
        let (overlays, family) = (lock(&self.overlays).take(), lock(&self.latest).clone());
        self.folder.write(POPULATION, &family.to_bytes()?)?;
        self.folder.write(TREE, tree::draw(&family)?.as_bytes())?;
        self.events.iter().try_for_each(|events| events.write(self.folder))?;
        overlays.map_or(Ok(()), |overlays| {
            self.folder.write(OVERLAYS, &overlays.to_png()).and_then(|()| self.crown(&family, false))
        })
    }

    fn load(&self, bytes: &[u8]) -> Result<Checkpoint> {
        self.job.load(bytes, POPULATION, &State::of(bytes, POPULATION)?.recipe)
    }

    /// Gives the champion the files that a single run has.
    fn crown(&self, family: &Family, is_last: bool) -> Result<()> {
        let mut champion = self.load(&family.champion)?;
        champion.state.is_last = is_last;
        self.folder.write(CHECKPOINT, &champion.to_bytes(&self.job.examiner.graph)?)?;
        self.folder.write(CURVES, plot::curves(&champion.state)?.as_bytes())?;
        self.job.export_best(self.folder, &champion)
    }

    /// Also writes each member as it ended, for `clutch model average`.
    pub fn conclude(&self, family: &Family) -> Result<()> {
        for (member, bytes) in family.members.iter().enumerate() {
            let Checkpoint { state, optimiser, .. } = self.load(bytes)?;
            let Some(judged) = state.verdicts.last() else { continue };
            let model = self.job.examiner.export(&optimiser.average, &state, judged)?;
            self.folder.write(&format!("{MEMBERS}/{member}.onnx"), &model.to_onnx())?;
        }
        self.crown(family, true)
    }
}
