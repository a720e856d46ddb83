//! A webcam, or any other camera with a V4L2 driver.

mod mode;
mod node;
mod survey;

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clutch_bus::Time;
use clutch_picture::{Layout, Size};
use mode::Mode;
use node::{Filled, Node};
pub(super) use survey::{survey, survey_all};
use v4l::v4l_sys::*;

use super::{CameraError, CameraSettings, Device, Shot, Stream, is_ready};

/// Names that stay with a camera when it is plugged in again, where its number may not.
const LASTING_NAMES: &str = "/dev/v4l/by-id";

pub(super) struct Webcam {
    name: String,
    node: Node,
    layout: Option<Layout>,
    /// The buffer of the last shot.
    held: Option<Filled>,
    started: bool,
    /// The automatic modes that were switched off, with their values before. They would outlast the program.
    borrowed: Vec<(u32, i32)>,
}

impl Drop for Webcam {
    fn drop(&mut self) {
        for &(control, before) in &self.borrowed {
            self.node.set_control(control, before).ok();
        }
    }
}

impl Webcam {
    pub(super) fn open(settings: &mut CameraSettings) -> Result<Self, CameraError> {
        let path = if let Device::V4l2(path) = &settings.device { path.clone() } else { first_camera()? };
        let name = path.display().to_string();
        let failed = |cause| explained(&name, &cause);
        let mut node = Node::open(&path).map_err(failed)?;
        if !node.captures_video() {
            return Err(CameraError::lasting(name, "is no camera's video; `v4l2-ctl --list-devices` lists those"));
        }

        let wanted = best_mode(&node, settings).map_err(|problem| CameraError::lasting(&name, problem))?;
        let chosen = node.set_format(wanted.format, wanted.size).map_err(failed)?;
        let (format, size) =
            (mode::letters(chosen.pixelformat), Size::new(chosen.width as usize, chosen.height as usize));
        if mode::rank(chosen.pixelformat).is_none() {
            return Err(CameraError::lasting(
                name,
                format!("insists on the format {format}; give a GStreamer pipeline"),
            ));
        }
        let rate = node.set_rate(settings.rate).map(|rate| format!(", {rate:.0} frames a second")).unwrap_or_default();
        let borrowed = set_controls(&node, settings).map_err(|problem| CameraError::lasting(&name, problem))?;
        node.start().map_err(failed)?;
        tracing::info!("camera: {name}, {format} at {size}{rate}");

        if let Some(link) = lasting_name(&path) {
            settings.device = Device::V4l2(link);
        }
        Ok(Self { name, node, layout: mode::layout(&chosen), held: None, started: false, borrowed })
    }

    /// The queue is oldest first, so it is drained.
    fn hold_newest(&mut self, patience: Duration) -> io::Result<()> {
        self.held.take().map_or(Ok(()), |old| self.node.give_back(old))?;
        is_ready(&self.node.file, patience);
        while let Some(newer) = self.node.dequeue()? {
            self.held.replace(newer).map_or(Ok(()), |old| self.node.give_back(old))?;
        }
        Ok(())
    }
}

impl Stream for Webcam {
    fn name(&self) -> &str {
        &self.name
    }

    /// Webcams take a while over their first picture.
    fn stall(&self) -> Duration {
        Duration::from_secs(if self.started { 1 } else { 4 })
    }

    fn next(&mut self, patience: Duration) -> Result<Option<Shot<'_>>, CameraError> {
        self.hold_newest(patience).map_err(|cause| explained(&self.name, &cause))?;
        self.started |= self.held.is_some();
        Ok(self.held.as_ref().map(|filled| Shot {
            layout: self.layout,
            bytes: self.node.bytes(filled),
            taken: filled.taken.map(Time),
            damaged: filled.damaged,
        }))
    }
}

