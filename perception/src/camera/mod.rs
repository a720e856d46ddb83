//! Live cameras, as a [`Source`] that never ends.
//!
//! A `v4l2` device or a `gstreamer` pipeline is opened as a [`Stream`]. Whatever goes wrong with it, the
//! [`LiveCamera`] says so once, gives blind frames meanwhile, and opens it again.

mod gstreamer;
mod survey;
#[cfg(target_os = "linux")]
mod v4l2;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use clutch_bus::messages::Sight;
use clutch_bus::{Clock, Time};
use clutch_picture::{Layout, Picture, RawFrame, Size};

pub use self::gstreamer::without_passwords;
pub use self::survey::{CameraMode, CameraSurvey};
use crate::sight::Watch;
use crate::{Capture, Frame, Source};

/// Without a picture for this long, a blind frame is given instead.
const PATIENCE: Duration = Duration::from_millis(150);
/// Between tries to open a camera that is gone.
const RETRY: Duration = Duration::from_millis(300);

/// Where pictures come from.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Device {
    /// The first V4L2 device that captures video.
    #[default]
    First,
    /// A V4L2 device, such as `/dev/video0`.
    V4l2(PathBuf),
    /// A pipeline in the words of `gst-launch-1.0` that ends in raw video.
    GStreamer(String),
}

/// What is asked of a camera. A pipeline takes none of it but `device`: it has its own words for these.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CameraSettings {
    /// Which one.
    pub device: Device,
    /// The nearest mode is taken, of the same shape if there is one.
    pub size: Size,
    /// V4L2's four letters for a format, such as `MJPG`, instead of the best that fits.
    pub format: Option<String>,
    /// Frames a second.
    pub rate: f64,
    /// Instead of the camera's own choice.
    pub exposure: Option<Duration>,
    /// The same, in the camera's own units.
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
    /// The settings are at fault, so that waiting will not help.
    lasting: bool,
}

impl CameraError {
    fn passing(name: impl std::fmt::Display, problem: impl Into<String>) -> Self {
        Self { name: name.to_string(), problem: problem.into(), lasting: false }
    }

    fn lasting(name: impl std::fmt::Display, problem: impl Into<String>) -> Self {
        Self { lasting: true, ..Self::passing(name, problem) }
    }
}

/// A camera that is running.
trait Stream: Send {
    fn name(&self) -> &str;

    /// It is opened again after it has given nothing for this long.
    fn stall(&self) -> Duration;

    /// The newest picture, if one comes in time.
    fn next(&mut self, patience: Duration) -> Result<Option<Shot<'_>>, CameraError>;
}

/// A picture as a stream gives it.
struct Shot<'a> {
    /// `None` for JPEG.
    layout: Option<Layout>,
    bytes: &'a [u8],
    /// On the kernel's monotonic clock, if the driver tells.
    taken: Option<Time>,
    /// The driver says so.
    damaged: bool,
}

/// Opens a stream, and may make the settings name the device in a way that outlasts unplugging it.
fn open(settings: &mut CameraSettings) -> Result<Box<dyn Stream>, CameraError> {
    match &settings.device {
        Device::GStreamer(pipeline) => Ok(Box::new(gstreamer::Pipeline::start(pipeline)?)),
        #[cfg(target_os = "linux")]
        _ => Ok(Box::new(v4l2::Webcam::open(settings)?)),
        #[cfg(not(target_os = "linux"))]
        _ => Err(CameraError::lasting("the camera", "V4L2 is only on Linux; give a GStreamer pipeline")),
    }
}

/// A camera whose frames say how much can be seen. Its clock must be the kernel's monotonic one.
pub struct LiveCamera {
    settings: CameraSettings,
    clock: Arc<dyn Clock>,
    stream: Option<Box<dyn Stream>>,
    /// When it was opened, tried, or last gave a good picture.
    last_news: Time,
    watch: Watch,
    /// What was last said of it, so that nothing is said for every frame.
    complaint: Option<CameraError>,
}

impl LiveCamera {
    /// Opens the camera. One that is not there yet is waited for; settings that it cannot meet are an error.
    pub fn open(mut settings: CameraSettings, clock: Arc<dyn Clock>) -> Result<Self, CameraError> {
        let (stream, complaint) = match open(&mut settings) {
            Ok(stream) => (Some(stream), None),
            Err(error) if error.lasting => return Err(error),
            Err(error) => (None, Some(error)),
        };
        complaint.iter().for_each(|error| tracing::warn!("{error}"));
        Ok(Self { settings, last_news: clock.now(), clock, stream, watch: Watch::default(), complaint })
    }

    fn complain(&mut self, error: CameraError) {
        if self.complaint.as_ref() != Some(&error) {
            tracing::warn!("{error}");
            self.complaint = Some(error);
        }
    }

