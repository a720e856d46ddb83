//! `clutch finetune`: adapting a model to one coop, on the robot.
//!
//! The owner's `material` becomes a `syllabus` of lessons, with some photos held back for an `exam`. A `session`
//! takes the steps: the old model is the `teacher` of whatever was not labelled, a `plan` keeps within memory, and
//! `manners` give way to the robot and to heat. The exam then compares old and new, and the `report` shows it.

mod exam;
mod manners;
mod material;
mod plan;
mod report;
mod session;
mod syllabus;
mod teacher;

use std::num::NonZeroUsize;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use clutch_board::Board;
use clutch_dataset::Renaming;
use clutch_network::{AnyModel, Graph, Model, Tuning};
use exam::Exam;
use material::Workshop;
use plan::Budget;
use session::Session;
use sha2::{Digest, Sha256};
use syllabus::Syllabus;

use crate::folder::{RunFolder, replace};
use crate::net::Weights;
use crate::recipe::{self, Recipe};
use crate::{architecture, device, quantise};

/// Without a limit, it takes so many steps for each photo, within these bounds.
const STEPS_A_PHOTO: u64 = 4;
const STEPS: [u64; 2] = [200, 2000];
/// A run cannot learn from more photos than so many for each of its minutes, or than so many in all.
const PHOTOS_A_MINUTE: f64 = 80.0;
const PHOTOS: [usize; 2] = [40, 1000];
/// About the seconds that the exam and the report take.
const CLOSING_SECONDS: f64 = 6.0;

