//! A frame once more in ROS 2's standard types, so that its tools show a recording with no plug-in. No replay reads these.

use std::sync::LazyLock;

use clutch_bus::messages::{Sight, Snapshot};
use clutch_bus::ros2::Message;
use clutch_bus::ros2::messages::{CameraInfo, Detection2DArray, Detection3DArray, MarkerArray, TfMessage};
use clutch_bus::{Topic, wire};
use clutch_geometry::BodyPose;
use clutch_perception::ros::{FrameNames, camera_info};
use clutch_perception::{Rig, Setup};

use crate::storage::Channel;
use crate::writer::EncodedMessage;

const FRAMES: FrameNames = FrameNames::OWN;

struct Channels {
    transforms: Channel,
    camera_info: Channel,
    detections_2d: Channel,
    detections_3d: Channel,
    markers: Channel,
}

static CHANNELS: LazyLock<Channels> = LazyLock::new(|| Channels {
    transforms: channel::<TfMessage>("tf"),
    camera_info: channel::<CameraInfo>("clutch/camera_info"),
    detections_2d: channel::<Detection2DArray>("clutch/detections_2d"),
    detections_3d: channel::<Detection3DArray>("clutch/detections_3d"),
    markers: channel::<MarkerArray>("clutch/visualization"),
});

fn channel<M: Message>(key: &'static str) -> Channel {
    Channel::of(&Topic::<M>::new(key, M::TYPE_NAME))
}

pub(crate) fn encode(snapshot: &Snapshot) -> Vec<EncodedMessage<'static>> {
    let rig = Setup::rig_of(snapshot);
    let stamp = snapshot.visibility.header.stamp;
    let mut messages = Vec::new();
    let mut add = |channel, data| messages.push(EncodedMessage { channel, data });
    add(&CHANNELS.transforms, wire::encode(&transforms(snapshot, rig.as_ref())));
    if !snapshot.image.data.is_empty() {
        let info = camera_info::of_snapshot(snapshot.image.header.clone(), snapshot, rig.as_ref());
        add(&CHANNELS.camera_info, wire::encode(&info));
    }
    if snapshot.visibility.sight == Sight::Clear {
        add(&CHANNELS.detections_2d, wire::encode(&FRAMES.detections_2d(stamp, &snapshot.eggs, &snapshot.hens)));
        add(&CHANNELS.detections_3d, wire::encode(&FRAMES.detections_3d(stamp, &snapshot.tracks)));
        add(&CHANNELS.markers, wire::encode(&FRAMES.markers(stamp, &snapshot.tracks)));
    }
    messages
}

/// The camera's transform is not static, so that any part of a recording has it.
fn transforms(snapshot: &Snapshot, rig: Option<&Rig>) -> TfMessage {
    let stamp = snapshot.visibility.header.stamp;
    let pose = snapshot.tracks.posed.then(|| snapshot.tracks.pose.into());
    let [ground, body] = FRAMES.body_transforms(stamp, pose.unwrap_or(BodyPose::ORIGIN));
    let camera = rig.map(|rig| FRAMES.camera_transform(stamp, &rig.mount));
    TfMessage { transforms: pose.map(|_| ground).into_iter().chain([body]).chain(camera).collect() }
}
