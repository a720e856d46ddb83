//! The folder of a run: here, or mirrored to a bucket.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use atomic_write_file::AtomicWriteFile;
use clutch_store::{Access, Address, Mirror};

use crate::{interruption, log};

pub const MODEL: &str = "model.onnx";
pub const CHECKPOINT: &str = "checkpoint.safetensors";
pub const POPULATION: &str = "population.safetensors";
pub const CURVES: &str = "curves.svg";
pub const TREE: &str = "family.svg";
pub const OVERLAYS: &str = "overlays.png";
pub const SAMPLES: &str = "samples.png";
pub const MEMBERS: &str = "members";
pub const EVENTS: &str = "events";
/// One of the first two is written before any other, so a folder without them is not a run's.
const FILES: [&str; 8] = [CHECKPOINT, POPULATION, MODEL, CURVES, TREE, OVERLAYS, SAMPLES, MEMBERS];

/// How long a bucket that is away is waited for at the end; and when the machine is about to go.
const PATIENCE: [Duration; 2] = [Duration::from_secs(120), Duration::from_secs(15)];

/// A run's folder, locked against a second run for as long as this lives.
pub struct RunFolder {
    path: PathBuf,
    /// As the user knows it.
    name: PathBuf,
    mirror: Option<Mirror>,
    _lock: File,
}

impl RunFolder {
    /// One that may be in a bucket. It must be closed.
    pub fn open_anywhere(name: &Path, access: &Access) -> Result<Self> {
        let Some(address) = Address::of(name)? else { return Self::open(name) };
        let mirror = Mirror::open(address, access, &FILES, log::say)?;
        let local = Self::open(mirror.folder())?;
        Ok(Self { name: name.into(), mirror: Some(mirror), ..local })
    }

    pub fn open(path: &Path) -> Result<Self> {
        let unusable = || format!("cannot use {} as the run's folder; check --out", path.display());
        std::fs::create_dir_all(path).with_context(unusable)?;
        let lock = File::open(path).with_context(unusable)?;
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            bail!("another run is using {}; wait for it, or choose another --out", path.display());
        }
        if let Some(file) = FILES.iter().find(|file| path.join(file).exists()).filter(|file| !FILES[..2].contains(file))
        {
            bail!(
                "{} holds {file} but no checkpoint, and a new run would replace it; choose another --out",
                path.display()
            );
        }
        // A run that was killed while writing leaves the hidden draft of that file.
        for entry in std::fs::read_dir(path).with_context(unusable)?.flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if FILES.iter().any(|ours| name.len() == ours.len() + 8 && name.starts_with(&format!(".{ours}."))) {
                std::fs::remove_file(entry.path()).with_context(unusable)?;
            }
        }
        Ok(Self { path: path.into(), name: path.into(), mirror: None, _lock: lock })
    }

    /// For messages.
    pub fn name_of(&self, file: &str) -> String {
        self.name.join(file).display().to_string()
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }

    pub fn read(&self, name: &str) -> Result<Option<Vec<u8>>> {
        let bytes = Some(self.path_of(name)).filter(|path| path.exists()).map(std::fs::read).transpose();
        bytes.with_context(|| format!("cannot read {}; check its permissions", self.name_of(name)))
    }

    pub fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.change(name, |path| replace(path, bytes))
    }

    pub fn append(&self, name: &str, bytes: &[u8]) -> Result<()> {
        self.change(name, |path| {
            let file = OpenOptions::new().create(true).append(true).open(path);
            file.and_then(|mut file| file.write_all(bytes)).with_context(|| unwritable(path))
        })
    }

    fn change(&self, name: &str, change: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        let path = self.path_of(name);
        std::fs::create_dir_all(path.parent().unwrap_or(&self.path)).with_context(|| unwritable(&path))?;
        change(&path)?;
        Ok(self.mirror.iter().try_for_each(|mirror| mirror.send(name))?)
    }

    /// Waits until the bucket has it all.
    pub fn close(&self) -> Result<()> {
        Ok(self.mirror.iter().try_for_each(|mirror| mirror.close(PATIENCE[usize::from(interruption::is_raised())]))?)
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
    write().with_context(|| unwritable(path))
}

fn unwritable(path: &Path) -> String {
    format!("cannot write {}; free some space, and run the same command to resume", path.display())
}
