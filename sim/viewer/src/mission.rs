//! Draws a simulated mission: the coop as it is, with the controller's plan over it.

use clutch_bus::messages::Status;
use clutch_sim::{EggState, GroundTruth, Part, SimulationState, Skeleton, Stage};
use glam::{Vec2, Vec3A};
use re_sdk::{RecordingStream, RecordingStreamResult};
use re_sdk_types::archetypes::{
    Boxes3D, Cylinders3D, Ellipsoids3D, LineStrips3D, Points3D, TextDocument, ViewCoordinates,
};
use re_sdk_types::components::{Color, FillMode};
use re_sdk_types::datatypes::Quaternion;

use crate::layout::{PEN, STATUS};
use crate::palette::{self, EGG_CLASS};

// All of these are in metres.
const WALL_HEIGHT: f32 = 0.05;
const TRUNK_THICKNESS: f32 = 0.07;
const PATH_HEIGHT: f32 = 0.004;
const FOUND_EGG_MARK_HEIGHT: f32 = 0.08;

/// Logs the floor, the walls, the furniture and the robot's map, which change only from one stage to the next.
pub(crate) fn log_pen(stream: &RecordingStream, state: &SimulationState) -> RecordingStreamResult<()> {
    let SimulationState { outline, boxes, cylinders, .. } = state;
    stream.log_static(PEN, &ViewCoordinates::FLU())?;
    // The pen is a rectangle or an L, so the rectangles from the origin to its corners cover it.
    let sizes = outline.iter().filter(|corner| corner.min_element() > 0.0).map(|corner| [corner.x, corner.y, 0.005]);
    let floor = Boxes3D::from_mins_and_sizes(sizes.clone().map(|_| [0.0, 0.0, -0.012]), sizes)
        .with_fill_mode(FillMode::Solid)
        .with_colors([palette::LITTER]);
    stream.log_static(format!("{PEN}/floor"), &floor)?;
    let ring = |corners: &[Vec2], z: f32| at_height(corners.iter().chain(corners.first()), z);
    let mapped = LineStrips3D::new([ring(&state.mapped_outline, PATH_HEIGHT)]).with_radii([0.004]);
    stream.log(format!("{PEN}/map"), &mapped.with_colors([palette::PATH]))?;
    let walls = LineStrips3D::new([ring(outline, 0.0), ring(outline, WALL_HEIGHT)]).with_colors([palette::WALL]);
    stream.log_static(format!("{PEN}/walls"), &walls)?;

    let boxes = Boxes3D::from_centers_and_half_sizes(centres(boxes), half_sizes(boxes))
        .with_quaternions(rotations(boxes))
        .with_fill_mode(FillMode::Solid)
        .with_colors(colours(boxes));
    stream.log(format!("{PEN}/furniture/boxes"), &boxes)?;
    let lengths = cylinders.iter().map(|part| 2.0 * part.half_size.z);
    let cylinders = Cylinders3D::from_lengths_and_radii(lengths, cylinders.iter().map(|part| part.half_size.x))
        .with_centers(centres(cylinders))
        .with_quaternions(rotations(cylinders))
        .with_fill_mode(FillMode::Solid)
        .with_colors(colours(cylinders));
    stream.log(format!("{PEN}/furniture/cylinders"), &cylinders)
}

fn centres(parts: &[Part]) -> impl Iterator<Item = [f32; 3]> {
    parts.iter().map(|part| part.centre.to_array())
}

fn half_sizes(parts: &[Part]) -> impl Iterator<Item = [f32; 3]> {
    parts.iter().map(|part| part.half_size.to_array())
}

fn rotations(parts: &[Part]) -> impl Iterator<Item = Quaternion> {
    parts.iter().map(|part| Quaternion::from_xyzw(part.rotation.to_array()))
}

fn colours(parts: &[Part]) -> impl Iterator<Item = Color> {
    parts.iter().map(|part| Color::from(part.colour))
}

pub(crate) fn log_state(stream: &RecordingStream, state: &SimulationState) -> RecordingStreamResult<()> {
    stream.log(format!("{PEN}/robot/limbs"), &limbs(&state.truth.robot))?;
    stream.log(format!("{PEN}/robot/trunk"), &trunk(&state.truth))?;
    stream.log(format!("{PEN}/eggs"), &eggs(&state.truth.eggs))?;
    stream.log(format!("{PEN}/hens"), &hens(&state.hen_parts))?;
    stream.log(format!("{PEN}/plan"), &planned_path(&state.path))?;
    stream.log(format!("{PEN}/found"), &waiting_eggs(&state.waiting_eggs))?;
    stream.log(STATUS, &summary(state.stage, &state.status))
}

