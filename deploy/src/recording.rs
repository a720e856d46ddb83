//! The flags that ask for a recording, and the setup that is stored with each of its frames.

use std::hash::{BuildHasher, RandomState};
use std::path::Path;

use anyhow::{Context, Result};
use clutch_bus::Bus;
use clutch_inference::Model;
use clutch_perception::{Rig, Setup};
use clutch_platform::{OutputPath, Outputs};
use clutch_recording::{Backpressure, BusRecorder, RecordingTarget};
use sha2::{Digest, Sha256};

use crate::config::{self, Config, RecordConfig};
use crate::options::Options;

const DEFAULT_RING_MB: u32 = 1000;

#[derive(Debug, Default, clap::Args)]
pub struct RingSize {
    /// The most that a recording takes, in megabytes; in a folder, the oldest part then gives way [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(10..))]
    ring_mb: Option<u32>,
}

impl RingSize {
    pub fn bytes(&self) -> u64 {
        u64::from(self.ring_mb.unwrap_or(DEFAULT_RING_MB)) * 1_000_000
    }
}

#[derive(Debug, Default, clap::Args)]
pub struct RecordFlags {
    /// Record into this folder, as a ring of MCAP files; or into one file, if it ends in .mcap
    #[arg(long, value_name = "PATH")]
    record: Option<OutputPath>,
    #[command(flatten)]
    size: RingSize,
}

impl RecordFlags {
    pub fn is_given(&self) -> bool {
        self.record.is_some()
    }

    /// Where to record, if that was asked for. The configuration's values count where no flag was given.
    pub fn claim(&self, configured: Option<&RecordConfig>, outputs: &Outputs) -> Result<Option<RecordingTarget>> {
        let Some(path) = self.record.as_deref().or(configured.map(|record| &*record.folder)) else { return Ok(None) };
        let size = RingSize { ring_mb: self.size.ring_mb.or(configured.and_then(|record| record.ring_mb)) };
        Ok(Some(RecordingTarget::claim(path, size.bytes(), outputs)?))
    }
}

/// Starts the recorder, if there is a target.
pub fn start(target: Option<&RecordingTarget>, backpressure: Backpressure, bus: &Bus) -> Result<Option<BusRecorder>> {
    Ok(target.map(|target| BusRecorder::start(target, backpressure, bus)).transpose()?)
}

/// Completes the recording, if there is one.
pub fn finish(recorder: Option<BusRecorder>) -> Result<()> {
    if let Some(recorder) = recorder {
        recorder.finish()?;
    }
    Ok(())
}

/// Describes all that the results of this run depend on, so that a replay can reproduce them.
pub fn setup(options: &Options, config: &Config, rig: Option<&Rig>) -> Result<Setup> {
    let mut setup = Setup::new(rig);
    setup.run = RandomState::new().hash_one(std::process::id()) as u32;
    setup.model_sha256 = model_digest(options)?;
    setup.egg_score = config.egg_score;
    setup.far_floor = config.far_floor.unwrap_or(true);
    if let Some(file) = &config.calibration {
        setup.calibration_sha256 = Some(file_digest(file)?);
    }
    if let Some(file) = &options.config {
        setup.configuration = Some(without_secrets(&config::read_text(file)?));
    }
    Ok(setup)
}

/// Removes the GStreamer pipeline and all comments, because either may hold a password in any form.
fn without_secrets(configuration: &str) -> String {
    let mut tables: toml::Table = configuration.parse().unwrap_or_default();
    if let Some(toml::Value::Table(capture)) = tables.get_mut("capture") {
        capture.remove("gstreamer");
    }
    tables.to_string()
}

/// The SHA-256 of the model that this command runs.
pub fn model_digest(options: &Options) -> Result<String> {
    match options.model_file()? {
        Some(file) => file_digest(&file),
        None => Ok(Model::bundled_sha256().into()),
    }
}

fn file_digest(path: &Path) -> Result<String> {
    let mut digest = Sha256::new();
    let read = std::fs::File::open(path).and_then(|mut file| std::io::copy(&mut file, &mut digest));
    read.with_context(|| format!("cannot read {}; check the path and its permissions", path.display()))?;
    Ok(format!("{:x}", digest.finalize()))
}
