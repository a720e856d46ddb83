//! Work that must not hold up the steps.

use std::sync::mpsc::{RecvTimeoutError, SyncSender, sync_channel};
use std::thread::{Scope, ScopedJoinHandle};
use std::time::Duration;

use anyhow::Result;

use crate::interruption;

const LOOK_EVERY: Duration = Duration::from_millis(20);

/// A thread that does one job whenever it is asked, and once as soon as the run is interrupted.
/// Requests that come while it is busy count as one.
pub struct Errand<'scope> {
    requests: SyncSender<()>,
    thread: Option<ScopedJoinHandle<'scope, Result<()>>>,
}

impl<'scope> Errand<'scope> {
    pub fn start(scope: &'scope Scope<'scope, '_>, job: impl Fn() -> Result<()> + Send + 'scope) -> Self {
        let ((requests, asked), mut has_hurried) = (sync_channel(1), false);
        let mut serve = move || loop {
            match asked.recv_timeout(LOOK_EVERY) {
                Ok(()) => job()?,
                Err(RecvTimeoutError::Disconnected) => return Ok(()),
                Err(_) if interruption::is_raised() && !std::mem::replace(&mut has_hurried, true) => job()?,
                Err(_) => {}
            }
        };
        Self { requests, thread: Some(scope.spawn(move || (crate::device::use_one_core(), serve()).1)) }
    }

    /// It fails if the job has failed before.
    pub fn ask(&mut self) -> Result<()> {
        self.requests.try_send(()).ok();
        self.thread.take_if(|thread| thread.is_finished()).map_or(Ok(()), join)
    }

    /// Waits for what was asked.
    pub fn finish(self) -> Result<()> {
        drop(self.requests);
        self.thread.map_or(Ok(()), join)
    }
}

fn join(thread: ScopedJoinHandle<Result<()>>) -> Result<()> {
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}
