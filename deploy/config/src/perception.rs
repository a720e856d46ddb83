//! The table `[perception]`: how the network is run.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use super::file::{ConfigFile, read_with};
use crate::engine::EngineChoice;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PerceptionTable {
    #[serde(default)]
    pub(super) engine: EngineChoice,
    pub(super) far_floor: Option<bool>,
}

/// Reads only the engine, so that a model can be chosen before the robot is calibrated.
pub fn read_engine(path: &Path) -> Result<EngineChoice> {
    read_with(path, |source| Ok(ConfigFile::parse(source)?.perception.engine))
}
