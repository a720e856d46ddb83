//! Printed markers on the walls: AprilTags of the family 36h11, hung upright.

use std::sync::LazyLock;

use apriltag::{Detection, Detector, Family, Image};
use clutch_bus::messages::{self, Header, Marker, Markers};
use clutch_geometry::{Camera, Pixel};
use clutch_image::Size;
use nalgebra::Vector3;

use crate::Frame;
use crate::line_of_sight::{camera_position, ray_through};

/// Rows that look further down than this slope show the floor, whose litter is slow to search.
const MAX_DOWNWARD_SLOPE: f64 = 0.25;
/// The last row to search is found to within this many rows.
const ROW_STEP: usize = 16;
/// The number of wrong bits that are corrected in a marker's code.
const CORRECTED_BITS: usize = 1;
/// A marker that seems to be further away than this was measured wrongly, in metres.
const MAX_RANGE: f64 = 20.0;
/// The squares along one side of a pattern, with its white margin.
const PATTERN_SIDE: usize = 10;

/// A marker's squares, row by row from the top, with its white margin; true is white.
pub type MarkerPattern = [[bool; PATTERN_SIDE]; PATTERN_SIDE];

/// The pattern of each marker, by its id. Its black square is 8 of the pattern's 10 squares across.
#[allow(unsafe_code)]
pub static MARKER_PATTERNS: LazyLock<Vec<MarkerPattern>> = LazyLock::new(|| {
    // SAFETY: the family lives until it is destroyed here, and each of its arrays has the length that it states.
    unsafe {
        let family = apriltag_sys::tag36h11_create();
        let codes = std::slice::from_raw_parts((*family).codes, (*family).ncodes as usize);
        let bit_columns = std::slice::from_raw_parts((*family).bit_x, (*family).nbits as usize);
        let bit_rows = std::slice::from_raw_parts((*family).bit_y, (*family).nbits as usize);
        let patterns = codes.iter().map(|&code| pattern_of(code, bit_columns, bit_rows)).collect();
        apriltag_sys::tag36h11_destroy(family);
        patterns
    }
});

/// `bit_columns` and `bit_rows` give the square of each bit inside the margin, from the most significant bit on.
fn pattern_of(code: u64, bit_columns: &[u32], bit_rows: &[u32]) -> MarkerPattern {
    let is_margin = |index: usize| index == 0 || index == PATTERN_SIDE - 1;
    let mut squares: MarkerPattern = std::array::from_fn(|y| std::array::from_fn(|x| is_margin(x) || is_margin(y)));
    for (bit, (&x, &y)) in bit_columns.iter().zip(bit_rows).rev().enumerate() {
        squares[y as usize + 1][x as usize + 1] = (code >> bit) & 1 == 1;
    }
    squares
}

/// Finds markers in frames. It stays on the thread that made it.
pub struct MarkerDetector {
    detector: Detector,
    side: f64,
}

impl MarkerDetector {
    /// For markers whose black square is `side` metres across.
    pub fn new(side: f64) -> Self {
        let builder = Detector::builder().add_family_bits(Family::tag_36h11(), CORRECTED_BITS);
        let mut detector = builder.build().expect("a detector with a family can be built");
        detector.set_decimation(1.0);
        Self { detector, side }
    }

    /// The markers of a frame, if it has a camera and a body pose, and there are any.
    pub fn detect(&mut self, frame: &Frame) -> Option<Markers> {
        let camera = frame.camera?;
        let body_pose = frame.body_pose?;
        let mut markers = Vec::new();
        for detection in self.search(frame, rows_to_search(&camera, frame.size())?) {
            if let Some(centre) = locate_centre(&camera, detection.corners(), self.side) {
                let [x, y, z] = centre.into();
                markers.push(Marker { id: detection.id() as u32, position: messages::Vector3 { x, y, z } });
            }
        }
        if markers.is_empty() {
            return None;
        }
        Some(Markers { header: Header::new(frame.captured, "ground"), pose: body_pose.into(), markers })
    }

    /// The corners of one marker anywhere in a frame, anticlockwise.
    pub fn corners(&mut self, frame: &Frame, id: u32) -> Option<[Pixel; 4]> {
        let detection =
            self.search(frame, frame.size().height).into_iter().find(|detection| detection.id() == id as usize)?;
        Some(detection.corners().map(|[x, y]| Pixel { x, y }))
    }

    /// Searches so many rows from the top.
    fn search(&mut self, frame: &Frame, rows: usize) -> Vec<Detection> {
        let pixels = frame.pixels();
        let width = frame.size().width;
        let Ok(mut grey) = Image::zeros_with_stride(width, rows, width) else { return Vec::new() };
        for (y, row) in grey.as_slice_mut().chunks_exact_mut(width).enumerate() {
            for (x, luma) in row.iter_mut().enumerate() {
                *luma = pixels.luma(x, y);
            }
        }
        self.detector.detect(&grey)
    }
}

/// The number of rows, from the top, that may show a wall.
pub(crate) fn rows_to_search(camera: &Camera, size: Size) -> Option<usize> {
    let may_show_wall = |row: &usize| {
        ray_through(camera, [size.width as f32 / 2.0, *row as f32]).is_some_and(|ray| -ray.z < MAX_DOWNWARD_SLOPE)
    };
    (ROW_STEP..=size.height).rev().step_by(ROW_STEP).find(may_show_wall)
}

/// A marker's centre in the ground frame.
///
/// Two of its edges are upright and of known length. So the slopes of the rays to the ends of such an edge give its
/// distance, from whatever side it is seen.
fn locate_centre(camera: &Camera, corners: [[f64; 2]; 4], side: f64) -> Option<Vector3<f64>> {
    // Each ray is scaled to a level length of 1, so that its z is its slope.
    let ray_to = |[x, y]: [f64; 2]| ray_through(camera, [x as f32, y as f32]).map(|ray| ray / ray.xy().norm());
    let [a, b, c, d] = corners.map(ray_to);
    let [a, b, c, d] = [a?, b?, c?, d?];
    let midpoint = |start: Vector3<f64>, end: Vector3<f64>| (start + end) / 2.0 * side / (start.z - end.z).abs();
    // The marker may hang any of four ways up.
    let is_first_edge_upright = (a.z - b.z).abs() > (b.z - c.z).abs();
    let sum = if is_first_edge_upright { midpoint(a, b) + midpoint(c, d) } else { midpoint(b, c) + midpoint(d, a) };
    let centre = camera_position(camera) + sum / 2.0;
    (centre.norm() < MAX_RANGE).then_some(centre)
}
