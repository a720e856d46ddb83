//! The training loop of fine-tuning, and resuming it.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clutch_inference::Model;
use clutch_platform::Platform;
use tch::{Device, Tensor};

use super::blend::tuned_model;
use super::budget::{self, BATCH_SIZE, MemoryBudget, StepPlan};
use super::comparison::TestSuite;
use super::governor::ResourceGovernor;
use super::mix::TrainingMix;
use super::teacher::Teacher;
use crate::architecture::is_stem;
use crate::checkpoint::{Checkpoint, LossRecord, TrainingState, Validation};
use crate::gradient::Gradient;
use crate::loader::MicroBatch;
use crate::memory::{self, MIB};
use crate::network::Weights;
use crate::optimiser::{Optimiser, Role};
use crate::parallel::ThreadPool;
use crate::progress::{ProgressReporter, StepTiming};
use crate::recipe::Recipe;
use crate::run_folder::{CHECKPOINT, RunFolder};

/// The number of points on the curve of the loss.
const LOSS_POINTS: f64 = 24.0;
/// The number of points on the curves of the scores, after the one at step 0.
const SCORE_POINTS: f64 = 6.0;
/// A checkpoint is 38 MB, and the disk may be an SD card. Only the first checkpoint is written sooner.
const SAVE_INTERVAL: Duration = Duration::from_secs(45);

pub struct Session<'a> {
    pub old: &'a Model,
    pub old_sha256: &'a str,
    pub mix: &'a TrainingMix,
    pub test_suite: &'a TestSuite,
    pub folder: &'a RunFolder,
    pub platform: Platform,
    pub recipe: Recipe,
    /// Whether to print the progress as JSON.
    pub prints_progress: bool,
}

