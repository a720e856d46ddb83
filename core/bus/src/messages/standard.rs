//! The types that ROS 2 itself defines.

use std::time::Duration;

use clutch_geometry::{BodyPose, Point};
use serde::{Deserialize, Serialize};

use crate::Time;
use crate::wire::{bytes, text};

/// `builtin_interfaces/msg/Time`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    /// Whole seconds.
    pub sec: i32,
    /// The nanoseconds beyond them.
    pub nanosec: u32,
}

impl From<Time> for Stamp {
    fn from(Time(time): Time) -> Self {
        Self { sec: time.as_secs() as i32, nanosec: time.subsec_nanos() }
    }
}

impl From<Stamp> for Time {
    /// A moment before the clock's start is taken for its start.
    fn from(Stamp { sec, nanosec }: Stamp) -> Self {
        Self(u64::try_from(sec).map_or(Duration::ZERO, |sec| Duration::new(sec, nanosec)))
    }
}

/// `std_msgs/msg/Header`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    /// When the message was true.
    pub stamp: Stamp,
    /// The coordinate frame of its positions.
    #[serde(deserialize_with = "text")]
    pub frame_id: String,
}

impl Header {
    /// A header for what was true at `time`, in the frame of this name.
    pub fn new(time: Time, frame: &str) -> Self {
        Self { stamp: time.into(), frame_id: frame.into() }
    }
}

/// `geometry_msgs/msg/Vector3`, which is also how a `geometry_msgs/msg/Point` is sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Vector3 {
    /// Forward.
    pub x: f64,
    /// Left.
    pub y: f64,
    /// Up.
    pub z: f64,
}

impl<Frame> From<Point<Frame>> for Vector3 {
    fn from(Point { x, y, z, .. }: Point<Frame>) -> Self {
        Self { x, y, z }
    }
}

impl<Frame> From<Vector3> for Point<Frame> {
    fn from(Vector3 { x, y, z }: Vector3) -> Self {
        Self::new(x, y, z)
    }
}

/// `geometry_msgs/msg/Twist`. The default is standing still.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Twist {
    /// In metres a second.
    pub linear: Vector3,
    /// In radians a second; `z` turns to the left.
    pub angular: Vector3,
}

impl Twist {
    /// A velocity on the floor: forward in metres a second, and turning left in radians a second.
    pub fn planar(speed: f64, turn_rate: f64) -> Self {
        Self {
            linear: Vector3 { x: speed, ..Vector3::default() },
            angular: Vector3 { z: turn_rate, ..Vector3::default() },
        }
    }
}

/// `geometry_msgs/msg/Pose`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pose {
    /// In metres.
    pub position: Vector3,
    /// A quaternion's x, y, z and w.
    pub orientation: [f64; 4],
}

impl Default for Pose {
    fn default() -> Self {
        BodyPose::ORIGIN.into()
    }
}

impl From<BodyPose> for Pose {
    fn from(BodyPose { position, orientation }: BodyPose) -> Self {
        Self { position: position.into(), orientation }
    }
}

impl From<Pose> for BodyPose {
    fn from(Pose { position, orientation }: Pose) -> Self {
        Self { position: position.into(), orientation }
    }
}

/// `nav_msgs/msg/Odometry`. Clutch reads only its stamp and its pose.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Odometry {
    /// When the body was there.
    pub header: Header,
    /// The name of the body's frame.
    #[serde(deserialize_with = "text")]
    pub child_frame_id: String,
    /// The body's [`BodyPose`].
    pub pose: Pose,
    /// The covariance of the position and then the angles.
    pub pose_covariance: [[f64; 6]; 6],
    /// The velocity, in the body's frame.
    pub twist: Twist,
    /// The covariance of the linear and then the angular velocity.
    pub twist_covariance: [[f64; 6]; 6],
}

impl Odometry {
    /// The message that the body had this pose at `time`.
    pub fn new(time: Time, body_pose: BodyPose) -> Self {
        let header = Header::new(time, "odom");
        Self { header, child_frame_id: "body".into(), pose: body_pose.into(), ..Self::default() }
    }
}

/// `nav_msgs/msg/OccupancyGrid`, with the fields of its `info` flattened into it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OccupancyGrid {
    /// When it was true.
    pub header: Header,
    /// Unused.
    pub map_load_time: Stamp,
    /// A cell's side, in metres.
    pub resolution: f32,
    /// Cells along x.
    pub width: u32,
    /// Cells along y.
    pub height: u32,
    /// The outer corner of the first cell.
    pub origin: Pose,
    /// Row by row, with x running fastest.
    pub data: Vec<i8>,
}

impl OccupancyGrid {
    /// A cell that was not seen.
    pub const UNKNOWN: i8 = -1;
    /// A cell that was seen, with nothing on it.
    pub const FREE: i8 = 0;
    /// A cell with something on it.
    pub const OCCUPIED: i8 = 100;

    /// The value of the cell under a point. Outside the grid it is unknown.
    pub fn value_at<Frame>(&self, point: Point<Frame>) -> i8 {
        let index = |offset: f64, cells: u32| {
            let index = offset / f64::from(self.resolution);
            (0.0..f64::from(cells)).contains(&index).then_some(index as usize)
        };
        let corner = self.origin.position;
        let cell = index(point.x - corner.x, self.width).zip(index(point.y - corner.y, self.height));
        cell.and_then(|(x, y)| self.data.get(y * self.width as usize + x)).copied().unwrap_or(Self::UNKNOWN)
    }

    /// The middle of each cell, with its value. The grid is taken to lie along its frame's axes.
    pub fn cells<Frame>(&self) -> impl Iterator<Item = (Point<Frame>, i8)> {
        let corner = self.origin.position;
        let resolution = f64::from(self.resolution);
        let width = self.width.max(1);
        (0u32..).zip(&self.data).map(move |(index, &value)| {
            let x = (f64::from(index % width) + 0.5) * resolution;
            let y = (f64::from(index / width) + 0.5) * resolution;
            (Point::new(corner.x + x, corner.y + y, 0.0), value)
        })
    }
}

/// `sensor_msgs/msg/CompressedImage`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CompressedImage {
    /// When it was taken.
    pub header: Header,
    /// Clutch sends only `jpeg`.
    #[serde(deserialize_with = "text")]
    pub format: String,
    /// The bytes of the image file.
    #[serde(serialize_with = "bytes")]
    pub data: Vec<u8>,
}

/// `sensor_msgs/msg/JointState`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct JointState {
    /// When it was true.
    pub header: Header,
    /// The joints' names.
    pub name: Vec<Text>,
    /// For each name: radians, or metres for a joint that slides.
    pub position: Vec<f64>,
    /// Empty.
    pub velocity: Vec<f64>,
    /// Empty.
    pub effort: Vec<f64>,
}

impl FromIterator<(&'static str, f64)> for JointState {
    fn from_iter<Joints: IntoIterator<Item = (&'static str, f64)>>(joints: Joints) -> Self {
        let (name, position) =
            joints.into_iter().map(|(name, position)| (Text { data: name.into() }, position)).unzip();
        Self { name, position, ..Self::default() }
    }
}

/// `std_msgs/msg/String`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Text {
    /// The text.
    #[serde(deserialize_with = "text")]
    pub data: String,
}
