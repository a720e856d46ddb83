//! The checks of what is plugged in.

use clutch_perception::{CameraCapabilities, Device, Lens};

use super::finding::{Finding, Severity};
use super::{System, services};
use crate::tested_button;

/// In frames a second.
pub(super) const MIN_CAMERA_RATE: f64 = 10.0;

pub(super) fn cameras(system: &System) -> Vec<Finding> {
    let mut findings = connected_cameras(system);
    findings.extend(system.reports().perception.as_ref().map(services::sight));
    findings
}

fn connected_cameras(system: &System) -> Vec<Finding> {
    let settings = system.config().map(|config| config.capture.clone()).unwrap_or_default();
    match &settings.device {
        Device::GStreamer(_) => return vec![gstreamer()],
        Device::Ros2(topic, _) => {
            return vec![Finding::ok(format!("{topic} of ROS 2, which only the running robot tries"))];
        }
        Device::First | Device::V4l2(_) => {}
    }
    let cameras = settings.query_capabilities();
    if cameras.is_empty() {
        return vec![Finding::fault(
            "there is none",
            "plug one in, or give a CSI camera as `gstreamer` under [capture]",
        )];
    }
    // An unusable camera does no harm if another one works.
    let severity = if cameras.iter().any(Result::is_ok) { Severity::Warning } else { Severity::Fault };
    let to_finding = |camera| match camera {
        Ok(camera) => usable_camera(&camera, settings.rate),
        Err(error) => Finding::from_error(severity, error),
    };
    cameras.into_iter().map(to_finding).collect()
}

fn gstreamer() -> Finding {
    let found = "a GStreamer pipeline, which only the running robot tries";
    let is_installed = std::process::Command::new("gst-launch-1.0").arg("--version").output().is_ok();
    if is_installed { Finding::ok(found) } else { Finding::fault(found, "install gstreamer1.0-tools") }
}

fn usable_camera(camera: &CameraCapabilities, requested_rate: f64) -> Finding {
    let found = format!("{}: {} (it has {})", camera.path.display(), camera.chosen, describe_modes(camera));
    if camera.chosen.rate.is_some_and(|rate| rate < requested_rate.min(MIN_CAMERA_RATE)) {
        return Finding::warning(found, "the robot needs 10 frames a second; choose a smaller `resolution`");
    }
    Finding::ok(found)
}

/// Lists the camera's sizes by format. Neighbouring formats that have the same sizes are listed together.
fn describe_modes(camera: &CameraCapabilities) -> String {
    struct Group<'a> {
        formats: Vec<&'a str>,
        sizes: Vec<String>,
    }

    let mut groups: Vec<Group> = Vec::new();
    for modes in camera.modes.chunk_by(|a, b| a.format == b.format) {
        let format = modes[0].format.as_str();
        let sizes: Vec<String> = modes.iter().map(|mode| mode.size.to_string()).collect();
        match groups.last_mut() {
            Some(group) if group.sizes == sizes => group.formats.push(format),
            _ => groups.push(Group { formats: vec![format], sizes }),
        }
    }
    if groups.is_empty() {
        return "any size".into();
    }
    let descriptions: Vec<String> =
        groups.iter().map(|group| format!("{} at {}", group.formats.join(", "), group.sizes.join(" "))).collect();
    descriptions.join(" and ")
}

pub(super) fn calibration(system: &System) -> Vec<Finding> {
    let Ok(config) = system.config() else { return Vec::new() };
    let remedy = "run `clutch calibrate camera`, and then `clutch calibrate mount`";
    let Some(rig) = &config.rig else {
        return vec![Finding::warning("there is none, so no egg gets a position", remedy)];
    };
    let Lens::Calibrated(intrinsics) = rig.lens else {
        let found = "only a field of view, so positions are rough";
        return vec![if config.pen.is_some() { Finding::warning(found, remedy) } else { Finding::ok(found) }];
    };

    let [width, height] = intrinsics.resolution();
    let mut found = format!("it is for {width}x{height}");
    if let Some(camera) = config.capture.query_capabilities().into_iter().find_map(Result::ok) {
        let size = camera.chosen.size;
        found += &format!(", and the camera gives {size}");
        if rig.lens.for_size(size).is_none() {
            return vec![Finding::fault(found, remedy)];
        }
    }
    vec![Finding::ok(found)]
}

pub(super) fn button(system: &System) -> Vec<Finding> {
    let Ok(config) = system.config() else { return Vec::new() };
    let Some(wiring) = config.stop.button() else { return vec![Finding::ok("[stop] names no stop button")] };
    let check = || {
        let line = wiring.find()?;
        tested_button::require(&line)?;
        anyhow::Ok(Finding::ok(format!("the stop button on {line} ({}) has been seen pressed", line.device.display())))
    };
    vec![check().unwrap_or_else(|error| Finding::from_error(Severity::Fault, error))]
}
