//! Where the furniture stands.

use clutch_dataset::synthetic::{Rng, Sampling, Vec2};

use super::{FloorPlan, Piece};

/// Two pieces at the walls stand at least this far apart.
const WALL_GAP: f32 = 0.1;
/// A hen can walk round a piece that stands free.
const AISLE: f32 = 0.3;
/// Nothing stands this near to the place that is kept clear.
const CLEAR_RADIUS: f32 = 0.45;
/// The places that are tried for each piece, and the times that the whole layout is begun.
const MAX_ATTEMPTS: usize = 100;
const MAX_LAYOUTS: usize = 30;

/// The rectangle on the floor that holds a piece.
#[derive(Clone, Copy)]
struct Footprint {
    min: Vec2,
    max: Vec2,
}

impl Footprint {
    fn of(piece: &Piece) -> Self {
        let corners = || piece.solids.iter().flat_map(|solid| solid.box_corners()).map(|corner| corner.truncate());
        Self { min: corners().fold(Vec2::MAX, Vec2::min), max: corners().fold(Vec2::MIN, Vec2::max) }
    }

    fn distance(self, other: Self) -> f32 {
        (self.min - other.max).max(other.min - self.max).max(Vec2::ZERO).length()
    }

    /// Whether it is in the pen, and at least `margin` from every wall. A margin of 0 lets it touch them.
    fn is_within(self, plan: &FloorPlan, margin: f32) -> bool {
        let margin = margin - 1e-3;
        let is_in_rectangle = self.min.min(plan.size - self.max).min_element() >= margin;
        is_in_rectangle && plan.inner_corner.is_none_or(|inner| (inner - self.max).max_element() >= margin)
    }
}

/// Stands the pieces in the pen, away from the point `keep_clear`. In a small pen, those that find no room are left out.
pub(crate) fn furnish(plan: &FloorPlan, pieces: Vec<Piece>, keep_clear: Vec2, rng: &mut Rng) -> Vec<Piece> {
    let mut best = Vec::new();
    for _ in 0..MAX_LAYOUTS {
        let layout = place_in_turn(plan, &pieces, keep_clear, rng);
        if layout.len() > best.len() {
            best = layout;
        }
        if best.len() == pieces.len() {
            break;
        }
    }
    best
}

fn place_in_turn(plan: &FloorPlan, pieces: &[Piece], keep_clear: Vec2, rng: &mut Rng) -> Vec<Piece> {
    let mut standing: Vec<Piece> = Vec::new();
    for piece in pieces {
        let placed = place_among(&standing, piece, plan, keep_clear, rng);
        standing.extend(placed);
    }
    standing
}

/// A piece that stands at the origin, in a place among others. `None` if no room is found.
pub(super) fn place_among(
    standing: &[Piece],
    piece: &Piece,
    plan: &FloorPlan,
    keep_clear: Vec2,
    rng: &mut Rng,
) -> Option<Piece> {
    let fits = |placed: &Piece| {
        let footprint = Footprint::of(placed);
        let is_apart = |other: &Piece| {
            let gap = if placed.is_at_wall && other.is_at_wall { WALL_GAP } else { AISLE };
            footprint.distance(Footprint::of(other)) >= gap
        };
        footprint.is_within(plan, if placed.is_at_wall { 0.0 } else { AISLE })
            && footprint.distance(Footprint { min: keep_clear, max: keep_clear }) >= CLEAR_RADIUS
            && standing.iter().all(is_apart)
    };
    (0..MAX_ATTEMPTS).map(|_| place_anywhere(piece, plan, rng)).find(fits)
}

fn place_anywhere(piece: &Piece, plan: &FloorPlan, rng: &mut Rng) -> Piece {
    if piece.is_at_wall {
        let (position, wall) = plan.random_wall_point(rng);
        piece.placed(position, wall.normal().to_angle())
    } else {
        piece.placed(rng.point(plan.size), rng.angle())
    }
}
