//! A body's links as URDF, which RViz and Foxglove draw.

use clutch_control::body::links::{Cylinder, Link, Motion};
use glam::{DAffine3, DQuat, DVec3, EulerRot};

use crate::frames::Frames;

/// No name in it comes from a user, so none needs escaping.
pub(crate) fn describe(links: &[Link], frames: &Frames) -> String {
    let root = frames.link(None);
    let links: String = links.iter().map(|link| describe_link(link, frames)).collect();
    format!(
        r#"<?xml version="1.0"?>
<robot name="clutch">
  <material name="grey"><color rgba="0.7 0.7 0.75 1"/></material>
  <link name="{root}"/>
{links}</robot>
"#
    )
}

fn describe_link(link: &Link, frames: &Frames) -> String {
    let name = frames.link(Some(link.joint));
    let parent = frames.link(link.parent);
    let visuals: String = link.shapes.iter().map(describe_shape).collect();
    let axis = |axis: &DVec3| format!(r#"<axis xyz="{}"/>"#, numbers(*axis));
    // URDF requires the last two, and takes 0 for not known.
    let limit = |range: &std::ops::RangeInclusive<f64>| {
        format!(r#"<limit lower="{:.6}" upper="{:.6}" effort="0" velocity="0"/>"#, range.start(), range.end())
    };
    let (kind, motion) = match &link.motion {
        Motion::Fixed => ("fixed", String::new()),
        Motion::Revolute(direction, range) => ("revolute", axis(direction) + &limit(range)),
        Motion::Continuous(direction) => ("continuous", axis(direction)),
        Motion::Prismatic(direction, range) => ("prismatic", axis(direction) + &limit(range)),
    };
    let joint = link.joint;
    let origin = origin(link.origin);
    format!(
        r#"  <link name="{name}">{visuals}</link>
  <joint name="{joint}" type="{kind}"><parent link="{parent}"/><child link="{name}"/>{origin}{motion}</joint>
"#
    )
}

/// URDF's cylinder lies along z, around its origin.
fn describe_shape(&Cylinder { ends: [start, end], radius }: &Cylinder) -> String {
    let rotation = DQuat::from_rotation_arc(DVec3::Z, (end - start).normalize_or(DVec3::Z));
    let origin = origin(DAffine3::from_rotation_translation(rotation, start.midpoint(end)));
    let geometry = format!(r#"<cylinder radius="{radius:.6}" length="{:.6}"/>"#, start.distance(end));
    format!(r#"<visual>{origin}<geometry>{geometry}</geometry><material name="grey"/></visual>"#)
}

fn origin(pose: DAffine3) -> String {
    let (yaw, pitch, roll) = DQuat::from_affine3(&pose).to_euler(EulerRot::ZYX);
    format!(r#"<origin xyz="{}" rpy="{}"/>"#, numbers(pose.translation), numbers(DVec3::new(roll, pitch, yaw)))
}

fn numbers(DVec3 { x, y, z }: DVec3) -> String {
    format!("{x:.6} {y:.6} {z:.6}")
}
