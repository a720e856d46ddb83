//! A run from start to finish.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Instant;

use anyhow::{Result, ensure};
use clutch_dataset::{CHICKEN, EGG};
use clutch_network::{Class, Detector, Graph, Instructions, Metadata, Model, Normalisation, Threaded};
use tch::Device;

use crate::checkpoint::{self, Checkpoint, State};
use crate::data::Data;
use crate::folder::{CHECKPOINT, CURVES, MODEL, OVERLAYS, RunFolder, SAMPLES};
use crate::judge::{FloatEngine, LOWEST_THRESHOLD};
use crate::loader::{Chunk, Loader};
use crate::optimiser::Optimiser;
use crate::progress::Progress;
use crate::recipe::Recipe;
use crate::start::Start;
use crate::{Arguments, architecture, device, gradient, memory, mining, plot, quantise};

/// The scenes on which the scales of the 8-bit network are chosen.
const CALIBRATION_SCENES: usize = 36;
const TOLERABLE_COST: f64 = 0.01;
/// An egg is one smooth hill. Other things have necks and tails, which make lesser hills of their own.
const EGG_DIP: f32 = 0.12;
const OTHER_DIP: f32 = 0.3;
/// Stepping on a hen is taken to cost about three times as much as going round a shadow.
const HEN_LEAN: f32 = 1.0;

struct Run {
    recipe: Recipe,
    data: Data,
    graph: Graph,
    folder: RunFolder,
    threads: usize,
}

pub fn train(arguments: &Arguments) -> Result<()> {
    let mut recipe = arguments.recipe.as_deref().map_or(Ok(Recipe::default()), Recipe::read)?;
    recipe.seed = arguments.seed.unwrap_or(recipe.seed);
    if arguments.steps.is_some() || arguments.minutes.is_some() {
        (recipe.steps, recipe.minutes) = (arguments.steps.map(u64::from), arguments.minutes);
    }
    let cores = arguments.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let threads = arguments.max_memory.map_or(Ok(cores), |limit| memory::threads_within(limit, cores, &recipe))?;
    memory::keep_freed_blocks();
    let (device, description) = device::choose(arguments.device)?;
    device::use_one_core();
    eprintln!("device: {description}; threads: {threads}");

    let data = Data::open(arguments, &recipe)?;
    eprintln!("data: {}; classes: {}", data.description, data.classes.join(", "));
    let mut run = Run {
        graph: architecture::graph(data.classes.len()),
        folder: RunFolder::open(&arguments.out)?,
        recipe,
        data,
        threads,
    };
    let mut checkpoint = if run.folder.path_of(CHECKPOINT).exists() {
        run.resume(arguments, device)?
    } else {
        run.begin(arguments, device)?
    };
    run.take_steps(&mut checkpoint)?;
    // The scenes that set the scales must not depend on where the run was last interrupted.
    run.data.composer.dwell_on(&checkpoint.state.mistakes);
    run.finish(&mut checkpoint)
}

impl Run {
    fn begin(&self, arguments: &Arguments, device: Device) -> Result<Checkpoint> {
        let start = Start::open(arguments.start.as_deref(), &self.graph, &self.data.classes)?;
        eprintln!("starting from {}", start.description);
        let state = State {
            format: checkpoint::FORMAT,
            recipe: self.recipe.clone(),
            data: self.data.digest.clone(),
            start: start.description.clone(),
            step: 0,
            seconds: 0.0,
            losses: Vec::new(),
            verdicts: Vec::new(),
            mistakes: Vec::new(),
        };
        tch::manual_seed(self.recipe.seed.cast_signed());
        let (weights, roles) =
            start.weights(&self.graph, &Chunk::compose(&self.data.composer, &self.recipe, 0)?.images(device));
        // The architecture has limits, on the number of classes above all: better to meet them now.
        self.model(self.graph.clone(), None)?;
        self.folder.write(SAMPLES, &self.data.sample_sheet(&self.recipe)?.to_png())?;
        Ok(Checkpoint { state, best: weights.map(tch::Tensor::copy), optimiser: Optimiser::new(weights, roles) })
    }

