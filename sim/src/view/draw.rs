//! One frame as rerun's shapes.

use clutch_bus::messages::{EggTrack, Header, OccupancyGrid, Place, Sight, Sighting};
use clutch_geometry::{Camera, Ground, Point};
use clutch_perception::Frame;
use clutch_picture::{Bounds, Picture, Size, class_colour};
use rerun::{
    AnnotationContext, Arrows3D, Boxes2D, Boxes3D, Clear, Color, Cylinders3D, Ellipsoids3D, EncodedImage, FillMode,
    LineStrips3D, Mat3x3, Pinhole, RecordingStream, RecordingStreamResult, Rgba32, Scalars, SegmentationImage,
    Transform3D, ViewCoordinates,
};

use super::layout::{DELAYS, GROUND, PICTURE, TIMELINE};

/// Larger pictures are reduced to this, which keeps a recording small.
const LARGEST: Size = Size::new(1280, 1280);
/// The floor is drawn this far ahead and half as far to each side, in squares of [`SQUARE`]; in metres.
const FLOOR: f32 = 2.0;
const SQUARE: f32 = 0.25;
/// Something near the horizon is placed very far off, and would shrink the rest of the 3D view to a dot.
const FARTHEST: f64 = 4.0;
const HEN_HEIGHT: f32 = 0.3;

/// What is the same in every frame: the classes' colours, and the floor.
pub(super) fn surroundings(stream: &RecordingStream, classes: &[String]) -> RecordingStreamResult<()> {
    let legend = (1u8..).zip(classes).map(|(mark, name)| {
        let [red, green, blue] = class_colour(mark);
        (u16::from(mark), name.as_str(), Rgba32::from_rgb(red, green, blue))
    });
    let clear = (0, "background", Rgba32::from_unmultiplied_rgba(0, 0, 0, 0));
    stream.log_static(PICTURE, &AnnotationContext::new(legend.chain([clear])))?;

    let lines = (0..=(FLOOR / SQUARE) as u8).map(|line| f32::from(line) * SQUARE).flat_map(|at| {
        let side = FLOOR / 2.0;
        [[[at, -side, 0.0], [at, side, 0.0]], [[0.0, at - side, 0.0], [FLOOR, at - side, 0.0]]]
    });
    stream.log_static(GROUND, &ViewCoordinates::FLU())?;
    stream
        .log_static(format!("{GROUND}/floor"), &LineStrips3D::new(lines).with_colors([Color::from_rgb(110, 110, 110)]))
}

pub(super) fn frame(stream: &RecordingStream, frame: &Frame) -> RecordingStreamResult<()> {
    stream.set_time_sequence(TIMELINE, frame.sequence.cast_signed());
    picture(stream, frame)?;
    match &frame.camera {
        Some(camera) => ground(stream, frame, camera)?,
        None => stream.log(GROUND, &Clear::recursive())?,
    }
    frame
        .delays
        .in_milliseconds()
        .into_iter()
        .try_for_each(|(stage, delay)| stream.log(format!("{DELAYS}/{stage}"), &Scalars::single(delay)))
}

fn picture(stream: &RecordingStream, frame: &Frame) -> RecordingStreamResult<()> {
    let (full, mut shown) = (frame.size(), Picture::default());
    if full.area() == 0 {
        return Ok(());
    }
    frame.pixels().convert(&mut shown);
    if full.width > LARGEST.width || full.height > LARGEST.height {
        shown = shown.fitted(LARGEST);
    }
    let size = shown.size();
    let jpeg = Some(frame.jpeg.clone()).filter(|jpeg| !jpeg.is_empty() && size == full).or_else(|| shown.to_jpeg(85));
    let jpeg = jpeg.expect("a reduced picture fits in a JPEG");
    stream.log(format!("{PICTURE}/photo"), &EncodedImage::from_file_contents(jpeg))?;

    // A frame that came over the bus has its eggs and hens, and no masks.
    let found: Vec<(Bounds, f32, u8)> = if frame.detections.size() != full || frame.sight != Sight::Clear {
        let marked = |mark| move |sighting: &Sighting| (sighting.bbox.into(), sighting.score, mark);
        frame.hens.iter().map(marked(1)).chain(frame.eggs.iter().map(marked(2))).collect()
    } else {
        frame.detections.instances().iter().map(|found| (found.bounds, found.score, found.class as u8 + 1)).collect()
    };
    let bounds = || found.iter().map(|(bounds, ..)| bounds.scaled(size.width as f32 / full.width as f32));
    let boxes = Boxes2D::from_mins_and_sizes(bounds().map(|b| [b.x, b.y]), bounds().map(|b| [b.width, b.height]))
        .with_class_ids(found.iter().map(|&(_, _, mark)| u16::from(mark)))
        .with_labels(found.iter().map(|(_, score, _)| format!("{score:.2}")))
        .with_show_labels(false);
    stream.log(format!("{PICTURE}/boxes"), &boxes)?;
    if frame.detections.size() != full || frame.sight != Sight::Clear {
        return stream.log(format!("{PICTURE}/masks"), &Clear::flat());
    }
    let format = rerun::ImageFormat::segmentation([size.width as u32, size.height as u32], rerun::ChannelDatatype::U8);
    stream.log(
        format!("{PICTURE}/masks"),
        &SegmentationImage::new(frame.detections.mask(size), format).with_opacity(0.35),
    )
}

