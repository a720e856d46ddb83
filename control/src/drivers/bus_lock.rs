//! Only one program at a time may drive the servos. The kernel drops the lock when that program ends, however it ends.

use std::fs::{File, TryLockError};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::time::Duration;

use crate::Fault;

/// The lock is tried for one second in all, since `clutch guard` takes it for a moment now and then.
const ATTEMPTS: usize = 50;
const RETRY_INTERVAL: Duration = Duration::from_millis(20);

/// A lock on a bus's device, held until this is dropped.
pub(super) struct BusLock {
    device: File,
}

impl BusLock {
    /// Gives `None` while another program has the lock.
    pub(super) fn try_acquire(bus: &Path) -> Result<Option<Self>, Fault> {
        let cannot_open =
            |cause| Fault(format!("{} cannot be opened ({cause}); `clutch doctor` says why", bus.display()));
        // A serial port must neither become this program's terminal, nor make it wait for a carrier.
        let flags = libc::O_NOCTTY | libc::O_NONBLOCK;
        let device = File::options().read(true).custom_flags(flags).open(bus).map_err(cannot_open)?;
        match device.try_lock() {
            Ok(()) => Ok(Some(Self { device })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(cannot_open(cause)),
        }
    }

    /// Lets a serial port be opened, which takes a shared lock of its own. Nobody else can acquire the lock meanwhile.
    pub(super) fn share(&self) -> std::io::Result<()> {
        self.device.lock_shared()
    }

    /// Waits briefly for the lock.
    pub(super) fn acquire(bus: &Path) -> Result<Self, Fault> {
        for _ in 0..ATTEMPTS {
            if let Some(lock) = Self::try_acquire(bus)? {
                return Ok(lock);
            }
            std::thread::sleep(RETRY_INTERVAL);
        }
        Err(Fault(format!(
            "another program drives the servos on {}; end it, or `sudo systemctl stop clutch-control`",
            bus.display()
        )))
    }
}
