//! The recorder's thread. It splits frames into messages, limits the write rate, and survives a full disk.

use std::fs::File;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use clutch_bus::messages::{Gap, Sight, Snapshot};
use clutch_bus::{EGGS, FLOOR, HENS, SIGHT, TRACKS, Time, wire};
use mcap::{McapError, McapResult};

use crate::ring::{Ring, SEGMENT_DURATION};
use crate::segment::{MESSAGE_OVERHEAD_BYTES, Segment};
use crate::storage::Channel;
use crate::topics::{GAP, IMAGE, SETUP, TRACKER};
use crate::{Backpressure, RecorderStats, RecordingError, standard_topics};

/// The rate of the token bucket. With the indexes it stays under 2 MB/s, which spares an SD card.
const MAX_BYTES_PER_SECOND: f64 = 1.9e6;
/// The capacity of the token bucket.
const BURST_BYTES: f64 = 1.1e6;
/// What is written reaches the kernel within twice this time.
const FLUSH_INTERVAL: Duration = Duration::from_millis(400);
/// After a failure, nothing is written for this long.
const RETRY_DELAY: Duration = Duration::from_secs(2);

/// What the recorder's queue carries.
pub(crate) enum Request {
    Record { time: Time, entry: Entry },
    Finish,
}

pub(crate) enum Entry {
    Frame(Box<Snapshot>),
    Message { channel: Arc<Channel>, data: Vec<u8> },
    Fault,
}

pub(crate) enum Destination {
    Ring(Ring),
    /// A single file. It is `None` once its segment has taken it.
    File(Option<File>),
}

/// The segment that is being written.
struct OpenSegment {
    segment: Segment,
    started: Time,
    /// The last setup that was written to it.
    setup: String,
}

pub(crate) struct EncodedMessage<'a> {
    pub(crate) channel: &'a Channel,
    pub(crate) data: Vec<u8>,
}

/// Ties the recorder's monotonic clock to the wall clock.
#[derive(Clone, Copy)]
struct ClockAnchor {
    time: Time,
    /// In nanoseconds since 1970.
    log_time: u64,
}

struct Failure {
    time: Time,
    error: RecordingError,
}

struct FrameChannels {
    setup: Channel,
    gap: Channel,
    tracker: Channel,
    image: Channel,
    hens: Channel,
    eggs: Channel,
    floor: Channel,
    tracks: Channel,
    sight: Channel,
}

static CHANNELS: LazyLock<FrameChannels> = LazyLock::new(|| FrameChannels {
    setup: Channel::of(&SETUP),
    gap: Channel::of(&GAP),
    tracker: Channel::of(&TRACKER),
    image: Channel::of(&IMAGE),
    hens: Channel::of(&HENS),
    eggs: Channel::of(&EGGS),
    floor: Channel::of(&FLOOR),
    tracks: Channel::of(&TRACKS),
    sight: Channel::of(&SIGHT),
});

pub(crate) struct McapWriter {
    pub(crate) path: PathBuf,
    pub(crate) backpressure: Backpressure,
    destination: Destination,
    max_segment_bytes: u64,
    open: Option<OpenSegment>,
    /// The latest time of any entry so far.
    now: Time,
    anchor: Option<ClockAnchor>,
    /// The bytes that the token bucket allows now.
    budget: f64,
    /// The tracker's frame count at the last frame that was written.
    last_frame_count: Option<u64>,
    failure: Option<Failure>,
    stats: RecorderStats,
}

impl McapWriter {
    pub(crate) fn new(path: &Path, destination: Destination, max_bytes: u64, backpressure: Backpressure) -> Self {
        let max_segment_bytes = match &destination {
            Destination::Ring(ring) => ring.max_segment_bytes(),
            Destination::File(_) => max_bytes,
        };
        Self {
            path: path.into(),
            backpressure,
            destination,
            max_segment_bytes,
            open: None,
            now: Time::default(),
            anchor: None,
            budget: BURST_BYTES,
            last_frame_count: None,
            failure: None,
            stats: RecorderStats::default(),
        }
    }

