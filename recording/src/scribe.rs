//! The recorder's thread: it splits frames into messages, keeps to the budget, and outlasts a full disk.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use clutch_bus::messages::{Gap, Sight, Snapshot};
use clutch_bus::{EGGS, FLOOR, HENS, SIGHT, TRACKS, Time, wire};

use crate::ring::{Ring, SEGMENT_TIME};
use crate::segment::{BYTES_AROUND_A_MESSAGE, Segment};
use crate::storage::Channel;
use crate::topics::{GAP, IMAGE, SETUP, TRACKER};
use crate::{Pace, RecordingError, Tally};

/// With the indexes that stays under 2 MB, which spares an SD card. So many more may come at once.
const BYTES_A_SECOND: f64 = 1.9e6;
const BURST_BYTES: f64 = 1.1e6;
/// What is written reaches the kernel within twice this.
const FLUSH_TIME: Duration = Duration::from_millis(400);
/// After a failure, nothing is written for this long.
const RETRY_TIME: Duration = Duration::from_secs(2);

pub(crate) enum Entry {
    Frame(Box<Snapshot>),
    Message(Arc<Channel>, Vec<u8>),
    Fault,
    End,
}

pub(crate) enum Place {
    Ring(Ring),
    /// `None` once it has been begun.
    File(Option<File>),
}

/// The segment that is being written.
struct Open {
    segment: Segment,
    began: Time,
    /// The last setup in it.
    setup: String,
}

pub(crate) struct Scribe {
    pub(crate) path: PathBuf,
    place: Place,
    pub(crate) pace: Pace,
    segment_limit: u64,
    open: Option<Open>,
    now: Time,
    /// A moment and its date, in nanoseconds since 1970.
    anchor: Option<(Time, u64)>,
    /// The bytes that the budget allows now.
    allowance: f64,
    /// The tracker's count at the last frame that was written, and how that frame saw.
    last_frame: Option<u64>,
    sight: Sight,
    failure: Option<(Time, RecordingError)>,
    tally: Tally,
}

/// In the order in which a frame's messages are written. The last completes the frame.
static FRAME_CHANNELS: LazyLock<[Channel; 9]> = LazyLock::new(|| {
    [
        Channel::of(&SETUP),
        Channel::of(&GAP),
        Channel::of(&TRACKER),
        Channel::of(&IMAGE),
        Channel::of(&HENS),
        Channel::of(&EGGS),
        Channel::of(&FLOOR),
        Channel::of(&TRACKS),
        Channel::of(&SIGHT),
    ]
});

impl Scribe {
    pub(crate) fn new(path: &Path, place: Place, limit: u64, pace: Pace) -> Self {
        Self {
            path: path.into(),
            segment_limit: if let Place::Ring(ring) = &place { ring.segment_limit() } else { limit },
            place,
            pace,
            open: None,
            now: Time::default(),
            anchor: None,
            allowance: BURST_BYTES,
            last_frame: None,
            sight: Sight::Lost,
            failure: None,
            tally: Tally::default(),
        }
    }

    pub(crate) fn run(mut self, waiting: &mpsc::Receiver<(Time, Entry)>) -> Result<Tally, RecordingError> {
        if let Place::Ring(ring) = &mut self.place {
            ring.recover();
        }
        let mut flushed = Instant::now();
        loop {
            let mut outcome = match waiting.recv_timeout(FLUSH_TIME) {
                Ok((_, Entry::End)) | Err(RecvTimeoutError::Disconnected) => break,
                Ok((now, entry)) => self.take(now, entry),
                Err(RecvTimeoutError::Timeout) => Ok(()),
            };
            if let Some(open) = self.open.as_mut().filter(|_| outcome.is_ok() && flushed.elapsed() >= FLUSH_TIME) {
                (outcome, flushed) = (open.segment.flush().inspect(|()| self.failure = None), Instant::now());
            }
            outcome.unwrap_or_else(|cause| self.fail(cause));
        }
        self.close().unwrap_or_else(|cause| self.fail(cause));
        // A file that was never begun would only stand in the way of the next try.
        if matches!(&self.place, Place::File(Some(_))) {
            std::fs::remove_file(&self.path).ok();
        }
        self.failure.map_or(Ok(self.tally), |(_, error)| Err(error))
    }

    fn fail(&mut self, cause: mcap::McapError) {
        let is_full = matches!(&cause, mcap::McapError::Io(cause) if cause.kind() == std::io::ErrorKind::StorageFull);
        let error = RecordingError::unwritable(&self.path, crate::cause_of(cause));
        if self.failure.is_none() {
            tracing::warn!("{error}; the robot goes on unrecorded");
        }
        self.close().ok();
        if let (Place::Ring(ring), true) = (&mut self.place, is_full) {
            ring.shrink();
        }
        self.failure = Some((self.now, error));
    }

