//! Live cameras, as a [`Source`] that never ends.
//!
//! A `v4l2` device, a `gstreamer` pipeline or a topic of `ros2` is opened as a [`Stream`]. Whatever goes wrong with it, the
//! [`LiveCamera`] logs that once, gives blind frames meanwhile, and opens it again.

mod capabilities;
mod gstreamer;
mod ros2;
#[cfg(target_os = "linux")]
mod v4l2;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use clutch_bus::messages::Sight;
use clutch_bus::ros2::{Name, Settings};
use clutch_bus::{Clock, Time};
use clutch_image::{Image, PixelLayout, RawFrame, Size};

pub use self::capabilities::{CameraCapabilities, CameraMode};
pub use self::gstreamer::redact_passwords;
use crate::sight::SightMonitor;
use crate::{Capture, Frame, Source, Standby};

/// Without an image for this long, a blind frame is given instead.
const FRAME_TIMEOUT: Duration = Duration::from_millis(150);
/// A running stream is opened again after it has given no good image for this long.
const STALL_TIMEOUT: Duration = Duration::from_secs(1);
/// The time between attempts to open a camera that is gone.
const RETRY_INTERVAL: Duration = Duration::from_millis(300);

/// Where images come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Device {
    /// The first V4L2 device that captures video.
    #[default]
    First,
    /// A V4L2 device, such as `/dev/video0`.
    V4l2(PathBuf),
    /// A pipeline in the syntax of `gst-launch-1.0` that ends in raw video.
    GStreamer(String),
    /// A topic of ROS 2, in that network.
    Ros2(Name, Settings),
}

/// What is asked of a camera. Only `device` applies to a pipeline or a topic, which have their own settings.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CameraSettings {
    /// The camera to open.
    pub device: Device,
    /// The wanted size. The nearest mode is taken, of the same aspect ratio if there is one.
    pub size: Size,
    /// The FourCC of a format, such as `MJPG`. Without it, the best format that fits is taken.
    pub format: Option<String>,
    /// Frames a second.
    pub rate: f64,
    /// A fixed exposure time. Without it, the camera chooses.
    pub exposure: Option<Duration>,
    /// A fixed gain, in the camera's own units. Without it, the camera chooses.
    pub gain: Option<i32>,
}

impl Default for CameraSettings {
    fn default() -> Self {
        Self { device: Device::First, size: Size::new(640, 480), format: None, rate: 30.0, exposure: None, gain: None }
    }
}

/// What is wrong with a camera, with the remedy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{name}: {problem}")]
pub struct CameraError {
    name: String,
    problem: String,
    /// Whether the settings are at fault, so that waiting will not help.
    is_permanent: bool,
}

impl CameraError {
    fn transient(name: impl std::fmt::Display, problem: impl Into<String>) -> Self {
        Self { name: name.to_string(), problem: problem.into(), is_permanent: false }
    }

    fn permanent(name: impl std::fmt::Display, problem: impl Into<String>) -> Self {
        Self { is_permanent: true, ..Self::transient(name, problem) }
    }
}

/// A camera that is running.
trait Stream: Send {
    fn name(&self) -> &str;

    /// The stream is opened again after it has given no good image for this long.
    fn stall_timeout(&self) -> Duration;

    /// The newest image, if one comes in time.
    fn next(&mut self, timeout: Duration) -> Result<Option<StreamFrame<'_>>, CameraError>;
}

/// An image as a stream gives it.
struct StreamFrame<'a> {
    /// `None` for JPEG.
    layout: Option<PixelLayout>,
    bytes: &'a [u8],
    /// The time of capture on the kernel's monotonic clock, if the driver gives it.
    timestamp: Option<Time>,
    /// Whether the driver flagged an error.
    is_damaged: bool,
}

/// The bytes of a [`StreamFrame`] are not a whole image.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("gave a damaged picture; if that recurs, try another cable or port, or a smaller size")]
struct DamagedImage;

impl StreamFrame<'_> {
    fn copy_to(&self, frame: &mut Frame) -> Result<(), DamagedImage> {
        if self.is_damaged {
            return Err(DamagedImage);
        }
        match self.layout {
            Some(layout) => frame.set_raw(RawFrame::new(layout, self.bytes).map_err(|_| DamagedImage)?),
            None => frame.set_image(Image::decode(self.bytes, "").map_err(|_| DamagedImage)?),
        }
        Ok(())
    }
}

/// Opens a stream. It may change the settings' device to a path that stays valid when the camera is plugged in again.
fn open_stream(settings: &mut CameraSettings) -> Result<Box<dyn Stream>, CameraError> {
    match &settings.device {
        Device::GStreamer(pipeline) => Ok(Box::new(gstreamer::GStreamerStream::open(pipeline)?)),
        Device::Ros2(topic, network) => Ok(Box::new(ros2::Ros2Stream::open(network, topic)?)),
        #[cfg(target_os = "linux")]
        _ => Ok(Box::new(v4l2::V4l2Stream::open(settings)?)),
        #[cfg(not(target_os = "linux"))]
        _ => Err(CameraError::permanent("the camera", "V4L2 is only on Linux; give a GStreamer pipeline")),
    }
}

/// A camera whose frames say how much can be seen. Its clock must be the kernel's monotonic one.
pub struct LiveCamera {
    settings: CameraSettings,
    clock: Arc<dyn Clock>,
    /// `None` while the camera is gone.
    stream: Option<Box<dyn Stream>>,
    /// The time of the last good image, error, or attempt to open the stream.
    last_activity: Time,
    is_resting: Arc<AtomicBool>,
    sight_monitor: SightMonitor,
    /// The last error that was logged, so that it is not logged for every frame.
    last_error: Option<CameraError>,
}

