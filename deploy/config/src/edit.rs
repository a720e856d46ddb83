//! Setting keys in a user's configuration. Its comments and its other keys stay.

use std::path::Path;

use anyhow::{Context, Result};
use clutch_platform::Outputs;
use toml_edit::{DocumentMut, Item, Table, TableLike, Value, table};

use super::file::read_with;
use super::{Config, read_text};

pub struct ConfigEditor<'a> {
    file: &'a Path,
    document: DocumentMut,
}

impl<'a> ConfigEditor<'a> {
    /// Fails unless a file is missing, or is TOML that can be changed. This comes before a command's work.
    pub fn claim(file: &Path, outputs: &Outputs) -> Result<()> {
        outputs.claim_for_editing(file)?;
        if file.exists() {
            // Its keys may be incomplete until the command has set its own.
            read_with(file, |source| Ok(source.text.parse::<DocumentMut>()?))?;
        }
        Ok(())
    }

    /// Whether a file sets any key of a table.
    pub fn has_keys(file: &Path, table_name: &str) -> bool {
        Self::peek(file).get(table_name).and_then(Item::as_table_like).is_some_and(|table| !table.is_empty())
    }

    /// Whether it sets this one.
    pub fn has_key(file: &Path, table_name: &str, key: &str) -> bool {
        Self::peek(file).get(table_name).is_some_and(|table| table.get(key).is_some())
    }

    /// A file that cannot be read counts as empty.
    fn peek(file: &Path) -> DocumentMut {
        read_text(file).ok().and_then(|text| text.parse().ok()).unwrap_or_default()
    }

    /// Makes `changes` to a file, which need not exist. The file is replaced only if the result is a valid
    /// configuration.
    pub fn update(file: &'a Path, changes: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        Self::try_update(file, changes).with_context(|| format!("cannot change {}, which is as it was", file.display()))
    }

    fn try_update(file: &'a Path, changes: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let old_text = if file.exists() { read_text(file)? } else { "version = 1\n".into() };
        Ok(clutch_platform::write_file(file, Self::apply(&old_text, file, changes)?.as_bytes())?)
    }

    /// Makes `changes` to the text of a file, and checks the result.
    pub fn apply(text: &str, file: &'a Path, changes: impl FnOnce(&mut Self) -> Result<()>) -> Result<String> {
        let mut editor = Self { file, document: text.parse()? };
        changes(&mut editor)?;
        let new_text = editor.document.to_string();
        Config::parse(&new_text, file)?;
        Ok(new_text)
    }

    /// Removes all keys from a table.
    pub fn clear_table(&mut self, name: &str) {
        self.document[name] = table();
    }

    /// Removes a key, if it is there.
    pub fn remove(&mut self, table_name: &str, key: &str) {
        if let Some(table) = self.document.get_mut(table_name).and_then(Item::as_table_like_mut) {
            table.remove(key);
        }
    }

    /// Sets a key, and keeps the comment beside it. A nested table is named with dots, as in `servos.jaws`.
    pub fn set(&mut self, table_name: &str, key: &str, value: impl Into<Value>) -> Result<()> {
        let mut table: &mut dyn TableLike = self.document.as_table_mut();
        for part in table_name.split('.') {
            let mut empty = Table::new();
            empty.set_implicit(true);
            let item = table.entry(part).or_insert(empty.into());
            table = item.as_table_like_mut().with_context(|| format!("`{part}` is not a table"))?;
        }
        let item = table.entry(key).or_insert(Item::None);
        let mut value = value.into();
        if let Some(old) = item.as_value() {
            *value.decor_mut() = old.decor().clone();
        }
        *item = value.into();
        Ok(())
    }

    /// Sets a key to a path. A path within the file's own folder is written as a relative one, so that the two can be
    /// moved together. A file that is a link can be read from two folders, and so gets an absolute path.
    pub fn set_path(&mut self, table_name: &str, key: &str, path: &Path) -> Result<()> {
        let absolute = std::path::absolute(path)?;
        let file = std::path::absolute(self.file)?;
        let folder = file.parent().filter(|_| !file.is_symlink());
        let path = folder.and_then(|folder| absolute.strip_prefix(folder).ok()).unwrap_or(&absolute);
        let text = path.to_str().with_context(|| format!("{} is not Unicode; rename it", path.display()))?;
        self.set(table_name, key, text)
    }
}
