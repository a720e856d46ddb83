//! `clutch record`: a running robot, into MCAP.

use std::path::PathBuf;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clutch_bus::{Clock, MonotonicClock, SNAPSHOT};
use clutch_recording::Pace;

use crate::connection::Connection;
use crate::journal::{Recording, RingSize};
use crate::options::Options;

/// A robot that sends nothing for this long has died, and that is a fault.
const SILENCE: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// A folder, for a ring of MCAP files; or one new file, if it ends in .mcap
    #[arg(value_name = "PATH", default_value = "recordings")]
    path: PathBuf,
    #[command(flatten)]
    size: RingSize,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let link = arguments.connection.open(options)?;
    let recording = Recording::start(&arguments.path, &arguments.size, Pace::Live, &link.bus)?;
    let (feed, (beat, beats)) = (recording.feed().clone(), mpsc::sync_channel(1));
    let frames = link.bus.subscribe(&SNAPSHOT, move |snapshot| {
        feed.frame(MonotonicClock.now(), snapshot);
        beat.try_send(()).ok();
    })?;
    tracing::info!("recording into {}; Ctrl-C ends it", arguments.path.display());
    let mut last_frame = None;
    let followed = link.run(|pause| {
        last_frame = beats.recv_timeout(pause).map(|()| Instant::now()).ok().or(last_frame);
        if last_frame.take_if(|last| last.elapsed() > SILENCE).is_some() {
            recording.feed().fault(MonotonicClock.now());
        }
        Ok(true)
    });
    drop(frames);
    followed.and(recording.finish())
}
