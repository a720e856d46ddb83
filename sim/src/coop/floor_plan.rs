//! The walls of a pen: a rectangle, or an L.

use clutch_dataset::synthetic::{Rng, Sampling, Vec2, vec2};

#[derive(Clone, Copy, Debug)]
pub(crate) struct FloorPlan {
    /// The corner that is opposite the origin.
    pub(crate) size: Vec2,
    /// For an L, its inner corner. All that lies beyond it in both x and y is outside the pen.
    pub(crate) inner_corner: Option<Vec2>,
}

/// One straight wall. The pen is on the left of the way from `start` to `end`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wall {
    pub(crate) start: Vec2,
    pub(crate) end: Vec2,
}

impl Wall {
    pub(crate) fn length(self) -> f32 {
        self.start.distance(self.end)
    }

    /// The unit vector into the pen.
    pub(crate) fn normal(self) -> Vec2 {
        (self.end - self.start).normalize().perp()
    }
}

impl FloorPlan {
    pub(crate) fn rectangle(size: Vec2) -> Self {
        Self { size, inner_corner: None }
    }

    pub(crate) fn area(&self) -> f32 {
        self.size.element_product() - self.inner_corner.map_or(0.0, |inner| (self.size - inner).element_product())
    }

    /// Anticlockwise from the origin.
    pub(crate) fn corners(&self) -> Vec<Vec2> {
        let Vec2 { x, y } = self.size;
        let far_corners = match self.inner_corner {
            Some(inner) => vec![vec2(x, inner.y), inner, vec2(inner.x, y)],
            None => vec![self.size],
        };
        [vec![Vec2::ZERO, vec2(x, 0.0)], far_corners, vec![vec2(0.0, y)]].concat()
    }

    pub(crate) fn walls(&self) -> Vec<Wall> {
        let corners = self.corners();
        corners.iter().zip(corners.iter().cycle().skip(1)).map(|(&start, &end)| Wall { start, end }).collect()
    }

    /// The distance to the nearest wall. It is negative or zero outside the pen.
    pub(crate) fn clearance(&self, point: Vec2) -> f32 {
        let within_rectangle = point.min(self.size - point).min_element();
        match self.inner_corner {
            Some(inner) => within_rectangle.min((inner - point).max(Vec2::ZERO).length()),
            None => within_rectangle,
        }
    }

    /// A point on a wall, and that wall. Each metre of wall is as likely as any other.
    pub(crate) fn random_wall_point(&self, rng: &mut Rng) -> (Vec2, Wall) {
        let perimeter = 2.0 * self.size.element_sum();
        let mut distance = rng.uniform(0.0, perimeter);
        let walls = self.walls();
        for &wall in &walls {
            if distance < wall.length() {
                return (wall.start.move_towards(wall.end, distance), wall);
            }
            distance -= wall.length();
        }
        (Vec2::ZERO, walls[0])
    }
}