    fn resume(&self, arguments: &Arguments, device: Device) -> Result<Checkpoint> {
        let path = self.folder.path_of(CHECKPOINT);
        let start =
            arguments.start.as_deref().map(|path| Start::open(Some(path), &self.graph, &self.data.classes).ok());
        let mut checkpoint = Checkpoint::read(&path, &self.graph, device, |state| {
            let (path, remedy) = (path.display(), "to go on, use the same again; to start anew, choose another --out");
            ensure!(state.data == self.data.digest, "{path} is from a run on other photos or labels; {remedy}");
            ensure!(self.recipe.continues(&state.recipe), "{path} is from a run with another recipe or seed; {remedy}");
            // The starting weights are not needed any more, so they may be gone.
            ensure!(
                start.iter().flatten().all(|start| start.description == state.start),
                "{path} is from a run that started from {}; {remedy}",
                state.start
            );
            Ok(())
        })?;
        checkpoint.state.recipe = self.recipe.clone();
        let best =
            checkpoint.state.best().map(|(step, verdict)| format!("; the best so far is step {step}, {verdict}"));
        eprintln!("resuming at step {}{}", checkpoint.state.step, best.unwrap_or_default());
        Ok(checkpoint)
    }

    fn take_steps(&mut self, checkpoint: &mut Checkpoint) -> Result<()> {
        let (mut progress, mut lap) = (Progress::new(self.done(&checkpoint.state)), Instant::now());
        // A GPU takes its chunks in turn and leaves the cores to the loader. On a CPU, scenes are a sixth of the work.
        let on_gpu = checkpoint.best.device().is_cuda();
        let (computing, loading) = if on_gpu { (1, self.threads) } else { (self.threads, self.threads.div_ceil(3)) };
        // Mining changes the scenes, so after each round the loader starts afresh.
        while self.done(&checkpoint.state) < 1.0 {
            self.data.composer.dwell_on(&checkpoint.state.mistakes);
            std::thread::scope(|scope| {
                let mut loader =
                    Loader::start(scope, &self.data.composer, &self.recipe, checkpoint.state.step, loading);
                loop {
                    self.step(checkpoint, &mut loader, computing, &mut progress)?;
                    checkpoint.state.seconds += std::mem::replace(&mut lap, Instant::now()).elapsed().as_secs_f64();
                    if self.attend(checkpoint, &mut progress)? {
                        return anyhow::Ok(());
                    }
                }
            })?;
        }
        Ok(())
    }

    fn done(&self, state: &State) -> f64 {
        self.recipe.progress(state.step, state.seconds)
    }

    fn step(
        &self,
        checkpoint: &mut Checkpoint,
        loader: &mut Loader,
        threads: usize,
        progress: &mut Progress,
    ) -> Result<()> {
        let (Checkpoint { state, optimiser, .. }, recipe, began) = (checkpoint, &self.recipe, Instant::now());
        let batch = loader.next_batch()?;
        let waiting = began.elapsed();
        let (loss, gradients) = gradient::of_batch(optimiser, &batch, threads, |weights, chunk| {
            let device = weights.device();
            Ok(recipe.loss.of(&weights.forward(&self.graph, &chunk.images(device)), &chunk.truth(device)))
        })?;
        ensure!(
            loss.is_finite(),
            "the loss is {loss} at step {}; start again with a lower `rate` in the recipe",
            state.step
        );
        optimiser.step(&gradients, state.step, recipe.rate_at(state.step, self.done(state)), recipe.pretrained_rate);
        state.step += 1;
        progress.count(began, waiting, recipe.batch, loss, self.done(state));
        Ok(())
    }

    /// Does what is due after a step: mining, judging and saving. True if it was the last step of its round.
    fn attend(&self, checkpoint: &mut Checkpoint, progress: &mut Progress) -> Result<bool> {
        let (step, done) = (checkpoint.state.step, self.done(&checkpoint.state));
        let finished = done >= 1.0;
        let mining =
            !finished && step.is_multiple_of(self.recipe.mine_every) && !self.data.composer.backgrounds().is_empty();
        let judging = finished || step.is_multiple_of(self.recipe.judge_every);
        if mining {
            let (round, detectors) =
                ((step / self.recipe.mine_every) as usize, self.float_detectors(&checkpoint.optimiser)?);
            let count = mining::mine(&self.data.composer, round, detectors, &mut checkpoint.state.mistakes)?;
            progress.say(&format!("mined {count} mistakes in the backgrounds"));
        }
        if judging || step.is_multiple_of(self.recipe.checkpoint_every) {
            checkpoint.state.losses.push((step, progress.log_steps(step, done)));
            let improved = judging && self.judge(checkpoint, progress)?;
            self.folder.write(CHECKPOINT, &checkpoint.to_bytes(&self.graph)?)?;
            self.folder.write(CURVES, plot::curves(&checkpoint.state)?.as_bytes())?;
            if improved && !finished {
                self.export(checkpoint)?;
            }
        }
        Ok(finished || mining)
    }

