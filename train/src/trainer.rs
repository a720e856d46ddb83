//! The steps of one network, on one rank of those that train it.

use std::time::Instant;

use anyhow::{Result, ensure};
use clutch_dataset::Composer;

use crate::checkpoint::Checkpoint;
use crate::crew::{self, Crew};
use crate::events::Events;
use crate::examiner::Examiner;
use crate::loader::Loader;
use crate::meter::Meter;
use crate::progress::Progress;
use crate::{gradient, log, mining};

pub struct Trainer {
    pub composer: Composer,
    pub threads: usize,
    pub meter: Meter,
}

/// Whoever has a network trained, and is asked before each step.
pub trait Overseer {
    /// It also keeps the checkpoint's clock.
    fn goes_on(&mut self, checkpoint: &mut Checkpoint) -> Result<bool>;
    /// How much of the whole job is done, when so much of this network's run is.
    fn overall(&self, done: f64) -> f64 {
        done
    }
    fn events(&self) -> Option<&Events> {
        None
    }
}

impl Trainer {
    /// Takes steps together with `crew`, for as long as the overseer says.
    pub fn train(
        &mut self,
        checkpoint: &mut Checkpoint,
        examiner: &Examiner,
        crew: &Crew,
        overseer: &mut impl Overseer,
    ) -> Result<()> {
        let (recipe, ranks) = (checkpoint.state.recipe.clone(), crew.in_job.size);
        // A GPU takes its chunks in turn and leaves the cores to the loader. On a CPU, scenes are a sixth of the work.
        let on_gpu = checkpoint.best.device().is_cuda();
        let (computing, loading) = if on_gpu { (1, self.threads) } else { (self.threads, self.threads.div_ceil(3)) };
        let (mut progress, mut logged) =
            (Progress::new(overseer.overall(checkpoint.state.done())), checkpoint.state.step);
        self.composer.use_odds(recipe.augmentation.clone());

        // Mining changes the scenes, so after each round the loader starts afresh.
        let mut round = || {
            self.composer.dwell_on(&checkpoint.state.mistakes);
            std::thread::scope(|scope| {
                let first = checkpoint.state.step * recipe.chunks_per_step() + checkpoint.state.others_chunks;
                let mut loader = Loader::start(scope, &self.composer, recipe.clone(), first, crew.in_job, loading);
                while overseer.goes_on(checkpoint)? {
                    let (Checkpoint { state, optimiser, .. }, began) = (&mut *checkpoint, Instant::now());
                    let (batch, waiting) = (loader.next_batch()?, began.elapsed());
                    let ours = gradient::of_batch(optimiser, &batch, computing, |weights, chunk| {
                        let device = weights.device();
                        Ok(recipe
                            .loss
                            .of(&weights.forward(&examiner.graph, &chunk.images(device)), &chunk.truth(device)))
                    })?;
                    loader.make_room();
                    let (loss, gradients) = gradient::averaged(crew, ours)?;
                    ensure!(
                        loss.is_finite(),
                        "the loss is {loss} at step {}; start again with a lower `rate` in the recipe",
                        state.step
                    );
                    optimiser.step(
                        &gradients,
                        state.step,
                        recipe.rate_at(state.step, state.done()),
                        recipe.pretrained_rate,
                    );
                    state.step += 1;
                    state.others_chunks += (ranks as u64 - 1) * recipe.chunks_per_step();

                    let done = overseer.overall(state.done());
                    progress.count(began, waiting, ranks * recipe.batch, loss, done);
                    self.meter.count(waiting, began.elapsed(), done);
                    if state.step.is_multiple_of(recipe.checkpoint_every) {
                        logged = log_steps(&mut progress, checkpoint, overseer);
                    }
                    let Checkpoint { state, optimiser, .. } = &mut *checkpoint;
                    if state.step.is_multiple_of(recipe.mine_every)
                        && state.done() < 1.0
                        && !self.composer.backgrounds().is_empty()
                    {
                        let (round, detectors) =
                            ((state.step / recipe.mine_every) as usize, examiner.float_detectors(&optimiser.average)?);
                        let count = mining::mine(&self.composer, round, detectors, crew, &mut state.mistakes)?;
                        log::say(format!("mined {count} mistakes in the backgrounds"));
                        return Ok(true);
                    }
                }
                anyhow::Ok(false)
            })
        };
        while crew::with_progress_due(&mut round)? {}
        if checkpoint.state.step > logged {
            log_steps(&mut progress, checkpoint, overseer);
        }
        Ok(())
    }
}

/// Sums up the steps since the last call, and gives the latest.
fn log_steps(progress: &mut Progress, Checkpoint { state, .. }: &mut Checkpoint, overseer: &impl Overseer) -> u64 {
    let ([speed, waiting], rate) = (progress.speed(), state.recipe.rate_at(state.step, state.done()));
    let loss = progress.log_steps(state.step, overseer.overall(state.done()));
    state.losses.push((state.step, loss));
    let figures = [
        ("train/loss", loss),
        ("train/rate", rate),
        ("speed/images_a_second", speed),
        ("speed/waiting_for_data", waiting),
    ];
    overseer.events().inspect(|events| events.numbers(state.step, figures));
    state.step
}
