//! The camera in a recording that ROS 2 made.
//!
//! A frame is an image with the lens of its `CameraInfo` and the body's pose. A recorder may store those after the
//! image, even at the end of the file, so the `context` of all frames is read in a pass of its own.

mod context;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clutch_bus::messages::{CompressedImage, Header};
use clutch_bus::ros2::Message as _;
use clutch_bus::ros2::messages::Image;
use clutch_bus::{Time, wire};
use clutch_geometry::{BodyPose, Intrinsics};
use clutch_perception::ros::ImageMessage;
use context::Context;
use serde::de::DeserializeOwned;

use crate::storage::{Message, ZSTD_MAGIC};

/// One image that is not yet decoded, with what the recording says about the camera at that time.
pub(crate) struct RosFrame {
    pub(crate) stamp: Time,
    pub(crate) body_pose: Option<BodyPose>,
    /// The error says why the recorded calibration cannot be used.
    pub(crate) intrinsics: Result<Option<Intrinsics>, String>,
    pub(crate) image: ImageMessage,
}

/// Picks one camera's frames out of a recording's messages.
#[derive(Default)]
pub(crate) struct RosCamera {
    /// The topic that was asked for, or else the first one with images that are not depth.
    image_topic: Option<String>,
    /// The image topics that are not replayed.
    skipped_topics: BTreeSet<String>,
    context: Context,
    /// The last file whose context has been read.
    context_file: Option<PathBuf>,
}

impl RosCamera {
    pub(crate) fn new(image_topic: Option<&str>) -> Self {
        let image_topic = image_topic.map(|topic| format!("/{}", topic.trim_start_matches('/')));
        Self { image_topic, ..Self::default() }
    }

    /// Takes the next message of a file, and returns a frame if the message is an image from this camera.
    /// An error says what is wrong with the recording.
    pub(crate) fn push(&mut self, file: &Path, message: &Message) -> Result<Option<RosFrame>, String> {
        if message.channel.encoding == "ros1" {
            return Err("holds ROS 1 messages; convert it to ROS 2 with `rosbags-convert`".into());
        }
        if self.context_file.as_deref() != Some(file) {
            self.context.read(file);
            self.context_file = Some(file.into());
        }
        let Some(image) = self.select_image(message)? else { return Ok(None) };
        let stamp = stamp_of(image.header(), message);
        let intrinsics = self.context.intrinsics(&message.channel.topic, &image.header().frame_id, stamp);
        Ok(Some(RosFrame { stamp, body_pose: self.context.body_pose(stamp), intrinsics, image }))
    }

    /// The message as an image, if it is one and it comes from the camera that is replayed.
    fn select_image(&mut self, message: &Message) -> Result<Option<ImageMessage>, String> {
        let topic = &message.channel.topic;
        let is_raw = message.channel.type_name == Image::TYPE_NAME;
        if !is_raw && message.channel.type_name != CompressedImage::TYPE_NAME {
            return Ok(None);
        }
        if self.image_topic.as_ref().is_some_and(|selected| selected != topic) {
            self.skipped_topics.insert(topic.clone());
            return Ok(None);
        }
        let image =
            if is_raw { ImageMessage::Raw(decode(message)?) } else { ImageMessage::Compressed(decode(message)?) };
        if self.image_topic.is_none() {
            if topic.to_lowercase().contains("depth") || image.is_depth() {
                self.skipped_topics.insert(topic.clone());
                return Ok(None);
            }
            tracing::info!("replaying {}; --topic names another camera", topic.escape_debug());
            self.image_topic = Some(topic.clone());
        }
        Ok(Some(image))
    }

    /// Says why a recording gave no frame.
    pub(crate) fn explain_no_frames(&self) -> String {
        if self.skipped_topics.is_empty() {
            return "has no pictures; record a topic of type sensor_msgs/msg/Image or CompressedImage".into();
        }
        let topics: Vec<String> = self.skipped_topics.iter().map(|topic| topic.escape_debug().to_string()).collect();
        format!("has pictures only on {}; name one with --topic", topics.join(", "))
    }
}

/// Some drivers leave the stamp at 0. The time of recording then stands in for it.
fn stamp_of(header: &Header, message: &Message) -> Time {
    let stamp = Time::from(header.stamp);
    if stamp == Time::default() { Time(Duration::from_nanos(message.log_time)) } else { stamp }
}

fn decode<M: DeserializeOwned>(message: &Message) -> Result<M, String> {
    if message.data.starts_with(ZSTD_MAGIC) {
        return Err("has each message compressed; unpack them with `ros2 bag convert` or `rosbags-convert`".into());
    }
    let topic = message.channel.topic.escape_debug();
    wire::decode(&message.data).map_err(|cause| format!("has a damaged message on {topic} ({cause}); record it again"))
}
