//! Which camera, and in what mode: the table `[capture]`, and the flags that override it.

use std::num::NonZeroU16;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use clutch_perception::{CameraSettings, Device, Lens};
use clutch_picture::Size;
use serde::Deserialize;

use super::text::{Number, Text};
use crate::options::{parse_size, parse_within};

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
    /// Unless told otherwise, a calibrated camera is asked for the size that it was calibrated at.
    pub(super) fn settings(self, text: &Text, lens: Option<Lens>) -> Result<CameraSettings> {
        let mut settings = CameraSettings::default();
        settings.device = match (self.device, self.gstreamer) {
            (Some(_), Some(_)) => {
                return Err(text.refuse("capture.device", "[capture] has both `device` and `gstreamer`; keep one"));
            }
            (device, pipeline) => device.map(Device::V4l2).or(pipeline.map(Device::GStreamer)).unwrap_or_default(),
        };
        let calibrated = if let Some(Lens::Calibrated(lens)) = lens { Some(lens.resolution()) } else { None };
        if let Some([width, height]) = self.resolution.map(|sides| sides.map(|side| side.get().into())).or(calibrated) {
            settings.size = Size::new(width, height);
        }
        settings.format = self.format;
        settings.rate = text.number_or(self.rate_hz.as_ref(), 1.0..=240.0, settings.rate)?;
        let exposure = self.exposure_ms.map(|time| text.number(&time, 0.1..=1000.0)).transpose()?;
        (settings.exposure, settings.gain) = (exposure.map(|time| Duration::from_secs_f64(time / 1e3)), self.gain);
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
    let milliseconds = parse_within(text, 0.1..=1000.0);
    milliseconds.map(|time: f64| Duration::from_secs_f64(time / 1e3)).ok_or("give milliseconds, from 0.1 to 1000")
}

impl CaptureFlags {
    pub fn over(&self, mut settings: CameraSettings) -> CameraSettings {
        let device = self.camera.clone().map(Device::V4l2).or(self.gstreamer.clone().map(Device::GStreamer));
        settings.device = device.unwrap_or(settings.device);
        settings.size = self.size.unwrap_or(settings.size);
        settings.format = self.format.clone().or(settings.format);
        settings.rate = self.fps.map_or(settings.rate, f64::from);
        settings.exposure = self.exposure.or(settings.exposure);
        settings.gain = self.gain.or(settings.gain);
        settings
    }
}
