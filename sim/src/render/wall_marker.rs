//! Fiducial markers on the pen's walls.

use clutch_dataset::synthetic::{Rng, Sampling, vec2};
use clutch_perception::MARKER_PATTERNS;
use glam::{Vec2, Vec3};

use crate::coop::{Coop, FloorPlan, Wall};

/// Of a marker's centre above the floor, in metres.
const HEIGHT: f32 = 0.22;
/// An owner who does not measure hangs a marker up to this many metres higher or lower, and this far from corners and furniture.
const HEIGHT_SPREAD: f32 = 0.04;
const ROOM: f32 = 0.2;
/// Of so many places with room, each marker gets the one that is furthest from the other markers.
const CHOICES: usize = 4;
const MAX_ATTEMPTS: usize = 400;
/// A pattern is this many cells across, with its white margin.
const CELLS: usize = 10;
const BLACK_SQUARE_CELLS: f32 = 8.0;
const WHITE: f32 = 0.88;
const BLACK: f32 = 0.1;
/// Where a pixel is sampled, as fractions of its width: a rotated grid.
const SUBSAMPLES: [Vec2; 4] = [vec2(-0.375, -0.125), vec2(0.125, -0.375), vec2(0.375, 0.125), vec2(-0.125, 0.375)];

#[derive(Clone, Copy, Debug)]
pub(crate) struct WallMarker {
    pub(crate) id: usize,
    pub(crate) centre: Vec3,
    /// The unit vector to its right, for someone who faces it.
    pub(crate) right: Vec2,
    /// The side of its black square, in metres.
    side: f32,
}

impl WallMarker {
    /// Spreads markers evenly along each wall of a pen, and numbers them from `first_id`. `count_for` gets a wall's length.
    pub(crate) fn around_pen(plan: &FloorPlan, count_for: impl Fn(f32) -> u8, side: f32, first_id: usize) -> Vec<Self> {
        let mut markers = Vec::new();
        for Wall { start, end } in plan.walls() {
            let per_wall = count_for(start.distance(end));
            for index in 0..per_wall {
                let centre = start.lerp(end, (f32::from(index) + 0.5) / f32::from(per_wall)).extend(HEIGHT);
                markers.push(Self { id: first_id + markers.len(), centre, right: (start - end).normalize(), side });
            }
        }
        markers
    }

    /// Hangs markers wherever the walls have room, as an owner would who spreads them by eye. A crowded pen may get fewer.
    pub(crate) fn anywhere(coop: &Coop, count: u8, side: f32, rng: &mut Rng) -> Vec<Self> {
        let mut markers: Vec<Self> = Vec::new();
        for id in 0..count.into() {
            let gap = |centre: Vec3| markers.iter().map(|other| other.centre.distance(centre)).fold(f32::MAX, f32::min);
            let places = (0..MAX_ATTEMPTS).filter_map(|_| {
                let (point, Wall { start, end }) = coop.plan.random_wall_point(rng);
                let centre = point.extend(HEIGHT + rng.uniform(-HEIGHT_SPREAD, HEIGHT_SPREAD));
                let has_room = point.distance(start).min(point.distance(end)).min(gap(centre) / 2.0) > ROOM
                    && coop.solids().all(|solid| solid.distance(centre.into()) > ROOM);
                has_room.then(|| Self { id, centre, right: (start - end).normalize(), side })
            });
            let best = places.take(CHOICES).max_by(|a, b| gap(a.centre).total_cmp(&gap(b.centre)));
            markers.extend(best);
        }
        markers
    }

    /// The marker's brightness at a point of its wall, averaged over `footprint` metres. `None` beside the marker.
    #[inline]
    pub(super) fn brightness_at(&self, point: Vec3, footprint: f32) -> Option<f32> {
        let offset = point - self.centre;
        let cell_size = self.side / BLACK_SQUARE_CELLS;
        let half_cells = CELLS as f32 / 2.0;
        let is_on_marker = offset.abs().max_element() < half_cells * cell_size;
        if !is_on_marker {
            return None;
        }
        let cell = vec2(offset.truncate().dot(self.right), -offset.z) / cell_size + half_cells;
        let levels = SUBSAMPLES.map(|subsample| self.cell_brightness(cell + subsample * footprint / cell_size));
        Some(levels.iter().sum::<f32>() / SUBSAMPLES.len() as f32)
    }

    fn cell_brightness(&self, cell: Vec2) -> f32 {
        let [x, y] = cell.to_array().map(|coordinate| (coordinate as usize).min(CELLS - 1));
        if MARKER_PATTERNS[self.id][y][x] { WHITE } else { BLACK }
    }
}
