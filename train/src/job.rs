//! `clutch train`: what a single run and a population search share. That is their ranks, device, data and folder.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clutch_dataset::Composer;
use clutch_inference::Graph;
use clutch_platform::Outputs;
use clutch_train_cli::{DeviceChoice, GlobalArguments, TrainArguments};
use tch::{Device, Tensor};

use crate::checkpoint::{Checkpoint, TrainingState};
use crate::console::{log_once, log_per_rank};
use crate::cost::CostMeter;
use crate::data::{DataSources, TrainingData};
use crate::distributed::{self, ProcessGroup};
use crate::export::{self, Exporter};
use crate::initial_weights::InitialWeights;
use crate::interruption::Interrupted;
use crate::loader::MicroBatch;
use crate::parallel::ThreadPool;
use crate::recipe::Recipe;
use crate::run_folder::{MODEL, RunFolder};
use crate::trainer::Trainer;
use crate::validation::Validator;
use crate::{device, interruption, memory, population, run};

/// One rank's view of the job.
pub struct Job<'a> {
    pub arguments: &'a TrainArguments,
    pub recipe: &'a Recipe,
    pub group: &'a ProcessGroup,
    pub device: Device,
    pub validator: &'a Validator,
    /// `None` on every rank but the leader.
    pub output: Option<Output<'a>>,
    sources: DataSources,
    data_digest: String,
}

/// What the leader needs to write the job's files.
pub struct Output<'a> {
    pub folder: RunFolder,
    pub exporter: Exporter<'a>,
}

/// Why training stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StopReason {
    Completed,
    Plateau,
    Interrupted,
}

pub fn train(arguments: &TrainArguments, global: &GlobalArguments, outputs: &Outputs) -> Result<()> {
    // A wrong call must fail before any rank is started.
    arguments.start()?;
    let device_choice = arguments.device(global.engine)?;
    let recipe = Recipe::from_arguments(arguments)?;
    RunFolder::check(&arguments.out, outputs)?;

    let group = ProcessGroup::join(Duration::from_secs(arguments.stall_seconds))?;
    if group.is_single_process() && arguments.devices.len() > 1 {
        device::ensure_available(&arguments.devices)?;
        return distributed::launch(arguments.devices.len());
    }
    let is_leader = group.is_leader();
    let outcome = run_rank(arguments, outputs, device_choice, &recipe, &group);
    let stop_reason = group.finish(outcome)?;
    if is_leader {
        ensure!(stop_reason != StopReason::Interrupted, Interrupted);
        println!("{}", arguments.out.join(MODEL).display());
    }
    Ok(())
}

/// Does this process's part of the job.
fn run_rank(
    arguments: &TrainArguments,
    outputs: &Outputs,
    device_choice: DeviceChoice,
    recipe: &Recipe,
    group: &ProcessGroup,
) -> Result<StopReason> {
    let mut threads = arguments.threads.map_or(group.cores_per_rank, usize::from);
    if let Some(limit) = arguments.max_memory {
        threads = threads.min(memory::max_threads(limit, recipe)?);
    }
    memory::keep_freed_blocks();
    let device = set_up_device(arguments, device_choice, group, threads)?;

    let sources = DataSources::new(&arguments.data, arguments.backgrounds.as_deref(), &arguments.classes);
    let data = TrainingData::open(&sources, &arguments.buckets, recipe)?;
    log_once!(info, "data: {}; classes: {}", data.description, data.classes.join(", "));
    let settings = format!("{} {recipe:?} {:?}", data.digest, arguments.population);
    if let Some(rank) = group.first_differing_rank(settings)? {
        bail!(
            "rank {rank} has other photos, labels or settings than rank 0; give all machines the same, or use a bucket"
        );
    }

    let validator = Validator::new(data.classes, data.validation_set, threads)?;
    let cost_meter = CostMeter::new(arguments.price, group.log_suffix(), threads);
    let mut output = None;
    if group.is_leader() {
        let exporter = Exporter::new(&validator, data.description, &data.composer, recipe)?;
        output = Some(Output { exporter, folder: RunFolder::open(&arguments.out, &arguments.buckets, outputs)? });
    }
    let job =
        Job { arguments, recipe, group, device, validator: &validator, output, sources, data_digest: data.digest };
    let mut trainer = Trainer { composer: data.composer, pool: ThreadPool::new(threads)?, cost_meter };

    interruption::install_handlers()?;
    let outcome = match arguments.population {
        Some(size) => population::search(&job, &mut trainer, size.into()),
        None => run::train(&job, &mut trainer),
    };
    // The folder is closed after a failure too, so that the last checkpoint reaches the bucket.
    let closed = job.output.as_ref().map_or(Ok(()), |output| output.folder.close());
    let stop_reason = interruption::none_if_interrupted(outcome)?.unwrap_or(StopReason::Interrupted);
    closed?;
    trainer.cost_meter.log_total();
    Ok(stop_reason)
}

