//! Standard error. In a job of several ranks only the leader speaks, and through a thread of its own: a pipe that
//! nobody reads would otherwise hold up every rank.

use std::io::Write;
use std::sync::mpsc::{SyncSender, channel, sync_channel};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use indicatif::MultiProgress;

/// Past this many, lines are dropped.
const BACKLOG: usize = 4096;
const LAST_WORDS: Duration = Duration::from_secs(2);

type Job = Box<dyn FnOnce() + Send>;

pub static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
static DETACHED: OnceLock<(usize, SyncSender<Job>)> = OnceLock::new();

pub fn detach(rank: usize) {
    let (jobs, queue) = sync_channel::<Job>(BACKLOG);
    std::thread::spawn(move || queue.into_iter().for_each(|job| job()));
    DETACHED.get_or_init(|| (rank, jobs));
    if rank > 0 {
        BARS.set_draw_target(indicatif::ProgressDrawTarget::hidden());
    }
}

/// Does something that writes to the terminal, now or soon.
pub fn show(job: impl FnOnce() + Send + 'static) {
    match DETACHED.get() {
        Some((_, jobs)) => drop(jobs.try_send(Box::new(job))),
        None => job(),
    }
}

/// A line from any rank.
pub fn say_for_rank(line: String) {
    show(move || drop(BARS.suspend(|| std::io::stderr().write_all((line + "\n").as_bytes()))));
}

/// A line that all ranks would say alike.
pub fn say(line: impl Into<String>) {
    if DETACHED.get().is_none_or(|(rank, _)| *rank == 0) {
        say_for_rank(line.into());
    }
}

/// The last line of a rank that is about to end.
pub fn shout(line: String) {
    say_for_rank(line);
    flush();
}

pub fn flush() {
    let (done, wait) = channel::<()>();
    show(move || drop(done));
    wait.recv_timeout(LAST_WORDS).ok();
}
