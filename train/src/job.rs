//! What every job begins and ends with: its ranks, their devices, its photos and its folder.

use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clutch_dataset::Composer;
use tch::Device;

use crate::arguments::Arguments;
use crate::checkpoint::{Checkpoint, State};
use crate::crew::{self, Crew};
use crate::data::Data;
use crate::examiner::Examiner;
use crate::folder::{MODEL, RunFolder};
use crate::interruption::Interrupted;
use crate::loader::Chunk;
use crate::meter::Meter;
use crate::optimiser::Optimiser;
use crate::recipe::Recipe;
use crate::start::Start;
use crate::trainer::Trainer;
use crate::{device, interruption, log, memory, population, run};

pub struct Job<'a> {
    pub arguments: &'a Arguments,
    pub recipe: Recipe,
    pub crew: &'a Crew,
    pub device: Device,
    pub examiner: Examiner,
    /// Only the leader has it.
    pub folder: Option<&'a RunFolder>,
    /// That of the photos.
    digest: String,
}

/// Why the steps ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Done,
    Levelled,
    Interrupted,
}

pub fn train(arguments: &Arguments) -> Result<()> {
    let (recipe, crew) = (arguments.recipe()?, Crew::join(Duration::from_secs(arguments.stall_seconds))?);
    if crew.is_alone() && arguments.devices.len() > 1 {
        device::require(&arguments.devices)?;
        return crew::launch(arguments.devices.len());
    }
    let (leads, outcome) = (crew.leads(), take_part(arguments, recipe, &crew));
    match crew.part(outcome)? {
        _ if !leads => {}
        Ending::Interrupted => bail!(Interrupted),
        _ => println!("{}", arguments.out.join(MODEL).display()),
    }
    Ok(())
}

fn take_part(arguments: &Arguments, recipe: Recipe, crew: &Crew) -> Result<Ending> {
    let wanted = arguments.threads.map_or_else(|| crew.cores, usize::from);
    let threads = arguments.max_memory.map_or(Ok(wanted), |limit| memory::threads_within(limit, wanted, &recipe))?;
    memory::keep_freed_blocks();
    let (device, description) = device::assign(arguments.device, &arguments.devices, crew.on_machine)?;
    device::use_one_core();
    let who = if crew.is_alone() {
        String::new()
    } else {
        format!(" (rank {} of {}, process {})", crew.in_job.rank, crew.in_job.size, std::process::id())
    };
    log::say_for_rank(format!("device: {description}; threads: {threads}{who}"));
    if let Some(rank) = crew.dissenter([u8::from(device.is_cuda())])? {
        bail!(
            "of ranks 0 and {rank}, only one has a GPU, and it would wait for the other; give all a GPU, or use --device cpu"
        );
    }

    let Data { classes, composer, judge, digest, description, copies: _copies } =
        Data::open(&arguments.sources(), &arguments.access, &recipe)?;
    log::say(format!("data: {description}; classes: {}", classes.join(", ")));
    if let Some(rank) = crew.dissenter(format!("{digest} {recipe:?} {:?}", arguments.population))? {
        bail!(
            "rank {rank} has other photos, labels or settings than rank 0; give all machines the same, or use a bucket"
        );
    }
    let mut examiner = Examiner::new(classes, judge, threads)?;
    if crew.leads() {
        examiner.prepare_to_export(description, &composer, &recipe)?;
    }
    let advice = format!(
        "{who}; give it more than {threads} cores (--threads, mpirun --bind-to none, --cpus-per-task), shrink large photos to about 1280 pixels, or put them on a local disk"
    );
    let mut trainer = Trainer { composer, threads, meter: Meter::new(arguments.price, advice) };

    let folder = crew.leads().then(|| RunFolder::open_anywhere(&arguments.out, &arguments.access)).transpose()?;
    let job = Job { arguments, recipe, crew, device, examiner, folder: folder.as_ref(), digest };
    interruption::listen()?;
    let outcome = match arguments.population {
        Some(size) => population::search(&job, &mut trainer, size.into()),
        None => run::train(&job, &mut trainer),
    };
    let outcome = interruption::unless_given_up(outcome).map(|ending| ending.unwrap_or(Ending::Interrupted));
    let closed = folder.iter().try_for_each(RunFolder::close);
    let ending = outcome.and_then(|ending| closed.map(|()| ending))?;
    trainer.meter.sum_up();
    Ok(ending)
}

impl Job<'_> {
    /// What the leader makes, for all ranks.
    pub fn leader_s(&self, make: impl FnOnce(&RunFolder) -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        Ok(self.crew.gather(self.folder.map_or(Ok(Vec::new()), make)?)?.swap_remove(0))
    }

    /// The checkpoint before the first step.
    pub fn begin(&self, composer: &Composer) -> Result<Checkpoint> {
        let Examiner { graph, classes, .. } = &self.examiner;
        let start = Start::open(self.arguments.start.as_deref(), graph, classes)?;
        log::say(format!("starting from {}", start.description));
        let state = State::new(self.recipe.clone(), self.digest.clone(), start.description.clone());
        tch::manual_seed(self.recipe.seed.cast_signed());
        let (weights, roles) = start.weights(graph, &Chunk::compose(composer, &self.recipe, 0)?.images(self.device));
        Ok(Checkpoint { state, best: weights.map(tch::Tensor::copy), optimiser: Optimiser::new(weights, roles) })
    }

    /// Fails unless this job is the one that left `state` in the file `name`, having been given `recipe`.
    pub fn check_resumes(&self, name: &str, state: &State, recipe: &Recipe) -> Result<()> {
        let Examiner { graph, classes, .. } = &self.examiner;
        let remedy = "to go on, use the same again; to start anew, choose another --out";
        ensure!(state.data == self.digest, "{name} is from a run on other photos or labels; {remedy}");
        ensure!(self.recipe.continues(recipe), "{name} is from a run with another recipe or seed; {remedy}");
        // The starting weights are not needed any more, so they may be gone.
        let start = self.arguments.start.as_deref().and_then(|path| Start::open(Some(path), graph, classes).ok());
        ensure!(
            start.is_none_or(|start| start.description == state.start),
            "{name} is from a run that started from {}; {remedy}",
            state.start
        );
        Ok(())
    }

    /// A checkpoint's bytes, on this rank's device and with this job's particulars.
    pub fn load(&self, bytes: &[u8], name: &str, recipe: &Recipe) -> Result<Checkpoint> {
        let Checkpoint { state, optimiser, best } =
            Checkpoint::from_bytes(bytes, name, &self.examiner.graph, self.device)?;
        let (sources, classes) = (self.arguments.sources().absolute(), self.examiner.classes.clone());
        Ok(Checkpoint {
            state: State { recipe: recipe.clone(), sources, classes, is_last: false, ..state },
            optimiser,
            best,
        })
    }

    /// Writes the best weights as the run's model; at the end, it also says what quantising has cost them.
    pub fn export_best(&self, folder: &RunFolder, Checkpoint { state, best, .. }: &Checkpoint) -> Result<()> {
        let Some(judged) = state.best() else { return Ok(()) };
        let model = self.examiner.export(best, state, judged)?;
        folder.write(MODEL, &model.to_onnx())?;
        if state.is_last { self.examiner.measure(&model, judged) } else { Ok(()) }
    }

    pub fn say_why(&self, ending: Ending) {
        if ending == Ending::Levelled {
            log::say(format!(
                "stopping, since the last {} scores brought no gain; --patience 0 would go on",
                self.arguments.patience
            ));
        }
    }
}
