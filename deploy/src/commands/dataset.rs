//! `clutch dataset`: what a labelled set holds, and what is wrong with it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clutch_dataset::{Counts, Dataset, Inspection, Renaming, Survey};
use clutch_store::{Access, LocalSet};
use serde_json::{Value, json};

use crate::{folders, output};

#[derive(Debug, clap::Args)]
pub struct SetArguments {
    /// Labelled photos: COCO, YOLO, LabelMe, Pascal VOC, CVAT, Open Images, or images beside masks
    #[arg(value_name = "DIR", required = true)]
    pub data: Option<PathBuf>,
    /// Take one of the labels' classes as another, as `background`, or as something to `ignore`
    #[arg(long = "class", value_name = "FROM=TO")]
    pub classes: Vec<Renaming>,
    #[command(flatten)]
    pub access: Access,
}

impl SetArguments {
    /// The second keeps a bucket's photos in the cache.
    pub fn open(&self) -> Result<(Dataset, LocalSet)> {
        let path = self.data.as_deref().context("name some labelled photos")?;
        let copy = LocalSet::open(path, &self.access, |news| tracing::info!("{news}"))?;
        Ok((Dataset::open(copy.path())?.renamed(&self.classes), copy))
    }
}

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Read every photo and label, count them by class and source, name each fault, and draw a contact sheet
    Check {
        /// Print the counts as one JSON object
        #[arg(long)]
        json: bool,
        /// Where the contact sheet goes [default: ~/.cache/clutch/contact-sheet.png]
        #[arg(long, value_name = "FILE")]
        sheet: Option<PathBuf>,
        #[command(flatten)]
        set: SetArguments,
    },
}

pub fn run(Command::Check { set, json, sheet: asked }: &Command) -> Result<()> {
    let (dataset, _copy) = set.open()?;
    let Inspection { mut survey, leaks, sheet, .. } = Inspection::of(&dataset);
    survey.faults.extend(leaks);
    survey.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    survey.faults.iter().for_each(|fault| tracing::error!("{fault}"));
    if *json {
        output::line(to_json(&survey, &dataset.classes))?
    } else {
        print_table(&survey, &dataset.classes)?
    }
    // Not in the current folder, where it might pass for one of the set's photos.
    if let Some(path) = asked.clone().or_else(|| Some(folders::cache()?.join("contact-sheet.png"))) {
        match output::file(&path, &sheet.to_png()) {
            Ok(()) => tracing::info!("the contact sheet is {}", path.display()),
            Err(error) if asked.is_none() => tracing::warn!("{error:#}"),
            failure => failure?,
        }
    }
    ensure!(survey.faults.is_empty(), "{} of the {} photos cannot be used", survey.faults.len(), dataset.entries.len());
    Ok(())
}

fn to_json(survey: &Survey, classes: &[String]) -> Value {
    let by_class = |numbers: &[usize]| classes.iter().zip(numbers.iter().copied()).collect::<Value>();
    let object = |Counts { images, instances, ignored, pixels }: &Counts| json!({ "images": images, "instances": by_class(instances), "ignored": by_class(ignored), "pixels": by_class(pixels) });
    let mut all = object(&survey.total);
    all["sources"] = survey.by_source.iter().map(|(source, counts)| (source, object(counts))).collect();
    all["warnings"] = json!(survey.warnings);
    all["faults"] = survey.faults.iter().map(ToString::to_string).collect();
    all
}

fn print_table(survey: &Survey, classes: &[String]) -> Result<()> {
    let mut rows = vec![["source", "class", "images", "instances", "ignored", "pixels"].map(String::from).to_vec()];
    let sources = survey.by_source.iter().map(|(source, counts)| (source.as_str(), counts));
    for (source, counts) in sources.chain([("(all)", &survey.total)]) {
        for (class, name) in classes.iter().enumerate() {
            let numbers = [counts.images, counts.instances[class], counts.ignored[class], counts.pixels[class]];
            rows.push(
                [source.into(), name.clone()].into_iter().chain(numbers.map(|number| number.to_string())).collect(),
            );
        }
    }
    output::table(&rows, 2)
}