    /// Writes until it is told to finish, or until all senders are gone.
    pub(crate) fn run(
        mut self,
        requests: &mpsc::Receiver<Request>,
        late_faults: &mpsc::Receiver<Time>,
    ) -> Result<RecorderStats, RecordingError> {
        if let Destination::Ring(ring) = &mut self.destination {
            ring.recover();
        }
        let mut last_flush = Instant::now();
        loop {
            late_faults.try_iter().for_each(|time| self.mark_fault(time));
            let mut result = match requests.recv_timeout(FLUSH_INTERVAL) {
                Ok(Request::Record { time, entry }) => self.record(time, entry),
                Ok(Request::Finish) | Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => Ok(()),
            };
            if result.is_ok() && self.open.is_some() && last_flush.elapsed() >= FLUSH_INTERVAL {
                result = self.flush();
                last_flush = Instant::now();
            }
            if let Err(cause) = result {
                self.handle_failure(cause);
            }
        }
        late_faults.try_iter().for_each(|time| self.mark_fault(time));
        self.finish()
    }

    fn finish(mut self) -> Result<RecorderStats, RecordingError> {
        if let Err(cause) = self.close_segment() {
            self.handle_failure(cause);
        }
        // A file that was never written would only block the next attempt under the same name.
        if matches!(&self.destination, Destination::File(Some(_))) {
            std::fs::remove_file(&self.path).ok();
        }
        match self.failure {
            Some(failure) => Err(failure.error),
            None => Ok(self.stats),
        }
    }

    /// A flush that succeeds shows that the disk works again.
    fn flush(&mut self) -> McapResult<()> {
        if let Some(open) = &mut self.open {
            open.segment.flush()?;
            self.failure = None;
        }
        Ok(())
    }

    fn handle_failure(&mut self, cause: McapError) {
        let is_disk_full = matches!(&cause, McapError::Io(cause) if cause.kind() == ErrorKind::StorageFull);
        let error = RecordingError::unwritable(&self.path, crate::root_cause(cause));
        if self.failure.is_none() {
            tracing::warn!("{error}; the robot goes on unrecorded");
        }
        self.close_segment().ok();
        if is_disk_full && let Destination::Ring(ring) = &mut self.destination {
            ring.shrink_to_fit();
        }
        self.failure = Some(Failure { time: self.now, error });
    }

    fn record(&mut self, time: Time, entry: Entry) -> McapResult<()> {
        self.budget = (self.budget + MAX_BYTES_PER_SECOND * time.since(self.now).as_secs_f64()).min(BURST_BYTES);
        self.now = self.now.max(time);
        match entry {
            Entry::Frame(snapshot) => self.write_frame(&snapshot),
            Entry::Message { channel, data } => self.write_message(&EncodedMessage { channel: &channel, data }),
            Entry::Fault => {
                self.mark_fault(self.now);
                Ok(())
            }
        }
    }

    fn mark_fault(&mut self, time: Time) {
        if let Destination::Ring(ring) = &mut self.destination {
            ring.keep_around(time, self.open.is_some());
        }
    }

    fn write_message(&mut self, message: &EncodedMessage) -> McapResult<()> {
        if self.make_room(message.stored_bytes())? {
            self.append(message)?;
        }
        Ok(())
    }

    /// Writes all of a frame's messages into one segment, or none of them.
    fn write_frame(&mut self, snapshot: &Snapshot) -> McapResult<()> {
        let gap = self.gap_before(snapshot);
        // What no replay needs is left out first, when the write rate nears its limit.
        let has_room = self.backpressure == Backpressure::Block || self.budget > BURST_BYTES / 2.0;
        let standard = if has_room { standard_topics::encode(snapshot) } else { Vec::new() };
        let mut messages = encode_frame(snapshot, gap.as_ref());
        let last = messages.pop();
        messages.extend(standard.into_iter().chain(last));
        let setup = EncodedMessage { channel: &CHANNELS.setup, data: wire::encode(&snapshot.setup) };
        // The setup counts too, because a new segment starts with it.
        let mut bytes: usize = messages.iter().map(EncodedMessage::stored_bytes).sum();
        if !snapshot.setup.data.is_empty() {
            bytes += setup.stored_bytes();
        }
        if !self.make_room(bytes)? {
            return Ok(());
        }

        if let Some(open) = &mut self.open
            && open.setup != snapshot.setup.data
        {
            open.setup.clone_from(&snapshot.setup.data);
            self.append(&setup)?;
        }
        for message in &messages {
            self.append(message)?;
        }
        self.last_frame_count = Some(snapshot.tracker.frames);
        self.stats.frames += 1;
        if let Some(gap) = gap {
            self.stats.skipped = self.stats.skipped.saturating_add(gap.frames);
        }
        Ok(())
    }

