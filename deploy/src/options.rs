//! The flags that mean the same for every command, and what they build.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::Result;
use clutch_network::{AnyModel, Detector, Model};
use clutch_picture::Size;

use crate::config::Config;
use crate::engine::EngineOptions;

const MAX_SIDE: usize = 8192;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Options {
    /// A model that `clutch train` or `clutch model import` wrote [default: the bundled one]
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
}

impl Options {
    pub fn config(&self) -> Result<Config> {
        self.config.as_deref().map_or(Ok(Config::default()), Config::read)
    }

    pub fn model(&self) -> Result<AnyModel> {
        Ok(self.model.as_deref().map_or_else(|| Ok(AnyModel::Own(Model::bundled())), AnyModel::read)?)
    }

    /// The model, for what cannot be done with an imported one.
    pub fn own_model(&self) -> Result<Model> {
        Ok(self.model.as_deref().map_or_else(|| Ok(Model::bundled()), Model::read)?)
    }

    /// With the configuration's score for eggs.
    pub fn detector_for(&self, config: &Config) -> Result<Detector> {
        let mut detector = self.detector()?;
        config.egg_score.into_iter().for_each(|score| detector.set_threshold(clutch_dataset::EGG, score));
        Ok(detector)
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
