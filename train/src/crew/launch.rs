//! Starting the ranks of one machine, and seeing that they end together.
#![allow(unsafe_code)]

use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};

use super::{Deserted, ring};
use crate::interruption;

const LOOK_EVERY: Duration = Duration::from_millis(20);
/// For the leader to write a checkpoint in, when another rank has failed.
const GRACE: Duration = Duration::from_secs(12);

/// Dropping it ends them all.
struct Ranks(Vec<Child>);

/// Runs this program with the same arguments, so many times at once.
pub fn launch(size: usize) -> Result<()> {
    interruption::listen()?;
    let mut ranks =
        Ranks::start(size).context("cannot start the ranks; check the limits of processes and open files")?;
    let (mut has_told, mut has_failed) = (false, false);
    loop {
        let endings = ranks.0.iter_mut().map(Child::try_wait).collect::<Result<Vec<_>, _>>()?;
        let failures = || {
            endings
                .iter()
                .enumerate()
                .filter_map(|(rank, ending)| Some((rank, ending.filter(|status| !status.success())?)))
        };
        // A rank that ends with 1 has given its reason.
        if let Some((rank, status)) = failures().find(|(_, status)| status.code() != Some(1)) {
            bail!("rank {rank} has died ({status}); if memory ran out, lower `chunk`. Run the same command to resume");
        } else if failures().next().is_some() && std::mem::replace(&mut has_failed, true) {
            // Only at the second look, since a dying rank's neighbours may be seen to end before it is.
            return Err(Deserted.into());
        } else if endings.iter().all(Option::is_some) && failures().next().is_none() {
            return Ok(());
        } else if interruption::is_raised() && !std::mem::replace(&mut has_told, true) {
            ranks.0.iter_mut().for_each(terminate);
        }
        std::thread::sleep(LOOK_EVERY);
    }
}

fn terminate(rank: &mut Child) {
    if let Ok(None) = rank.try_wait() {
        // SAFETY: the child has not been reaped, so the number is still its own.
        unsafe { libc::kill(rank.id().cast_signed(), libc::SIGTERM) };
    }
}

impl Ranks {
    fn start(size: usize) -> std::io::Result<Self> {
        let (sockets, mut ranks) =
            ((0..size).map(|_| UnixStream::pair()).collect::<Result<Vec<_>, _>>()?, Self(Vec::new()));
        for rank in 0..size {
            let [previous, next] = [&sockets[rank].0, &sockets[(rank + 1) % size].1].map(AsRawFd::as_raw_fd);
            let mut command = Command::new(std::env::current_exe()?);
            command.args(std::env::args_os().skip(1)).env(ring::VARIABLE, format!("{rank} {size} {previous} {next}"));
            // SAFETY: these system calls may be made after a fork. They hand two sockets on, and end an orphan.
            unsafe {
                command.pre_exec(move || {
                    libc::fcntl(previous, libc::F_SETFD, 0);
                    libc::fcntl(next, libc::F_SETFD, 0);
                    #[cfg(target_os = "linux")]
                    libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
                    Ok(())
                })
            };
            ranks.0.push(command.spawn()?);
        }
        Ok(ranks)
    }
}

impl Drop for Ranks {
    fn drop(&mut self) {
        let began = Instant::now();
        self.0.iter_mut().take(1).for_each(terminate);
        for (rank, child) in self.0.iter_mut().enumerate().rev() {
            while rank == 0 && began.elapsed() < GRACE && matches!(child.try_wait(), Ok(None)) {
                std::thread::sleep(LOOK_EVERY);
            }
            child.kill().and_then(|()| child.wait()).ok();
        }
    }
}
