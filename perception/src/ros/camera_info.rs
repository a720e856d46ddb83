//! A lens as `sensor_msgs/msg/CameraInfo` has it.

use clutch_bus::messages::{Header, Snapshot};
use clutch_bus::ros2::messages::{Calibration, CameraInfo, RegionOfInterest};
use clutch_geometry::{Distortion, Intrinsics};
use clutch_image::Size;

use crate::Rig;
use crate::calibration::{LensModel, Readout};

/// A topic with one of these words in its name, such as `image_rect_color`, has images without distortion.
const RECTIFIED_WORDS: [&str; 3] = ["rect", "rectified", "undistorted"];

/// What goes with a snapshot's picture. Without a measured lens it has only the size, as ROS has for such a camera.
pub fn of_snapshot(header: Header, snapshot: &Snapshot, rig: Option<&Rig>) -> CameraInfo {
    let (width, height) = (snapshot.eggs.width, snapshot.eggs.height);
    let lens = rig.and_then(|rig| rig.lens.for_size(Size::new(width as usize, height as usize)));
    let calibration = lens.map_or(Calibration { width, height, ..Calibration::default() }, |lens| of_lens(&lens));
    CameraInfo { header, calibration }
}

/// A lens in ROS's terms.
pub fn of_lens(lens: &Intrinsics) -> Calibration {
    let [width, height] = lens.resolution().map(|pixels| pixels as u32);
    let [fx, fy] = lens.focal();
    let [cx, cy] = lens.opencv_centre();
    let distortion_model = match lens.distortion() {
        Distortion::Rational(_) => "rational_polynomial",
        Distortion::Fisheye(_) => "equidistant",
        _ => "plumb_bob",
    };
    Calibration {
        height,
        width,
        distortion_model: distortion_model.into(),
        d: lens.distortion().coefficients().into(),
        k: [fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0],
        r: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0],
        p: [fx, 0.0, cx, 0.0, 0.0, fy, cy, 0.0, 0.0, 0.0, 1.0, 0.0],
        ..Calibration::default()
    }
}

/// A camera that was never calibrated publishes zeros.
pub fn is_calibrated(calibration: &Calibration) -> bool {
    let Calibration { k, p, d, .. } = calibration;
    let is_finite = k.iter().chain(p).chain(d).all(|number| number.is_finite());
    is_finite && (raw_matrix(calibration).is_some() || rectified_matrix(calibration).is_some())
}

/// The lens for the images on a topic. The error says what is wrong with the calibration.
pub fn to_lens(calibration: &Calibration, image_topic: &str) -> Result<Intrinsics, String> {
    let Calibration { width, height, distortion_model, d, .. } = calibration;
    let is_rectified = image_topic.to_lowercase().split(['/', '_']).any(|word| RECTIFIED_WORDS.contains(&word));
    let has_distortion = !is_rectified && d.iter().any(|&term| term != 0.0);
    let model = match distortion_model.parse() {
        Ok(model) if !is_rectified => model,
        Err(problem) if has_distortion && !distortion_model.is_empty() => {
            return Err(format!("cannot be used: {problem}"));
        }
        _ => LensModel::PlumbBob,
    };
    let distortion = model.checked_distortion(if has_distortion { d } else { &[] })?;
    let raw = raw_matrix(calibration);
    let rectified = rectified_matrix(calibration);
    let matrix = if is_rectified { rectified.or(raw) } else { raw.or(rectified) };
    let [fx, fy, cx, cy] = matrix.ok_or("has no focal length")?;
    let resolution = [*width as usize, *height as usize];
    Ok(readout(calibration).apply_to(Intrinsics::with_distortion(resolution, [fx, fy], [cx, cy], distortion)))
}

fn raw_matrix(calibration: &Calibration) -> Option<[f64; 4]> {
    let [fx, _, cx, _, fy, cy, ..] = calibration.k;
    (fx.min(fy) > 1.0).then_some([fx, fy, cx, cy])
}

fn rectified_matrix(calibration: &Calibration) -> Option<[f64; 4]> {
    let [fx, _, cx, _, _, fy, cy, ..] = calibration.p;
    (fx.min(fy) > 1.0).then_some([fx, fy, cx, cy])
}

fn readout(calibration: &Calibration) -> Readout {
    let RegionOfInterest { x_offset, y_offset, height, width, .. } = calibration.roi;
    Readout {
        offset: [x_offset as usize, y_offset as usize],
        size: [width as usize, height as usize],
        binning: calibration.binning.map(|factor| factor as usize),
    }
}
