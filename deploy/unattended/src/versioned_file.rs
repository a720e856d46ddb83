//! A small JSON file that carries its format's version, and is replaced whole.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::Error;

const MAX_BYTES: u64 = 1 << 20;

/// A struct that is kept as such a file.
pub trait VersionedFile: Default + Serialize + DeserializeOwned {
    /// The version that is written, and the only one that is read.
    const VERSION: i64;

    /// Reads it. A missing file gives the default.
    fn read(path: &Path) -> Result<Self, Error> {
        let mut bytes = Vec::new();
        match File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            Ok(length) if length as u64 > MAX_BYTES => return Err(Error::in_file(path)("it is larger than 1 MiB")),
            result => result.map_err(Error::in_file(path))?,
        };
        let text = encoding_rs::UTF_8.decode(&bytes).0;
        let mut fields: Map<String, Value> = serde_json::from_str(&text).map_err(Error::in_file(path))?;
        match fields.remove("version").and_then(|version| version.as_i64()) {
            Some(found) if found == Self::VERSION => {
                serde_json::from_value(fields.into()).map_err(Error::in_file(path))
            }
            Some(found) => Err(Error::Version { path: path.into(), found, known: Self::VERSION }),
            None => Err(Error::in_file(path)("it has no version")),
        }
    }

    /// Replaces it.
    fn write(&self, path: &Path) -> Result<(), Error> {
        let mut json = serde_json::to_value(self).map_err(Error::in_file(path))?;
        json["version"] = Self::VERSION.into();
        Ok(clutch_platform::write_file(path, format!("{json:#}\n").as_bytes())?)
    }
}
