//! The nodes lend the camera and the servos to the page's calibrations, and then start anew with the configuration as it is.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use anyhow::{Context, Result};
use clutch_platform::{Handover, Lock};
use sd_notify::NotifyState;

use crate::config;
use crate::connection::POLL_PERIOD;
use crate::heartbeat::notify_systemd;

/// The locks are looked at once in this many polls of the interruption.
const POLLS_PER_CHECK: u32 = 10;
/// A controller lies down before it lets go.
const BORROW_TIMEOUT: Duration = Duration::from_secs(30);

/// What a node has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Device {
    Camera,
    /// With them goes the controller's port.
    Servos,
}

impl Device {
    fn name(self) -> &'static str {
        match self {
            Self::Camera => "camera",
            Self::Servos => "servos",
        }
    }

    /// Its locks lie beside the stop file, as all that belongs to one robot does.
    fn handover(self, config_file: Option<&Path>) -> Result<Handover> {
        Ok(Handover::new(&config::read_stop_file(config_file)?.with_file_name("locks"), self.name()))
    }

    /// Takes it from the node that has it, until the lock is dropped.
    pub fn borrow(self, config_file: &Path) -> Result<Lock> {
        let name = self.name();
        let lock = self.handover(Some(config_file))?.borrow(BORROW_TIMEOUT);
        let lock =
            lock.with_context(|| format!("cannot ask for the {name}; `clutch doctor` checks the permissions"))?;
        lock.with_context(|| format!("a running program keeps the {name}; end its mission or its recording"))
    }
}

/// One run of the nodes, between two changes of what they have.
#[derive(Default)]
pub struct Tenure {
    devices: Vec<Device>,
    /// The nodes end when this is set, and set it when one of them ends.
    pub must_end: AtomicBool,
    /// Nothing is lent out while a node has set one of these.
    pub is_on_mission: AtomicBool,
    pub is_recording: AtomicBool,
}

impl Tenure {
    pub fn has(&self, device: Device) -> bool {
        self.devices.contains(&device)
    }
}

/// Runs `nodes` with those of the `wanted` devices that are not lent out, and again whenever that changes.
pub fn serve(
    config_file: Option<&Path>,
    wanted: &[Device],
    interrupted: &AtomicBool,
    mut nodes: impl FnMut(&Tenure) -> Result<()>,
) -> Result<()> {
    loop {
        // Where the locks cannot be made, nobody can borrow either. The nodes report what else is wrong there.
        let handovers: Vec<_> = wanted.iter().map(|&device| (device, device.handover(config_file).ok())).collect();
        let mut locks = Vec::new();
        let mut tenure = Tenure::default();
        for (device, handover) in &handovers {
            let held = handover.as_ref().map(Handover::hold);
            if matches!(held, Some(Ok(None))) {
                tracing::info!("the page has borrowed the {}", device.name());
            } else {
                tenure.devices.push(*device);
                locks.push(held);
            }
        }
        let has_changed = || {
            let is_lent = |handover: &Option<Handover>| handover.as_ref().is_some_and(Handover::is_requested);
            let is_busy = tenure.is_on_mission.load(Relaxed) || tenure.is_recording.load(Relaxed);
            !is_busy && handovers.iter().any(|(device, handover)| is_lent(handover) == tenure.has(*device))
        };
        let must_restart = std::thread::scope(|threads| {
            let watcher = threads.spawn(|| watch(&tenure, interrupted, has_changed));
            let guard = SetOnDrop(&tenure.must_end);
            if tenure.devices.is_empty() {
                wait(&tenure)
            } else {
                nodes(&tenure)?
            }
            drop(guard);
            anyhow::Ok(watcher.join().unwrap_or_default())
        })?;
        if !must_restart || interrupted.load(Relaxed) {
            return Ok(());
        }
    }
}

/// Ends the tenure at an interruption or a change. It is true for a change.
fn watch(tenure: &Tenure, interrupted: &AtomicBool, has_changed: impl Fn() -> bool) -> bool {
    let _guard = SetOnDrop(&tenure.must_end);
    loop {
        for _ in 0..POLLS_PER_CHECK {
            if tenure.must_end.load(Relaxed) || interrupted.load(Relaxed) {
                return false;
            }
            std::thread::sleep(POLL_PERIOD);
        }
        if has_changed() {
            return true;
        }
    }
}

/// A service that has lent everything out is still alive.
fn wait(tenure: &Tenure) {
    notify_systemd(NotifyState::Ready);
    while !tenure.must_end.load(Relaxed) {
        notify_systemd(NotifyState::Watchdog);
        std::thread::sleep(POLLS_PER_CHECK * POLL_PERIOD);
    }
}

/// Sets a flag when it is dropped, so also after a panic.
pub struct SetOnDrop<'a>(pub &'a AtomicBool);

impl Drop for SetOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Relaxed);
    }
}
