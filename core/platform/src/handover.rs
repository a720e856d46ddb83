//! Borrowing the camera or the servos from the service that has them, as a calibration must.
//!
//! Both sides hold locks on files, so a program that dies gives up whatever it had. A borrower locks the file `request`.
//! The service sees that, closes its devices, and unlocks the file `in-use`. Once `request` is free again, the service
//! starts anew, with the configuration as it is then.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

const POLL_PERIOD: Duration = Duration::from_millis(20);

/// The locks of one service's devices.
#[derive(Clone, Debug)]
pub struct Handover {
    request: PathBuf,
    in_use: PathBuf,
}

/// A lock, which lasts until this is dropped.
#[derive(Debug)]
#[must_use]
pub struct Lock(File);

impl Drop for Lock {
    /// A child process that is just being started has the file open too, and would keep it locked.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

impl Lock {
    /// Locks a file, which is made if need be. `None` if it is still locked by another after `timeout`.
    pub fn acquire(path: &Path, timeout: Duration) -> io::Result<Option<Self>> {
        let file = open(path)?;
        let deadline = Instant::now() + timeout;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Self(file))),
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(POLL_PERIOD),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(cause)) => return Err(cause),
            }
        }
    }

    fn share(path: &Path) -> io::Result<Option<Self>> {
        let file = open(path)?;
        match file.try_lock_shared() {
            Ok(()) => Ok(Some(Self(file))),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cause),
        }
    }
}

fn open(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), std::fs::create_dir_all)?;
    File::options().append(true).create(true).open(path)
}

impl Handover {
    /// For the devices of this name, with the files in this folder.
    pub fn new(folder: &Path, devices: &str) -> Self {
        Self { request: folder.join(format!("{devices}.request")), in_use: folder.join(format!("{devices}.in-use")) }
    }

    /// For the service: marks the devices as in use. `None` while they are borrowed.
    pub fn hold(&self) -> io::Result<Option<Lock>> {
        // This order leaves a borrower no moment in which to miss the service.
        Ok(Lock::share(&self.in_use)?.filter(|_| !self.is_requested()))
    }

    /// For the service: whether it is asked to let go.
    pub fn is_requested(&self) -> bool {
        matches!(Lock::share(&self.request), Ok(None))
    }

    /// For the borrower: waits until no service has the devices. `None` if one still has them after `timeout`.
    pub fn borrow(&self, timeout: Duration) -> io::Result<Option<Lock>> {
        let Some(request) = Lock::acquire(&self.request, timeout)? else { return Ok(None) };
        Ok(Lock::acquire(&self.in_use, timeout)?.map(|_| request))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn devices_are_borrowed_only_once_the_service_has_let_go_and_then_return_to_it() {
        let folder = tempfile::tempdir().unwrap();
        let handover = Handover::new(&folder.path().join("locks"), "camera");
        let held = handover.hold().unwrap().unwrap();
        assert!(handover.borrow(Duration::ZERO).unwrap().is_none());
        assert!(!handover.is_requested());

        let borrower = handover.clone();
        let borrower = std::thread::spawn(move || borrower.borrow(Duration::from_secs(60)));
        while !handover.is_requested() {
            std::thread::yield_now();
        }
        drop(held);
        let borrowed = borrower.join().unwrap().unwrap().unwrap();
        assert!(handover.hold().unwrap().is_none());
        drop(borrowed);
        assert!(handover.hold().unwrap().is_some());
    }
}
