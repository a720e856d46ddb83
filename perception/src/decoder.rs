//! Pictures from another program, which writes them to a pipe as YUV4MPEG2: a line with their size, and then for
//! each a line and its three planes.

use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use clutch_picture::{Format, Layout, RawFrame, Size};

use crate::camera::is_ready;

const MAX_SIDE: usize = 8192;
const MAX_LINE: usize = 1024;
/// How long a program gets to end by itself.
const GRACE: Duration = Duration::from_millis(500);

/// The words that make a GStreamer pipeline write such a stream. Its writer pads rows that are no multiple of 8.
pub(crate) fn gstreamer_ending() -> impl Iterator<Item = &'static str> {
    "! videoconvert ! videoscale ! video/x-raw,format=I420,colorimetry=bt601,width=[8,8192,8],height=[2,8192,2] \
     ! y4menc ! fdsink sync=false"
        .split(' ')
}

pub(crate) enum Next<'a> {
    Picture(RawFrame<'a>),
    /// None was complete in time.
    Later,
    /// With the complaint, if the program or its stream failed.
    Ended(Option<String>),
}

/// Dropping it ends the program, and so does the end of the thread that started it.
pub(crate) struct Decoder {
    child: Child,
    pipe: ChildStdout,
    first_complaint: Option<JoinHandle<Option<String>>>,
    size: Option<Size>,
    /// From one picture to the next, as the stream says.
    pub(crate) interval: Option<Duration>,
    /// The line that is being read, or else the planes, of which `filled` bytes have come.
    line: Vec<u8>,
    planes: Vec<u8>,
    filled: Option<usize>,
    nv12: Vec<u8>,
}

impl Decoder {
    pub(crate) fn start(command: &mut Command) -> std::io::Result<Self> {
        #[cfg(target_os = "linux")]
        #[allow(unsafe_code)]
        // SAFETY: between fork and exec it makes one system call, so that a killed Clutch leaves no camera held.
        unsafe {
            command.pre_exec(|| {
                libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM);
                Ok(())
            })
        };
        // In a group of its own, it does not take Ctrl-C for a fault to report.
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0).spawn()?;
        let (pipe, log) = child.stdout.take().zip(child.stderr.take()).expect("both are piped");
        let first_complaint = std::thread::Builder::new().spawn(move || {
            let mut log = BufReader::new(log);
            let first = (&mut log).take(MAX_LINE as u64).lines().next().and_then(Result::ok);
            std::io::copy(&mut log, &mut std::io::sink()).ok();
            first
        });
        let (line, planes, nv12) = Default::default();
        Ok(Self {
            child,
            pipe,
            first_complaint: first_complaint.ok(),
            size: None,
            interval: None,
            line,
            planes,
            filled: None,
            nv12,
        })
    }

    pub(crate) fn next(&mut self, patience: Duration) -> Next<'_> {
        let began = Instant::now();
        while self.filled != Some(self.planes.len()) {
            if !is_ready(&self.pipe, patience.saturating_sub(began.elapsed())) {
                return Next::Later;
            }
            match self.read() {
                Ok(0) => return Next::Ended(self.ending()),
                Ok(_) => {}
                Err(cause) if cause.kind() == std::io::ErrorKind::Interrupted => {}
                Err(cause) => return Next::Ended(Some(cause.to_string())),
            }
        }
        self.filled = None;
        let layout = interleave(&self.planes, self.size.unwrap_or_default(), &mut self.nv12);
        RawFrame::new(layout, &self.nv12).map_or_else(|error| Next::Ended(Some(error.to_string())), Next::Picture)
    }

    /// Reads some of a picture, or one byte of a line, and gives the number of bytes.
    fn read(&mut self) -> std::io::Result<usize> {
        if let Some(filled) = &mut self.filled {
            return self.pipe.read(&mut self.planes[*filled..]).inspect(|count| *filled += count);
        }
        let mut byte = [0];
        let count = self.pipe.read(&mut byte)?;
        if byte != *b"\n" {
            self.line.extend(byte[..count].iter().take(MAX_LINE - self.line.len()));
            return Ok(count);
        }
        if self.size.is_some() && self.line.starts_with(b"FRAME") {
            self.filled = Some(0);
        } else if let Some(size) = size_in(&String::from_utf8_lossy(&self.line)) {
            self.planes.resize(size.area() + 2 * size.width.div_ceil(2) * size.height.div_ceil(2), 0);
            (self.size, self.interval) = (Some(size), interval_in(&String::from_utf8_lossy(&self.line)));
        } else if self.size.is_some() || self.line.starts_with(b"YUV4MPEG2") {
            return Err(std::io::Error::other(format!("its pictures are garbled, or over {MAX_SIDE} pixels a side")));
        }
        // Any other line is chatter before the stream, as from a Jetson's camera.
        self.line.clear();
        Ok(count)
    }

    fn ending(&mut self) -> Option<String> {
        let succeeded = self.child.wait().is_ok_and(|status| status.success());
        let said = self.first_complaint.take().and_then(|thread| thread.join().ok()?);
        let said = said.map(|line| line.trim().chars().filter(|letter| !letter.is_control()).collect());
        said.or((!succeeded || self.filled.is_some()).then(|| "it stopped without a word".into()))
    }
}

