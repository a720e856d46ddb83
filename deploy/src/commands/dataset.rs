//! `clutch dataset`: what a labelled set holds, and what is wrong with it.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clutch_dataset::{Counts, Dataset, Survey};
use serde_json::{Value, json};

use crate::output;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Read every photo and label, count them by class and source, and name each fault
    Check {
        /// A COCO data set, or a folder of images with PNG masks
        #[arg(value_name = "DIR")]
        data: PathBuf,
        /// Print the counts as one JSON object
        #[arg(long)]
        json: bool,
    },
}

pub fn run(Command::Check { data, json }: &Command) -> Result<()> {
    let dataset = Dataset::open(data)?;
    let survey = Survey::of(&dataset);
    survey.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    survey.faults.iter().for_each(|fault| tracing::error!("{fault}"));
    if *json {
        output::line(to_json(&survey, &dataset.classes))?
    } else {
        print_table(&survey, &dataset.classes)?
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
