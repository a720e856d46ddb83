//! Which camera, and in what mode: the table `[capture]`, and the flags that override it.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clutch_image::Size;
use clutch_perception::{CameraSettings, Device, Lens};
use serde::Deserialize;

use super::source::{Number, Source};
use crate::parse::{parse_size, parse_within};

const EXPOSURE_RANGE_MS: std::ops::RangeInclusive<f64> = 0.1..=1000.0;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CaptureTable {
    device: Option<PathBuf>,
    gstreamer: Option<String>,
    resolution: Option<[NonZeroU16; 2]>,
    format: Option<String>,
    rate_hz: Option<Number>,
    exposure_ms: Option<Number>,
    gain: Option<i32>,
}

impl CaptureTable {
    /// Unless the table gives a resolution, a calibrated camera is asked for the size that it was calibrated at.
    pub(super) fn to_settings(&self, source: &Source, lens: Option<Lens>) -> Result<CameraSettings> {
        let mut settings = CameraSettings::default();
        settings.device = match (&self.device, &self.gstreamer) {
            (Some(path), None) => Device::V4l2(path.clone()),
            (None, Some(pipeline)) => Device::GStreamer(pipeline.clone()),
            (None, None) => Device::default(),
            (Some(_), Some(_)) => {
                return Err(source.error_at("capture.device", "[capture] has both `device` and `gstreamer`; keep one"));
            }
        };
        if let Some([width, height]) = self.resolution {
            settings.size = Size::new(width.get().into(), height.get().into());
        } else if let Some(Lens::Calibrated(intrinsics)) = lens {
            let [width, height] = intrinsics.resolution();
            settings.size = Size::new(width, height);
        }
        settings.format.clone_from(&self.format);
        source.set(&mut settings.rate, &self.rate_hz, 1.0..=240.0)?;
        if let Some(exposure) = &self.exposure_ms {
            settings.exposure = Some(from_milliseconds(source.number(exposure, EXPOSURE_RANGE_MS)?));
        }
        settings.gain = self.gain;
        Ok(settings)
    }
}

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Camera, in place of [capture] in the configuration")]
pub struct CaptureFlags {
    /// A V4L2 device, such as /dev/video0 [default: the first]
    #[arg(long, value_name = "DEVICE")]
    camera: Option<PathBuf>,
    /// Instead, a GStreamer pipeline that ends in raw video
    #[arg(long, value_name = "PIPELINE", conflicts_with_all = ["camera", "size", "format", "fps", "exposure", "gain"])]
    gstreamer: Option<String>,
    /// The size to ask for [default: the calibration's, or 640x480]
    #[arg(long, value_name = "WxH", value_parser = parse_size)]
    size: Option<Size>,
    /// YUYV, UYVY, NV12, RGB3, MJPG or GREY [default: the first that reaches the rate]
    #[arg(long, value_name = "FORMAT")]
    format: Option<String>,
    /// The frames a second to ask for [default: 30]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=240))]
    fps: Option<u8>,
    /// A fixed exposure in milliseconds; a short one keeps a walking robot's pictures sharp
    #[arg(long, value_name = "MS", value_parser = parse_exposure)]
    exposure: Option<Duration>,
    /// A fixed gain, in the camera's own units
    #[arg(long, value_name = "N")]
    gain: Option<i32>,
}

fn parse_exposure(text: &str) -> Result<Duration, &'static str> {
    parse_within(text, EXPOSURE_RANGE_MS).map(from_milliseconds).ok_or("give milliseconds, from 0.1 to 1000")
}

fn from_milliseconds(milliseconds: f64) -> Duration {
    Duration::from_secs_f64(milliseconds / 1e3)
}

impl CaptureFlags {
    /// Replaces each setting for which a flag was given.
    pub fn apply_to(&self, mut settings: CameraSettings) -> CameraSettings {
        if let Some(path) = &self.camera {
            settings.device = Device::V4l2(path.clone());
        } else if let Some(pipeline) = &self.gstreamer {
            settings.device = Device::GStreamer(pipeline.clone());
        }
        settings.size = self.size.unwrap_or(settings.size);
        settings.format = self.format.clone().or(settings.format);
        settings.rate = self.fps.map_or(settings.rate, f64::from);
        settings.exposure = self.exposure.or(settings.exposure);
        settings.gain = self.gain.or(settings.gain);
        settings
    }
}
