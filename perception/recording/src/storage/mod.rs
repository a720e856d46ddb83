//! Reads the messages of one file, in either of ROS 2's storage formats: MCAP or SQLite.

mod mcap;
mod sqlite;

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::Arc;

use clutch_bus::Topic;

use crate::RecordingError;

const EXTENSIONS: [&str; 5] = [".mcap", ".db3", ".mcap.zstd", ".db3.zstd", ".bag"];
const SQLITE_MAGIC: &[u8] = b"SQLite format 3\0";
const ROS1_MAGIC: &[u8] = b"#ROSBAG";
pub(crate) const ZSTD_MAGIC: &[u8] = &[0x28, 0xB5, 0x2F, 0xFD];

#[derive(Debug)]
pub(crate) struct Channel {
    /// With its leading slash.
    pub(crate) topic: String,
    pub(crate) type_name: String,
    pub(crate) definition: Vec<u8>,
    pub(crate) encoding: String,
}

impl Channel {
    pub(crate) fn of<M>(topic: &Topic<M>) -> Self {
        Self {
            topic: format!("/{}", topic.key()),
            type_name: topic.type_name().into(),
            definition: topic.definition().into(),
            encoding: "cdr".into(),
        }
    }

    pub(crate) fn is<M>(&self, topic: &Topic<M>) -> bool {
        self.topic.strip_prefix('/') == Some(topic.key()) && self.type_name == topic.type_name()
    }
}

pub(crate) struct Message {
    pub(crate) channel: Arc<Channel>,
    /// When it was recorded, in nanoseconds since 1970.
    pub(crate) log_time: u64,
    pub(crate) data: Vec<u8>,
}

pub(crate) enum MessageReader {
    Mcap(Box<mcap::Reader>),
    Sqlite(sqlite::Reader),
}

impl MessageReader {
    /// Whether a file is named as a recording, or starts as an MCAP file does.
    pub(crate) fn recognises(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        if !path.is_file() || name.starts_with('.') {
            return false;
        }
        EXTENSIONS.iter().any(|extension| name.ends_with(extension))
            || read_magic(path).is_ok_and(|magic| magic.starts_with(::mcap::MAGIC))
    }

    pub(crate) fn open(path: &Path) -> Result<Self, RecordingError> {
        let magic = read_magic(path).map_err(|cause| RecordingError::unreadable(path, cause))?;
        // A recorder that is killed at once may leave only a part of the magic bytes.
        if magic.starts_with(::mcap::MAGIC) || ::mcap::MAGIC.starts_with(&magic) {
            return Ok(Self::Mcap(mcap::Reader::open(path)?.into()));
        }
        if magic == SQLITE_MAGIC {
            return Ok(Self::Sqlite(sqlite::Reader::open(path)?));
        }
        let problem = if magic.starts_with(ZSTD_MAGIC) {
            "is compressed as a whole; unpack it with `zstd -d`"
        } else if magic.starts_with(ROS1_MAGIC) {
            "is a ROS 1 bag; convert it to ROS 2 with `rosbags-convert`"
        } else {
            "is neither an MCAP file nor a ROS 2 database; check the path"
        };
        Err(RecordingError::new(path, problem))
    }

    /// Whether the file lacks its end.
    pub(crate) fn is_cut_off(&self) -> bool {
        match self {
            Self::Mcap(reader) => reader.is_cut_off(),
            Self::Sqlite(_) => false,
        }
    }

    /// The next message, in the order of recording. A file that was cut off ends at the cut, without an error.
    pub(crate) fn next(&mut self) -> Result<Option<Message>, RecordingError> {
        match self {
            Self::Mcap(reader) => reader.next(),
            Self::Sqlite(reader) => reader.next(),
        }
    }
}

/// A file's first bytes: enough to tell the formats apart.
fn read_magic(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut magic = Vec::new();
    File::open(path)?.take(SQLITE_MAGIC.len() as u64).read_to_end(&mut magic)?;
    Ok(magic)
}
