//! Where the robot and its parts are: odometry, joints, the tree of frames, and the robot's description.

use std::time::{Duration, Instant};

use clutch_bus::messages::{Header, JointState, Odometry, Overview, Pose, Stamp, Text, Tracks, Twist};
use clutch_bus::ros2::messages::{TfMessage, TransformStamped};
use clutch_bus::ros2::{self, Node, Publisher};
use clutch_bus::{BusError, JOINTS, ODOMETRY, Time};
use clutch_control::body::links::{Link, Motion};
use clutch_geometry::{BodyPose, Mount, World};
use glam::DAffine3;

use crate::frames::Frames;
use crate::inbox::{Event, Inbox};
use crate::urdf;

/// Odometry that is older than this says nothing of the present.
const MAX_ODOMETRY_AGE: Duration = Duration::from_secs(1);

pub(crate) struct BodyTopics {
    odometry: Publisher<Odometry>,
    joints: Publisher<JointState>,
    transforms: Publisher<TfMessage>,
    links: Vec<Link>,
    last_odometry: Option<LastOdometry>,
    /// The pen's frame is fixed to the floor too, but does not drift.
    map_from_odom: Option<clutch_geometry::Pose<World, World>>,
    _static_transforms: Publisher<TfMessage>,
    _description: Publisher<Text>,
}

#[derive(Clone, Copy)]
struct LastOdometry {
    time: Time,
    pose: BodyPose,
    received: Instant,
}

impl BodyTopics {
    pub(crate) fn new(node: &Node, frames: &Frames, links: Vec<Link>, mount: Option<Mount>) -> Result<Self, BusError> {
        let description = node.latched_publisher(&node.resolve("robot_description"))?;
        description.send(&Text { data: urdf::describe(&links, frames) });

        let stamp = ros2::date().into();
        let fixed = links.iter().filter(|link| link.motion == Motion::Fixed);
        let camera = mount.map(|mount| frames.names.camera_transform(stamp, &mount));
        let transforms = fixed.map(|link| link_transform(stamp, link, 0.0, frames)).chain(camera).collect();
        let static_transforms = node.latched_publisher(&node.resolve("/tf_static"))?;
        static_transforms.send(&TfMessage { transforms });

        Ok(Self {
            odometry: node.publisher(&node.resolve("odom"))?,
            joints: node.publisher(&node.resolve("joint_states"))?,
            transforms: node.publisher(&node.resolve("/tf"))?,
            links,
            last_odometry: None,
            map_from_odom: None,
            _static_transforms: static_transforms,
            _description: description,
        })
    }

    pub(crate) fn follow(&self, inbox: &mut Inbox) -> Result<(), BusError> {
        let wants_transforms = self.transforms.is_wanted();
        inbox.follow(
            &ODOMETRY,
            |odometry| Event::Odometry(odometry.into()),
            wants_transforms || self.odometry.is_wanted(),
        )?;
        inbox.follow(&JOINTS, Event::Joints, wants_transforms || self.joints.is_wanted())
    }

    /// Whether the frames' own poses must stand in for odometry, as in a replay.
    pub(crate) fn wants_poses(&self) -> bool {
        self.transforms.is_wanted() && self.fresh_odometry().is_none()
    }

    fn fresh_odometry(&self) -> Option<LastOdometry> {
        self.last_odometry.filter(|last| last.received.elapsed() < MAX_ODOMETRY_AGE)
    }

    pub(crate) fn publish_odometry(&mut self, odometry: &Odometry, frames: &mut Frames) {
        let pose = BodyPose::from(odometry.pose);
        if !pose.is_valid() {
            return;
        }
        let newest = LastOdometry { time: odometry.header.stamp.into(), pose, received: Instant::now() };
        let twist = self.fresh_odometry().map(|last| velocity(last, newest)).unwrap_or_default();
        self.last_odometry = Some(newest);

        let header = frames.header(&odometry.header, frames.names.world);
        self.publish_pose(header.stamp, pose, frames);
        let child_frame_id = frames.names.body.into();
        self.odometry.send_if_wanted(|| Odometry { header, child_frame_id, twist, ..odometry.clone() });
    }

