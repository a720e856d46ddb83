//! What really happens in a simulated mission, for the viewer and for tests.

use clutch_bus::messages::Status;
use clutch_geometry::BodyPose;
use glam::{Quat, Vec2, Vec3A};

use super::{DetectionStats, Stage};
use crate::coop::Solid;
use crate::physics::EggState;
use crate::render::Ovoid;
use crate::skeleton::Skeleton;

/// What has really happened so far.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    /// The number of eggs that were laid.
    pub eggs: usize,
    /// The number that the robot could have got, by its dimensions alone.
    pub reachable: usize,
    /// The number that came into the basket unbroken.
    pub collected: usize,
    /// How each broken egg broke.
    pub broken: Vec<&'static str>,
    /// The number of times that a part of the robot moved into a hen.
    pub hen_contacts: u32,
    /// How many of those were with a hen that had been in view within the last 3 seconds.
    pub seen_hen_contacts: u32,
    /// The number of times that the robot struck a wall or furniture.
    pub obstacle_contacts: u32,
    /// When and where each contact with a hen happened.
    pub contacts: Vec<String>,
    /// The number of times that the robot fell.
    pub falls: u32,
    /// The time since the robot was switched on for this walk.
    pub seconds: f64,
    /// How well the network did. It is all zeros if the network is modelled.
    pub network: DetectionStats,
}

impl Outcome {
    /// The outcomes of several missions, added up.
    pub fn total(outcomes: &[Self]) -> Self {
        let mut total = Self::default();
        for outcome in outcomes {
            total.eggs += outcome.eggs;
            total.collected += outcome.collected;
            total.broken.extend_from_slice(&outcome.broken);
            total.hen_contacts += outcome.hen_contacts;
            total.contacts.extend_from_slice(&outcome.contacts);
            total.reachable += outcome.reachable;
            total.seen_hen_contacts += outcome.seen_hen_contacts;
            total.obstacle_contacts += outcome.obstacle_contacts;
            total.falls += outcome.falls;
            total.seconds += outcome.seconds;
            total.network.merge(&outcome.network);
        }
        total
    }
}

/// One moment of a simulation, for drawing: the coop as it is, and as the controller sees it.
#[derive(Clone, Debug)]
pub struct SimulationState {
    /// Which walk this is. Some of the furniture stands elsewhere in each.
    pub stage: Stage,
    /// The corners of the walls, in metres.
    pub outline: Vec<Vec2>,
    /// The parts of the furniture that are boxes.
    pub boxes: Vec<Part>,
    /// The parts that are round. Their axis is z.
    pub cylinders: Vec<Part>,
    /// The robot and the eggs.
    pub truth: GroundTruth,
    /// The larger parts of all hens, which are ellipsoids.
    pub hen_parts: Vec<Part>,
    /// The corners of the walls on the robot's own map, if it has made one.
    pub mapped_outline: Vec<Vec2>,
    /// Where the controller takes itself to be, and then the way that it means to go.
    pub path: Vec<Vec2>,
    /// The eggs that it has found, and still means to collect.
    pub waiting_eggs: Vec<Vec2>,
    /// The controller's last status. Its positions are in the robot's own frame of the pen.
    pub status: Status,
}

/// One part of a hen or of furniture, in the pen's frame.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    /// In metres.
    pub centre: Vec3A,
    /// Half of its size along its own axes, in metres.
    pub half_size: Vec3A,
    /// From its own axes to the pen's.
    pub rotation: Quat,
    /// Red, green and blue.
    pub colour: [u8; 3],
}

impl Part {
    pub(super) fn of_ovoid(ovoid: &Ovoid) -> Self {
        Self { centre: ovoid.centre, half_size: ovoid.radii, rotation: ovoid.rotation, colour: ovoid.base_colour() }
    }

    pub(super) fn of_solid(solid: &Solid) -> Self {
        let colour = (solid.paint.colour * 255.0).to_array().map(|level| level as u8);
        Self { centre: solid.centre(), half_size: solid.half_size(), rotation: solid.rotation(), colour }
    }
}

/// Where the robot and the eggs really are.
#[derive(Clone, Debug)]
pub struct GroundTruth {
    /// The pose of the robot's body.
    pub body_pose: BodyPose,
    /// The robot's joints.
    pub robot: Skeleton,
    /// Every egg that was laid.
    pub eggs: Vec<EggState>,
}
