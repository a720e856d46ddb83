//! `clutch model`: the model in use.

mod average;
mod choose;
mod import;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use clutch_network::{AnyModel, Class};
use serde_json::{Value, json};

use crate::options::Options;
use crate::output::{self, printable, rounded};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Print the models that have been in use, the newest first
    List {
        /// Print one JSON object for each
        #[arg(long)]
        json: bool,
    },
    /// Make a model the one in use, also for a robot that is running
    Use {
        /// A model's file, or `bundled`
        #[arg(value_name = "FILE")]
        file: PathBuf,
        /// Even if `clutch finetune` found it worse than the one before, or it knows no eggs or no hens
        #[arg(long)]
        force: bool,
    },
    /// Go back to the model that was in use before this one
    Rollback,
    /// Print its classes, its size and how it was made
    Inspect {
        /// Print them as one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Write it as an ONNX file
    Export {
        /// Where to
        #[arg(value_name = "FILE")]
        file: PathBuf,
    },
    /// Wrap networks that others made, as ONNX files, into a model for --model
    Import(import::Arguments),
    /// Merge models that share an ancestor, if that scores better
    Average(average::Arguments),
}

pub fn run(options: &Options, command: &Command) -> Result<()> {
    match command {
        Command::List { json } => choose::list(*json),
        Command::Use { file, force } => choose::put_to_use(file, *force),
        Command::Rollback => choose::roll_back(),
        Command::Average(arguments) => average::run(options, arguments),
        Command::Import(arguments) => import::run(arguments),
        Command::Export { file } => match options.model()? {
            AnyModel::Own(model) => output::file(file, &model.to_onnx()),
            AnyModel::Imported(model) => output::file(file, &model.to_onnx()),
        },
        Command::Inspect { json } => inspect(&options.model()?, *json),
    }
}

fn inspect(model: &AnyModel, as_json: bool) -> Result<()> {
    let (all, lines) = match model {
        AnyModel::Own(model) => {
            let (metadata, gmac) = (model.metadata(), rounded(model.multiplications() as f64 / 1e9, 2));
            let parameters: usize = model.graph().convs().map(|(_, conv)| conv.weights.len() + conv.bias.len()).sum();
            let mut all = as_typed(metadata)?;
            (all["gmac"], all["parameters"]) = (json!(gmac), json!(parameters));
            let network = format!("{parameters} parameters, {gmac} GMAC at {}", model.input_size());
            (all, in_words(&[network], &metadata.classes, &metadata.provenance))
        }
        AnyModel::Imported(model) => {
            let networks: Vec<String> = model.networks().collect();
            let all =
                json!({"classes": as_typed(model.classes())?, "imported": networks, "provenance": model.provenance()});
            (all, in_words(&networks, model.classes(), model.provenance()))
        }
    };
    if as_json { output::line(all) } else { lines.iter().try_for_each(|line| output::line(printable(line))) }
}

/// Through text, or each threshold would show its binary rounding.
fn as_typed(value: impl serde::Serialize) -> Result<Value> {
    Ok(serde_json::from_str(&serde_json::to_string(&value)?)?)
}

fn in_words(networks: &[String], classes: &[Class], provenance: &BTreeMap<String, String>) -> Vec<String> {
    let networks = networks.iter().map(|network| format!("network: {network}"));
    let classes = classes.iter().map(|class| format!("class: {}, from a score of {}", class.name, class.threshold));
    networks.chain(classes).chain(provenance.iter().map(|(key, value)| format!("{key}: {value}"))).collect()
}
