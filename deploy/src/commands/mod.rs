//! One module for each command, and the few functions that several commands share.

pub mod bench;
pub mod calibrate;
pub mod certify;
pub mod control;
pub mod dataset;
pub mod detect;
pub mod doctor;
pub mod echo;
pub mod eval;
pub mod gait;
pub mod guard;
pub mod history;
pub mod init;
pub mod label;
pub mod libtorch;
pub mod manual;
pub mod map;
pub mod model;
pub mod perceive;
pub mod record;
pub mod replay;
pub mod send;
pub mod sim;
pub mod status;
pub mod synth;
pub mod train;
pub mod view;
pub mod web;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use clutch_bus::messages::Sight;
use clutch_bus::{Bus, DropCounts};
use clutch_dataset::{CHICKEN, EGG};
use clutch_perception::Frame;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// The photos in a folder. Any other path is taken to be one photo, and is checked only when it is read.
fn photos_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let photos = clutch_image::find_photos(path)
        .with_context(|| format!("cannot list {}; check its permissions", path.display()))?;
    ensure!(!photos.is_empty(), "{} holds no photos; check the path", path.display());
    Ok(photos)
}

/// A flag that is set by Ctrl-C, a closed terminal or a request to terminate. A second signal ends the program at once.
pub fn interrupt_flag() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, flag.clone())?;
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

/// Warns, once, if a frame got no positions although the camera is configured.
fn warn_if_not_localised(frame: &Frame) {
    static ONCE: std::sync::Once = std::sync::Once::new();
    if frame.camera.is_none() && frame.sight == Sight::Clear {
        ONCE.call_once(|| {
            tracing::warn!(
                "{} is {}, another shape than the calibration's; such frames get no positions",
                frame.name,
                frame.size()
            );
        });
    }
}

/// The names of the classes, for a view that does not have the model at hand.
fn default_classes() -> Vec<String> {
    vec![CHICKEN.into(), EGG.into()]
}

fn log_dropped(bus: &Bus) {
    let DropCounts { malformed, oversized, .. } = bus.dropped();
    if malformed + oversized > 0 {
        tracing::warn!("dropped {malformed} malformed and {oversized} oversized messages");
    }
}

/// The nearest-rank percentile: the value that `fraction` of the sorted values do not exceed. It is 0 for no values.
fn percentile(sorted: &[f64], fraction: f64) -> f64 {
    let rank = (sorted.len() as f64 * fraction).ceil() as usize;
    sorted.get(rank.saturating_sub(1)).copied().unwrap_or(0.0)
}
