//! Video files, decoded by FFmpeg or else by GStreamer, whichever is installed.

use std::ffi::OsString;
use std::fmt::Write;
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use clutch_bus::Time;
use clutch_picture::Picture;

use crate::decoder::{Decoder, Next, gstreamer_ending};
use crate::{Capture, Frame, Source};

/// A decoder that gives no picture for this long has hung.
const PATIENCE: Duration = Duration::from_secs(60);
/// For a video that does not say how fast it runs.
const USUAL_INTERVAL: Duration = Duration::from_micros(33_333);

/// A video that cannot be read, or not to its end.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct VideoError {
    path: PathBuf,
    problem: String,
}

/// Every frame of a video, in order. Each is named by the file, `#` and its number from 0.
pub struct Video {
    path: PathBuf,
    /// `None` once it has ended.
    decoder: Option<Decoder>,
    frames: u64,
}

impl Video {
    /// Whether a file starts as an MP4, MOV, AVI, MKV or WebM does. Playlists, which can name anything, do not.
    pub fn is_at(path: &Path) -> bool {
        let mut start = [0; 12];
        let is_still = |brand: &[u8]| [b"heic", b"heix", b"mif1", b"avif"].iter().any(|still| brand == *still);
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok()
            && (start[4..8] == *b"ftyp" && !is_still(&start[8..])
                || start.starts_with(b"RIFF") && start[8..] == *b"AVI "
                || start.starts_with(b"\x1A\x45\xDF\xA3"))
    }

    /// Starts to decode a file.
    pub fn open(path: &Path) -> Result<Self, VideoError> {
        let error = |problem: String| VideoError { path: path.into(), problem };
        let file = File::open(path)
            .map_err(|cause| error(format!("cannot be read ({cause}); check the path and its permissions")))?;
        let (mut ffmpeg, mut gstreamer, mut name) =
            (Command::new("ffmpeg"), Command::new("gst-launch-1.0"), OsString::from("file:"));
        name.push(path);
        ffmpeg.args("-v error -protocol_whitelist file -i".split(' ')).arg(name).stdin(Stdio::null());
        ffmpeg.args("-map 0:v:0 -vsync passthrough -vf scale=out_color_matrix=bt601:out_range=tv -pix_fmt yuv420p -f yuv4mpegpipe -".split(' '));
        // By its standard input, because a name in a pipeline would be read as more of the pipeline.
        gstreamer
            .args("-q filesrc location=/dev/stdin ! decodebin ! videoconvert ! videoflip method=automatic".split(' '))
            .args(gstreamer_ending())
            .stdin(file);
        let decoder = Decoder::start(&mut ffmpeg).or_else(|_| Decoder::start(&mut gstreamer));
        let decoder = decoder.map_err(|_| {
            error("is a video, which takes FFmpeg or GStreamer to decode; install the package ffmpeg".into())
        })?;
        Ok(Self { path: path.into(), decoder: Some(decoder), frames: 0 })
    }
}

impl Source for Video {
    fn capture(&mut self, picture: &mut Picture, name: &mut String) -> Capture {
        let Some(decoder) = &mut self.decoder else { return Capture::Ended };
        let complaint = match decoder.next(PATIENCE) {
            Next::Picture(frame) => {
                frame.convert(picture);
                name.clear();
                write!(name, "{}#{}", self.path.display(), self.frames).expect("a string takes any text");
                self.frames += 1;
                return Capture::Done;
            }
            Next::Later => Some("the decoder hangs".into()),
            Next::Ended(complaint) => complaint.or((self.frames == 0).then(|| "it has no pictures".into())),
        };
        self.decoder = None;
        complaint.map_or(Capture::Ended, |complaint| {
            let problem = format!("is damaged or of an unknown kind, and gave {} frames ({complaint}); copy it again, or convert it to H.264", self.frames);
            Capture::Failed(VideoError { path: self.path.clone(), problem }.into())
        })
    }

    fn capture_frame(&mut self, frame: &mut Frame) -> Capture {
        let (number, outcome) = (self.frames as u32, self.capture(&mut frame.picture, &mut frame.name));
        let interval = self.decoder.as_ref().and_then(|decoder| decoder.interval).unwrap_or(USUAL_INTERVAL);
        frame.filmed = Some(Time(interval.saturating_mul(number)));
        outcome
    }
}

impl std::fmt::Debug for Video {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Video").field(&self.path).finish()
    }
}
