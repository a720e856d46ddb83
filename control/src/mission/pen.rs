//! What the mission is told of the pen.

use clutch_geometry::polygon;
use glam::{DAffine2, DVec2};

/// A pen. Its owner chooses its frame, with z up. Lengths are in metres.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Pen {
    /// The corners of the walls, in order.
    pub outline: Vec<[f64; 2]>,
    /// How far beyond the outline the walls may really stand. Those of a mapped pen are among its obstacles too.
    pub(crate) outline_tolerance: f64,
    /// The outlines of feeders, drinkers and other zones that the robot must not enter.
    pub keep_out: Vec<Vec<[f64; 2]>>,
    /// Points at which something stood when the pen was mapped. Each counts until the robot sees floor there.
    pub obstacles: Vec<[f64; 2]>,
    /// Where the robot starts and ends.
    pub home: HomePose,
    /// The printed markers on the walls.
    pub markers: Vec<PenMarker>,
    /// The side of a marker's black square.
    pub marker_side: f64,
}

/// Where the robot starts and ends, in the pen's frame.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HomePose {
    /// In metres.
    pub position: [f64; 2],
    /// In radians, to the left of the x axis.
    pub heading: f64,
}

/// A printed marker, and where it hangs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PenMarker {
    /// The number that its pattern encodes.
    pub id: u32,
    /// In the pen's frame, in metres.
    pub position: [f64; 2],
}

impl Pen {
    /// With its margin, a marker of this side just fits on A4 and on letter paper.
    pub const DEFAULT_MARKER_SIDE: f64 = 0.16;
    /// The sides that a marker may have.
    pub const MARKER_SIDES: std::ops::RangeInclusive<f64> = 0.03..=1.0;
    /// The longest side that a pen may have, in metres. The time and the memory for a plan grow with the area.
    pub const MAX_SIDE: f64 = 30.0;
    /// No map is wider than this, whichever way the pen lies on it.
    pub(crate) const MAX_DIAGONAL: f64 = 1.6 * Self::MAX_SIDE;
    /// What a disc of this radius cannot get round or into is taken for furniture, and not for a bend of the wall.
    pub(crate) const FURNITURE_RADIUS: f64 = 0.35;

    /// A pen with no keep-out zones and no markers.
    pub fn new(outline: Vec<[f64; 2]>, home: HomePose) -> Self {
        let marker_side = Self::DEFAULT_MARKER_SIDE;
        Self {
            outline,
            outline_tolerance: 0.0,
            keep_out: Vec::new(),
            obstacles: Vec::new(),
            home,
            markers: Vec::new(),
            marker_side,
        }
    }

    /// A pen whose walls are still to be found. Of an earlier description it keeps home and the keep-out zones.
    pub(crate) fn unexplored(earlier: Option<Self>) -> Self {
        let pen = earlier.unwrap_or(Self::new(Vec::new(), HomePose { position: [0.0; 2], heading: 0.0 }));
        let corner = |signs: [f64; 2]| (pen.home_position() + DVec2::from(signs) * Self::MAX_DIAGONAL).into();
        let outline = [[-1.0, -1.0], [1.0, -1.0], [1.0, 1.0], [-1.0, 1.0]].map(corner).into();
        Self { keep_out: pen.keep_out.clone(), ..Self::new(outline, pen.home) }
    }

    /// The distance from a point to the nearest wall or keep-out zone. It is negative where the robot may not be.
    pub fn clearance_at(&self, point: [f64; 2]) -> f64 {
        polygon::signed_distance(&self.outline, point).min(self.distance_to_keep_out(point))
    }

    /// The same, with the walls as far out as they may be. The robot keeps its distance from them by sight.
    pub(super) fn room_at(&self, point: [f64; 2]) -> f64 {
        (polygon::signed_distance(&self.outline, point) + self.outline_tolerance).min(self.distance_to_keep_out(point))
    }

    pub(super) fn distance_to_keep_out(&self, point: [f64; 2]) -> f64 {
        self.keep_out.iter().map(|zone| -polygon::signed_distance(zone, point)).fold(f64::INFINITY, f64::min)
    }

    /// The longer side of the rectangle that holds the walls.
    pub fn longest_side(&self) -> f64 {
        let corners = || self.outline.iter().copied().map(DVec2::from);
        (corners().fold(DVec2::MIN, DVec2::max) - corners().fold(DVec2::MAX, DVec2::min)).max_element()
    }

    pub(super) fn home_position(&self) -> DVec2 {
        self.home.position.into()
    }

    pub(crate) fn pen_from_home(&self) -> DAffine2 {
        DAffine2::from_angle_translation(self.home.heading, self.home_position())
    }
}
