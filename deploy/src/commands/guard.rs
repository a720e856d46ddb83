//! `clutch guard`: stops the wheels, and switches the servos off, when no controller has them.

use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::Result;
use clutch_bus::MonotonicClock;
use clutch_control::drivers::feetech::SerialLink;
use clutch_control::guard::{ServoBoardGuard, ServoBusGuard, WheelGuard, guard_wheels};
use sd_notify::NotifyState;

use crate::heartbeat::notify_systemd;
use crate::options::{Options, parse_seconds};

const POLL_PERIOD: Duration = Duration::from_millis(80);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// How long a dead controller's successor may take
    #[arg(long, value_name = "N", default_value = "15", value_parser = parse_seconds)]
    seconds: Duration,
    /// Be the guard that a controller starts beside itself, for the wheels on this port
    #[arg(long, value_name = "PORT", hide = true)]
    wheels_on: Option<PathBuf>,
}

impl Arguments {
    /// Such a guard is told its port, and reads no configuration.
    pub fn is_beside_controller(&self) -> bool {
        self.wheels_on.is_some()
    }
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    let interrupted = super::interrupt_flag()?;
    if let Some(port) = &arguments.wheels_on {
        return guard_beside_controller(port);
    }
    // The configuration is read only once, because a later mistake in it may be the reason why no controller starts.
    let robot = options.config()?.robot;
    notify_systemd(NotifyState::Ready);
    if !robot.has_servos() {
        tracing::info!(
            "there are no servos to guard, since the configuration has no `i2c` under [body], and no `port` under [feetech]"
        );
        return Ok(());
    }
    let mut bus_guard = robot.link.as_ref().map(|link| {
        tracing::info!("guarding the servos on {}", link.port.display());
        ServoBusGuard::new(link.clone(), arguments.seconds)
    });
    let mut board_guard = robot.servo_board().map(|wiring| {
        tracing::info!("guarding the servos on {}", wiring.bus.display());
        ServoBoardGuard::new(wiring.clone(), arguments.seconds)
    });
    let mut last_faults = [None, None];
    while !interrupted.load(Relaxed) {
        let results = [bus_guard.as_mut().map(ServoBusGuard::poll), board_guard.as_mut().map(ServoBoardGuard::poll)];
        for (result, last_fault) in results.into_iter().zip(&mut last_faults) {
            if let Some(Err(fault)) = result
                && last_fault.as_ref() != Some(&fault)
            {
                tracing::error!("{fault}");
                *last_fault = Some(fault);
            }
        }
        notify_systemd(NotifyState::Watchdog);
        std::thread::sleep(POLL_PERIOD);
    }
    Ok(())
}

/// It takes no notice of an interrupt, since its controller still drives while it ends.
fn guard_beside_controller(port: &Path) -> Result<()> {
    let bus = SerialLink { port: port.into(), timeout: SerialLink::DEFAULT_TIMEOUT }.open_beside_controller()?;
    let socket = std::io::stdin().as_fd().try_clone_to_owned()?.into();
    Ok(guard_wheels(WheelGuard::new(bus), socket, &MonotonicClock)?)
}