    /// Writes the next picture into `frame`, unless none comes in time.
    fn take(&mut self, frame: &mut Frame) -> Result<Sight, CameraError> {
        let waited = self.clock.now().since(self.last_news);
        let Some(stream) = &mut self.stream else {
            std::thread::sleep(PATIENCE);
            if waited >= RETRY {
                self.last_news = self.clock.now();
                self.stream = Some(open(&mut self.settings)?);
            }
            return Ok(Sight::Lost);
        };
        frame.name.clear();
        frame.name.push_str(stream.name());
        let interval = Duration::from_secs_f64(self.settings.rate.max(1.0).recip());
        let stalled = waited > stream.stall() + interval.max(self.settings.exposure.unwrap_or_default());
        let stall = || CameraError::passing(&frame.name, "has stopped giving pictures; check its cable and its power");
        // A caller that took its time finds a picture waiting, and that is no stall.
        let Some(shot) = stream.next(PATIENCE)?.filter(|shot| !(stalled && shot.damaged)) else {
            return if stalled { Err(stall()) } else { Ok(Sight::Lost) };
        };
        let now = self.clock.now();
        frame.received = now;
        frame.captured = shot.taken.map_or(now, |taken| taken.min(now));
        if let Err(problem) = fill(frame, &shot) {
            self.complain(CameraError::passing(&frame.name, problem));
            return Ok(Sight::Damaged);
        }
        self.last_news = now;
        if self.complaint.take().is_some() {
            tracing::info!("{} gives pictures again", frame.name);
        }
        Ok(self.watch.judge(frame.pixels(), now))
    }
}

fn fill(frame: &mut Frame, shot: &Shot) -> Result<(), &'static str> {
    const DAMAGED: &str = "gave a damaged picture; if that recurs, try another cable or port, or a smaller size";
    match shot.layout {
        _ if shot.damaged => return Err(DAMAGED),
        Some(layout) => frame.set_raw(RawFrame::new(layout, shot.bytes).map_err(|_| DAMAGED)?),
        None => (frame.picture, frame.raw.0) = (Picture::decode(shot.bytes, "").map_err(|_| DAMAGED)?, None),
    }
    Ok(())
}

impl Source for LiveCamera {
    fn capture(&mut self, picture: &mut Picture, name: &mut String) -> Capture {
        let mut frame = Frame::default();
        self.capture_frame(&mut frame);
        if matches!(frame.sight, Sight::Lost | Sight::Damaged) {
            return Capture::Failed(format!("the camera is {}", frame.sight).into());
        }
        frame.pixels().convert(picture);
        name.clone_from(&frame.name);
        Capture::Done
    }

    fn capture_frame(&mut self, frame: &mut Frame) -> Capture {
        frame.sight = self.take(frame).unwrap_or_else(|error| {
            (self.stream, self.last_news) = (None, self.clock.now());
            self.complain(error);
            Sight::Lost
        });
        if frame.sight == Sight::Lost {
            (frame.captured, frame.received) = (self.clock.now(), self.clock.now());
        }
        Capture::Done
    }
}

impl std::fmt::Debug for LiveCamera {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("LiveCamera").field("complaint", &self.complaint).finish_non_exhaustive()
    }
}

/// Whether a file has something to read, or has ended or failed, within some time.
#[allow(unsafe_code)]
pub(crate) fn is_ready(file: &impl std::os::fd::AsRawFd, patience: Duration) -> bool {
    let mut wish = libc::pollfd { fd: file.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the pointer is to one live `pollfd`.
    unsafe { libc::poll(&raw mut wish, 1, patience.as_millis().try_into().unwrap_or(-1)) > 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `vivid`, on which the rest is tested, has no MJPEG.
    #[test]
    fn a_webcam_jpeg_may_lack_its_tables_and_be_padded_but_not_be_cut_off() {
        let picture = Picture::from_fn(Size::new(64, 48), |x, y| [4 * x as u8, 5 * y as u8, 90]);
        let (whole, mut bare) = (picture.to_jpeg(90).unwrap(), vec![0xFF, 0xD8]);
        let mut rest = &whole[2..];
        while rest[1] != 0xDA {
            let segment = rest.split_off(..2 + usize::from(u16::from_be_bytes([rest[2], rest[3]]))).unwrap();
            bare.extend(if segment[1] == 0xC4 { &[] } else { segment });
        }
        bare.extend(rest);
        assert!(bare.len() + 400 < whole.len());
        let decoded = |bytes: &[u8]| {
            let mut frame = Frame::default();
            fill(&mut frame, &Shot { layout: None, bytes, taken: None, damaged: false }).map(|()| frame.picture)
        };
        assert_eq!(decoded(&[&bare[..], &[0; 99]].concat()), Ok(decoded(&whole).unwrap()));
        assert!(decoded(&bare[..bare.len() - 60]).is_err() && decoded(&[]).is_err());
    }
}
