//! The frames of a recording's files, put together from their messages.

use std::path::{Path, PathBuf};

use clutch_bus::messages::Snapshot;
use clutch_bus::wire::{Malformed, decode};
use clutch_bus::{EGGS, FLOOR, HENS, SIGHT, TRACKS};

use crate::RecordingError;
use crate::foreign::{Camera, Shot};
use crate::storage::{Message, Storage};
use crate::topics::{IMAGE, SETUP, TRACKER};

pub(crate) enum Take {
    Ours(Box<Snapshot>),
    Foreign(Box<Shot>),
}

pub(crate) struct Reel {
    later_files: std::vec::IntoIter<PathBuf>,
    file: PathBuf,
    storage: Option<Storage>,
    /// The frames that this file has given.
    frames: u64,
    /// The frame that is being put together. It has a setup from a file's first frame on, if the file is ours.
    ours: Snapshot,
    foreign: Camera,
}

impl Reel {
    /// The recording at a path, or those in a folder, in the order of the numbers in their names.
    pub(crate) fn files_at(path: &Path) -> std::io::Result<Vec<PathBuf>> {
        let all = if path.is_dir() {
            path.read_dir()?.flatten().map(|entry| entry.path()).collect()
        } else {
            vec![path.into()]
        };
        let mut files: Vec<PathBuf> = all.into_iter().filter(|path| Storage::is_at(path)).collect();
        files.sort_by_cached_key(|path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let numbers: Vec<u64> = name.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
            (numbers, path.clone())
        });
        Ok(files)
    }

    pub(crate) fn open(path: &Path, topic: Option<&str>) -> Result<Self, RecordingError> {
        let later_files = Self::files_at(path).map_err(|cause| RecordingError::unreadable(path, cause))?.into_iter();
        let (ours, foreign) = (Snapshot::default(), Camera::on(topic));
        Ok(Self { later_files, file: path.into(), storage: None, frames: 0, ours, foreign })
    }

    /// The file of the last frame.
    pub(crate) fn file(&self) -> &Path {
        &self.file
    }

    pub(crate) fn why_none(&self) -> String {
        self.foreign.why_none()
    }

    /// The next frame, with its number in its file and its date. After an error, the next file follows.
    pub(crate) fn next(&mut self) -> Result<Option<(u64, u64, Take)>, RecordingError> {
        loop {
            let Some(mut storage) = self.storage.take() else {
                let Some(file) = self.later_files.next() else { return Ok(None) };
                (self.file, self.frames, self.ours) = (file, 0, Snapshot::default());
                self.storage = Some(Storage::open(&self.file)?);
                continue;
            };
            let Some(message) = storage.next()? else { continue };
            let take = if message.channel.is(&SETUP) || !self.ours.setup.data.is_empty() {
                self.add(&message).map_err(|cause| RecordingError::damaged(&self.file, cause))?.map(Take::Ours)
            } else {
                let shot = self.foreign.take(&message).map_err(|problem| RecordingError::new(&self.file, problem))?;
                shot.map(|shot| Take::Foreign(shot.into()))
            };
            self.storage = Some(storage);
            if let Some(take) = take {
                self.frames += 1;
                return Ok(Some((self.frames - 1, message.date, take)));
            }
        }
    }

    /// Adds a message to our own frame, and gives the frame if that completes it.
    fn add(&mut self, Message { channel, data, .. }: &Message) -> Result<Option<Box<Snapshot>>, Malformed> {
        let frame = &mut self.ours;
        match channel {
            _ if channel.is(&SETUP) => frame.setup = decode(data)?,
            _ if channel.is(&TRACKER) => frame.tracker = decode(data)?,
            _ if channel.is(&IMAGE) => frame.image = decode(data)?,
            _ if channel.is(&HENS) => frame.hens = decode(data)?,
            _ if channel.is(&EGGS) => frame.eggs = decode(data)?,
            _ if channel.is(&FLOOR) => frame.floor = decode(data)?,
            _ if channel.is(&TRACKS) => frame.tracks = decode(data)?,
            _ if channel.is(&SIGHT) => {
                frame.visibility = decode(data)?;
                let next = Snapshot { setup: frame.setup.clone(), ..Snapshot::default() };
                return Ok(Some(std::mem::replace(frame, next).into()));
            }
            _ => {}
        }
        Ok(None)
    }
}
