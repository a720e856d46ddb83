//! The ranks of a job, and what they say to each other.
//!
//! `mpirun` and Slurm join them by `mpi`. For `--devices` we `launch` them ourselves, in a `ring` of sockets that needs
//! nothing installed. Either way each has a `lookout` on the next, which ends the job if that one stalls.

mod launch;
mod lookout;
mod mpi;
mod ring;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
pub use launch::launch;
use lookout::Lookout;
pub use lookout::{note_progress, with_progress_due};

use crate::log;

/// What joins the ranks. All of them call `sum` and `gather` in the same order; the rest is for the lookout's thread.
trait Link: Send + Sync {
    /// Replaces each value with its sum over the ranks.
    fn sum(&self, values: &mut [f32]) -> Result<()>;
    /// What each rank gave, in their order.
    fn gather(&self, ours: Vec<u8>) -> Result<Vec<Vec<u8>>>;
    /// Tells the rank before this one that we are well. It never waits.
    fn beat(&self);
    /// Whether the next rank has said so since the last call.
    fn has_heard(&self) -> bool;
    /// Ends the whole job.
    fn abort(&self) -> !;
    fn close(&self) {}
}

/// Another rank has gone. Whoever saw why has said so.
#[derive(Debug)]
pub struct Deserted;

impl std::fmt::Display for Deserted {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("another rank has gone")
    }
}

impl std::error::Error for Deserted {}

/// One of so many, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seat {
    pub rank: usize,
    pub size: usize,
}

impl Seat {
    const ONLY: Self = Self { rank: 0, size: 1 };

    /// The rank so many places further round.
    fn after(self, places: usize) -> usize {
        (self.rank + places) % self.size
    }

    fn before(self, places: usize) -> usize {
        self.after(self.size - places % self.size)
    }
}

fn usable_cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[allow(unsafe_code)]
fn machine_s_cores() -> usize {
    // SAFETY: `sysconf` only reads.
    usize::try_from(unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }).unwrap_or(1)
}

pub struct Crew {
    pub in_job: Seat,
    pub on_machine: Seat,
    /// This rank's share of them.
    pub cores: usize,
    others: Option<(Arc<dyn Link>, Lookout)>,
}

impl Crew {
    pub fn alone() -> Self {
        Self { in_job: Seat::ONLY, on_machine: Seat::ONLY, cores: usable_cores(), others: None }
    }

    /// With the other ranks, if a launcher started this process. One that is silent for `patience` has stalled.
    pub fn join(patience: Duration) -> Result<Self> {
        let (link, in_job, on_machine, cores): (Arc<dyn Link>, _, _, _) = if let Some(ring) = ring::Ring::inherited() {
            let seat = ring.seat;
            (Arc::new(ring), seat, seat, usable_cores())
        } else if let Some((mpi, in_job, on_machine)) = mpi::Mpi::start()? {
            // It may have pinned each rank to its share already.
            (Arc::new(mpi), in_job, on_machine, machine_s_cores())
        } else {
            return Ok(Self::alone());
        };
        log::detach(in_job.rank);
        let cores = (cores / on_machine.size).clamp(1, usable_cores());
        Ok(Self { in_job, on_machine, cores, others: Some((link.clone(), Lookout::start(link, in_job, patience))) })
    }

    pub fn is_alone(&self) -> bool {
        self.others.is_none()
    }

    /// Rank 0 keeps the run's folder.
    pub fn leads(&self) -> bool {
        self.in_job.rank == 0
    }

    pub fn sum(&self, values: &mut [f32]) -> Result<()> {
        self.others.as_ref().map_or(Ok(()), |(link, _)| lookout::waiting(|| link.sum(values)))
    }

    pub fn gather(&self, ours: Vec<u8>) -> Result<Vec<Vec<u8>>> {
        match &self.others {
            Some((link, _)) => lookout::waiting(|| link.gather(ours)),
            None => Ok(vec![ours]),
        }
    }

    /// The first rank that has something else than the leader.
    pub fn dissenter(&self, ours: impl Into<Vec<u8>>) -> Result<Option<usize>> {
        let all = self.gather(ours.into())?;
        Ok(all.iter().position(|theirs| *theirs != all[0]))
    }

    /// Waits for all to finish; or, after a failure, ends the job.
    pub fn part<T>(self, outcome: Result<T>) -> Result<T> {
        let outcome = outcome.and_then(|done| self.sum(&mut [0.0]).map(|()| done));
        let Some((link, lookout)) = self.others else { return outcome };
        if let Err(error) = &outcome {
            if !error.is::<Deserted>() {
                log::shout(format!("error: rank {}: {error:#}", self.in_job.rank));
            }
            link.abort();
        }
        lookout.dismiss();
        link.close();
        outcome
    }
}
