//! The folder of a run.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use atomic_write_file::AtomicWriteFile;

pub const MODEL: &str = "model.onnx";
pub const CHECKPOINT: &str = "checkpoint.safetensors";
pub const CURVES: &str = "curves.svg";
pub const OVERLAYS: &str = "overlays.png";
pub const SAMPLES: &str = "samples.png";

/// A run's folder, locked against a second run for as long as this lives.
pub struct RunFolder {
    path: PathBuf,
    _lock: File,
}

impl RunFolder {
    pub fn open(path: &Path) -> Result<Self> {
        let unusable = || format!("cannot use {} as the run's folder; check --out", path.display());
        std::fs::create_dir_all(path).with_context(unusable)?;
        let lock = File::open(path).with_context(unusable)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another run is using {}; wait for it, or choose another --out", path.display());
        }
        let folder = Self { path: path.into(), _lock: lock };
        if folder.path_of(MODEL).exists() && !folder.path_of(CHECKPOINT).exists() {
            bail!(
                "{} holds a model but no checkpoint, and a new run would replace it; choose another --out",
                path.display()
            );
        }
        // A run that was killed while writing leaves the hidden draft of that file.
        for entry in std::fs::read_dir(path).with_context(unusable)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if [MODEL, CHECKPOINT, CURVES, OVERLAYS, SAMPLES]
                .iter()
                .any(|ours| name.len() == ours.len() + 8 && name.starts_with(&format!(".{ours}.")))
            {
                std::fs::remove_file(entry.path()).with_context(unusable)?;
            }
        }
        Ok(folder)
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        replace(&self.path_of(name), bytes)
    }

    /// Removes a folder that holds only working files.
    pub fn discard(&self) {
        std::fs::remove_dir_all(&self.path).ok();
    }

    /// The same, unless a run could be resumed from it.
    pub fn discard_if_unused(&self) {
        if !self.path_of(CHECKPOINT).exists() {
            self.discard();
        }
    }
}

/// Replaces a file so that a crash or a power cut leaves either the old one or the new.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    let write = || {
        let mut file = AtomicWriteFile::open(path)?;
        file.write_all(bytes)?;
        file.commit()
    };
    write().with_context(|| {
        format!("cannot write {}; free some space, and run the same command to resume", path.display())
    })
}
