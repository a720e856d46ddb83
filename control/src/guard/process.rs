//! The guard that a controller starts beside itself, and the socket between the two. Each byte on it is a heartbeat,
//! and the guard answers them.

use std::io::{self, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command};
use std::time::Duration;

use clutch_bus::Clock;

use super::WheelGuard;
use crate::{Fault, Watchdog};

const START_TIMEOUT: Duration = Duration::from_secs(30);
/// A guard that leaves so many heartbeats in a row unanswered has hung. That takes a second.
const MAX_UNANSWERED: u32 = 50;

/// The controller's end. The guard ends when this is dropped.
pub struct GuardProcess {
    socket: UnixStream,
    child: Child,
    unanswered: u32,
}

impl GuardProcess {
    /// Starts a program that calls [`guard_wheels`] on its standard input, and waits until it does.
    pub fn start(command: Command) -> Result<Self, Fault> {
        Self::try_start(command)
            .map_err(|cause| Fault(format!("the wheels' guard does not start ({cause}); see the log")))
    }

    fn try_start(mut command: Command) -> io::Result<Self> {
        let (mut socket, other_end) = UnixStream::pair()?;
        // In a group of its own, Ctrl-C and Ctrl-Z do not reach it.
        let child = command.stdin(OwnedFd::from(other_end)).process_group(0).spawn()?;
        // The command holds a copy of the other end, which would hide the guard's death.
        drop(command);
        socket.set_read_timeout(Some(START_TIMEOUT))?;
        socket.read_exact(&mut [0])?;
        socket.set_nonblocking(true)?;
        Ok(Self { socket, child, unanswered: 0 })
    }
}

impl Watchdog for GuardProcess {
    fn feed(&mut self) -> Result<(), Fault> {
        let has_gone = |cause| Fault(format!("the wheels' guard has gone ({cause}); restart the controller"));
        self.socket.write_all(&[0]).map_err(has_gone)?;
        let has_answered = matches!(self.socket.read(&mut [0; 64]), Ok(1..));
        self.unanswered = if has_answered { 0 } else { self.unanswered + 1 };
        if self.unanswered > MAX_UNANSWERED {
            return Err(Fault("the wheels' guard does not answer; restart the controller".into()));
        }
        Ok(())
    }
}

impl Drop for GuardProcess {
    /// The guard has the port open, which would keep the next program out.
    fn drop(&mut self) {
        if self.socket.shutdown(std::net::Shutdown::Both).is_ok() {
            self.child.wait().ok();
        }
    }
}

/// The guard's end. It returns once the controller has gone, and the wheels are stopped.
pub fn guard_wheels(mut guard: WheelGuard, mut socket: UnixStream, clock: &dyn Clock) -> Result<(), Fault> {
    let no_controller = |cause| Fault(format!("no controller is heard ({cause}); only a controller starts this guard"));
    socket.set_read_timeout(Some(WheelGuard::POLL_PERIOD)).map_err(no_controller)?;
    socket.write_all(&[0]).map_err(no_controller)?;
    loop {
        match socket.read(&mut [0; 64]) {
            Ok(1..) if socket.write_all(&[0]).is_ok() => guard.feed(clock.now()),
            Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {}
            Ok(_) | Err(_) => break,
        }
        guard.poll(clock.now())?;
    }
    guard.trip();
    while guard.poll(clock.now())? {
        std::thread::sleep(WheelGuard::POLL_PERIOD);
    }
    Ok(())
}
