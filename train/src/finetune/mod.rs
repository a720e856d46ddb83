//! `clutch finetune`: adapts a model to one coop, on the robot.
//!
//! The user's `inputs` are read into working copies, with a `recording`'s frames labelled by the old model. They make
//! up the training `mix`, apart from some photos that are held out. A `session` takes the steps. In it the old model is
//! the `teacher` for whatever was not labelled, a `budget` keeps memory within its limit, and a `governor` gives way to
//! a running robot and to heat. The new model is a `blend` of the old and the trained weights, and may get a lower
//! `egg_threshold`. At the end, a `comparison` scores the old and the new model, which leads to a `verdict` and a
//! `report`.

mod blend;
mod budget;
mod comparison;
mod egg_threshold;
mod governor;
mod inputs;
mod mix;
mod recording;
mod report;
mod session;
mod teacher;
mod verdict;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use budget::{BATCH_SIZE, MemoryBudget};
use clutch_inference::{AnyModel, FLOOR, FineTuneRecord, Graph, Model, ModelChoice, ModelRegistry};
use clutch_platform::{OutputKind, Outputs, Platform, printable};
use clutch_train_cli::{FinetuneArguments, GlobalArguments};
use comparison::TestSuite;
use inputs::InputReader;
use mix::TrainingMix;
use recording::FrameExtractor;
use session::Session;
use sha2::{Digest, Sha256};

use crate::memory::MIB;
use crate::recipe::Recipe;
use crate::run_folder::{CHECKPOINT, RunFolder, resumable};
use crate::{architecture, device, parallel};

const LEARNING_RATE: f64 = 0.001;
/// Without `--steps` or `--minutes`, a run takes this many steps for each photo, within the two bounds below.
const STEPS_PER_PHOTO: u64 = 4;
const MIN_DEFAULT_STEPS: u64 = 200;
const MAX_DEFAULT_STEPS: u64 = 2000;
/// A run reads this many photos of an input for each of its minutes, within the two bounds below. It could not learn
/// from more.
const PHOTOS_PER_MINUTE: f64 = 80.0;
const MIN_PHOTO_LIMIT: usize = 40;
const MAX_PHOTO_LIMIT: usize = 1000;
/// About how long the comparison and the report take.
const REPORT_SECONDS: f64 = 6.0;

/// `setup` is the JSON of the trainer's `--setup`.
pub fn finetune(
    arguments: &FinetuneArguments,
    global: &GlobalArguments,
    outputs: &Outputs,
    setup: Option<&str>,
) -> Result<()> {
    let started = Instant::now();
    let device_choice = arguments.device(global.engine)?;
    let model_file = match &arguments.model {
        Some(file) => Some(file.clone()),
        None => ModelRegistry::open()?.file_in_use(),
    };
    if let Some(file) = &model_file {
        outputs.add_input(file);
    }
    let out = &arguments.out;
    let work_folder = work_folder(out)?;
    let model_output = outputs.claim(out, OutputKind::Model)?;
    let report_output = outputs.claim(&out.with_extension("html"), OutputKind::Report)?;

    let selected = device::select(device_choice)?;
    device::disable_intra_op_threads();
    tracing::info!("device: {selected}");
    let old = open_model(model_file.as_deref())?;
    let old_sha256 = format!("{:x}", Sha256::digest(old.to_onnx()));
    let platform = Platform::current();
    let cores = arguments.threads.map_or_else(parallel::available_cores, usize::from);
    let budget = MemoryBudget::new(arguments.max_memory, &platform, selected.device, cores)?;

    let folder = RunFolder::open_local(&work_folder)?;
    let extractor = FrameExtractor::new(&folder, &old, &old_sha256, setup)?;
    let reader = InputReader::new(&folder, &old, extractor, photo_limit(arguments.minutes));
    let (mix, test_suite) = match prepare_data(arguments, &reader, &old) {
        Ok(data) => data,
        Err(error) => {
            // The working files are of use only to a run that can be resumed.
            if !folder.contains(CHECKPOINT) {
                folder.remove();
            }
            return Err(error);
        }
    };

    let recipe = recipe(arguments, &mix, started.elapsed());
    let session = Session {
        old: &old,
        old_sha256: &old_sha256,
        mix: &mix,
        test_suite: &test_suite,
        folder: &folder,
        platform,
        recipe,
        prints_progress: arguments.json,
    };
    let (state, weights) = session.run(selected.device, budget)?;
    let mut new = blend::tuned_model(&old, &weights, &mix)?;
    if state.step > 0 {
        new = egg_threshold::lowered(new, &old, &mix)?;
    }
    let comparison = test_suite.compare(&old, &new)?;

    let mut metadata = new.metadata().clone();
    if state.step > 0 {
        FineTuneRecord::new(old_sha256.clone(), state.step, mix.description(), comparison.regressions())
            .write_into(&mut metadata);
    }
    report_output.write(report::render(out, &mix, &state, &comparison)?.as_bytes()).map_err(resumable)?;
    model_output.write(&Model::new(new.graph().clone(), metadata)?.to_onnx()).map_err(resumable)?;
    folder.remove();

    for row in &comparison.rows {
        tracing::info!("{row}");
    }
    if comparison.regressions().is_empty() {
        tracing::info!("{}", comparison.verdict());
    }
    log_totals(state.step, started.elapsed(), report_output.path());
    if arguments.json {
        let scores: Vec<_> = comparison.rows.iter().map(verdict::Row::to_json).collect();
        let result = serde_json::json!({
            "model": out.display().to_string(), "report": report_output.path().display().to_string(), "scores": scores,
            "verdict": comparison.verdict().to_string(), "worse": !comparison.regressions().is_empty(),
        });
        println!("{result}");
    } else {
        println!("{}", out.display());
    }
    put_to_use_or_advise(arguments, &comparison.regressions())
}

