//! `clutch eval`: a model's score on labelled photos.

use anyhow::{Result, ensure};
use clutch_dataset::{CHICKEN, EGG, Figures, Scorecard, canonical_name};
use clutch_network::Detections;
use serde_json::{Map, Value, json};

use super::dataset::SetArguments;
use crate::options::Options;
use crate::output::{self, rounded};

#[derive(Debug, clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    set: SetArguments,
    /// Print the figures as one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (dataset, mut detector) = (arguments.set.open()?, options.detector()?);
    dataset.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    for name in dataset.classes.iter().filter(|name| detector.class_named(canonical_name(name)).is_none()) {
        tracing::warn!("the model has no class {name:?}, so it finds none");
    }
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
