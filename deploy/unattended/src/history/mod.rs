//! Past missions, in one SQLite file. What a call has written survives a power cut.
//!
//! `schema.sql` describes the tables. `missions` writes and reads the missions and their eggs, `frames` keeps the
//! pictures to mark, and `export` writes CSV.

mod export;
mod frames;
mod missions;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use export::to_csv;
pub use frames::Frame;
use jiff::Timestamp;
pub use missions::{DayTotal, Egg, Mission, SKIPPED};
use rusqlite::{Connection, OptionalExtension, Transaction, TransactionBehavior, params};

use crate::Error;

const FILE_NAME: &str = "history.sqlite";
const VERSION: i64 = 1;
/// Beyond this the oldest missions are deleted. The pictures to mark take at most half of it.
const MAX_BYTES: i64 = 200_000_000;

/// The history's file.
#[derive(Debug)]
pub struct History {
    connection: Connection,
    path: PathBuf,
    max_bytes: i64,
}

/// How far the scheduler has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct ScheduleCursor {
    /// The schedules that it holds for.
    pub(crate) schedules: String,
    pub(crate) until: Timestamp,
}

impl History {
    /// Whether a folder has one.
    pub fn exists(folder: &Path) -> bool {
        folder.join(FILE_NAME).exists()
    }

    /// Opens the history in a folder, or begins one there.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join(FILE_NAME);
        let connection = Connection::open(&path).map_err(Error::in_file(&path))?;
        let mut history = Self { connection, path, max_bytes: MAX_BYTES };
        // EXTRA also syncs the folder once the journal is deleted, which is the moment of the commit.
        history.read(|connection| connection.execute_batch("PRAGMA synchronous = EXTRA; PRAGMA foreign_keys = ON"))?;
        match history.read(|connection| connection.pragma_query_value(None, "user_version", |row| row.get(0)))? {
            0 => history.write(|transaction| {
                transaction.execute_batch(include_str!("schema.sql"))?;
                transaction.pragma_update(None, "user_version", VERSION)
            })?,
            VERSION => {}
            found => return Err(Error::Version { path: history.path, found, known: VERSION }),
        }
        Ok(history)
    }

    fn read<T>(&self, query: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, Error> {
        query(&self.connection).map_err(Error::in_file(&self.path))
    }

    /// Makes all of a change or none of it, and keeps the file within its limit.
    fn write<T>(&mut self, change: impl FnOnce(&Transaction) -> rusqlite::Result<T>) -> Result<T, Error> {
        let write = || {
            let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let result = change(&transaction)?;
            while used_bytes(&transaction)? > self.max_bytes && delete_oldest(&transaction)? {}
            transaction.commit()?;
            Ok::<_, rusqlite::Error>(result)
        };
        write().map_err(Error::in_file(&self.path))
    }

    pub(crate) fn schedule_cursor(&self) -> Result<Option<ScheduleCursor>, Error> {
        let to_cursor = |row: &rusqlite::Row| {
            Ok(ScheduleCursor { schedules: row.get(0)?, until: to_time(row.get(1)?).unwrap_or_default() })
        };
        self.read(|connection| {
            connection.query_row("SELECT schedules, until FROM schedule_cursor", [], to_cursor).optional()
        })
    }

    /// Moves the cursor. With it goes the entry of the run that it passes, whose id is returned.
    pub(crate) fn advance_schedules(
        &mut self,
        cursor: &ScheduleCursor,
        run: Option<&Mission>,
    ) -> Result<Option<i64>, Error> {
        self.write(|transaction| {
            let values = params![cursor.schedules, cursor.until.as_second()];
            transaction.execute("REPLACE INTO schedule_cursor VALUES (1, ?, ?)", values)?;
            run.map(|run| missions::upsert(transaction, run)).transpose()
        })
    }
}

/// SQLite uses freed pages again, so the file grows no further than this has.
fn used_bytes(connection: &Connection) -> rusqlite::Result<i64> {
    let query = "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    connection.query_row(query, [], |row| row.get(0))
}

/// The newest mission always stays.
fn delete_oldest(connection: &Connection) -> rusqlite::Result<bool> {
    let query =
        "DELETE FROM missions WHERE id = (SELECT min(id) FROM missions) AND id < (SELECT max(id) FROM missions)";
    Ok(connection.execute(query, [])? > 0)
}

fn to_time(seconds: Option<i64>) -> Option<Timestamp> {
    Timestamp::from_second(seconds?).ok()
}

/// Reads a column that holds JSON.
fn from_json<T: serde::de::DeserializeOwned>(row: &rusqlite::Row, column: &str) -> rusqlite::Result<T> {
    serde_json::from_str(&row.get::<_, String>(column)?)
        .map_err(|cause| rusqlite::types::FromSqlError::other(cause).into())
}
