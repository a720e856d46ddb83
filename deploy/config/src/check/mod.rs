//! Whether the camera, the robot and the pen can work together. Each crate judges its own part, and these modules say
//! what it found in the file's own keys.

mod body;
mod camera;
mod pen;

use std::path::Path;

use anyhow::Result;
use clutch_control::MissionConfig;
use clutch_control::body::{ArmKind, BodyConfig};
pub use pen::check_pen;

use super::Config;
use super::file::read_with;
use super::source::Source;

pub(super) fn check_all(source: &Source, config: &Config) -> Result<()> {
    let body = config.robot.described_body();
    body::check(source, config, &body, &config.mission)?;
    if body.arm == ArmKind::Sprung {
        body::check_jaws_close(source, config)?;
    }
    if let Some(view) = config.view() {
        camera::check(source, &view, config)?;
    }
    match &config.pen {
        Some(pen) => pen::check(source, pen, config.map.is_some(), &config.mission),
        None => Ok(()),
    }
}

/// Checks only a body, for a simulation, which has its own camera and pen.
pub fn check_simulated_body(path: &Path, body: &BodyConfig, mission: &MissionConfig) -> Result<()> {
    read_with(path, |source| body::check(source, &Config::from_source(source)?, body, mission))
}