/// Adapt the model in use to your own coop. Run the same command again to resume.
#[derive(Debug, clap::Parser)]
#[command(name = "clutch-train", bin_name = "clutch finetune", version)]
pub struct Arguments {
    /// Labelled photos, in any format; or a recording or video, which the model's own tracks then label
    #[arg(value_name = "DIR", required_unless_present = "empty")]
    data: Vec<PathBuf>,
    /// The new model. Its report goes beside it, as .html
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// A recording, video or folder of photos of the coop with no eggs in it; hens may be there
    #[arg(long, value_name = "RECORDING")]
    empty: Vec<PathBuf>,
    /// A few photos of your own eggs, lying apart on a plain cloth, to paste into it [default: drawn eggs]
    #[arg(long, value_name = "DIR", requires = "empty")]
    eggs: Option<PathBuf>,
    /// Take one of the labels' classes as another, as `background`, or as something to `ignore`
    #[arg(long = "class", value_name = "FROM=TO")]
    classes: Vec<Renaming>,
    /// Put the new model to use, unless it is worse than the old
    #[arg(long = "use")]
    is_to_be_used: bool,
    /// Put it to use even then
    #[arg(long)]
    force: bool,
    /// The model to start from [default: the one in use]
    #[arg(long, value_name = "FILE")]
    model: Option<PathBuf>,
    /// Finish in about this time
    #[arg(long, value_name = "N", value_parser = recipe::parse_minutes)]
    minutes: Option<f64>,
    /// Stop after this many steps [default: 4 for each photo, from 200 to 2000, unless --minutes is given]
    #[arg(long, value_name = "N")]
    steps: Option<u64>,
    /// Stay under this much memory, such as 1.5G [default: two thirds of what is free; on the CPU at most 1.3G]
    #[arg(long, value_name = "SIZE", value_parser = clutch_board::parse_size)]
    max_memory: Option<u64>,
    /// Where to compute; `auto` says what it chose and why
    #[arg(long, value_enum, default_value_t, alias = "engine")]
    device: device::Choice,
    /// Threads that compute [default: all cores]
    #[arg(long, value_name = "N")]
    threads: Option<NonZeroUsize>,
    /// Where all of the run's randomness comes from
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The robot's TOML file, for tracking eggs through a video
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// The program `clutch`, which reads recordings and keeps the model in use.
fn clutch() -> Command {
    Command::new(std::env::var_os("CLUTCH_PROGRAM").unwrap_or("clutch".into()))
}

pub fn finetune(arguments: &Arguments) -> Result<()> {
    let (began, board, out) = (Instant::now(), Board::here(), &arguments.out);
    let (device, description) = device::choose(arguments.device)?;
    device::use_one_core();
    eprintln!("device: {description}");
    let model_file = arguments.model.clone().or_else(|| std::env::var_os("CLUTCH_MODEL_IN_USE").map(PathBuf::from));
    let old = open_model(model_file.as_deref())?;
    let parent = format!("{:x}", Sha256::digest(old.to_onnx()));
    let cores = arguments.threads.or(std::thread::available_parallelism().ok()).map_or(1, usize::from);
    let budget = Budget::new(arguments.max_memory, &board, device, cores)?;

    let name = out.file_name().filter(|_| !out.is_dir() && out.extension().is_none_or(|ending| ending != "html"));
    let name =
        name.with_context(|| format!("{} cannot be a model; give --out a file such as coop.onnx", out.display()))?;
    let folder = RunFolder::open(&out.with_file_name(format!(".{}.work", name.display())))?;
    let most_photos = arguments.minutes.map_or(usize::MAX, |minutes| (minutes * PHOTOS_A_MINUTE) as usize);
    let workshop = Workshop::new(&folder, arguments, model_file, &old, most_photos.clamp(PHOTOS[0], PHOTOS[1]));
    let prepared =
        Syllabus::new(&workshop, &old).and_then(|syllabus| Ok((Exam::new(&syllabus, &workshop, &old)?, syllabus)));
    let (exam, syllabus) = prepared.inspect_err(|_| folder.discard_if_unused())?;

    let usual_steps = (STEPS_A_PHOTO * syllabus.photos() as u64).clamp(STEPS[0], STEPS[1]);
    let spent = (began.elapsed().as_secs_f64() + CLOSING_SECONDS) / 60.0;
    let recipe = Recipe {
        seed: arguments.seed,
        steps: arguments.steps.or(arguments.minutes.is_none().then_some(usual_steps)),
        minutes: arguments.minutes.map(|minutes| (minutes - spent).max(minutes / 2.0)),
        ..session::recipe()
    };
    let session =
        Session { old: &old, parent: &parent, syllabus: &syllabus, exam: &exam, folder: &folder, board, recipe };
    let (state, weights) = session.run(device, budget)?;
    let new = with_weights(&old, &weights)?;
    let results = exam.compare(&old, &new)?;

    let mut metadata = old.metadata().clone();
    if state.step > 0 {
        Tuning::new(parent, state.step, syllabus.description(), results.objections()).write_into(&mut metadata);
    }
    let page = out.with_extension("html");
    replace(&page, report::page(out, &syllabus, &state, &results)?.as_bytes())?;
    replace(out, &Model::new(new.graph().clone(), metadata)?.to_onnx())?;
    folder.discard();

    results.rows.iter().for_each(|row| eprintln!("{row}"));
    let peak = Board::own_memory().map(|[_, peak]| format!(", and at most {} MiB", peak >> 20)).unwrap_or_default();
    eprintln!(
        "{} steps took {:.0} s{peak}; the report is {}",
        state.step,
        began.elapsed().as_secs_f64(),
        page.display()
    );
    println!("{}", out.display());
    if arguments.is_to_be_used || arguments.force {
        let cause =
            clutch().args(["model", "use"]).args(arguments.force.then_some("--force")).arg("--").arg(out).exec();
        bail!("cannot start clutch ({cause}); run `clutch model use` on {}", out.display());
    }
    match results.objections().join("; ").as_str() {
        "" => eprintln!("to put it to use: clutch model use {}", out.display()),
        objections => eprintln!("warning: it is worse than the old model: {objections}"),
    }
    Ok(())
}

fn open_model(file: Option<&Path>) -> Result<Model> {
    let Some(file) = file else { return Ok(Model::bundled()) };
    let (name, remedy) = (file.display(), "start from one of Clutch's own, with --model or `clutch model use bundled`");
    let model = match AnyModel::read(file)? {
        AnyModel::Own(model) => model,
        AnyModel::Imported(model) => {
            let networks = model.networks().collect::<Vec<_>>().join("; ");
            bail!("{name} is an imported network ({networks}), which cannot be fine-tuned; {remedy}")
        }
    };
    let layers =
        |graph: &Graph| graph.nodes.iter().map(|node| (node.name.clone(), node.inputs.clone())).collect::<Vec<_>>();
    let ours = architecture::graph(model.metadata().classes.len());
    ensure!(layers(model.graph()) == layers(&ours), "{name} has other layers than this trainer knows; {remedy}");
    Ok(model)
}

/// The scales of its results stay: they were chosen on the whole world, and the owner's photos show one corner of it.
fn with_weights(old: &Model, weights: &Weights) -> Result<Model> {
    Ok(Model::new(quantise::with_weights(old.graph().clone(), weights), old.metadata().clone())?)
}
