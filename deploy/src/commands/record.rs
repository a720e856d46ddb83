//! `clutch record`: a running robot, into MCAP.

use std::path::PathBuf;

use anyhow::Result;
use clutch_bus::{Clock, MonotonicClock, SNAPSHOT};
use clutch_recording::Pace;

use crate::connection::Connection;
use crate::journal::{Recording, RingSize};
use crate::options::Options;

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
    let feed = recording.feed().clone();
    let frames = link.bus.subscribe(&SNAPSHOT, move |snapshot| feed.frame(MonotonicClock.now(), snapshot))?;
    tracing::info!("recording into {}; Ctrl-C ends it", arguments.path.display());
    let followed = link.run(|pause| {
        std::thread::sleep(pause);
        Ok(true)
    });
    drop(frames);
    followed.and(recording.finish())
}
