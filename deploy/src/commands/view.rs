//! `clutch view`: a running robot, in rerun.

use std::sync::mpsc;

use anyhow::Result;
use clutch_bus::SNAPSHOT;
use clutch_perception::Frame;
use clutch_recording::show_snapshot;

use crate::connection::Connection;
use crate::options::Options;
use crate::viewing::ViewFlags;

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// Save the rerun view to this file, and open no window
    #[arg(long, value_name = "FILE")]
    rrd: Option<std::path::PathBuf>,
    #[command(flatten)]
    connection: Connection,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let (link, (arrivals, snapshots)) = (arguments.connection.open(options)?, mpsc::sync_channel(2));
    let viewing = ViewFlags { rrd: arguments.rrd.clone(), no_view: false }.open("view.rrd", super::usual_classes())?;
    let _subscriber = link.bus.subscribe(&SNAPSHOT, move |snapshot| drop(arrivals.try_send(snapshot)))?;
    let (mut frame, mut shown) = (Frame::default(), 0);
    let followed = link.run(|patience| {
        if snapshots.recv_timeout(patience).is_ok_and(|snapshot| show_snapshot(&snapshot, &mut frame).is_ok()) {
            // The robot's own numbers start again when it does.
            (frame.sequence, shown) = (shown, shown + 1);
            viewing.show(&frame);
        }
        Ok(true)
    });
    tracing::info!("{shown} frames");
    viewing.finish().and(followed)
}
