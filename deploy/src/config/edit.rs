//! Setting keys in a user's configuration. Its comments and its other keys stay.

use std::path::Path;

use anyhow::{Context, Result};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value, table};

use super::Config;
use crate::output;

pub struct Edit<'a> {
    file: &'a Path,
    document: DocumentMut,
}

impl<'a> Edit<'a> {
    /// Makes `changes` to a file, which need not exist. It is replaced only by one that reads well.
    pub fn apply(file: &'a Path, changes: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let apply = || {
            let text = if file.exists() { Config::text_of(file)? } else { "version = 1\n".into() };
            let mut edit = Self { file, document: text.parse()? };
            changes(&mut edit)?;
            let text = edit.document.to_string();
            Config::parse(&text, file)?;
            output::file(file, text.as_bytes())
        };
        apply().with_context(|| format!("cannot change {}, which is as it was", file.display()))
    }

    pub fn empty(&mut self, name: &str) {
        self.document[name] = table();
    }

    /// `name` is a table's, with a dot if it is within another.
    pub fn set(&mut self, name: &str, key: &str, value: impl Into<Value>) -> Result<()> {
        let mut keys: &mut dyn TableLike = self.document.as_table_mut();
        for part in name.split('.') {
            let mut new = Table::new();
            new.set_implicit(true);
            keys = keys
                .entry(part)
                .or_insert(new.into())
                .as_table_like_mut()
                .with_context(|| format!("`{part}` is not a table"))?;
        }
        let (item, mut value) = (keys.entry(key).or_insert(Item::None), value.into());
        item.as_value().inspect(|old| *value.decor_mut() = old.decor().clone());
        *item = value.into();
        Ok(())
    }

    /// A path within the file's own folder is written from there, so that the two can be moved together.
    pub fn set_path(&mut self, name: &str, key: &str, path: &Path) -> Result<()> {
        let (whole, file) = (std::path::absolute(path)?, std::path::absolute(self.file)?);
        let path = file.parent().and_then(|folder| whole.strip_prefix(folder).ok()).unwrap_or(&whole);
        self.set(name, key, path.to_str().with_context(|| format!("{} is not Unicode; rename it", path.display()))?)
    }
}
