//! The types of ROS 2 that only its tools read, and the name of each type that goes to ROS.
#![allow(missing_docs, reason = "ROS 2 documents their fields")]

use clutch_geometry::BodyPose;
use serde::{Deserialize, Serialize};

use crate::messages::{
    CompressedImage, Grasp, Header, JointState, OccupancyGrid, Odometry, Pose, Sightings, Stamp, Status, Text, Tracks,
    Twist, UInt32, Vector3,
};
use crate::wire::{bytes, text};

/// A message whose type ROS 2 knows by a name.
pub trait Message {
    /// Such as `std_msgs/msg/String`.
    const TYPE_NAME: &str;
    /// Whether it is large, and must not queue ahead of other messages.
    const IS_BULKY: bool = false;
}

macro_rules! name_types {
    (bulky: $is_bulky:literal, $($type:ty = $name:literal,)*) => {
        $(impl Message for $type {
            const TYPE_NAME: &str = $name;
            const IS_BULKY: bool = $is_bulky;
        })*
    };
}

name_types! {
    bulky: true,
    CompressedImage = "sensor_msgs/msg/CompressedImage",
    Image = "sensor_msgs/msg/Image",
    OccupancyGrid = "nav_msgs/msg/OccupancyGrid",
}

name_types! {
    bulky: false,
    BatteryState = "sensor_msgs/msg/BatteryState",
    CameraInfo = "sensor_msgs/msg/CameraInfo",
    Detection2DArray = "vision_msgs/msg/Detection2DArray",
    Detection3DArray = "vision_msgs/msg/Detection3DArray",
    DiagnosticArray = "diagnostic_msgs/msg/DiagnosticArray",
    Grasp = "clutch_msgs/msg/Grasp",
    JointState = "sensor_msgs/msg/JointState",
    MarkerArray = "visualization_msgs/msg/MarkerArray",
    Odometry = "nav_msgs/msg/Odometry",
    Sightings = "clutch_msgs/msg/Sightings",
    Status = "clutch_msgs/msg/Status",
    Text = "std_msgs/msg/String",
    TfMessage = "tf2_msgs/msg/TFMessage",
    Tracks = "clutch_msgs/msg/Tracks",
    Twist = "geometry_msgs/msg/Twist",
    TwistStamped = "geometry_msgs/msg/TwistStamped",
    UInt32 = "std_msgs/msg/UInt32",
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Image {
    pub header: Header,
    pub height: u32,
    pub width: u32,
    #[serde(deserialize_with = "text")]
    pub encoding: String,
    pub is_bigendian: u8,
    pub step: u32,
    #[serde(serialize_with = "bytes")]
    pub data: Vec<u8>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CameraInfo {
    pub header: Header,
    pub calibration: Calibration,
}

/// All fields of a [`CameraInfo`] after its header. The default is what a camera says that was never calibrated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    pub height: u32,
    pub width: u32,
    #[serde(deserialize_with = "text")]
    pub distortion_model: String,
    /// The distortion coefficients.
    pub d: Vec<f64>,
    /// The camera matrix of the raw image, row by row.
    pub k: [f64; 9],
    /// The turn that lines a stereo pair up. A mount describes the images that are replayed, and so includes it.
    pub r: [f64; 9],
    /// The projection matrix of the rectified image, row by row.
    pub p: [f64; 12],
    pub binning: [u32; 2],
    pub roi: RegionOfInterest,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct RegionOfInterest {
    pub x_offset: u32,
    pub y_offset: u32,
    pub height: u32,
    pub width: u32,
    pub do_rectify: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct TwistStamped {
    pub header: Header,
    pub twist: Twist,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct TfMessage {
    pub transforms: Vec<TransformStamped>,
}

/// The pose of the child's frame in the header's frame. A `Transform` is sent just as a `Pose` is.
#[derive(Clone, Debug, Serialize)]
pub struct TransformStamped {
    pub header: Header,
    pub child_frame_id: String,
    pub transform: Pose,
}

impl TransformStamped {
    pub fn new(stamp: Stamp, parent: &str, child: &str, transform: impl Into<Pose>) -> Self {
        let header = Header { stamp, frame_id: parent.into() };
        Self { header, child_frame_id: child.into(), transform: transform.into() }
    }
}

impl<To, From> std::convert::From<clutch_geometry::Pose<To, From>> for Pose {
    fn from(pose: clutch_geometry::Pose<To, From>) -> Self {
        Self { position: pose.origin().into(), orientation: pose.quaternion() }
    }
}

impl Pose {
    /// Level at a position, and turned to the left by some radians.
    pub fn level(position: Vector3, heading: f64) -> Self {
        BodyPose::from_angles(position.into(), heading, 0.0, 0.0).into()
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Detection2DArray {
    pub header: Header,
    pub detections: Vec<Detection<BoundingBox2D>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Detection3DArray {
    pub header: Header,
    pub detections: Vec<Detection<BoundingBox3D>>,
}

/// `Detection2D` or `Detection3D`.
#[derive(Clone, Debug, Serialize)]
pub struct Detection<BoundingBox> {
    pub header: Header,
    pub results: Vec<Hypothesis>,
    pub bbox: BoundingBox,
    pub id: String,
}

/// `ObjectHypothesisWithPose`, with its parts flattened into it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Hypothesis {
    pub class_id: String,
    pub score: f64,
    pub pose: Pose,
    pub covariance: [[f64; 6]; 6],
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct BoundingBox2D {
    pub centre: [f64; 2],
    pub theta: f64,
    pub size: [f64; 2],
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct BoundingBox3D {
    pub centre: Pose,
    pub size: Vector3,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct MarkerArray {
    pub markers: Vec<Marker>,
}

/// Something for RViz to draw.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Marker {
    pub header: Header,
    pub namespace: String,
    pub id: i32,
    pub shape: i32,
    pub action: i32,
    pub pose: Pose,
    pub scale: Vector3,
    pub colour: [f32; 4],
    pub lifetime: Stamp,
    pub frame_locked: bool,
    pub points: Vec<Vector3>,
    pub colours: Vec<[f32; 4]>,
    pub texture_resource: String,
    pub texture: CompressedImage,
    pub uv_coordinates: Vec<[f32; 2]>,
    pub text: String,
    pub mesh_resource: String,
    pub mesh_file_name: String,
    pub mesh_file_data: Vec<u8>,
    pub mesh_use_embedded_materials: bool,
}

impl Marker {
    pub const SPHERE: i32 = 2;
    pub const CYLINDER: i32 = 3;
    /// An action. The default one adds or changes a marker.
    pub const DELETE_ALL: i32 = 3;
}

/// What is not measured is NaN.
#[derive(Clone, Debug, Default, Serialize)]
pub struct BatteryState {
    pub header: Header,
    pub voltage: f32,
    pub temperature: f32,
    pub current: f32,
    pub charge: f32,
    pub capacity: f32,
    pub design_capacity: f32,
    pub percentage: f32,
    pub power_supply_status: u8,
    pub power_supply_health: u8,
    pub power_supply_technology: u8,
    pub present: bool,
    pub cell_voltage: Vec<f32>,
    pub cell_temperature: Vec<f32>,
    pub location: String,
    pub serial_number: String,
}

impl BatteryState {
    pub const STATUS_UNKNOWN: u8 = 0;
    pub const STATUS_CHARGING: u8 = 1;
    pub const STATUS_DISCHARGING: u8 = 2;
}

#[derive(Clone, Debug, Serialize)]
pub struct DiagnosticArray {
    pub header: Header,
    pub status: Vec<DiagnosticStatus>,
}

#[derive(Clone, Debug, Serialize)]
pub struct DiagnosticStatus {
    pub level: u8,
    pub name: String,
    pub message: String,
    pub hardware_id: String,
    pub values: Vec<(&'static str, String)>,
}

impl DiagnosticStatus {
    pub const OK: u8 = 0;
    pub const WARN: u8 = 1;
    pub const ERROR: u8 = 2;
}