/// Opens the model to start from, which must have this trainer's architecture. `None` is the bundled model.
fn open_model(file: Option<&Path>) -> Result<Model> {
    let Some(file) = file else { return Ok(Model::bundled()) };
    let name = file.display();
    let remedy = "start from one of Clutch's own, with --model or `clutch model use bundled`";
    let model = match AnyModel::read(file)? {
        AnyModel::Native(model) => model,
        AnyModel::Imported(model) => {
            let networks = model.describe_networks().collect::<Vec<_>>().join("; ");
            bail!("{name} is an imported network ({networks}), which cannot be fine-tuned; {remedy}")
        }
    };
    ensure!(
        model.metadata().classes.iter().all(|class| class.name != FLOOR),
        "{name} has a class of objects called {FLOOR:?}, which now means the ground; {remedy}"
    );
    let topology =
        |graph: &Graph| graph.nodes.iter().map(|node| (node.name.clone(), node.inputs.clone())).collect::<Vec<_>>();
    let expected = architecture::graph(&model.metadata().label_names());
    ensure!(
        topology(model.graph()) == topology(&expected),
        "{name} has other layers than this trainer knows; {remedy}"
    );
    Ok(model)
}

/// The hidden folder beside the new model, for the working copies and the checkpoint.
fn work_folder(out: &Path) -> Result<PathBuf> {
    let is_report_name = out.extension().is_some_and(|extension| extension == "html");
    match out.file_name() {
        Some(name) if !out.is_dir() && !is_report_name => Ok(out.with_file_name(format!(".{}.work", name.display()))),
        _ => bail!("{} cannot be a model; give --out a file such as coop.onnx", out.display()),
    }
}

/// The most photos that are read from one input.
fn photo_limit(minutes: Option<f64>) -> usize {
    match minutes {
        Some(minutes) => ((minutes * PHOTOS_PER_MINUTE) as usize).clamp(MIN_PHOTO_LIMIT, MAX_PHOTO_LIMIT),
        None => MAX_PHOTO_LIMIT,
    }
}

fn prepare_data(arguments: &FinetuneArguments, reader: &InputReader, old: &Model) -> Result<(TrainingMix, TestSuite)> {
    let mix = TrainingMix::new(arguments, reader, old)?;
    let test_suite = TestSuite::new(&mix, reader, old)?;
    Ok((mix, test_suite))
}

/// `preparation` is the time that has been spent so far.
fn recipe(arguments: &FinetuneArguments, mix: &TrainingMix, preparation: Duration) -> Recipe {
    let mut steps = arguments.steps;
    if steps.is_none() && arguments.minutes.is_none() {
        steps = Some((STEPS_PER_PHOTO * mix.training_photos() as u64).clamp(MIN_DEFAULT_STEPS, MAX_DEFAULT_STEPS));
    }
    // `--minutes` is for the whole command, but at least half of it goes to training.
    let overhead_minutes = (preparation.as_secs_f64() + REPORT_SECONDS) / 60.0;
    Recipe {
        seed: arguments.seed,
        steps,
        minutes: arguments.minutes.map(|minutes| (minutes - overhead_minutes).max(minutes / 2.0)),
        batch: BATCH_SIZE,
        rate: LEARNING_RATE,
        pretrained_rate: 1.0,
        ..Recipe::default()
    }
}

fn log_totals(steps: u64, elapsed: Duration, report_file: &Path) {
    let memory = match Platform::process_memory() {
        Some(memory) => format!(", and at most {} MiB", memory.peak / MIB),
        None => String::new(),
    };
    tracing::info!(
        "{steps} steps took {:.0} s{memory}; the report is {}",
        elapsed.as_secs_f64(),
        report_file.display()
    );
}

fn put_to_use_or_advise(arguments: &FinetuneArguments, regressions: &[String]) -> Result<()> {
    if arguments.put_to_use || arguments.force {
        let choice = ModelChoice { name: arguments.out.display().to_string(), file: Some(arguments.out.to_path_buf()) };
        let registry = ModelRegistry::put_to_use(choice, arguments.force)?;
        let name = &registry.in_use().name;
        if arguments.json {
            println!("{}", serde_json::json!({"in_use": name}));
        } else {
            println!("in use: {}", printable(name));
        }
    } else if regressions.is_empty() {
        tracing::info!("to put it to use: clutch model use {}", arguments.out.display());
    } else {
        tracing::warn!("it is worse than the old model: {}", regressions.join("; "));
    }
    Ok(())
}
