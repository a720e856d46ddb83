//! `clutch eval`: a model's score on labelled photos.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clutch_dataset::{CHICKEN, Dataset, EGG, Figures, Scorecard, canonical_name};
use clutch_network::{Detections, Detector};
use serde_json::{Map, Value, json};

use super::dataset::SetArguments;
use crate::libtorch;
use crate::options::Options;
use crate::output::{self, rounded};

#[derive(Debug, clap::Args)]
#[command(mut_arg("data", |data| data.required(false).required_unless_present("watch")))]
pub struct Arguments {
    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,
    /// Instead, score each new checkpoint of this run on the CPU; without DIR, on the photos that it holds out
    #[arg(long, value_name = "RUN", conflicts_with = "model")]
    watch: Option<PathBuf>,
    #[command(flatten)]
    set: SetArguments,
}

/// A detector's results, and the number of photos that could not be read.
pub fn score(dataset: &Dataset, detector: &mut Detector) -> Result<(Scorecard, usize)> {
    let mut card = Scorecard::new(&dataset.classes, detector.classes().iter().map(|class| class.name.as_str()));
    let (mut found, mut failures) = (Detections::default(), 0);
    for entry in &dataset.entries {
        let Ok(photo) = entry.load().inspect_err(|error| tracing::error!("{error}")) else {
            failures += 1;
            continue;
        };
        detector.detect(&photo.picture, &mut found)?;
        let reports: Vec<_> = found.instances().iter().map(|one| (one.class, one.bounds, one.score)).collect();
        card.add(&entry.source, &photo, &reports, &found.mask(found.size()));
    }
    Ok((card, failures))
}

/// A checkpoint holds floats, which only the trainer runs.
fn watch(options: &Options, Arguments { json, set, .. }: &Arguments, run: &Path) -> Result<()> {
    let mut trainer = libtorch::trainer()?.0;
    trainer.arg("--watch").arg(run).args(json.then_some("--json")).args(set.access.flags());
    trainer.args(set.classes.iter().map(|renaming| format!("--class={renaming}")));
    trainer.args(options.engine.threads.map(|threads| format!("--threads={threads}"))).arg("--").args(&set.data);
    super::train::give_way_to(trainer)
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    if let Some(run) = &arguments.watch {
        return watch(options, arguments, run);
    }
    let ((dataset, _copy), mut detector) = (arguments.set.open()?, options.detector()?);
    dataset.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    for name in dataset.classes.iter().filter(|name| detector.class_named(canonical_name(name)).is_none()) {
        tracing::warn!("the model has no class {name:?}, so it finds none");
    }
    let (card, failures) = score(&dataset, &mut detector)?;
    if arguments.json {
        output::line(to_json(&card, &dataset.classes))?
    } else {
        print_table(&card, &dataset.classes)?
    }
    ensure!(failures == 0, "{failures} of the photos could not be read, and are missing from the figures");
    Ok(())
}

const COLUMNS: [&str; 6] = ["precision", "recall", "f1", "iou", "large_recall", "false_per_empty_photo"];

fn ratios(figures: &Figures) -> [f64; 6] {
    let Figures { precision, recall, f1, iou, large_recall, false_per_empty_photo, .. } = *figures;
    [precision, recall, f1, iou, large_recall, false_per_empty_photo].map(|ratio| rounded(ratio, 3))
}

fn to_json(card: &Scorecard, classes: &[String]) -> Value {
    let object = |figures: Figures| {
        let counts = [("photos", json!(figures.photos)), ("objects", json!(figures.objects))];
        let fields = counts.into_iter().chain(COLUMNS.into_iter().zip(ratios(&figures).map(Value::from)));
        Value::Object(fields.map(|(key, value)| (key.into(), value)).collect())
    };
    let mut by_class = Map::new();
    for (class, name) in classes.iter().enumerate() {
        let mut entry = object(card.overall(class));
        entry["sources"] = card.by_source(class).map(|(source, figures)| (source, object(figures))).collect();
        by_class.insert(name.clone(), entry);
    }
    let of = |wanted: &str| {
        by_class.iter().find(|(name, _)| canonical_name(name) == wanted).map_or(Value::Null, |(_, entry)| entry.clone())
    };
    let (egg, chicken) = (of(EGG), of(CHICKEN));
    json!({
        "precision": egg["precision"], "recall": egg["recall"], "egg_f1": egg["f1"], "egg_iou": egg["iou"],
        "chicken_iou": chicken["iou"], "hen_recall": chicken["large_recall"],
        "false_per_eggless_photo": egg["false_per_empty_photo"], "classes": by_class,
    })
}

fn print_table(card: &Scorecard, classes: &[String]) -> Result<()> {
    let mut rows =
        vec![["class", "source", "photos", "objects"].into_iter().chain(COLUMNS).map(String::from).collect()];
    for (class, name) in classes.iter().enumerate() {
        for (source, figures) in card.by_source(class).chain([("(all)", card.overall(class))]) {
            let labels = [name.clone(), source.into(), figures.photos.to_string(), figures.objects.to_string()];
            rows.push(labels.into_iter().chain(ratios(&figures).map(|ratio| format!("{ratio:.3}"))).collect());
        }
    }
    output::table(&rows, 2)
}
