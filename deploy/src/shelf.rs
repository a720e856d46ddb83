//! The models that have been put to use. Each is kept under its SHA-256, and one small file lists them in order.
//! A model is whole on disk before that file is replaced, so a reader or a power cut finds the old one or the new.

use std::fs::File;
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{folders, output};

const FORMAT: u32 = 1;
const INDEX: &str = "in-use.json";
/// It stands in place of a digest, so that an upgrade's bundled model is meant too.
pub const BUNDLED: &str = "bundled";

/// One spell of use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spell {
    pub sha256: String,
    /// The file that it was copied from.
    pub name: String,
    /// By the machine's clock, which a robot may not have set.
    pub since: Option<String>,
}

#[derive(Serialize, Deserialize)]
struct Index {
    format: u32,
    /// The last is in use.
    history: Vec<Spell>,
}

#[derive(Debug)]
pub struct Shelf {
    folder: Option<PathBuf>,
    /// Never empty: it begins with the bundled model.
    history: Vec<Spell>,
    _lock: Option<File>,
}

impl Shelf {
    /// As it is now, to read.
    pub fn open() -> Result<Self> {
        let folder = folders::state().map(|state| state.join("models"));
        let mut history = vec![Spell { sha256: BUNDLED.into(), name: BUNDLED.into(), since: None }];
        if let Some(path) = folder.as_ref().map(|folder| folder.join(INDEX)) {
            let remedy =
                || format!("cannot read {}; mend it, or remove it to go back to the bundled model", path.display());
            match std::fs::read(&path) {
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                bytes => history.extend(parse(&bytes.with_context(remedy)?).with_context(remedy)?),
            }
        }
        Ok(Self { folder, history, _lock: None })
    }

    /// To change. It waits for any other command that is changing it.
    pub fn lock() -> Result<Self> {
        let folder = folders::state().context("models have no place to be kept; set XDG_STATE_HOME")?.join("models");
        let lock = std::fs::create_dir_all(&folder)
            .and_then(|()| File::open(&folder))
            .and_then(|lock| lock.lock().map(|()| lock));
        let lock =
            lock.with_context(|| format!("cannot keep models in {}; `clutch doctor` says why", folder.display()))?;
        Ok(Self { _lock: Some(lock), ..Self::open()? })
    }

    pub fn history(&self) -> &[Spell] {
        &self.history
    }

    pub fn in_use(&self) -> &Spell {
        &self.history[self.history.len() - 1]
    }

    /// Where the model with this digest is kept, if it is; `None` for the bundled one.
    pub fn file_of(&self, sha256: &str) -> Option<PathBuf> {
        Some(self.folder.as_ref().filter(|_| is_digest(sha256))?.join(format!("{sha256}.onnx")))
    }

    /// Puts a model to use: a file's bytes, or else the bundled one.
    pub fn put(&mut self, name: &str, file: Option<&[u8]>) -> Result<()> {
        let sha256 = file.map_or(BUNDLED.into(), |bytes| format!("{:x}", Sha256::digest(bytes)));
        self.file_of(&sha256).zip(file).map(|(path, bytes)| output::file(&path, bytes)).transpose()?;
        if sha256 != self.in_use().sha256 {
            self.history.push(Spell {
                sha256,
                name: name.into(),
                since: Some(format!("{:.0}", jiff::Timestamp::now())),
            });
        }
        self.write()
    }

    /// Ends the last spell. Its model stays on the shelf, for the recordings that were made with it.
    pub fn take_back(&mut self) -> Result<()> {
        ensure!(self.history.len() > 1, "the bundled model is in use, and none was before it");
        self.history.pop();
        self.write()
    }

    fn write(&self) -> Result<()> {
        let index = serde_json::to_vec_pretty(&Index { format: FORMAT, history: self.history[1..].into() })?;
        self.folder.iter().try_for_each(|folder| output::file(&folder.join(INDEX), &index))
    }
}

fn is_digest(text: &str) -> bool {
    text.len() == 64 && text.bytes().all(|digit| digit.is_ascii_hexdigit())
}

fn parse(bytes: &[u8]) -> Result<Vec<Spell>> {
    let index: serde_json::Value = serde_json::from_slice(bytes)?;
    ensure!(index["format"] == FORMAT, "it has format {}, and this Clutch reads {FORMAT}", index["format"]);
    let Index { history, .. } = serde_json::from_value(index)?;
    ensure!(history.iter().all(|spell| spell.sha256 == BUNDLED || is_digest(&spell.sha256)), "a `sha256` is no digest");
    Ok(history)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_first_format_opens_whole() {
        let history = super::parse(include_bytes!("../../tests/fixtures/in-use-v1.json")).unwrap();
        let spells: Vec<_> =
            history.iter().map(|spell| (&spell.sha256[..7], &*spell.name, spell.since.as_deref())).collect();
        assert_eq!(spells, [("0123456", "coop.onnx", Some("2026-12-01T08:00:00Z")), ("bundled", "bundled", None)]);
    }
}
