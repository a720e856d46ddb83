//! Asking the cameras what they can do. That changes nothing, so it may be done while they are in use.

use std::path::Path;

use super::node::Node;
use super::{best_mode, explained, lasting_name, mode, nodes};
use crate::camera::{CameraError, CameraMode, CameraSettings, CameraSurvey};

/// Each node that gives video, or that cannot be asked.
pub(crate) fn survey_all(settings: &CameraSettings) -> Vec<Result<CameraSurvey, CameraError>> {
    let is_camera = |path: &&std::path::PathBuf| Node::open(path).map_or(true, |node| node.captures_video());
    nodes().iter().filter(is_camera).map(|path| survey(path, settings)).collect()
}

pub(crate) fn survey(path: &Path, settings: &CameraSettings) -> Result<CameraSurvey, CameraError> {
    let name = path.display().to_string();
    let node = Node::open(path).map_err(|cause| explained(&name, &cause))?;
    let chosen = best_mode(&node, settings).map_err(|problem| CameraError::lasting(&name, problem))?;
    let described =
        |format, size| CameraMode { format: mode::letters(format), size, rate: node.best_rate(format, size) };
    let readable = node.formats().into_iter().filter(|&format| mode::rank(format).is_some());
    let modes = readable.flat_map(|format| node.sizes(format).into_iter().map(move |size| described(format, size)));
    Ok(CameraSurvey {
        path: lasting_name(path).unwrap_or(path.into()),
        chosen: described(chosen.format, chosen.size),
        modes: modes.collect(),
    })
}
