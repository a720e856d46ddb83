//! `clutch guard`: switches the servos off when no controller has them. Their board would hold a pose for ever.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;
use sd_notify::NotifyState;

use crate::options::{Options, parse_seconds};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// A controller that lasts this long has had the time to lay the robot down. One that keeps failing has not.
const SETTLED: Duration = Duration::from_secs(4);

#[derive(Debug, clap::Args)]
pub struct Arguments {
    /// How long a dead controller's successor may take
    #[arg(long, value_name = "N", default_value = "15", value_parser = parse_seconds)]
    seconds: Duration,
}

pub fn run(options: &Options, arguments: &Arguments) -> Result<()> {
    // It is read once: a later mistake in the file may be the very reason why no controller starts.
    let wiring = options.config()?.robot.wiring;
    sd_notify::notify(&[NotifyState::Ready]).ok();
    let Some(wiring) = wiring else {
        tracing::info!("there are no servos to guard, since the configuration has no `i2c` under [body]");
        return Ok(());
    };
    let (over, mut complaint) = (super::interruption()?, None);
    let (mut unattended, mut safe) = (Instant::now(), Instant::now());
    tracing::info!("guarding the servos on {}", wiring.bus.display());
    while !over.load(Relaxed) {
        let outcome = wiring.is_attended().and_then(|is_attended| {
            if !is_attended {
                unattended = Instant::now();
            }
            if unattended.elapsed() > SETTLED {
                safe = Instant::now();
            } else if !is_attended && safe.elapsed() > arguments.seconds {
                safe = Instant::now();
                if wiring.release_unattended()? {
                    tracing::warn!("no controller has the servos, so they are switched off");
                }
            }
            Ok(())
        });
        if let Some(fault) = outcome.err().filter(|fault| complaint.as_ref() != Some(fault)) {
            tracing::error!("{fault}");
            complaint = Some(fault);
        }
        sd_notify::notify(&[NotifyState::Watchdog]).ok();
        std::thread::sleep(LOOK_EVERY);
    }
    Ok(())
}
