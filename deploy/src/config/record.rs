//! The table `[record]`: what `--record` does, for a robot that systemd starts.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::text::{Number, Text};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RecordTable {
    folder: PathBuf,
    ring_mb: Option<Number>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Record {
    pub folder: PathBuf,
    pub ring_mb: Option<u32>,
}

impl RecordTable {
    /// `file` is the configuration's own path, from whose folder the recording's is followed.
    pub(super) fn record(self, text: &Text, file: &Path) -> Result<Record> {
        let ring_mb = self.ring_mb.map(|size| text.number(&size, 10.0..=1e7)).transpose()?.map(|size| size as u32);
        Ok(Record { folder: file.with_file_name(self.folder), ring_mb })
    }
}