    /// `None` if this frame directly follows the last one that was written.
    fn gap_before(&self, snapshot: &Snapshot) -> Option<Gap> {
        let expected = self.last_frame_count?.wrapping_add(1);
        let found = snapshot.tracker.frames;
        if found == expected {
            return None;
        }
        Some(Gap { header: snapshot.visibility.header.clone(), frames: found.saturating_sub(expected) })
    }

    /// Makes sure that a segment is open with room for `bytes`. It returns false if they must be dropped instead.
    fn make_room(&mut self, bytes: usize) -> McapResult<bool> {
        let has_just_failed = self.failure.as_ref().is_some_and(|failure| self.now.since(failure.time) < RETRY_DELAY);
        if self.open.is_none() && has_just_failed {
            return Ok(false);
        }
        if self.backpressure == Backpressure::DropFrames && bytes as f64 > self.budget {
            return Ok(false);
        }
        if let Some(open) = &self.open {
            let is_ring = matches!(self.destination, Destination::Ring(_));
            let is_full = open.segment.estimated_bytes + bytes as u64 > self.max_segment_bytes;
            let is_old = is_ring && self.now.since(open.started) >= SEGMENT_DURATION;
            if !is_full && !is_old {
                return Ok(true);
            }
            self.close_segment()?;
            if !is_ring {
                let path = self.path.display();
                tracing::warn!("{path} has reached its limit, so recording ends; a folder records for ever");
            }
        }
        self.open_segment()?;
        Ok(self.open.is_some())
    }

    /// Appends a message to the open segment.
    fn append(&mut self, message: &EncodedMessage) -> McapResult<()> {
        let log_time = self.log_time();
        let Some(open) = &mut self.open else { return Ok(()) };
        self.budget -= message.stored_bytes() as f64;
        open.segment.write(message.channel, log_time, &message.data)
    }

    /// Opens the next segment, unless the destination is a single file that has been used up.
    fn open_segment(&mut self) -> McapResult<()> {
        // Within a segment, log times follow the monotonic clock. If the wall clock is set, the next segment follows it.
        if self.anchor.is_none() || self.backpressure == Backpressure::DropFrames {
            let log_time = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_nanos() as u64);
            self.anchor = Some(ClockAnchor { time: self.now, log_time });
        }
        let log_time = self.log_time();
        let file = match &mut self.destination {
            Destination::Ring(ring) => Some(ring.begin_segment(self.now, log_time)?),
            Destination::File(file) => file.take(),
        };
        if let Some(file) = file {
            self.open = Some(OpenSegment { segment: Segment::new(file)?, started: self.now, setup: String::new() });
        }
        Ok(())
    }

    fn close_segment(&mut self) -> McapResult<()> {
        let Some(open) = self.open.take() else { return Ok(()) };
        let result = open.segment.finish().and_then(|file| Ok(file.sync_all()?));
        if let Destination::Ring(ring) = &mut self.destination {
            ring.end_segment(self.now);
        }
        result
    }

    /// The wall time now, in nanoseconds since 1970.
    fn log_time(&self) -> u64 {
        let Some(anchor) = self.anchor else { return 0 };
        anchor.log_time.saturating_add(self.now.since(anchor.time).as_nanos() as u64)
    }
}

impl EncodedMessage<'_> {
    fn stored_bytes(&self) -> usize {
        self.data.len() + MESSAGE_OVERHEAD_BYTES
    }
}

/// A frame's messages without its setup, in the order of writing. For a reader, the last one completes the frame.
fn encode_frame(snapshot: &Snapshot, gap: Option<&Gap>) -> Vec<EncodedMessage<'static>> {
    let mut messages = Vec::new();
    let mut add = |channel, data| messages.push(EncodedMessage { channel, data });
    if let Some(gap) = gap {
        add(&CHANNELS.gap, wire::encode(gap));
    }
    add(&CHANNELS.tracker, wire::encode(&snapshot.tracker));
    if !snapshot.image.data.is_empty() {
        add(&CHANNELS.image, wire::encode(&snapshot.image));
    }
    if snapshot.visibility.sight == Sight::Clear {
        add(&CHANNELS.hens, wire::encode(&snapshot.hens));
        add(&CHANNELS.eggs, wire::encode(&snapshot.eggs));
        add(&CHANNELS.floor, wire::encode(&snapshot.floor));
    }
    add(&CHANNELS.tracks, wire::encode(&snapshot.tracks));
    add(&CHANNELS.sight, wire::encode(&snapshot.visibility));
    messages
}