impl LiveCamera {
    /// Opens the camera. One that is not there yet is waited for; settings that it cannot meet are an error.
    pub fn open(mut settings: CameraSettings, clock: Arc<dyn Clock>) -> Result<Self, CameraError> {
        let opened = open_stream(&mut settings);
        let mut camera = Self {
            settings,
            last_activity: clock.now(),
            clock,
            stream: None,
            is_resting: Arc::default(),
            sight_monitor: SightMonitor::default(),
            last_error: None,
        };
        match opened {
            Ok(stream) => camera.stream = Some(stream),
            Err(error) if error.is_permanent => return Err(error),
            Err(error) => camera.log_once(error),
        }
        Ok(camera)
    }

    /// This camera, closed for as long as `standby` says.
    pub fn with_standby(self, standby: &Standby) -> Self {
        Self { is_resting: standby.is_resting.clone(), ..self }
    }

    fn log_once(&mut self, error: CameraError) {
        if self.last_error.as_ref() != Some(&error) {
            tracing::warn!("{error}");
            self.last_error = Some(error);
        }
    }

    /// Writes the next image into `frame`, unless none comes in time. After an error, the stream must be closed.
    fn read_frame(&mut self, frame: &mut Frame) -> Result<Sight, CameraError> {
        if self.is_resting.load(Relaxed) {
            self.stream = None;
            std::thread::sleep(FRAME_TIMEOUT);
            return Ok(Sight::Standby);
        }
        let idle_time = self.clock.now().since(self.last_activity);
        let Some(stream) = &mut self.stream else {
            std::thread::sleep(FRAME_TIMEOUT);
            if idle_time >= RETRY_INTERVAL {
                self.last_activity = self.clock.now();
                self.stream = Some(open_stream(&mut self.settings)?);
            }
            return Ok(Sight::Lost);
        };
        frame.set_name(stream.name());

        let frame_interval = Duration::from_secs_f64(self.settings.rate.max(1.0).recip());
        let frame_time = frame_interval.max(self.settings.exposure.unwrap_or_default());
        let is_overdue = idle_time > stream.stall_timeout() + frame_time;
        let next = stream.next(FRAME_TIMEOUT)?;
        // A slow caller is overdue too, but it finds a good image waiting, and that is no stall.
        if is_overdue && next.as_ref().is_none_or(|next| next.is_damaged) {
            let problem = "has stopped giving pictures; check its cable and its power";
            return Err(CameraError::transient(&frame.name, problem));
        }
        let Some(next) = next else { return Ok(Sight::Lost) };

        let now = self.clock.now();
        frame.received = now;
        frame.captured = next.timestamp.map_or(now, |timestamp| timestamp.min(now));
        if let Err(problem) = next.copy_to(frame) {
            self.log_once(CameraError::transient(&frame.name, problem.to_string()));
            return Ok(Sight::Damaged);
        }
        self.last_activity = now;
        if self.last_error.is_some() {
            self.last_error = None;
            tracing::info!("{} gives pictures again", frame.name);
        }
        Ok(self.sight_monitor.classify(frame.pixels(), now))
    }
}

impl Source for LiveCamera {
    fn capture(&mut self, frame: &mut Frame) -> Capture {
        frame.sight = match self.read_frame(frame) {
            Ok(sight) => sight,
            Err(error) => {
                self.last_activity = self.clock.now();
                self.stream = None;
                self.log_once(error);
                Sight::Lost
            }
        };
        if matches!(frame.sight, Sight::Lost | Sight::Standby) {
            let now = self.clock.now();
            frame.captured = now;
            frame.received = now;
        }
        Capture::Done
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Many webcams leave the Huffman tables out, and rely on the standard ones.
    fn without_huffman_tables(jpeg: &[u8]) -> Vec<u8> {
        const HUFFMAN_TABLE: u8 = 0xC4;
        const START_OF_SCAN: u8 = 0xDA;
        let (start_of_image, mut rest) = jpeg.split_at(2);
        let mut stripped = start_of_image.to_vec();
        while let &[0xFF, marker, high, low, ..] = rest
            && marker != START_OF_SCAN
        {
            let segment = rest.split_off(..2 + usize::from(u16::from_be_bytes([high, low]))).unwrap();
            if marker != HUFFMAN_TABLE {
                stripped.extend(segment);
            }
        }
        stripped.extend(rest);
        stripped
    }

    fn decode(bytes: &[u8]) -> Result<Image, DamagedImage> {
        let mut frame = Frame::default();
        StreamFrame { layout: None, bytes, timestamp: None, is_damaged: false }.copy_to(&mut frame)?;
        Ok(frame.image)
    }

    /// The rest of the V4L2 code is tested on the kernel's `vivid` driver, which has no MJPEG.
    #[test]
    fn a_webcam_jpeg_may_lack_its_tables_and_be_padded_but_not_be_truncated() {
        let image = Image::from_fn(Size::new(64, 48), |x, y| [4 * x as u8, 5 * y as u8, 90]);
        let complete = image.to_jpeg(90).unwrap();
        let stripped = without_huffman_tables(&complete);
        assert!(stripped.len() + 400 < complete.len());

        let padded = [&stripped[..], &[0; 99]].concat();
        assert_eq!(decode(&padded), Ok(decode(&complete).unwrap()));
        assert_eq!(decode(&stripped[..stripped.len() - 60]), Err(DamagedImage));
        assert_eq!(decode(&[]), Err(DamagedImage));
    }
}
