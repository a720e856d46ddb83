//! `clutch model`: the model in use.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use crate::options::Options;
use crate::output::{self, printable, rounded};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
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
}

pub fn run(options: &Options, command: &Command) -> Result<()> {
    let model = options.model()?;
    let (metadata, gmac) = (model.metadata(), rounded(model.multiplications() as f64 / 1e9, 2));
    let parameters: usize = model.graph().convs().map(|(_, conv)| conv.weights.len() + conv.bias.len()).sum();
    match command {
        Command::Export { file } => output::file(file, &model.to_onnx()),
        Command::Inspect { json: true } => {
            // Through text, or each threshold would show its binary rounding.
            let mut all: serde_json::Value = serde_json::from_str(&serde_json::to_string(metadata)?)?;
            (all["gmac"], all["parameters"]) = (json!(gmac), json!(parameters));
            output::line(all)
        }
        Command::Inspect { json: false } => {
            output::line(format_args!("network: {parameters} parameters, {gmac} GMAC at {}", model.input_size()))?;
            let classes = metadata
                .classes
                .iter()
                .map(|class| format!("class: {}, from a score of {}", class.name, class.threshold));
            let provenance = metadata.provenance.iter().map(|(key, value)| format!("{key}: {value}"));
            classes.chain(provenance).try_for_each(|line| output::line(printable(&line)))
        }
    }
}
