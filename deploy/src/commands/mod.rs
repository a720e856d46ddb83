//! One module for each command.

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
pub mod init;
pub mod label;
pub mod libtorch;
pub mod manual;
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

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::{Context, Result, ensure};
use clutch_bus::messages::Sight;
use clutch_bus::{Bus, Dropped};
use clutch_dataset::{CHICKEN, EGG};
use clutch_network::Detector;
use clutch_perception::Frame;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

/// The photos in a folder, or else the path itself, which is then reported if it is no photo.
fn photos_at(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let photos = clutch_picture::find_photos(path)
        .with_context(|| format!("cannot list {}; check its permissions", path.display()))?;
    ensure!(!photos.is_empty(), "{} holds no JPEG, PNG or WebP photos; check the path", path.display());
    Ok(photos)
}

/// A flag that Ctrl-C, a closed terminal or a request to terminate raises. A second signal ends the program at once.
pub fn interruption() -> Result<Arc<AtomicBool>> {
    let flag = Arc::new(AtomicBool::new(false));
    for signal in [SIGHUP, SIGINT, SIGTERM] {
        signal_hook::flag::register_conditional_shutdown(signal, 1, flag.clone())?;
        signal_hook::flag::register(signal, flag.clone())?;
    }
    Ok(flag)
}

fn warn_of_missing_classes(detector: &Detector) {
    for name in [EGG, CHICKEN].into_iter().filter(|name| detector.class_named(name).is_none()) {
        tracing::warn!("the model has no class {name:?}, so the controller will be told that there are none");
    }
}

/// For a run with a configured camera: says, once, if a frame got no positions.
fn warn_if_unplaced(frame: &Frame) {
    static ONCE: std::sync::Once = std::sync::Once::new();
    if frame.camera.is_none() && frame.sight == Sight::Clear {
        let (name, size) = (&frame.name, frame.size());
        ONCE.call_once(|| {
            tracing::warn!("{name} is {size}, another shape than the calibration's; such frames get no positions")
        });
    }
}

/// For a view of frames whose model is elsewhere.
fn usual_classes() -> Vec<String> {
    vec![CHICKEN.into(), EGG.into()]
}

fn log_dropped(bus: &Bus) {
    let Dropped { malformed, oversized, .. } = bus.dropped();
    if malformed + oversized > 0 {
        tracing::warn!("dropped {malformed} malformed and {oversized} oversized messages");
    }
}

/// The value that `share` of the sorted values do not exceed.
fn percentile(sorted: &[f64], share: f64) -> f64 {
    sorted.get(((sorted.len() as f64 * share).ceil() as usize).saturating_sub(1)).copied().unwrap_or(0.0)
}