    /// One detector with the averaged weights for each thread.
    fn float_detectors(&self, optimiser: &Optimiser) -> Result<Vec<Detector>> {
        let model = self.model(self.graph.clone(), None)?;
        let engine = || FloatEngine { graph: self.graph.clone(), weights: optimiser.average.map(tch::Tensor::detach) };
        Ok((0..self.threads).map(|_| Detector::new(&model, Box::new(engine()))).collect())
    }

    /// Scores the averaged weights, and keeps them if they are the best so far.
    fn judge(&self, Checkpoint { state, optimiser, best }: &mut Checkpoint, progress: &Progress) -> Result<bool> {
        let (verdict, sheet) = self.data.judge.judge(self.float_detectors(optimiser)?, None)?;
        let improved = state.best().is_none_or(|(_, best)| verdict.score >= best.score);
        progress.say(&format!("held out: {verdict}{}", if improved { " (best so far)" } else { "" }));
        state.verdicts.push((state.step, verdict));
        if improved {
            *best = optimiser.average.map(tch::Tensor::copy);
            self.folder.write(OVERLAYS, &sheet.to_png())?;
        }
        Ok(improved)
    }

    /// Quantises the best weights and writes the model file.
    fn export(&self, checkpoint: &Checkpoint) -> Result<Model> {
        let chunks = 0..CALIBRATION_SCENES.div_ceil(self.recipe.chunk) as u64;
        let samples: Vec<_> =
            chunks.map(|index| Chunk::compose(&self.data.composer, &self.recipe, index)).collect::<Result<_>>()?;
        let model = self.model(quantise::quantise(&self.graph, &checkpoint.best, &samples), Some(&checkpoint.state))?;
        self.folder.write(MODEL, &model.to_onnx())?;
        Ok(model)
    }

    /// Writes the model, and measures what quantising cost it.
    fn finish(&self, checkpoint: &mut Checkpoint) -> Result<()> {
        // A run that is resumed with a limit that it has already passed may never have been judged.
        if checkpoint.state.best().is_none() {
            self.judge(checkpoint, &Progress::new(1.0))?;
            self.folder.write(CHECKPOINT, &checkpoint.to_bytes(&self.graph)?)?;
        }
        let model = self.model(self.export(checkpoint)?.graph().clone(), None)?;
        let detector =
            |_| Ok(Detector::new(&model, Box::new(Threaded::new(&model, Instructions::best(), NonZeroUsize::MIN)?)));
        if let Some((step, in_floats)) = checkpoint.state.best() {
            let detectors = (0..self.threads).map(detector).collect::<Result<_>>()?;
            let (in_integers, _) = self.data.judge.judge(detectors, Some(in_floats))?;
            eprintln!("step {step} in floats: {in_floats}\nstep {step} in INT8:   {in_integers}");
            for (before, after) in in_floats.classes.iter().zip(&in_integers.classes) {
                if before.name == EGG && before.f1 - after.f1 > TOLERABLE_COST {
                    eprintln!(
                        "warning: quantising cost more than {TOLERABLE_COST} of egg F1; train for longer, or hold out more"
                    );
                }
            }
        }
        println!("{}", self.folder.path_of(MODEL).display());
        Ok(())
    }

    /// `graph` with the thresholds and provenance of a run's best weights; without a `state`, one to judge with.
    fn model(&self, graph: Graph, state: Option<&State>) -> Result<Model> {
        let best = state.and_then(State::best);
        let class = |(place, name): (usize, &String)| Class {
            name: name.clone(),
            threshold: best.map_or(LOWEST_THRESHOLD, |(_, verdict)| verdict.classes[place].threshold),
            dip: if name == EGG { EGG_DIP } else { OTHER_DIP },
            lean: if name == CHICKEN { HEN_LEAN } else { 0.0 },
        };
        let mut provenance = BTreeMap::new();
        if let Some((state, (step, verdict))) = state.zip(best) {
            let facts = [
                ("trainer", format!("clutch-train {}", env!("CARGO_PKG_VERSION"))),
                ("start", state.start.clone()),
                ("data", format!("{} (digest {})", self.data.description, state.data)),
                ("recipe", serde_json::to_string(&state.recipe)?),
                ("step", step.to_string()),
                ("held_out", verdict.to_string()),
            ];
            provenance.extend(facts.map(|(key, value)| (key.into(), value)));
        }
        let classes = self.data.classes.iter().enumerate().map(class).collect();
        Ok(Model::new(
            graph,
            Metadata { classes, input: architecture::INPUT, normalisation: Normalisation::Levels, provenance },
        )?)
    }
}
