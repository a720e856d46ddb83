//! A simulated mission as rerun's shapes: the coop as it is, and the controller's plan over it.

use clutch_bus::messages::{Status, Vector3};
use clutch_picture::class_colour;
use glam::{Vec2, Vec3A};
use rerun::{
    Boxes3D, Color, Ellipsoids3D, FillMode, LineStrips3D, Points3D, Quaternion, RecordingStream, RecordingStreamResult,
    TextDocument, ViewCoordinates,
};

use super::layout::{PEN, STATE};
use crate::Tableau;

const WALL_HEIGHT: f32 = 0.05;

pub(super) fn walls(stream: &RecordingStream, far: Vec2) -> RecordingStreamResult<()> {
    stream.log_static(PEN, &ViewCoordinates::FLU())?;
    let floor =
        Boxes3D::from_mins_and_sizes([[0.0, 0.0, -0.012]], [[far.x, far.y, 0.005]]).with_fill_mode(FillMode::Solid);
    stream.log_static(format!("{PEN}/floor"), &floor.with_colors([Color::from_rgb(92, 78, 52)]))?;
    let walls = Boxes3D::from_mins_and_sizes([[0.0; 3]], [[far.x, far.y, WALL_HEIGHT]]);
    stream.log_static(format!("{PEN}/walls"), &walls.with_colors([Color::from_rgb(170, 140, 100)]))
}

pub(super) fn tableau(
    stream: &RecordingStream,
    Tableau { truth, hens, status, .. }: &Tableau,
) -> RecordingStreamResult<()> {
    let (robot, blue) = (&truth.robot, [Color::from_rgb(90, 160, 255)]);
    let limbs = robot.legs.iter().map(|leg| leg.to_vec());
    let arm = robot.arm.into_iter().flat_map(|(joints, [left, right])| {
        [joints.to_vec(), vec![left, left.with_z(joints[2].z), right.with_z(joints[2].z), right]]
    });
    let limbs =
        LineStrips3D::new(limbs.chain(arm).map(|points| points.into_iter().map(<[f32; 3]>::from).collect::<Vec<_>>()));
    stream
        .log(format!("{PEN}/robot/limbs"), &limbs.with_radii([0.008]).with_colors([Color::from_rgb(215, 225, 240)]))?;
    let middle = robot.trunk.iter().sum::<Vec3A>() / 4.0 - Vec3A::Z * 0.035;
    let size = [robot.trunk[0].distance(robot.trunk[3]), robot.trunk[0].distance(robot.trunk[1]), 0.07];
    let trunk =
        Boxes3D::from_centers_and_sizes([middle.to_array()], [size]).with_fill_mode(FillMode::Solid).with_colors(blue);
    stream.log(
        format!("{PEN}/robot/trunk"),
        &trunk.with_quaternions([Quaternion::from_xyzw(truth.stance.orientation.map(|part| part as f32))]),
    )?;

    let eggs = truth.eggs.iter().filter(|egg| egg.middle.z > 0.0);
    let halves = eggs.clone().map(|egg| [egg.size[1], egg.size[0], egg.size[0]].map(|side| side / 2.0));
    let shapes = Ellipsoids3D::from_centers_and_half_sizes(eggs.clone().map(|egg| egg.middle.to_array()), halves)
        .with_fill_mode(FillMode::Solid);
    let colours = eggs
        .clone()
        .map(|egg| if egg.broken.is_some() { Color::from_rgb(255, 40, 40) } else { Color::from_rgb(255, 240, 215) });
    stream.log(
        format!("{PEN}/eggs"),
        &shapes.with_colors(colours).with_quaternions(eggs.map(|egg| Quaternion::from_xyzw(egg.turn.to_array()))),
    )?;

    let mut parts = Vec::new();
    hens.iter().for_each(|hen| hen.looks.build(hen.pose, 0, &mut parts));
    parts.retain(|part| part.radii.max_element() > 0.01);
    let shapes = Ellipsoids3D::from_centers_and_half_sizes(
        parts.iter().map(|part| part.centre.to_array()),
        parts.iter().map(|part| part.radii.to_array()),
    );
    let shapes = shapes.with_quaternions(parts.iter().map(|part| Quaternion::from_xyzw(part.turn.to_array())));
    stream.log(
        format!("{PEN}/hens"),
        &shapes.with_fill_mode(FillMode::Solid).with_colors(parts.iter().map(|part| Color::from(part.plain_colour()))),
    )?;
    plan(stream, status)
}

fn plan(stream: &RecordingStream, status: &Status) -> RecordingStreamResult<()> {
    let (on_floor, green) = (|at: &Vector3| [at.x as f32, at.y as f32, 0.004], [Color::from(class_colour(2))]);
    let way: Vec<[f32; 3]> = [&status.pose.position].into_iter().chain(&status.plan).map(on_floor).collect();
    stream.log(
        format!("{PEN}/plan"),
        &LineStrips3D::new([way]).with_radii([0.006]).with_colors([Color::from_rgb(255, 210, 60)]),
    )?;
    let waiting = status.eggs.iter().filter(|egg| egg.fate == "waiting").map(|egg| on_floor(&egg.position));
    stream.log(
        format!("{PEN}/found"),
        &Points3D::new(waiting.map(|[x, y, _]| [x, y, 0.08])).with_radii([0.012]).with_colors(green),
    )?;
    let collected = status.eggs.iter().filter(|egg| egg.fate == "collected").count();
    let reason = if status.reason.is_empty() { String::new() } else { format!(", holding still: {}", status.reason) };
    stream.log(
        STATE,
        &TextDocument::new(format!("{}{reason}\n{} found, {collected} collected", status.state, status.eggs.len())),
    )
}
