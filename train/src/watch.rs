//! `clutch eval --watch`: scoring each checkpoint of a run as it comes, on the CPU.

use std::io::Write;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use clutch_dataset::{Dataset, Material};
use clutch_store::{Access, Address, Bucket, LocalSet};
use serde_json::json;

use crate::checkpoint::{Checkpoint, State};
use crate::data::{Data, Sources};
use crate::examiner::Examiner;
use crate::folder::CHECKPOINT;
use crate::judge::Judge;
use crate::{device, log};

const LOOK_EVERY: Duration = Duration::from_secs(1);

/// As `clutch eval` hands them over.
#[derive(Debug, clap::Parser)]
pub struct Arguments {
    data: Option<PathBuf>,
    #[arg(long = "watch")]
    run: PathBuf,
    #[arg(long = "class")]
    classes: Vec<String>,
    #[arg(long)]
    json: bool,
    /// One, so that the run keeps the other cores.
    #[arg(long, default_value_t = 1)]
    threads: usize,
    #[command(flatten)]
    access: Access,
}

pub fn watch(arguments: &Arguments) -> Result<()> {
    device::use_one_core();
    let (file, mut ready) = (arguments.run.join(CHECKPOINT), None);
    let bucket = Address::of(&arguments.run)?.map(|address| Bucket::open(address, &arguments.access)).transpose()?;
    let (name, mut version, mut scored) = (file.display().to_string(), None, None);
    log::say(format!("watching {name}"));
    loop {
        let news = match &bucket {
            Some(bucket) => match bucket.read_if_new(CHECKPOINT, &mut version) {
                Err(clutch_store::Error::Unreached(cause)) => (log::say(format!("warning: {cause}")), None).1,
                news => news?,
            },
            None => {
                let now = file.metadata().and_then(|file| file.modified()).ok().map(|time| format!("{time:?}"));
                let is_new = now.is_some() && std::mem::replace(&mut version, now) != version;
                is_new
                    .then(|| std::fs::read(&file))
                    .transpose()
                    .with_context(|| format!("cannot read {name}; check its permissions"))?
            }
        };
        let Some(bytes) = news else {
            std::thread::sleep(LOOK_EVERY);
            continue;
        };
        let state = State::of(&bytes, &name)?;
        if state.step > 0 && scored.replace((state.step, state.recipe.seed)) != scored {
            let (examiner, _copies) = match &ready {
                Some(ready) => ready,
                None => ready.insert(prepare(arguments, &state, &name)?),
            };
            let weights = Checkpoint::from_bytes(&bytes, &name, &examiner.graph, tch::Device::Cpu)?.optimiser.average;
            let (verdict, _) = examiner.judge(&weights)?;
            let line = match arguments.json {
                true => json!({"step": state.step, "score": verdict.score, "classes": verdict.classes}).to_string(),
                false => format!("step {}: {verdict}", state.step),
            };
            // The reader has all that it wants, as with `| head`.
            if writeln!(std::io::stdout(), "{line}").is_err() {
                return Ok(());
            }
        }
        if state.is_last || state.sources.is_none() && state.step > 0 && state.done() >= 1.0 {
            return Ok(());
        }
    }
}

/// With the photos that were named, or else with those that the run holds out.
fn prepare(arguments: &Arguments, state: &State, name: &str) -> Result<(Examiner, Vec<LocalSet>)> {
    let Some(data) = arguments.data.clone() else {
        let sources = state
            .sources
            .as_ref()
            .with_context(|| format!("{name} does not say where its photos are; name some labelled photos"))?;
        let data = Data::open(sources, &arguments.access, &state.recipe)
            .context("cannot open the run's own photos; name some labelled photos")?;
        return Ok((Examiner::new(data.classes, data.judge, arguments.threads)?, data.copies));
    };
    let judged = state.best().map(|(_, verdict)| verdict.classes.iter().map(|class| class.name.clone()).collect());
    let classes: Vec<String> = judged.unwrap_or(state.classes.clone());
    let (copy, sources) = (
        LocalSet::open(&data, &arguments.access, log::say)?,
        Sources { data, backgrounds: None, classes: arguments.classes.clone() },
    );
    let dataset = Dataset::open(copy.path())?.renamed(&sources.renamings()).for_classes(&classes);
    dataset.warnings.iter().for_each(|warning| log::say(format!("warning: {warning}")));
    let photos = Material {
        photos: dataset.entries.into_iter().map(|entry| (entry, Vec::new())).collect(),
        backgrounds: Vec::new(),
    };
    let judge = Judge::new(photos, &classes, &state.recipe).without_scenes();
    Ok((Examiner::new(classes, judge, arguments.threads)?, vec![copy]))
}
