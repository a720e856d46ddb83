//! The camera of a recording that ROS 2 made: its pictures, its calibration, and the robot's odometry.

use std::collections::BTreeSet;

use clutch_bus::messages::{CompressedImage, Header, Odometry};
use clutch_bus::wire::{self, text};
use clutch_bus::{ODOMETRY, Time};
use clutch_geometry::{Distortion, Intrinsics, Stance};
use clutch_perception::Stances;
use clutch_picture::{Format, Layout, Picture, RawFrame, Size};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::setup::distortion_of;
use crate::storage::Message;

const RAW: &str = "sensor_msgs/msg/Image";
const COMPRESSED: &str = "sensor_msgs/msg/CompressedImage";
const CALIBRATION: &str = "sensor_msgs/msg/CameraInfo";

/// `sensor_msgs/msg/Image`.
#[derive(Deserialize)]
struct Image {
    header: Header,
    height: u32,
    width: u32,
    #[serde(deserialize_with = "text")]
    encoding: String,
    _is_bigendian: u8,
    step: u32,
    data: Vec<u8>,
}

/// The start of `sensor_msgs/msg/CameraInfo`.
#[derive(Deserialize)]
struct CameraInfo {
    _header: Header,
    height: u32,
    width: u32,
    #[serde(deserialize_with = "text")]
    distortion_model: String,
    d: Vec<f64>,
    k: [f64; 9],
}

/// One picture, not yet decoded.
pub(crate) struct Shot {
    pub(crate) stamp: Time,
    pub(crate) stance: Option<Stance>,
    pub(crate) lens: Option<Intrinsics>,
    pixels: Pixels,
}

enum Pixels {
    Raw(Image),
    File(Vec<u8>),
}

/// Picks one camera's pictures out of a recording's messages.
#[derive(Default)]
pub(crate) struct Camera {
    /// Its topic: the one that was asked for, or else the first that has pictures.
    topic: Option<String>,
    /// All that have pictures.
    topics: BTreeSet<String>,
    /// Each calibration's topic, and its lens.
    lenses: Vec<(String, Intrinsics)>,
    odometry_topic: Option<String>,
    stances: Stances,
}

impl Camera {
    pub(crate) fn on(topic: Option<&str>) -> Self {
        Self { topic: topic.map(|topic| format!("/{}", topic.trim_start_matches('/'))), ..Self::default() }
    }

    /// Takes the next message, and gives a shot if it is one of this camera's. An error is the recording's problem.
    pub(crate) fn take(&mut self, message: &Message) -> Result<Option<Shot>, String> {
        let (topic, type_name) = (&message.channel.topic, message.channel.type_name.as_str());
        let (stamp, pixels) = match type_name {
            _ if message.channel.encoding == "ros1" => {
                return Err("holds ROS 1 messages; convert it to ROS 2 with `rosbags-convert`".into());
            }
            RAW | COMPRESSED if self.topic.as_ref().is_some_and(|ours| ours != topic) => {
                self.topics.insert(topic.clone());
                return Ok(None);
            }
            RAW => read::<Image>(message).map(|image| (image.header.stamp, Pixels::Raw(image)))?,
            COMPRESSED => read::<CompressedImage>(message).map(|file| (file.header.stamp, Pixels::File(file.data)))?,
            _ => {
                self.note(message);
                return Ok(None);
            }
        };
        let is_depth = topic.to_lowercase().contains("depth")
            || matches!(&pixels, Pixels::Raw(image) if ["16UC1", "32FC1"].contains(&&*image.encoding));
        if self.topic.is_none() && is_depth {
            self.topics.insert(topic.clone());
            return Ok(None);
        }
        if self.topic.is_none() {
            tracing::info!("replaying {}; --topic names another camera", topic.escape_debug());
            self.topic = Some(topic.clone());
        }
        // Some drivers leave the stamp at 0.
        let stamp = Some(Time::from(stamp)).filter(|stamp| !stamp.0.is_zero());
        let stamp = stamp.unwrap_or(Time(std::time::Duration::from_nanos(message.date)));
        let is_ours =
            |info: &str| info.rsplit_once('/').is_some_and(|(camera, _)| topic.starts_with(&format!("{camera}/")));
        let lens = self.lenses.iter().find(|(info, _)| is_ours(info)).map(|&(_, lens)| lens);
        Ok(Some(Shot { stamp, stance: self.stances.at(stamp), lens, pixels }))
    }