    fn take(&mut self, now: Time, entry: Entry) -> mcap::McapResult<()> {
        self.allowance = (self.allowance + BYTES_A_SECOND * now.since(self.now).as_secs_f64()).min(BURST_BYTES);
        self.now = self.now.max(now);
        match entry {
            Entry::Frame(snapshot) => self.write_frame(&snapshot)?,
            Entry::Message(channel, data) => _ = self.write(|_| vec![(&*channel, &*data)])?,
            Entry::Fault | Entry::End => self.note_fault(),
        }
        Ok(())
    }

    fn note_fault(&mut self) {
        if let Place::Ring(ring) = &mut self.place {
            ring.keep_around(self.now, self.open.is_some());
        }
    }

    fn write_frame(&mut self, frame: &Snapshot) -> mcap::McapResult<()> {
        let Snapshot { visibility, setup, tracker, image, eggs, hens, floor, tracks } = frame;
        if std::mem::replace(&mut self.sight, visibility.sight) == Sight::Clear && visibility.sight != Sight::Clear {
            self.note_fault();
        }
        let expected = self.last_frame.map_or(tracker.frames, |last| last.wrapping_add(1));
        let gap = Gap { header: visibility.header.clone(), frames: tracker.frames.saturating_sub(expected) };
        let is_clear = visibility.sight == Sight::Clear;
        let parts = [
            Some(wire::encode(setup)),
            (tracker.frames != expected).then(|| wire::encode(&gap)),
            Some(wire::encode(tracker)),
            (!image.data.is_empty()).then(|| wire::encode(image)),
            is_clear.then(|| wire::encode(hens)),
            is_clear.then(|| wire::encode(eggs)),
            is_clear.then(|| wire::encode(floor)),
            Some(wire::encode(tracks)),
            Some(wire::encode(visibility)),
        ];
        let messages = |known_setup: &str| {
            let all = FRAME_CHANNELS.iter().zip(&parts).skip(usize::from(known_setup == setup.data));
            all.filter_map(|(channel, part)| Some((channel, part.as_deref()?))).collect()
        };
        if let Some(open) = self.write(messages)? {
            open.setup.clone_from(&setup.data);
            self.last_frame = Some(tracker.frames);
            self.tally =
                Tally { frames: self.tally.frames + 1, skipped: self.tally.skipped.saturating_add(gap.frames) };
        }
        Ok(())
    }

    /// Writes all of some messages into one segment, or none of them. They may depend on the segment's last setup.
    fn write<'a>(
        &mut self,
        messages: impl Fn(&str) -> Vec<(&'a Channel, &'a [u8])>,
    ) -> mcap::McapResult<Option<&mut Open>> {
        let bytes = |setup| messages(setup).iter().map(|(_, data)| data.len() + BYTES_AROUND_A_MESSAGE).sum::<usize>();
        let is_resting =
            self.open.is_none() && self.failure.as_ref().is_some_and(|(at, _)| self.now.since(*at) < RETRY_TIME);
        let (most, is_ring) = (bytes(""), matches!(self.place, Place::Ring(_)));
        if is_resting || self.pace == Pace::Live && most as f64 > self.allowance {
            return Ok(None);
        }
        let is_over = |open: &Open| {
            open.segment.bytes + most as u64 > self.segment_limit
                || is_ring && self.now.since(open.began) >= SEGMENT_TIME
        };
        if self.open.as_ref().is_some_and(is_over) {
            self.close()?;
            if !is_ring {
                tracing::warn!(
                    "{} has reached its limit, so recording ends; a folder records for ever",
                    self.path.display()
                );
            }
        }
        if self.open.is_none() {
            self.begin()?;
        }
        let date = self.date();
        let Some(open) = &mut self.open else { return Ok(None) };
        for (channel, data) in messages(&open.setup) {
            self.allowance -= (data.len() + BYTES_AROUND_A_MESSAGE) as f64;
            open.segment.write(channel, date, data)?;
        }
        Ok(Some(open))
    }

    fn begin(&mut self) -> mcap::McapResult<()> {
        if matches!(self.place, Place::File(None)) {
            return Ok(());
        }
        // Dates go by the steady clock within a segment, and follow a clock that was set between two.
        if self.anchor.is_none() || self.pace == Pace::Live {
            self.anchor = Some((self.now, SystemTime::UNIX_EPOCH.elapsed().map_or(0, |date| date.as_nanos() as u64)));
        }
        let date = self.date();
        let file = match &mut self.place {
            Place::Ring(ring) => Some(ring.begin(self.now, date)?),
            Place::File(file) => file.take(),
        };
        self.open =
            file.map(Segment::new).transpose()?.map(|segment| Open { segment, began: self.now, setup: String::new() });
        Ok(())
    }

    fn date(&self) -> u64 {
        self.anchor.map_or(0, |(moment, date)| date.saturating_add(self.now.since(moment).as_nanos() as u64))
    }

    fn close(&mut self) -> mcap::McapResult<()> {
        let Some(open) = self.open.take() else { return Ok(()) };
        let closed = open.segment.finish().and_then(|file| Ok(file.sync_all()?));
        if let Place::Ring(ring) = &mut self.place {
            ring.end(self.now);
        }
        closed
    }
}
