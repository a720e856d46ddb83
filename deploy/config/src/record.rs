//! The table `[record]`: what `--record` does, for a robot that systemd starts.

use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::source::{Number, Source};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordTable {
    folder: PathBuf,
    ring_mb: Option<Number>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RecordConfig {
    pub folder: PathBuf,
    pub ring_mb: Option<u32>,
}

impl RecordTable {
    pub(super) fn to_config(&self, source: &Source) -> Result<RecordConfig> {
        let ring_mb = match &self.ring_mb {
            Some(megabytes) => Some(source.number(megabytes, 10.0..=1e7)? as u32),
            None => None,
        };
        Ok(RecordConfig { folder: source.resolve_path(&self.folder), ring_mb })
    }
}