impl Drop for Decoder {
    /// It is asked first, since a Jetson's camera service can hang on a client that was killed.
    #[allow(unsafe_code)]
    fn drop(&mut self) {
        let (asked, mut unread) = (Instant::now(), [0; 1 << 16]);
        if matches!(self.child.try_wait(), Ok(None)) {
            // SAFETY: the child has not been waited for, so its number is still its own.
            unsafe { libc::kill(self.child.id().cast_signed(), libc::SIGINT) };
        }
        while matches!(self.child.try_wait(), Ok(None)) && asked.elapsed() < GRACE {
            // It cannot end while it is waiting to write.
            if !(is_ready(&self.pipe, Duration::ZERO) && self.pipe.read(&mut unread).is_ok_and(|count| count > 0)) {
                std::thread::sleep(Duration::from_millis(5));
            }
        }
        self.child.kill().and_then(|()| self.child.wait()).ok();
    }
}

/// The size in `YUV4MPEG2 W640 H480 F30:1 ...`.
fn size_in(line: &str) -> Option<Size> {
    let field = |letter: char| line.strip_prefix("YUV4MPEG2")?.split(' ').find_map(|field| field.strip_prefix(letter));
    let side = |letter| field(letter)?.parse().ok().filter(|side| (2..=MAX_SIDE).contains(side));
    Some(Size::new(side('W')?, side('H')?))
}

fn interval_in(line: &str) -> Option<Duration> {
    let (frames, seconds) = line.split(' ').find_map(|field| field.strip_prefix('F'))?.split_once(':')?;
    Duration::from_secs(seconds.parse::<u32>().ok()?.into()).checked_div(frames.parse().ok()?)
}

/// Three planes as NV12. An odd last row or column is left out.
fn interleave(planes: &[u8], size: Size, nv12: &mut Vec<u8>) -> Layout {
    let (even, half) = (Size::new(size.width & !1, size.height & !1), size.width.div_ceil(2));
    let (luma, differences) = planes.split_at(size.area());
    let (blue, red) = differences.split_at(differences.len() / 2);
    nv12.clear();
    luma.chunks(size.width).take(even.height).for_each(|row| nv12.extend(&row[..even.width]));
    for (blue, red) in blue.chunks(half).zip(red.chunks(half)).take(even.height / 2) {
        nv12.extend(blue.iter().zip(red).take(even.width / 2).flat_map(|(&u, &v)| [u, v]));
    }
    Layout::packed(Format::Nv12, even)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn said(script: &str) -> Decoder {
        Decoder::start(Command::new("sh").args(["-c", script])).unwrap()
    }

    #[test]
    fn chatter_is_passed_over_and_an_odd_edge_is_left_out() {
        let mut decoder =
            said(r"printf 'GST_ARGUS: hello\nYUV4MPEG2 C420 W3 H3 F25:2\nFRAME\nabcdefghiUVWXuvwxFRAME\nabc'");
        let Next::Picture(frame) = decoder.next(Duration::MAX) else { panic!("no picture") };
        assert_eq!((frame.bytes(), frame.layout().size), (&b"abdeUu"[..], Size::new(2, 2)));
        assert!(matches!(decoder.next(Duration::MAX), Next::Ended(Some(_))));
    }

    #[test]
    fn a_silent_a_failed_and_an_absurd_stream_are_told_apart() {
        assert!(matches!(said("exec sleep 100").next(Duration::from_millis(1)), Next::Later));
        assert!(matches!(said("true").next(Duration::MAX), Next::Ended(None)));
        assert!(matches!(said("echo no >&2; exit 1").next(Duration::MAX), Next::Ended(Some(word)) if word == "no"));
        assert!(
            matches!(said("echo YUV4MPEG2 W99999 H9").next(Duration::MAX), Next::Ended(Some(word)) if word.contains("8192"))
        );
    }
}
