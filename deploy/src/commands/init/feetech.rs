//! Finding the port of Feetech's servos, and the calibration that LeRobot has made of them.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use clutch_control::SharedServoBus;
use clutch_control::body::so101::lerobot;
use clutch_control::drivers::feetech::{SerialLink, Servo, setup};
use clutch_platform::Platform;

use crate::config::So101Calibration;

/// Nothing is in a hurry here, and no servo is to be missed.
const TIMEOUT: Duration = Duration::from_millis(200);

pub(super) struct FoundPort {
    pub(super) port: PathBuf,
    bus: SharedServoBus,
    answering: Vec<Servo>,
}

/// The port on which most of these servos answer. A port that is `given` is taken even if none does.
pub(super) fn find_port(given: Option<&Path>, servos: &[Servo]) -> Result<Option<FoundPort>> {
    let probe = |port: PathBuf| {
        let bus = SerialLink { port: port.clone(), timeout: TIMEOUT }.open()?;
        let answering = servos.iter().copied().filter(|servo| setup::is_present(&bus, servo.id)).collect();
        anyhow::Ok(FoundPort { port, bus, answering })
    };
    let found = match given {
        Some(port) => Some(probe(port.into())?),
        None => {
            let opened = usb_ports()
                .into_iter()
                .filter_map(|port| probe(port).inspect_err(|error| tracing::warn!("{error}")).ok());
            opened.filter(|found| !found.answering.is_empty()).max_by_key(|found| found.answering.len())
        }
    };
    match &found {
        Some(FoundPort { port, answering, .. }) => {
            tracing::info!("found {} of the {} servos on {}", answering.len(), servos.len(), port.display());
        }
        None => {
            tracing::warn!("no servo answers on any USB port; switch their power on, and set `port` under [feetech]")
        }
    }
    Ok(found)
}

/// By the names that stay the same when they are plugged in again, where they have such names.
fn usb_ports() -> Vec<PathBuf> {
    let platform = Platform::current();
    let by_id = platform.devices("/dev/serial/by-id", &[""]);
    if by_id.is_empty() { platform.devices("/dev", &["ttyACM", "ttyUSB"]) } else { by_id }
}

/// The file that is `given`, or else the first of LeRobot's that agrees with what the servos have stored.
pub(super) fn find_calibration(given: Option<&Path>, port: Option<&FoundPort>) -> Result<Option<So101Calibration>> {
    if let Some(file) = given {
        return Ok(Some(lerobot::read(file)?));
    }
    for file in lerobot::find_files() {
        let Ok(calibration) = lerobot::read(&file).inspect_err(|error| tracing::warn!("{error}")) else { continue };
        let is_stored = |FoundPort { bus, .. }: &FoundPort| {
            calibration.iter().enumerate().all(|(joint, its)| its.check_stored(joint, bus).is_ok())
        };
        if port.is_some_and(is_stored) {
            tracing::info!("took the arm's calibration from {}", file.display());
            return Ok(Some(calibration));
        }
        tracing::warn!(
            "the servos do not confirm the calibration in {}; give --lerobot to take it anyway",
            file.display()
        );
    }
    tracing::info!("the arm has no calibration yet; `clutch calibrate servos` makes one");
    Ok(None)
}
