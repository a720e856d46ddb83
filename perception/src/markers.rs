//! Printed markers on the walls: AprilTags of the family 36h11, hung upright.

use std::sync::LazyLock;
use std::time::Duration;

use apriltag::{Detector, Family, Image};
use clutch_bus::Time;
use clutch_bus::messages::{Header, Marker, Markers};
use clutch_geometry::Camera;
use nalgebra::Vector3;

use crate::Frame;
use crate::sightline::{ray, vector};

/// Walking drifts slowly, and a search takes as long as the network.
const INTERVAL: Duration = Duration::from_millis(280);
/// Rows that look further down than this slope show floor, whose litter is slow to search.
const STEEPEST: f64 = 0.25;

/// A marker's squares, row by row from the top, with its white margin; true is white.
pub type Pattern = [[bool; 10]; 10];

/// The pattern of each marker, by its number. Its black square is 8 of those 10 across.
#[allow(unsafe_code)]
pub static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    // SAFETY: the family lives until it is destroyed here, and each of its arrays has the length that it states.
    unsafe {
        let family = apriltag_sys::tag36h11_create();
        let codes = std::slice::from_raw_parts((*family).codes, (*family).ncodes as usize);
        let [xs, ys] =
            [(*family).bit_x, (*family).bit_y].map(|at| std::slice::from_raw_parts(at, (*family).nbits as usize));
        let pattern = |code: &u64| {
            let mut squares: Pattern = std::array::from_fn(|y| std::array::from_fn(|x| x % 9 == 0 || y % 9 == 0));
            for (bit, (&x, &y)) in xs.iter().zip(ys).rev().enumerate() {
                squares[y as usize + 1][x as usize + 1] = code >> bit & 1 == 1;
            }
            squares
        };
        let all = codes.iter().map(pattern).collect();
        apriltag_sys::tag36h11_destroy(family);
        all
    }
});

/// Finds markers in a few frames each second. It stays on the thread that made it.
pub struct MarkerFinder {
    detector: Detector,
    side: f64,
    last: Option<Time>,
}

impl MarkerFinder {
    /// For markers whose black square is `side` metres across.
    pub fn new(side: f64) -> Self {
        let detector = Detector::builder().add_family_bits(Family::tag_36h11(), 1).build();
        let mut detector = detector.expect("a detector with a family can be built");
        detector.set_decimation(1.0);
        Self { detector, side, last: None }
    }

    /// The markers of a frame, if it is time to look, the frame has a camera and a stance, and there are any.
    pub fn look(&mut self, frame: &Frame) -> Option<Markers> {
        let (camera, stance) = frame.camera.zip(frame.stance)?;
        if self.last.is_some_and(|last| frame.moment().0.abs_diff(last.0) < INTERVAL) {
            return None;
        }
        self.last = Some(frame.moment());
        let (pixels, size) = (frame.pixels(), frame.size());
        let is_high =
            |row: &usize| ray(&camera, [size.width as f32 / 2.0, *row as f32]).is_some_and(|ray| -ray.z < STEEPEST);
        let rows = (16..=size.height).rev().step_by(16).find(is_high)?;
        let mut image = Image::zeros_with_stride(size.width, rows, size.width).ok()?;
        for (y, row) in image.as_slice_mut().chunks_exact_mut(size.width).enumerate() {
            row.iter_mut().enumerate().for_each(|(x, level)| *level = pixels.luma(x, y));
        }
        let place = |found: &apriltag::Detection| {
            let [x, y, z] = middle(&camera, found.corners(), self.side)?.into();
            Some(Marker { id: found.id() as u32, position: clutch_bus::messages::Vector3 { x, y, z } })
        };
        let markers: Vec<Marker> = self.detector.detect(&image).iter().filter_map(place).collect();
        (!markers.is_empty()).then(|| Markers {
            header: Header::new(frame.captured, "ground"),
            pose: stance.into(),
            markers,
        })
    }
}

/// Two of its edges are upright and of known length, so each one's slopes give its distance, from any side.
fn middle(camera: &Camera, corners: [[f64; 2]; 4], side: f64) -> Option<Vector3<f64>> {
    let [a, b, c, d] = corners.map(|corner| ray(camera, corner.map(|at| at as f32)).map(|ray| ray / ray.xy().norm()));
    let [a, b, c, d] = [a?, b?, c?, d?];
    // It may hang any of four ways up.
    let edges = if (a.z - b.z).abs() > (b.z - c.z).abs() { [(a, b), (c, d)] } else { [(b, c), (d, a)] };
    let [one, other] = edges.map(|(end, other_end)| (end + other_end) / 2.0 * side / (end.z - other_end.z).abs());
    Some(vector(camera.ground_from_optical.origin()) + (one + other) / 2.0).filter(|middle| middle.norm() < 20.0)
}

impl std::fmt::Debug for MarkerFinder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("MarkerFinder").field("side", &self.side).finish_non_exhaustive()
    }
}
