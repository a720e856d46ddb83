//! The keys, each with the type of its messages.

use std::marker::PhantomData;

use crate::messages::{
    BaseStatus, Command, Grasp, Health, JointState, Markers, OccupancyGrid, Odometry, Overview, Sightings, Snapshot,
    Status, Teleop, Tracks, Twist, UInt32, UnlocatedEggs, Visibility,
};

/// The eggs of each frame.
pub const EGGS: Topic<Sightings> = Topic::new("clutch/eggs", "clutch_msgs/msg/Sightings");
/// Why some of a frame's eggs have no position. It is sent just before those eggs.
pub const UNLOCATED: Topic<UnlocatedEggs> = Topic::new("clutch/unlocated", "clutch_msgs/msg/UnlocatedEggs");
/// The hens of each frame. They are sent just before its eggs.
pub const HENS: Topic<Sightings> = Topic::new("clutch/hens", "clutch_msgs/msg/Sightings");
/// Whether each frame showed anything.
pub const SIGHT: Topic<Visibility> = Topic::new("clutch/sight", "clutch_msgs/msg/Visibility");
/// The eggs and hens that are being tracked.
pub const TRACKS: Topic<Tracks> = Topic::new("clutch/tracks", "clutch_msgs/msg/Tracks");
/// The floor that each frame showed clear.
pub const FLOOR: Topic<OccupancyGrid> = Topic::new("clutch/floor", "nav_msgs/msg/OccupancyGrid");
/// Frames with their results, for viewers. The image is a JPEG copy, which is made after the network has run.
pub const SNAPSHOT: Topic<Snapshot> = Topic::new("clutch/snapshot", "clutch_msgs/msg/Snapshot");
/// The same, but only twice a second.
pub const STILL: Topic<Snapshot> = Topic::new("clutch/still", "clutch_msgs/msg/Snapshot");
/// Frames that replay exactly, for recorders. While anyone subscribes, the network sees the stored JPEG image.
/// No wildcard matches a part of a key that starts with `@`, so nobody subscribes to this by accident.
pub const EXACT_SNAPSHOT: Topic<Snapshot> = Topic::new("clutch/@record", "clutch_msgs/msg/Snapshot");
/// The body's pose.
pub const ODOMETRY: Topic<Odometry> = Topic::new("clutch/odom", "nav_msgs/msg/Odometry");
/// The positions of the body's joints.
pub const JOINTS: Topic<JointState> = Topic::new("clutch/joint_states", "sensor_msgs/msg/JointState");
/// The velocity that the controller asks of the body.
pub const CMD_VEL: Topic<Twist> = Topic::new("clutch/cmd_vel", "geometry_msgs/msg/Twist");
/// The markers on the walls.
pub const MARKERS: Topic<Markers> = Topic::new("clutch/markers", "clutch_msgs/msg/Markers");
/// What the mission asks of the gripper.
pub const GRASP: Topic<Grasp> = Topic::new("clutch/grasp", "clutch_msgs/msg/Grasp");
/// The last of those requests that the gripper has finished.
pub const GRASPED: Topic<UInt32> = Topic::new("clutch/grasped", "std_msgs/msg/UInt32");
/// Another body's battery and faults.
pub const BASE: Topic<BaseStatus> = Topic::new("clutch/base", "clutch_msgs/msg/BaseStatus");
/// What the mission is doing.
pub const STATUS: Topic<Status> = Topic::new("clutch/status", "clutch_msgs/msg/Status");
/// The status, with the mission's outcome, the basket and the battery.
pub const OVERVIEW: Topic<Overview> = Topic::new("clutch/overview", "clutch_msgs/msg/Overview");
/// The pen's floor and obstacles, as the controller now takes them to be.
pub const MAP: Topic<OccupancyGrid> = Topic::new("clutch/map", "nav_msgs/msg/OccupancyGrid");
/// The velocity that a person asks for.
pub const TELEOP: Topic<Teleop> = Topic::new("clutch/teleop", "clutch_msgs/msg/Teleop");
/// The health of perception and of the controller.
pub const HEALTH: Topic<Health> = Topic::new("clutch/health", "clutch_msgs/msg/Health");
/// Orders for the controller. They are queries, which a [`crate::messages::Receipt`] answers.
pub const COMMAND: Topic<Command> = Topic::new("clutch/command", "clutch_msgs/msg/Command");

/// A zenoh key that carries messages of type `M`.
#[derive(Debug)]
pub struct Topic<M> {
    key: &'static str,
    type_name: &'static str,
    message: PhantomData<fn() -> M>,
}

impl<M> Topic<M> {
    /// A key, with the name that ROS 2 has for `M`.
    pub const fn new(key: &'static str, type_name: &'static str) -> Self {
        Self { key, type_name, message: PhantomData }
    }

    /// The key, such as `clutch/eggs`.
    pub const fn key(&self) -> &'static str {
        self.key
    }

    /// The type's name, such as `clutch_msgs/msg/Sightings`.
    pub const fn type_name(&self) -> &'static str {
        self.type_name
    }

    /// The type's definition and those of all types within it, as a recording embeds them.
    pub fn definition(&self) -> String {
        crate::definitions::with_dependencies(self.type_name)
    }
}
