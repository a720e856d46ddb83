//! The names of the coordinate frames, and the time, as ROS has them.

use clutch_bus::messages::{Header, Stamp};
use clutch_bus::ros2::{self, DateConverter};
use clutch_bus::{Clock, MonotonicClock};
use clutch_perception::ros::FrameNames;

/// ROS's own names, from REP 105.
const STANDARD: FrameNames =
    FrameNames { world: "odom", ground: "base_footprint", body: "base_link", optical: "camera_optical_frame" };
/// A frame can have only one parent, and a base that ROS drives has placed the standard ones already.
const BESIDE_BASE: FrameNames = FrameNames {
    world: "odom",
    ground: "clutch/base_footprint",
    body: "clutch/base_link",
    optical: "clutch/camera_optical_frame",
};

/// What a header of ours becomes in ROS.
pub(crate) struct Frames {
    pub(crate) names: FrameNames,
    /// The pen's frame.
    pub(crate) map: &'static str,
    /// Whether the tree of frames is ours alone.
    pub(crate) owns_tree: bool,
    dates: DateConverter,
}

impl Frames {
    pub(crate) fn new(has_ros_base: bool) -> Self {
        let (names, map) = if has_ros_base { (BESIDE_BASE, "clutch/map") } else { (STANDARD, "map") };
        Self { names, map, owns_tree: !has_ros_base, dates: DateConverter::new(MonotonicClock.now(), ros2::date()) }
    }

    /// The date of a stamp of ours.
    pub(crate) fn date(&mut self, stamp: Stamp) -> Stamp {
        self.dates.convert(stamp, ros2::date())
    }

    /// The same header with its date, in one of these frames.
    pub(crate) fn header(&mut self, header: &Header, frame: &str) -> Header {
        Header { stamp: self.date(header.stamp), frame_id: frame.into() }
    }

    /// The frame of the link that a joint carries; or with `None`, the body's.
    pub(crate) fn link(&self, joint: Option<&str>) -> String {
        let prefix = if self.owns_tree { "" } else { "clutch/" };
        joint.map_or(self.names.body.into(), |joint| format!("{prefix}{joint}_link"))
    }
}