fn limbs(robot: &Skeleton) -> LineStrips3D {
    let strip = |points: &[Vec3A]| -> Vec<[f32; 3]> { points.iter().map(|point| point.to_array()).collect() };
    let mut strips: Vec<Vec<[f32; 3]>> = robot.legs.iter().map(|leg| strip(leg)).collect();
    let outlines = robot.outlines.iter().chain([&robot.bumper]);
    strips.extend(outlines.filter_map(|outline| Some(strip(&[outline, outline.get(..1)?].concat()))));
    if let Some(arm) = robot.arm {
        let above = |pad: Vec3A| arm.palm.unwrap_or(pad.with_z(arm.wrist.z));
        strips.push(strip(&[arm.shoulder, arm.elbow, arm.wrist, arm.palm.unwrap_or(arm.wrist)]));
        strips.push(strip(&[arm.left_pad, above(arm.left_pad), above(arm.right_pad), arm.right_pad]));
    }
    LineStrips3D::new(strips).with_radii([0.008]).with_colors([palette::LIMB])
}

fn trunk(truth: &GroundTruth) -> Boxes3D {
    let [front_left, front_right, _, rear_left] = truth.robot.trunk;
    let centre = truth.robot.centre() - Vec3A::Z * (TRUNK_THICKNESS / 2.0);
    let size = [front_left.distance(rear_left), front_left.distance(front_right), TRUNK_THICKNESS];
    Boxes3D::from_centers_and_sizes([centre.to_array()], [size])
        .with_quaternions([Quaternion::from_xyzw(truth.body_pose.orientation.map(|component| component as f32))])
        .with_fill_mode(FillMode::Solid)
        .with_colors([palette::TRUNK])
}

fn eggs(eggs: &[EggState]) -> Ellipsoids3D {
    // The base on wheels puts the eggs that it has collected below the floor.
    let visible = || eggs.iter().filter(|egg| egg.centre.z > 0.0);
    let centres = visible().map(|egg| egg.centre.to_array());
    let half_sizes = visible().map(|egg| [egg.size.length / 2.0, egg.size.width / 2.0, egg.size.width / 2.0]);
    Ellipsoids3D::from_centers_and_half_sizes(centres, half_sizes)
        .with_quaternions(visible().map(|egg| Quaternion::from_xyzw(egg.rotation.to_array())))
        .with_fill_mode(FillMode::Solid)
        .with_colors(visible().map(|egg| if egg.broken.is_some() { palette::BROKEN_EGG } else { palette::WHOLE_EGG }))
}

fn hens(parts: &[Part]) -> Ellipsoids3D {
    Ellipsoids3D::from_centers_and_half_sizes(centres(parts), half_sizes(parts))
        .with_quaternions(rotations(parts))
        .with_fill_mode(FillMode::Solid)
        .with_colors(colours(parts))
}

fn planned_path(path: &[Vec2]) -> LineStrips3D {
    LineStrips3D::new([at_height(path, PATH_HEIGHT)]).with_radii([0.006]).with_colors([palette::PATH])
}

/// A mark above each egg that the controller has found and still means to collect.
fn waiting_eggs(eggs: &[Vec2]) -> Points3D {
    Points3D::new(at_height(eggs, FOUND_EGG_MARK_HEIGHT))
        .with_radii([0.012])
        .with_colors([palette::of_class(EGG_CLASS)])
}

fn summary(stage: Stage, status: &Status) -> TextDocument {
    let reason = if status.reason.is_empty() { String::new() } else { format!(", holding still: {}", status.reason) };
    let progress = match stage {
        Stage::Mapping => "it maps the coop".into(),
        Stage::Collecting => format!("{} found, {} collected", status.eggs.len(), status.collected()),
    };
    TextDocument::new(format!("{}{reason}\n{progress}", status.state))
}

fn at_height<'a>(points: impl IntoIterator<Item = &'a Vec2>, z: f32) -> Vec<[f32; 3]> {
    points.into_iter().map(|point| [point.x, point.y, z]).collect()
}