impl Session<'_> {
    /// Returns the run's history and the new weights.
    pub fn run(&self, device: Device, mut budget: MemoryBudget) -> Result<(TrainingState, Weights)> {
        let old_weights = Weights::from_graph(self.old.graph(), device);
        let mut checkpoint = self.resume_or_create(&old_weights)?;
        let teacher = Teacher::new(self.old.graph(), &old_weights);
        tracing::info!("within {} MiB: {}", budget.limit / MIB, budget.plan);
        budget::silence_out_of_memory_panics();
        memory::keep_freed_blocks();

        let mut reporter = ProgressReporter::new(self.progress(&checkpoint.state));
        let mut governor = ResourceGovernor::new(budget.cores)?;
        let mut last_save: Option<Instant> = None;
        while self.progress(&checkpoint.state) < 1.0 {
            governor.update(&self.platform)?;
            budget.shrink_if_tight(&self.platform);

            let progress_before = self.progress(&checkpoint.state);
            let step_started = Instant::now();
            let loss = if governor.is_robot_running {
                self.step_beside_robot(&mut checkpoint, &teacher, &mut budget, &governor.pool)?
            } else {
                self.step(&mut checkpoint, &teacher, &mut budget, &governor.pool, |threads| threads)?
            };
            let timing = StepTiming { waiting: Duration::ZERO, total: step_started.elapsed() };
            checkpoint.state.seconds += timing.total.as_secs_f64();
            let progress = self.progress(&checkpoint.state);
            reporter.record_step(timing, BATCH_SIZE, loss, progress);

            let bookkeeping_started = Instant::now();
            let passes_one_of = |points: f64| (progress * points).floor() > (progress_before * points).floor();
            let step = checkpoint.state.step;
            if passes_one_of(SCORE_POINTS) {
                let model = tuned_model(self.old, &checkpoint.optimiser.average, self.mix)?;
                checkpoint.state.validations.push(Validation { step, scores: self.test_suite.quick_scores(&model)? });
            }
            if passes_one_of(LOSS_POINTS) {
                checkpoint.state.losses.push(LossRecord { step, loss: reporter.log_steps(step, progress).mean_loss() });
                if self.prints_progress {
                    println!("{}", serde_json::json!({"step": step, "progress": progress.min(1.0)}));
                }
            }
            let is_save_due = match last_save {
                Some(time) => time.elapsed() > SAVE_INTERVAL,
                None => passes_one_of(LOSS_POINTS),
            };
            if is_save_due {
                self.folder.write_checkpoint(CHECKPOINT, &checkpoint.to_bytes(self.old.graph())?)?;
                last_save = Some(Instant::now());
            }
            checkpoint.state.seconds += bookkeeping_started.elapsed().as_secs_f64();
        }
        memory::release_freed_blocks();
        Ok((checkpoint.state, checkpoint.optimiser.average))
    }

    /// This uses the session's recipe, since a resumed checkpoint's recipe may have another length.
    fn progress(&self, state: &TrainingState) -> f64 {
        self.recipe.progress(state.step, state.seconds)
    }

    fn resume_or_create(&self, old_weights: &Weights) -> Result<Checkpoint> {
        match self.read_checkpoint(old_weights.device()) {
            Ok(Some(checkpoint)) => {
                tracing::info!("resuming at step {}", checkpoint.state.step);
                return Ok(checkpoint);
            }
            Ok(None) => {}
            Err(cause) => tracing::info!("starting anew: {cause}"),
        }
        let role = |name: &str| if is_stem(name) { Role::Frozen } else { Role::Pretrained };
        let roles = self.old.graph().convs().map(|(node, _)| role(&node.name)).collect();
        let mut state = TrainingState::new(self.recipe.clone(), self.mix.digest.clone(), self.old_sha256.into());
        state.validations.push(Validation { step: 0, scores: self.test_suite.quick_scores(self.old)? });
        Ok(Checkpoint {
            state,
            best: old_weights.map(Tensor::shallow_clone),
            optimiser: Optimiser::new(old_weights.map(Tensor::copy), roles),
        })
    }

    /// Fails if the folder's checkpoint is damaged, or is from a different run.
    fn read_checkpoint(&self, device: Device) -> Result<Option<Checkpoint>> {
        let Some(bytes) = self.folder.read_checkpoint(CHECKPOINT)? else { return Ok(None) };
        let name = self.folder.display_name(CHECKPOINT);
        let state = TrainingState::from_bytes(&bytes, &name)?;
        let is_same_run = state.data_digest == self.mix.digest
            && state.initial_weights == self.old_sha256
            && self.recipe.can_resume(&state.recipe);
        ensure!(is_same_run, "the unfinished run had other photos, or another model or seed");
        Ok(Some(Checkpoint::from_bytes(&bytes, &name, self.old.graph(), device)?))
    }

    /// Takes a step on half of the threads, in the time that the robot leaves idle.
    fn step_beside_robot(
        &self,
        checkpoint: &mut Checkpoint,
        teacher: &Teacher,
        budget: &mut MemoryBudget,
        idle_pool: &ThreadPool,
    ) -> Result<f64> {
        let started = Instant::now();
        let loss =
            idle_pool.run(|| self.step(checkpoint, teacher, budget, idle_pool, |threads| threads.div_ceil(2)))?;
        // A GPU has no priorities, so the robot gets it to itself for as long as the step took.
        if checkpoint.best.device().is_cuda() {
            std::thread::sleep(started.elapsed());
        }
        Ok(loss)
    }

    /// Takes one step and returns its loss. `threads_to_use` gets the number of threads that the plan allows.
    fn step(
        &self,
        Checkpoint { state, optimiser, .. }: &mut Checkpoint,
        teacher: &Teacher,
        budget: &mut MemoryBudget,
        pool: &ThreadPool,
        threads_to_use: fn(usize) -> usize,
    ) -> Result<f64> {
        let step = state.step;
        let Gradient { loss, layers } = budget.run_with_retry(|plan| {
            let plan = StepPlan { threads: threads_to_use(plan.threads), ..plan };
            self.gradient(optimiser, teacher, step, pool, plan)
        })?;
        ensure!(loss.is_finite(), "the loss is {loss} at step {step}; check the labels with `clutch dataset check`");
        let rate = self.recipe.learning_rate(step, self.progress(state));
        optimiser.step(&layers, step, rate, self.recipe.pretrained_rate);
        state.step += 1;
        Ok(loss)
    }

    /// There is no loader. To save memory, each thread composes its own scenes just before it needs them.
    fn gradient(
        &self,
        optimiser: &Optimiser,
        teacher: &Teacher,
        step: u64,
        pool: &ThreadPool,
        plan: StepPlan,
    ) -> Result<Gradient> {
        let recipe = Recipe { crop: plan.crop, micro_batch: plan.micro_batch, ..self.recipe.clone() };
        let per_step = recipe.micro_batches_per_step();
        let indices: Vec<u64> = (step * per_step..(step + 1) * per_step).collect();
        Gradient::of_batch(optimiser, &indices, pool, plan.threads, |weights, &index| {
            let source = self.mix.source_of(index * plan.micro_batch as u64);
            let micro_batch = MicroBatch::compose(source.composer, &recipe, index)?;
            let images = micro_batch.images(weights.device());
            let logits = weights.forward(self.old.graph(), &images);
            let targets = micro_batch.targets(weights.device());
            Ok(teacher.loss(&recipe.loss, &images, &logits, targets, &source))
        })
    }
}