    /// A frame without a pose is placed at the origin, so that RViz can still show what it saw.
    pub(crate) fn publish_frame_pose(&self, tracks: &Tracks, frames: &mut Frames) {
        if self.fresh_odometry().is_none() && (tracks.posed || self.last_odometry.is_none()) {
            self.publish_pose(frames.date(tracks.header.stamp), tracks.pose.into(), frames);
        }
    }

    fn publish_pose(&self, stamp: Stamp, pose: BodyPose, frames: &Frames) {
        let map = self.map_from_odom.map(|map_from_odom| match frames.owns_tree {
            true => TransformStamped::new(stamp, frames.map, frames.names.world, map_from_odom),
            false => TransformStamped::new(stamp, frames.names.world, frames.map, map_from_odom.inverse()),
        });
        let transforms = map.into_iter().chain(frames.names.body_transforms(stamp, pose));
        self.transforms.send_if_wanted(|| TfMessage { transforms: transforms.collect() });
    }

    /// The controller knows its place in the pen while it is at home, and from its first mission on.
    pub(crate) fn locate_map(&mut self, overview: &Overview) {
        let is_located = overview.has_pen() && (overview.at_home || overview.mission.id != 0);
        let map_from_ground = BodyPose::from(overview.status.pose).world_from_ground();
        let odometry = self.fresh_odometry().filter(|_| is_located);
        self.map_from_odom = odometry.map(|last| map_from_ground * last.pose.world_from_ground().inverse());
    }

    /// Also does the work of ROS's `robot_state_publisher`.
    pub(crate) fn publish_joints(&self, joints: JointState, frames: &mut Frames) {
        if joints.name.is_empty() {
            return;
        }
        let header = Header { stamp: frames.date(joints.header.stamp), ..Header::default() };
        self.transforms.send_if_wanted(|| {
            let transforms = joints.name.iter().zip(&joints.position).filter_map(|(name, &position)| {
                let link = self.links.iter().find(|link| link.joint == name.data)?;
                Some(link_transform(header.stamp, link, position, frames))
            });
            TfMessage { transforms: transforms.collect() }
        });
        self.joints.send_if_wanted(|| JointState { header, ..joints });
    }
}

fn link_transform(stamp: Stamp, link: &Link, position: f64, frames: &Frames) -> TransformStamped {
    TransformStamped::new(
        stamp,
        &frames.link(link.parent),
        &frames.link(Some(link.joint)),
        to_pose(link.pose(position)),
    )
}

fn to_pose(transform: DAffine3) -> Pose {
    let (_, rotation, translation) = transform.to_scale_rotation_translation();
    let [x, y, z] = translation.into();
    Pose { position: clutch_bus::messages::Vector3 { x, y, z }, orientation: rotation.into() }
}

/// The velocity over the floor, along the robot's own axes. Our odometry has none, and Nav2 needs one.
fn velocity(before: LastOdometry, after: LastOdometry) -> Twist {
    let seconds = after.time.since(before.time).as_secs_f64();
    if seconds == 0.0 {
        return Twist::default();
    }
    let step = before.pose.world_from_ground().inverse() * after.pose.world_from_ground();
    let [[cosine, sine, _], ..] = step.axes();
    let mut twist = Twist::planar(step.origin().x / seconds, sine.atan2(cosine) / seconds);
    twist.linear.y = step.origin().y / seconds;
    twist
}

#[cfg(test)]
mod tests {
    use clutch_geometry::Point;

    use super::*;

    #[test]
    fn a_velocity_is_along_the_robots_own_axes_also_where_its_heading_wraps() {
        let at = |milliseconds, x, y, heading| LastOdometry {
            time: Time(Duration::from_millis(milliseconds)),
            pose: BodyPose::from_angles(Point::new(x, y, 0.0), heading, 0.0, 0.0),
            received: Instant::now(),
        };
        let half_turn = std::f64::consts::PI;
        let Twist { linear, angular } = velocity(at(100, 1.0, 2.0, half_turn), at(200, 0.98, 2.01, 0.05 - half_turn));
        for (found, expected) in [(linear.x, 0.2), (linear.y, -0.1), (angular.z, 0.5)] {
            assert!((found - expected).abs() < 1e-9, "{found}");
        }
    }
}
