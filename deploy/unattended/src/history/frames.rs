//! The pictures that the model was unsure of, and the owner's marks on them.

use clutch_dataset::labelling::{Mark, Review};
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};
use serde::Serialize;

use super::{History, from_json, to_time};
use crate::Error;
use crate::error::require;

/// Older pictures without a mark give way to new ones.
const MAX_UNMARKED: u32 = 40;
/// A picture with a mark stays until the owner deletes it.
const MAX_MARKED: u32 = 160;

/// A picture to mark, without its pixels.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Frame {
    /// Later ones have greater ids.
    pub id: i64,
    /// `None` if the clock was not set.
    pub taken: Option<Timestamp>,
    /// What is in it.
    #[serde(flatten)]
    pub review: Review,
}

fn to_frame(row: &Row) -> rusqlite::Result<Frame> {
    Ok(Frame { id: row.get("id")?, taken: to_time(row.get("taken")?), review: from_json(row, "review")? })
}

impl History {
    /// All pictures to mark, newest first.
    pub fn frames(&self) -> Result<Vec<Frame>, Error> {
        let query = "SELECT id, taken, review FROM frames ORDER BY id DESC";
        self.read(|connection| connection.prepare(query)?.query_map([], to_frame)?.collect())
    }

    /// The JPEG file of one.
    pub fn frame_jpeg(&self, id: i64) -> Result<Option<Vec<u8>>, Error> {
        self.read(|connection| {
            connection.query_row("SELECT jpeg FROM frames WHERE id = ?", [id], |row| row.get(0)).optional()
        })
    }

    pub(crate) fn add_frame(&mut self, taken: Option<Timestamp>, review: &Review, jpeg: &[u8]) -> Result<(), Error> {
        self.write(|transaction| {
            let values = params![taken.map(Timestamp::as_second), serde_json::json!(review).to_string(), jpeg];
            transaction.execute("INSERT INTO frames (taken, review, jpeg) VALUES (?, ?, ?)", values)?;
            let oldest = "SELECT id FROM frames WHERE NOT is_marked ORDER BY id DESC LIMIT -1 OFFSET ?";
            transaction.execute(&format!("DELETE FROM frames WHERE id IN ({oldest})"), [MAX_UNMARKED]).map(drop)
        })
    }

    /// Sets or clears the mark of one thing in a picture. `None` if there is no such thing.
    pub fn mark(&mut self, id: i64, object: usize, mark: Option<Mark>) -> Result<Option<Frame>, Error> {
        let frames = self.frames()?;
        let others = frames.iter().filter(|frame| frame.id != id && frame.review.is_marked()).count();
        require(others < MAX_MARKED as usize, format!("{MAX_MARKED} pictures have marks; delete some of them first"))?;
        let Some(mut frame) = frames.into_iter().find(|frame| frame.id == id) else { return Ok(None) };
        let Some(object) = frame.review.objects.get_mut(object) else { return Ok(None) };
        object.mark = mark;
        let values = params![frame.review.is_marked(), serde_json::json!(frame.review).to_string(), id];
        self.write(|transaction| {
            transaction.execute("UPDATE frames SET is_marked = ?, review = ? WHERE id = ?", values)
        })?;
        Ok(Some(frame))
    }

    /// Deletes a picture with its marks.
    pub fn delete_frame(&mut self, id: i64) -> Result<(), Error> {
        self.write(|transaction| transaction.execute("DELETE FROM frames WHERE id = ?", [id]).map(drop))
    }
}
