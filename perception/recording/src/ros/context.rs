//! The calibrations and the odometry in a recording, looked up by a frame's time.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use clutch_bus::messages::Odometry;
use clutch_bus::ros2::Message as _;
use clutch_bus::ros2::messages::{Calibration, CameraInfo};
use clutch_bus::{ODOMETRY, Time};
use clutch_geometry::{BodyPose, Intrinsics};
use clutch_perception::PoseHistory;
use clutch_perception::ros::camera_info;

use super::{decode, stamp_of};
use crate::storage::{Message, MessageReader};

#[derive(Default)]
pub(super) struct Context {
    /// By topic.
    cameras: BTreeMap<String, Camera>,
    odometry_topic: Option<String>,
    /// The poses that no frame has reached yet, in the order of recording.
    upcoming_poses: VecDeque<StampedPose>,
    poses: PoseHistory,
    newest_pose_time: Option<Time>,
}

/// What one `CameraInfo` topic has said.
struct Camera {
    frame_id: String,
    /// One for each change, in the order of recording. It is never empty.
    calibrations: Vec<StampedCalibration>,
}

struct StampedCalibration {
    since: Time,
    calibration: Calibration,
}

struct StampedPose {
    time: Time,
    pose: BodyPose,
}

impl Context {
    /// Adds what a file holds. Damage ends this pass in silence, since the pass over the images reports it.
    pub(super) fn read(&mut self, file: &Path) {
        let Ok(mut messages) = MessageReader::open(file) else { return };
        while let Ok(Some(message)) = messages.next() {
            if message.channel.type_name == CameraInfo::TYPE_NAME {
                self.add_calibration(&message);
            } else if message.channel.type_name == ODOMETRY.type_name() {
                self.add_pose(&message);
            }
        }
    }

    /// A replay works without a calibration, so a bad message is skipped.
    fn add_calibration(&mut self, message: &Message) {
        let Ok(CameraInfo { header, calibration }) = decode(message) else { return };
        if !camera_info::is_calibrated(&calibration) {
            return;
        }
        let since = stamp_of(&header, message);
        let new_camera = || Camera { frame_id: header.frame_id, calibrations: Vec::new() };
        let camera = self.cameras.entry(message.channel.topic.clone()).or_insert_with(new_camera);
        if camera.calibrations.last().is_none_or(|last| last.calibration != calibration) {
            camera.calibrations.push(StampedCalibration { since, calibration });
        }
    }

    /// Keeps the poses on the first odometry topic. A replay works without them, so a bad message is skipped.
    fn add_pose(&mut self, message: &Message) {
        let topic = &message.channel.topic;
        if self.odometry_topic.get_or_insert_with(|| topic.clone()) == topic
            && let Ok(Odometry { header, pose, .. }) = decode(message)
        {
            self.upcoming_poses.push_back(StampedPose { time: stamp_of(&header, message), pose: pose.into() });
        }
    }

    /// The pose at a frame's time. Frames must ask in their order.
    pub(super) fn body_pose(&mut self, stamp: Time) -> Option<BodyPose> {
        while self.newest_pose_time.is_none_or(|newest| newest < stamp)
            && let Some(StampedPose { time, pose }) = self.upcoming_poses.pop_front()
        {
            self.poses.add(time, pose);
            self.newest_pose_time = Some(time);
        }
        self.poses.at(stamp)
    }

    /// The lens for an image. Before a topic's first message, that message holds too.
    pub(super) fn intrinsics(
        &self,
        image_topic: &str,
        frame_id: &str,
        stamp: Time,
    ) -> Result<Option<Intrinsics>, String> {
        let Some((topic, Camera { calibrations, .. })) = self.camera_of(image_topic, frame_id) else { return Ok(None) };
        let current = calibrations.iter().rfind(|entry| entry.since <= stamp).unwrap_or(&calibrations[0]);
        camera_info::to_lens(&current.calibration, image_topic).map(Some).map_err(|problem| {
            format!("its calibration on {} {problem}; describe the camera with --config", topic.escape_debug())
        })
    }

    /// The calibration in the nearest namespace around the image's topic. Where that does not decide, the frame does.
    fn camera_of(&self, image_topic: &str, frame_id: &str) -> Option<(&String, &Camera)> {
        let shared_namespace_length = |topic: &str| {
            let namespace = &topic[..=topic.rfind('/')?];
            image_topic.starts_with(namespace).then_some(namespace.len())
        };
        let has_same_frame = |camera: &Camera| !frame_id.is_empty() && camera.frame_id == frame_id;
        self.cameras
            .iter()
            .filter(|(topic, camera)| shared_namespace_length(topic).is_some() || has_same_frame(camera))
            .max_by_key(|(topic, camera)| (shared_namespace_length(topic), has_same_frame(camera)))
    }
}