/// The floor that was seen clear, each confirmed egg with its name and its 95% ellipse, and the hens' velocities.
fn tracks(stream: &RecordingStream, frame: &Frame) -> RecordingStreamResult<()> {
    let grid = frame.floor.to_grid(Header::default());
    let clear =
        grid.cells::<Ground>().filter(|&(_, cell)| cell == OccupancyGrid::FREE).map(|(middle, _)| floats(middle));
    let tiles = Boxes3D::from_centers_and_sizes(clear, [[0.9 * grid.resolution, 0.9 * grid.resolution, 0.0]]);
    stream.log(
        format!("{GROUND}/clear"),
        &tiles.with_fill_mode(FillMode::Solid).with_colors([Color::from_rgb(48, 66, 58)]),
    )?;

    let eggs =
        || frame.egg_tracks.iter().filter(|egg| egg.confirmed && egg.position.x.hypot(egg.position.y) < FARTHEST);
    let rings = LineStrips3D::new(eggs().map(ellipse)).with_labels(eggs().map(|egg| egg.id.to_string()));
    stream.log(format!("{GROUND}/tracks"), &rings.with_colors([Color::WHITE]).with_show_labels(false))?;
    let hens =
        || frame.hen_tracks.iter().filter(|hen| hen.confirmed && hen.position.x.hypot(hen.position.y) < FARTHEST);
    let arrows = Arrows3D::from_vectors(hens().map(|hen| floats(hen.velocity.into())));
    let arrows = arrows.with_origins(hens().map(|hen| floats(hen.position.into())));
    stream.log(format!("{GROUND}/velocities"), &arrows.with_colors([Color::from(class_colour(1))]))
}

fn ellipse(egg: &EggTrack) -> Vec<[f32; 3]> {
    const SIGMAS: f64 = 2.448;
    let [xx, xy, yy] = egg.covariance;
    let on_it = |(sin, cos): (f64, f64)| {
        let (x, y) = (xx.sqrt() * cos, xy / xx.sqrt() * cos + (yy - xy * xy / xx).max(0.0).sqrt() * sin);
        floats(Point::new(egg.position.x + SIGMAS * x, egg.position.y + SIGMAS * y, egg.position.z))
    };
    (0..=24).map(|step| on_it((f64::from(step) * std::f64::consts::TAU / 24.0).sin_cos())).collect()
}

fn floats(point: Point<Ground>) -> [f32; 3] {
    <[f64; 3]>::from(point).map(|metres| metres as f32)
}

fn ground(stream: &RecordingStream, frame: &Frame, camera: &Camera) -> RecordingStreamResult<()> {
    if frame.tracked {
        tracks(stream, frame)?;
    }
    let (pose, lens) = (camera.ground_from_optical, camera.intrinsics);
    let axes = Mat3x3::from(pose.axes().map(|axis| axis.map(|part| part as f32)));
    stream.log(format!("{GROUND}/camera"), &Transform3D::from_translation_mat3x3(floats(pose.origin()), axes))?;
    let pinhole = Pinhole::from_focal_length_and_resolution(
        lens.focal().map(|f| f as f32),
        lens.resolution().map(|side| side as f32),
    );
    let pinhole =
        pinhole.with_principal_point([lens.centre().x as f32, lens.centre().y as f32]).with_image_plane_distance(0.15);
    stream.log(format!("{GROUND}/camera"), &pinhole)?;

    let places = |sightings: &[Sighting]| -> Vec<Place> {
        sightings
            .iter()
            .filter_map(Sighting::place)
            .filter(|place| place.position.distance(pose.origin()) < FARTHEST)
            .collect()
    };
    let colour = |mark| [Color::from(class_colour(mark))];
    let (eggs, hens) = (places(&frame.eggs), places(&frame.hens));
    let eggs = Ellipsoids3D::from_centers_and_radii(
        eggs.iter().map(|egg| floats(egg.position)),
        eggs.iter().map(|egg| egg.radius as f32),
    );
    stream.log(format!("{GROUND}/eggs"), &eggs.with_fill_mode(FillMode::Solid).with_colors(colour(2)))?;
    let middles = hens.iter().map(|hen| floats(hen.position)).map(|[x, y, _]| [x, y, HEN_HEIGHT / 2.0]);
    let bodies =
        Cylinders3D::from_lengths_and_radii(hens.iter().map(|_| HEN_HEIGHT), hens.iter().map(|hen| hen.radius as f32));
    stream.log(format!("{GROUND}/hens"), &bodies.with_centers(middles).with_colors(colour(1)))
}
