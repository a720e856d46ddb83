//! The flags that several commands share, and what they build.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Result;
pub use clutch_config::parse::{parse_pair, parse_score, parse_seconds, parse_size, parse_within};
use clutch_inference::{AnyModel, Detector, Model, ModelRegistry};
use clutch_platform::{Outputs, printable};

use crate::config::Config;
use crate::engine::EngineOptions;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Common options")]
pub struct Options {
    /// A model that `clutch finetune`, `train` or `model import` wrote [default: the one in use]
    #[arg(long, global = true, value_name = "FILE")]
    pub model: Option<PathBuf>,
    #[command(flatten)]
    pub engine: EngineOptions,
    /// The robot's TOML file: its camera, its mount and its limits
    #[arg(long, global = true, value_name = "FILE")]
    pub config: Option<PathBuf>,
    /// Replace files that would otherwise be kept. An input is never replaced
    #[arg(long, global = true)]
    pub overwrite: bool,
    /// Log more detail, such as each stage's delay for every frame
    #[arg(long, short, global = true)]
    pub verbose: bool,
    /// Every file that the command writes is claimed from here.
    #[arg(skip = Outputs::new([], false))]
    pub outputs: Outputs,
    /// The file of the model in use, read only once so that a command never mixes two models.
    #[arg(skip)]
    pinned_model: OnceLock<Option<PathBuf>>,
}

impl Options {
    /// Reads the configuration file. Without one, it gives the defaults.
    pub fn config(&self) -> Result<Config> {
        self.read_config(Config::read)
    }

    /// The configuration, for playing a recording whose lens may stand in for `[camera]`.
    pub fn config_for_recording(&self) -> Result<Config> {
        self.read_config(Config::read_for_recording)
    }

    fn read_config(&self, read: fn(&Path) -> Result<Config>) -> Result<Config> {
        let Some(file) = &self.config else { return Ok(Config::default()) };
        let config = read(file)?;
        if let Some(calibration) = &config.calibration {
            self.outputs.add_input(calibration);
        }
        Ok(config)
    }

    /// The file of `--model`, or else of the model in use; `None` for the bundled model.
    pub fn model_file(&self) -> Result<Option<PathBuf>> {
        if self.model.is_some() {
            return Ok(self.model.clone());
        }
        if self.pinned_model.get().is_none() {
            let registry = ModelRegistry::open()?;
            let file = registry.file_in_use();
            if file.is_some() {
                tracing::info!("model: {}", printable(&registry.in_use().name));
            }
            self.pin_model(file);
        }
        Ok(self.pinned_model.get().cloned().flatten())
    }

    /// Takes `file` as the model in use for the rest of this command, unless a model is pinned already.
    pub fn pin_model(&self, file: Option<PathBuf>) {
        if let Some(file) = self.pinned_model.get_or_init(|| file) {
            self.outputs.add_input(file);
        }
    }

    pub fn model(&self) -> Result<AnyModel> {
        match self.model_file()? {
            Some(file) => Ok(AnyModel::read(&file)?),
            None => Ok(AnyModel::Native(Model::bundled())),
        }
    }

    /// The model, for jobs that cannot be done with an imported one.
    pub fn own_model(&self) -> Result<Model> {
        match self.model_file()? {
            Some(file) => Ok(Model::read(&file)?),
            None => Ok(Model::bundled()),
        }
    }

    /// The configuration, for a command that moves the robot. One that cannot work is refused.
    pub fn checked_config(&self) -> Result<Config> {
        self.read_config(Config::read_checked)
    }

    /// The detector, with the configuration's engine and its threshold for eggs.
    pub fn detector_for(&self, config: &Config) -> Result<Detector> {
        self.engine.or_configured(config.engine).detector_with_egg_score(&self.model()?, config.egg_score)
    }

    /// The detector, with the model's own thresholds.
    pub fn detector(&self) -> Result<Detector> {
        self.engine.detector(&self.model()?)
    }
}
