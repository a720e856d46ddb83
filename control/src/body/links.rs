//! A body as a tree of links, for programs that draw it. The shapes are rough, and the joints are exact.

use std::ops::RangeInclusive;

use glam::{DAffine3, DQuat, DVec3};

use super::{ArmKind, BaseKind, BodyConfig};

/// One rigid part, with the joint that carries it.
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    /// The name of its joint, as `clutch/joint_states` has it.
    pub joint: &'static str,
    /// The joint of the link that carries it; `None` for the body itself.
    pub parent: Option<&'static str>,
    /// Its pose in its parent's frame, while its joint is at 0.
    pub origin: DAffine3,
    /// What its joint does.
    pub motion: Motion,
    /// What it looks like, in its own frame.
    pub shapes: Vec<Cylinder>,
}

/// How a link moves. Each axis is a unit vector in the link's own frame.
#[derive(Clone, Debug, PartialEq)]
pub enum Motion {
    /// It does not move.
    Fixed,
    /// It turns about an axis, between two angles.
    Revolute(DVec3, RangeInclusive<f64>),
    /// It turns about an axis without end.
    Continuous(DVec3),
    /// It slides along an axis, between two distances.
    Prismatic(DVec3, RangeInclusive<f64>),
}

/// A rod or a disc.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cylinder {
    /// The middle of each end.
    pub ends: [DVec3; 2],
    /// In metres.
    pub radius: f64,
}

impl Link {
    /// The radius of the rod that stands for a part of a limb.
    const ROD_RADIUS: f64 = 0.01;

    pub(super) fn new(joint: &'static str, parent: Option<&'static str>, position: DVec3, motion: Motion) -> Self {
        Self { joint, parent, origin: DAffine3::from_translation(position), motion, shapes: Vec::new() }
    }

    /// The same, with its frame turned.
    pub(super) fn turned(self, rotation: DQuat) -> Self {
        Self { origin: self.origin * DAffine3::from_quat(rotation), ..self }
    }

    pub(super) fn with_cylinder(mut self, ends: [DVec3; 2], radius: f64) -> Self {
        self.shapes.push(Cylinder { ends, radius });
        self
    }

    /// The same, with a rod from its joint to a point.
    pub(super) fn with_rod(self, end: DVec3) -> Self {
        self.with_cylinder([DVec3::ZERO, end], Self::ROD_RADIUS)
    }

    /// Its pose in its parent's frame, with its joint at a position.
    pub fn pose(&self, position: f64) -> DAffine3 {
        match self.motion {
            Motion::Fixed => self.origin,
            Motion::Revolute(axis, _) | Motion::Continuous(axis) => {
                self.origin * DAffine3::from_axis_angle(axis, position)
            }
            Motion::Prismatic(axis, _) => self.origin * DAffine3::from_translation(axis * position),
        }
    }
}

impl BodyConfig {
    /// The links of its base and its arm, each after its parent. A part that another program drives has none.
    pub fn links(&self) -> Vec<Link> {
        let mut links = match self.base {
            BaseKind::SpotMicro => self.spotmicro.leg_links(),
            BaseKind::LeKiwi => self.lekiwi.links(),
            BaseKind::Remote => Vec::new(),
        };
        links.extend(match self.arm {
            ArmKind::Sprung => self.spotmicro.arm_links(),
            ArmKind::So101 => self.so101.links(),
            ArmKind::Remote => Vec::new(),
        });
        links
    }
}

/// The pose of a link in the body's frame.
#[cfg(test)]
pub(super) fn pose_in_body(links: &[Link], joint: &str, positions: &[(&str, f64)]) -> DAffine3 {
    let link = links.iter().find(|link| link.joint == joint).unwrap();
    let position = positions.iter().find(|(name, _)| *name == joint).map_or(0.0, |&(_, position)| position);
    link.parent.map_or(DAffine3::IDENTITY, |parent| pose_in_body(links, parent, positions)) * link.pose(position)
}