fn entries(folder: &str) -> impl Iterator<Item = PathBuf> {
    Path::new(folder).read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

fn lasting_name(path: &Path) -> Option<PathBuf> {
    let same =
        |link: &PathBuf| link.canonicalize().is_ok_and(|node| path.canonicalize().is_ok_and(|ours| ours == node));
    entries(LASTING_NAMES).find(same).filter(|_| !path.starts_with("/dev/v4l"))
}

/// In the order of their numbers.
fn nodes() -> Vec<PathBuf> {
    let number = |path: &PathBuf| path.file_name()?.to_str()?.strip_prefix("video")?.parse::<u32>().ok();
    let mut nodes: Vec<PathBuf> = entries("/dev").filter(|path| number(path).is_some()).collect();
    nodes.sort_by_key(number);
    nodes
}

/// A Jetson's CSI camera, which gives only its sensor's raw values, is passed over.
/// One that cannot be opened counts, so that its owner hears why.
fn first_camera() -> Result<PathBuf, CameraError> {
    let is_readable =
        |node: Node| node.captures_video() && node.formats().into_iter().any(|format| mode::rank(format).is_some());
    let camera = nodes().into_iter().find(|path| Node::open(path).map_or(true, is_readable));
    camera.ok_or_else(|| {
        CameraError::passing(
            "/dev/video*",
            "there is no camera that can be read; plug one in, or give a CSI camera with --gstreamer",
        )
    })
}

fn explained(name: &str, cause: &io::Error) -> CameraError {
    let problem = match cause.raw_os_error() {
        Some(libc::ENOENT | libc::ENODEV | libc::ENXIO) => "is not there; plug it in".into(),
        Some(libc::EACCES) => "may not be used by this user; add the user to the group `video`".into(),
        Some(libc::EBUSY) => "is in use; stop the other program".into(),
        Some(libc::ENOSPC) => "has too little USB bandwidth; give it a port of its own, or a smaller size".into(),
        _ => format!("failed ({cause}); check its cable and its power"),
    };
    CameraError::passing(name, problem)
}

fn best_mode(node: &Node, settings: &CameraSettings) -> Result<Mode, String> {
    let formats = node.formats();
    let is_wanted =
        |format| settings.format.as_ref().is_none_or(|name| name.eq_ignore_ascii_case(&mode::letters(format)));
    let modes =
        formats.iter().filter(|&&format| mode::rank(format).is_some() && is_wanted(format)).flat_map(|&format| {
            let sizes = Some(node.sizes(format)).filter(|sizes| !sizes.is_empty()).unwrap_or(vec![settings.size]);
            sizes.into_iter().map(move |size| Mode { format, size, rate: node.best_rate(format, size) })
        });
    mode::choose(modes, settings.size, settings.rate).ok_or_else(|| {
        let formats: Vec<String> = formats.iter().map(|&format| mode::letters(format)).collect();
        format!(
            "has no format that is wanted and can be read, among {}; name another, or give a GStreamer pipeline, as docs/cameras.md shows for CSI cameras",
            formats.join(", ")
        )
    })
}

/// Gives the automatic modes that it switched off, with their values before.
fn set_controls(node: &Node, settings: &CameraSettings) -> Result<Vec<(u32, i32)>, String> {
    let mut borrowed = Vec::new();
    // Exposure is counted in tenths of a millisecond.
    let exposure = settings.exposure.map(|time| (time.as_secs_f64() * 1e4).round() as i32);
    let manual = v4l2_exposure_auto_type_V4L2_EXPOSURE_MANUAL as i32;
    for (name, value, control, (automatic, off), unit) in [
        ("exposure", exposure, V4L2_CID_EXPOSURE_ABSOLUTE, (V4L2_CID_EXPOSURE_AUTO, manual), 0.1),
        ("gain", settings.gain, V4L2_CID_GAIN, (V4L2_CID_AUTOGAIN, 0), 1.0),
    ] {
        let Some(value) = value else { continue };
        let range = node.range(control).ok_or(format!("has no {name} to set; leave that setting out"))?;
        if !range.contains(&value) {
            let [least, most] = [range.start(), range.end()].map(|&limit| (f64::from(limit) * unit) as f32);
            return Err(format!("has its {name} from {least} to {most}; give one of those"));
        }
        // Not every camera has an automatic mode to switch off.
        borrowed.extend(node.control(automatic).map(|before| (automatic, before)));
        node.set_control(automatic, off).ok();
        node.set_control(control, value)
            .map_err(|cause| format!("refuses that {name} ({cause}); leave that setting out"))?;
    }
    Ok(borrowed)
}
