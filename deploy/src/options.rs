//! The flags that mean the same for every command, and what they build.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::OnceLock;
use std::time::Duration;

use anyhow::Result;
use clutch_network::{AnyModel, Detector, Model};
use clutch_picture::Size;

use crate::config::Config;
use crate::engine::EngineOptions;
use crate::shelf::Shelf;

const MAX_SIDE: usize = 8192;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// A model that `clutch finetune`, `train` or `model import` wrote [default: the one in use]
    #[arg(long, global = true, value_name = "FILE")]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub engine: EngineOptions,
    /// The robot's TOML file: its camera, its mount and its limits
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Log each stage's delay for every frame
    #[arg(long, short, global = true)]
    pub verbose: bool,
    /// The model in use when it was first asked for, so that one command never mixes two.
    #[arg(skip)]
    in_use: OnceLock<Option<PathBuf>>,
}

impl Options {
    pub fn config(&self) -> Result<Config> {
        self.config.as_deref().map_or(Ok(Config::default()), Config::read)
    }

    /// The model's file; `None` for the bundled one.
    pub fn model_file(&self) -> Result<Option<PathBuf>> {
        if self.model.is_none() && self.in_use.get().is_none() {
            let shelf = Shelf::open()?;
            let file = shelf.file_of(&shelf.in_use().sha256);
            file.iter().for_each(|_| tracing::info!("model: {}", crate::output::printable(&shelf.in_use().name)));
            self.assume_in_use(file);
        }
        Ok(self.model.clone().or_else(|| self.in_use.get().cloned().flatten()))
    }

    /// Takes this for the model in use, unless that has been asked for already.
    pub fn assume_in_use(&self, file: Option<PathBuf>) {
        self.in_use.get_or_init(|| file);
    }

    pub fn model(&self) -> Result<AnyModel> {
        Ok(self.model_file()?.as_deref().map_or_else(|| Ok(AnyModel::Own(Model::bundled())), AnyModel::read)?)
    }

    /// The model, for what cannot be done with an imported one.
    pub fn own_model(&self) -> Result<Model> {
        Ok(self.model_file()?.as_deref().map_or_else(|| Ok(Model::bundled()), Model::read)?)
    }

    /// With the configuration's score for eggs.
    pub fn detector_for(&self, config: &Config) -> Result<Detector> {
        self.engine.detector_for(&self.model()?, config.egg_score)
    }

    pub fn detector(&self) -> Result<Detector> {
        self.engine.detector(&self.model()?)
    }
}

/// A number within a range.
pub fn parse_within<T: FromStr + PartialOrd>(text: &str, range: RangeInclusive<T>) -> Option<T> {
    text.parse().ok().filter(|number| range.contains(number))
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    parse_within(text, 0.0..=1e9).map(Duration::from_secs_f64).ok_or("expected a number of seconds")
}

/// Two numbers within a range, written as `9x6`.
pub fn parse_pair(text: &str, range: RangeInclusive<usize>) -> Option<[usize; 2]> {
    let number = |text: &str| parse_within(text.trim(), range.clone());
    text.split_once(['x', 'X']).and_then(|(first, second)| Some([number(first)?, number(second)?]))
}

/// For flags that take `640x480`.
pub fn parse_size(text: &str) -> Result<Size, String> {
    let size = parse_pair(text, 2..=MAX_SIDE).map(|[width, height]| Size::new(width, height));
    size.ok_or_else(|| format!("give a width and a height from 2 to {MAX_SIDE}, such as 1280x720"))
}
