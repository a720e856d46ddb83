//! The files of a population search, which the leader writes.

use anyhow::Result;
use clutch_image::Image;
use parking_lot::Mutex;

use super::lineage;
use super::state::Population;
use crate::checkpoint::{Checkpoint, TrainingState};
use crate::job::{Job, Output};
use crate::plot;
use crate::run_folder::{CHECKPOINT, CURVES, EVENTS, LINEAGE, MEMBERS, OVERLAYS, POPULATION};
use crate::tensorboard::EventWriter;

pub struct PopulationWriter<'a> {
    job: &'a Job<'a>,
    output: &'a Output<'a>,
    /// One for each member.
    events: Vec<EventWriter>,
    /// What the next save writes.
    snapshot: Mutex<Population>,
    /// This is set when there is a new champion whose files have not been written yet.
    champion_overlays: Mutex<Option<Image>>,
}

impl<'a> PopulationWriter<'a> {
    pub fn new(job: &'a Job, output: &'a Output, population: &Population) -> Result<Self> {
        let mut events = Vec::new();
        for (member, checkpoint) in population.members.iter().enumerate() {
            let step = TrainingState::from_bytes(checkpoint, POPULATION)?.step;
            events.push(EventWriter::new(format!("{EVENTS}/member-{member}"), step));
        }
        Ok(Self { job, output, events, snapshot: Mutex::new(population.clone()), champion_overlays: Mutex::default() })
    }

    pub fn update_snapshot(&self, population: &Population) {
        *self.snapshot.lock() = population.clone();
    }

    /// Records the trial that brought a member to `state`.
    pub fn record_trial(&self, member: usize, state: &TrainingState, overlays: Image, is_champion: bool) {
        let events = &self.events[member];
        // Each trial ends with a validation, so this trial began at the one before the last.
        let first_step = state.validations.iter().nth_back(1).map_or(0, |validation| validation.step);
        for record in state.losses.iter().filter(|record| record.step > first_step) {
            events.add_scalars(record.step, [("train/loss", record.loss)]);
        }
        events.add_scalars(state.step, [("recipe/rate", state.recipe.rate)]);
        if let Some(validation) = state.validations.last() {
            events.add_validation(validation, &overlays);
        }
        if is_champion {
            *self.champion_overlays.lock() = Some(overlays);
        }
    }

    pub fn save(&self) -> Result<()> {
        let champion_overlays = self.champion_overlays.lock().take();
        let population = self.snapshot.lock().clone();
        let folder = &self.output.folder;
        folder.write_checkpoint(POPULATION, &population.to_bytes()?)?;
        folder.write(LINEAGE, lineage::draw(&population)?.as_bytes())?;
        for events in &self.events {
            events.flush(folder)?;
        }
        if let Some(overlays) = champion_overlays {
            folder.write(OVERLAYS, &overlays.to_png())?;
            self.write_champion(&self.load(&population.champion)?)?;
        }
        Ok(())
    }

    /// Writes each member as it ended, for `clutch model average`, and then the champion's last files.
    pub fn finish(&self, population: &Population) -> Result<()> {
        for (member, bytes) in population.members.iter().enumerate() {
            let Checkpoint { state, optimiser, .. } = self.load(bytes)?;
            let Some(validation) = state.validations.last() else { continue };
            let model = self.output.exporter.export(&optimiser.average, &state, validation)?;
            let (model, _) = self.output.exporter.with_own_thresholds(&model)?;
            self.output.folder.write(&format!("{MEMBERS}/{member}.onnx"), &model.to_onnx())?;
        }
        let mut champion = self.load(&population.champion)?;
        champion.state.is_last = true;
        self.write_champion(&champion)
    }

    fn load(&self, bytes: &[u8]) -> Result<Checkpoint> {
        let recipe = TrainingState::from_bytes(bytes, POPULATION)?.recipe;
        self.job.load_checkpoint(bytes, POPULATION, &recipe)
    }

    /// The champion gets the files that a single run has.
    fn write_champion(&self, champion: &Checkpoint) -> Result<()> {
        self.output.folder.write(CHECKPOINT, &champion.to_bytes(self.job.graph())?)?;
        self.output.folder.write(CURVES, plot::curves(&champion.state)?.as_bytes())?;
        self.output.export_best(champion)
    }
}
