//! Noticing a rank that has stalled. The others would wait for it for ever.
//!
//! Each rank tells the one before it that it is well. While it trains, it says so only if it has finished some piece of
//! work or is itself waiting, so a hung GPU or disk counts as much as a frozen process.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::thread::JoinHandle;
use std::time::Duration;

use super::{Link, Seat};
use crate::{interruption, log};

const TICK: Duration = Duration::from_millis(250);
/// For the leader to write a checkpoint in.
const GRACE: Duration = Duration::from_secs(3);

static IS_PROGRESS_DUE: AtomicBool = AtomicBool::new(false);
static HAS_PROGRESSED: AtomicBool = AtomicBool::new(false);

pub fn note_progress() {
    HAS_PROGRESSED.store(true, Relaxed);
}

fn with_due<T>(is_due: bool, work: impl FnOnce() -> T) -> T {
    let was_due = IS_PROGRESS_DUE.swap(is_due, Relaxed);
    let outcome = work();
    IS_PROGRESS_DUE.store(was_due, Relaxed);
    outcome
}

/// For work that comes in small pieces. Fetching a data set or writing the last files may take any time.
pub fn with_progress_due<T>(work: impl FnOnce() -> T) -> T {
    with_due(true, work)
}

pub(super) fn waiting<T>(wait: impl FnOnce() -> T) -> T {
    let outcome = with_due(false, wait);
    note_progress();
    outcome
}

pub(super) struct Lookout(Sender<()>, JoinHandle<()>);

impl Lookout {
    pub fn start(link: Arc<dyn Link>, seat: Seat, patience: Duration) -> Self {
        let (leash, held) = channel();
        let watch = move || {
            // Counted in our own ticks, so that a job that was suspended as a whole goes on.
            let mut silence = Duration::ZERO;
            while held.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                if HAS_PROGRESSED.swap(false, Relaxed) || !IS_PROGRESS_DUE.load(Relaxed) {
                    link.beat();
                }
                silence = if link.has_heard() { Duration::ZERO } else { silence + TICK };
                if silence > patience {
                    let remedy = "check its machine, and run the same command to resume; if it is only slow, raise --stall-seconds";
                    log::shout(format!(
                        "error: rank {} has made no progress for {} s; {remedy}",
                        seat.after(1),
                        patience.as_secs()
                    ));
                    if seat.rank == 0 {
                        interruption::raise();
                        std::thread::sleep(GRACE);
                    }
                    link.abort();
                }
            }
        };
        Self(leash, std::thread::spawn(watch))
    }

    pub fn dismiss(self) {
        drop(self.0);
        self.1.join().ok();
    }
}