    /// Keeps a calibration or odometry. The pictures can do without, so one that cannot be used is passed over.
    fn note(&mut self, message: &Message) {
        let (topic, type_name) = (&message.channel.topic, &message.channel.type_name);
        if type_name == CALIBRATION && self.lenses.iter().all(|(known, _)| known != topic) {
            self.lenses.extend(read(message).ok().and_then(|info| lens_of(&info)).map(|lens| (topic.clone(), lens)));
        } else if type_name == ODOMETRY.type_name()
            && self.odometry_topic.get_or_insert_with(|| topic.clone()) == topic
            && let Ok(Odometry { header, pose, .. }) = read(message)
        {
            self.stances.add(header.stamp.into(), pose.into());
        }
    }

    /// Why a recording gave no picture.
    pub(crate) fn why_none(&self) -> String {
        let topics: Vec<String> = self.topics.iter().map(|topic| topic.escape_debug().to_string()).collect();
        match topics.is_empty() {
            true => "has no pictures; record a topic of type sensor_msgs/msg/Image or CompressedImage".into(),
            false => format!("has pictures only on {}; name one with --topic", topics.join(", ")),
        }
    }
}

fn read<M: DeserializeOwned>(message: &Message) -> Result<M, String> {
    let topic = message.channel.topic.escape_debug();
    if message.data.starts_with(&[0x28, 0xB5, 0x2F, 0xFD]) {
        return Err("has each message compressed; unpack them with `ros2 bag convert` or `rosbags-convert`".into());
    }
    wire::decode(&message.data).map_err(|cause| format!("has a damaged message on {topic} ({cause}); record it again"))
}

/// A camera that was never calibrated publishes zeros.
fn lens_of(&CameraInfo { height, width, ref distortion_model, ref d, k, .. }: &CameraInfo) -> Option<Intrinsics> {
    let distortion = match distortion_model.as_str() {
        "equidistant" => distortion_of(d.get(..4)?)?,
        "rational_polynomial" => distortion_of(d.get(..8)?)?,
        _ => Distortion::PlumbBob(std::array::from_fn(|at| d.get(at).copied().unwrap_or(0.0))),
    };
    let lens = Intrinsics::distorted([width as usize, height as usize], [k[0], k[4]], [k[2], k[5]], distortion);
    (k[0] > 1.0 && k[4] > 1.0 && k.iter().chain(d).all(|number| number.is_finite())).then_some(lens)
}

impl Shot {
    pub(crate) fn decode(&self, picture: &mut Picture) -> Result<(), String> {
        let image = match &self.pixels {
            Pixels::Raw(image) => image,
            Pixels::File(file) => {
                return Picture::decode(file, "a picture").map(|new| *picture = new).map_err(|error| error.to_string());
            }
        };
        let (size, stride) = (Size::new(image.width as usize, image.height as usize), image.step as usize);
        let (format, order): (_, &[usize]) = match image.encoding.to_lowercase().as_str() {
            "rgb8" => (Format::Rgb, &[]),
            "bgr8" | "8uc3" => (Format::Rgb, &[2, 1, 0]),
            "rgba8" => (Format::Rgb, &[0, 1, 2, 3]),
            "bgra8" => (Format::Rgb, &[2, 1, 0, 3]),
            "mono8" | "8uc1" => (Format::Grey, &[]),
            "yuv422" | "uyvy" => (Format::Uyvy, &[]),
            "yuv422_yuy2" | "yuyv" => (Format::Yuyv, &[]),
            "nv12" => (Format::Nv12, &[]),
            other => {
                return Err(format!("has pictures in {other:?}; record them as rgb8, bgr8, mono8, yuv422 or JPEG"));
            }
        };
        let frame = RawFrame::new(Layout { stride, ..Layout::packed(format, size) }, &image.data).ok();
        let is_whole = stride >= size.width * order.len() && image.data.len() >= stride * size.height;
        let short = || format!("has a picture of {size} in only {} bytes; record it again", image.data.len());
        let frame = frame.filter(|_| is_whole).ok_or_else(short)?;
        if order.is_empty() {
            frame.convert(picture);
        } else {
            *picture =
                Picture::from_fn(size, |x, y| [0, 1, 2].map(|at| image.data[y * stride + x * order.len() + order[at]]));
        }
        Ok(())
    }
}
