//! The steps of a fine-tuning run, and going on from where one was cut short.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clutch_board::Board;
use clutch_network::Model;
use tch::{Device, Tensor};

use super::exam::Exam;
use super::manners::{Manners, in_idle_time};
use super::plan::{self, BATCH, Budget, Plan};
use super::syllabus::Syllabus;
use super::teacher::Teacher;
use crate::architecture::is_fixed;
use crate::checkpoint::{Checkpoint, State};
use crate::folder::{CHECKPOINT, RunFolder};
use crate::loader::Chunk;
use crate::net::{Layer, Weights};
use crate::optimiser::{Optimiser, Role};
use crate::progress::Progress;
use crate::recipe::Recipe;
use crate::{gradient, log};

/// The curves get so many points of loss, and of scores.
const LOSS_POINTS: f64 = 24.0;
const SCORE_POINTS: f64 = 6.0;
/// A checkpoint is 38 MB, and the disk may be an SD card. Only the first comes sooner.
const SAVE_EVERY: Duration = Duration::from_secs(45);

pub fn recipe() -> Recipe {
    Recipe { batch: BATCH, rate: 0.001, pretrained_rate: 1.0, ..Recipe::default() }
}

pub struct Session<'a> {
    pub old: &'a Model,
    /// Its SHA-256.
    pub parent: &'a str,
    pub syllabus: &'a Syllabus,
    pub exam: &'a Exam,
    pub folder: &'a RunFolder,
    pub board: Board,
    pub recipe: Recipe,
}

impl Session<'_> {
    /// The run's history, and its weights.
    pub fn run(&self, device: Device, mut budget: Budget) -> Result<(State, Weights)> {
        let graph = self.old.graph();
        let weights = Weights(graph.convs().map(|(_, conv)| Layer::of(conv)).collect()).map(|tensor| tensor.to(device));
        let mut checkpoint = self.resume(device).map_or_else(|| self.begin(&weights), Ok)?;
        let teacher = Teacher::new(graph, weights);
        eprintln!("within {} MiB: {}", budget.limit >> 20, budget.plan);
        plan::silence_failed_allocations();
        crate::memory::keep_freed_blocks();

        let done = |state: &State| {
            if self.recipe.steps == Some(0) { 1.0 } else { self.recipe.progress(state.step, state.seconds) }
        };
        let (mut progress, mut manners, mut saved) =
            (Progress::new(done(&checkpoint.state)), Manners::default(), None::<Instant>);
        while let before @ ..1.0 = done(&checkpoint.state) {
            manners.mind(&self.board);
            budget.review(&self.board).into_iter().for_each(log::say);
            let (began, Checkpoint { state, optimiser, .. }) = (Instant::now(), &mut checkpoint);
            let loss = match manners.is_yielding {
                true => in_idle_time(|| self.step(&teacher, optimiser, (state.step, before), &mut budget, true)),
                false => self.step(&teacher, optimiser, (state.step, before), &mut budget, false),
            }?;
            // A GPU has no priorities, so the robot gets it for as long again.
            std::thread::sleep(if manners.is_yielding && device.is_cuda() { began.elapsed() } else { Duration::ZERO });
            (state.step, state.seconds) = (state.step + 1, state.seconds + began.elapsed().as_secs_f64());
            progress.count(began, Duration::ZERO, BATCH, loss, done(state));

            let (passes, stepped) =
                (|points: f64| (done(state) * points).floor() > (before * points).floor(), Instant::now());
            let [is_loss_due, is_score_due] = [LOSS_POINTS, SCORE_POINTS].map(passes);
            if is_score_due {
                state
                    .verdicts
                    .push((state.step, self.exam.glance_at(&super::with_weights(self.old, &optimiser.average)?)?));
            }
            if is_loss_due {
                state.losses.push((state.step, progress.log_steps(state.step, done(state))));
            }
            if is_loss_due && saved.is_none() || saved.is_some_and(|then| then.elapsed() > SAVE_EVERY) {
                self.folder.write(CHECKPOINT, &checkpoint.to_bytes(graph)?)?;
                saved = Some(Instant::now());
            }
            checkpoint.state.seconds += stepped.elapsed().as_secs_f64();
        }
        let Checkpoint { state, optimiser, .. } = checkpoint;
        crate::memory::give_back_freed_blocks();
        Ok((state, optimiser.average))
    }

    fn begin(&self, old: &Weights) -> Result<Checkpoint> {
        let role = |name: &str| if is_fixed(name) { Role::Fixed } else { Role::Pretrained };
        let roles = self.old.graph().convs().map(|(node, _)| role(&node.name)).collect();
        let mut state = State::new(self.recipe.clone(), self.syllabus.digest.clone(), self.parent.into());
        state.verdicts.push((0, self.exam.glance_at(self.old)?));
        Ok(Checkpoint {
            state,
            best: old.map(Tensor::shallow_clone),
            optimiser: Optimiser::new(old.map(Tensor::copy), roles),
        })
    }

    /// The checkpoint of this same run, if there is one.
    fn resume(&self, device: Device) -> Option<Checkpoint> {
        let path = Some(self.folder.path_of(CHECKPOINT)).filter(|path| path.exists())?;
        let read = Checkpoint::read(&path, self.old.graph(), device, |state| {
            let is_same = state.data == self.syllabus.digest && state.start == self.parent;
            ensure!(
                is_same && self.recipe.continues(&state.recipe),
                "the unfinished run had other photos, or another model or seed"
            );
            Ok(())
        });
        match &read {
            Ok(checkpoint) => eprintln!("resuming at step {}", checkpoint.state.step),
            Err(cause) => eprintln!("starting anew: {cause}"),
        }
        read.ok()
    }

    /// Takes the step with this number, at this share of the run, and gives its loss.
    fn step(
        &self,
        teacher: &Teacher,
        optimiser: &mut Optimiser,
        (step, done): (u64, f64),
        budget: &mut Budget,
        is_yielding: bool,
    ) -> Result<f64> {
        let (loss, gradients) = budget.attempt(|Plan { crop, chunk, threads }| {
            let (recipe, chunks) = (Recipe { crop, chunk, ..self.recipe.clone() }, (BATCH / chunk) as u64);
            let indices: Vec<u64> = (step * chunks..(step + 1) * chunks).collect();
            let threads = if is_yielding { threads.div_ceil(2) } else { threads };
            gradient::of_batch(optimiser, &indices, threads, |weights, &index| {
                let (composer, taught) = self.syllabus.for_scene(index * chunk as u64);
                let (scenes, device) = (Chunk::compose(composer, &recipe, index)?, weights.device());
                let images = scenes.images(device);
                Ok(teacher.loss(
                    &recipe.loss,
                    &images,
                    &weights.forward(teacher.graph, &images),
                    scenes.truth(device),
                    taught,
                ))
            })
        })??;
        ensure!(loss.is_finite(), "the loss is {loss} at step {step}; check the labels with `clutch dataset check`");
        optimiser.step(&gradients, step, self.recipe.rate_at(step, done), self.recipe.pretrained_rate);
        Ok(loss)
    }
}