/// Selects and logs this rank's device, and checks that all ranks have the same kind.
fn set_up_device(
    arguments: &TrainArguments,
    choice: DeviceChoice,
    group: &ProcessGroup,
    threads: usize,
) -> Result<Device> {
    let selected = device::select_for_rank(choice, &arguments.devices, group.local)?;
    device::disable_intra_op_threads();
    log_per_rank!(info, "device: {selected}; threads: {threads}{}", group.log_suffix());
    if let Some(rank) = group.first_differing_rank([u8::from(selected.device.is_cuda())])? {
        bail!(
            "of ranks 0 and {rank}, only one has a GPU, and it would wait for the other; \
             give all a GPU, or use --device cpu"
        );
    }
    Ok(selected.device)
}

impl Job<'_> {
    pub fn graph(&self) -> &Graph {
        &self.validator.graph
    }

    /// Runs `produce` on the leader, and returns its bytes on every rank.
    pub fn broadcast(&self, produce: impl FnOnce(&RunFolder) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let bytes = match &self.output {
            Some(output) => produce(&output.folder)?,
            None => Vec::new(),
        };
        Ok(self.group.all_gather(bytes)?.swap_remove(0))
    }

    /// The checkpoint before the first step.
    pub fn initial_checkpoint(&self, composer: &Composer) -> Result<Checkpoint> {
        tch::manual_seed(self.recipe.seed.cast_signed());
        let initial = self.open_initial_weights(self.arguments.start()?)?;
        log_once!(info, "starting from {}", initial.description);
        let state = TrainingState::new(self.recipe.clone(), self.data_digest.clone(), initial.description.clone());
        let images = MicroBatch::compose(composer, self.recipe, 0)?.images(self.device);
        let optimiser = initial.into_optimiser(self.graph(), &images, self.recipe.freeze_stem);
        Ok(Checkpoint { state, best: optimiser.weights.map(Tensor::copy), optimiser })
    }

    fn open_initial_weights(&self, path: Option<&Path>) -> Result<InitialWeights> {
        InitialWeights::open(path, self.graph(), &self.validator.classes)
    }

    /// Fails unless this job continues the one that was given `recipe`, and that wrote `state` to the file `name`.
    pub fn ensure_resumable(&self, name: &str, state: &TrainingState, recipe: &Recipe) -> Result<()> {
        let remedy = "to go on, use the same again; to start anew, choose another --out";
        ensure!(state.data_digest == self.data_digest, "{name} is from a run on other photos or labels; {remedy}");
        ensure!(self.recipe.can_resume(recipe), "{name} is from a run with another recipe or seed; {remedy}");
        // The initial weights are no longer needed, so it is not an error if their file is gone.
        if let Some(path) = self.arguments.start()?
            && let Ok(initial) = self.open_initial_weights(Some(path))
        {
            ensure!(
                initial.description == state.initial_weights,
                "{name} is from a run that started from {}; {remedy}",
                state.initial_weights
            );
        }
        Ok(())
    }

    /// Loads a checkpoint onto this rank's device, to continue it with `recipe` and this job's data.
    pub fn load_checkpoint(&self, bytes: &[u8], name: &str, recipe: &Recipe) -> Result<Checkpoint> {
        let mut checkpoint = Checkpoint::from_bytes(bytes, name, self.graph(), self.device)?;
        checkpoint.state.recipe = recipe.clone();
        checkpoint.state.sources = self.sources.absolute();
        checkpoint.state.classes = self.validator.classes.clone();
        checkpoint.state.is_last = false;
        Ok(checkpoint)
    }

    pub fn log_early_stop(&self, stop_reason: StopReason) {
        if stop_reason == StopReason::Plateau {
            let patience = self.arguments.patience;
            log_once!(info, "stopping, since the last {patience} scores brought no gain; --patience 0 would go on");
        }
    }
}

impl Output<'_> {
    /// Writes the best weights as the run's model. For the last checkpoint it first validates that model itself.
    pub fn export_best(&self, checkpoint: &Checkpoint) -> Result<()> {
        let Some(validation) = checkpoint.state.best() else { return Ok(()) };
        let mut model = self.exporter.export(&checkpoint.best, &checkpoint.state, validation)?;
        if checkpoint.state.is_last {
            let int8_scores;
            (model, int8_scores) = self.exporter.with_own_thresholds(&model)?;
            export::log_cost_of_quantising(validation, &int8_scores);
        }
        self.folder.write(MODEL, &model.to_onnx())
    }
}
