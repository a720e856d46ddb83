//! The convex parts that furniture is made of.

use glam::{Affine3A, Quat, Vec3, Vec3A};

use crate::render::Paint;

/// Each is centred on the origin of its own frame.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Cuboid {
        half_size: Vec3A,
    },
    /// A cylinder or a cut cone, around the z axis.
    Frustum {
        bottom_radius: f32,
        top_radius: f32,
        half_height: f32,
    },
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Solid {
    pub(crate) shape: Shape,
    pub(crate) paint: Paint,
    world_from_local: Affine3A,
    local_from_world: Affine3A,
}

/// Where a ray enters a solid.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    /// In multiples of the ray's length.
    pub(crate) distance: f32,
    /// In the solid's own frame.
    pub(crate) local_point: Vec3A,
    local_normal: Vec3A,
}

/// The part of a ray that is inside a shape.
#[derive(Clone, Copy)]
struct Span {
    enter: f32,
    leave: f32,
}

impl Solid {
    pub(crate) fn new(shape: Shape, centre: Vec3, paint: Paint) -> Self {
        let unmoved = Self { shape, paint, world_from_local: Affine3A::IDENTITY, local_from_world: Affine3A::IDENTITY };
        unmoved.moved(Affine3A::from_translation(centre))
    }

    pub(crate) fn moved(self, motion: Affine3A) -> Self {
        let world_from_local = motion * self.world_from_local;
        Self { world_from_local, local_from_world: world_from_local.inverse(), ..self }
    }

    /// Turned about its own centre.
    pub(crate) fn turned(self, rotation: Quat) -> Self {
        let centre = Vec3::from(self.centre());
        self.moved(Affine3A::from_rotation_translation(rotation, centre) * Affine3A::from_translation(-centre))
    }

    pub(crate) fn centre(&self) -> Vec3A {
        self.world_from_local.translation
    }

    pub(crate) fn rotation(&self) -> Quat {
        Quat::from_mat3a(&self.world_from_local.matrix3)
    }

    /// Of the box that holds it, in its own frame.
    pub(crate) fn half_size(&self) -> Vec3A {
        match self.shape {
            Shape::Cuboid { half_size } => half_size,
            Shape::Frustum { bottom_radius, top_radius, half_height } => {
                Vec3A::splat(bottom_radius.max(top_radius)).with_z(half_height)
            }
        }
    }

    /// The corners of that box, in the pen's frame.
    pub(crate) fn box_corners(&self) -> [Vec3A; 8] {
        std::array::from_fn(|bits| {
            let signs = Vec3A::from([1, 2, 4].map(|bit| if bits & bit == 0 { -1.0 } else { 1.0 }));
            self.world_from_local.transform_point3a(self.half_size() * signs)
        })
    }

    /// The distance from a point to the solid, or 0 inside it. Beside a cone it can be a few percent too large.
    pub(crate) fn distance(&self, point: Vec3A) -> f32 {
        let point = self.local_from_world.transform_point3a(point);
        match self.shape {
            Shape::Cuboid { half_size } => (point.abs() - half_size).max(Vec3A::ZERO).length(),
            Shape::Frustum { bottom_radius, top_radius, half_height } => {
                let height = (point.z / half_height).clamp(-1.0, 1.0) / 2.0 + 0.5;
                let beside = point.truncate().length() - (bottom_radius + (top_radius - bottom_radius) * height);
                glam::vec2(beside, point.z.abs() - half_height).max(glam::Vec2::ZERO).length()
            }
        }
    }

    /// Where a ray from outside first meets the solid.
    #[inline]
    pub(crate) fn intersect(&self, origin: Vec3A, ray: Vec3A) -> Option<Entry> {
        let origin = self.local_from_world.transform_point3a(origin);
        let ray = self.local_from_world.transform_vector3a(ray);
        let half_size = self.half_size();
        let to_low = (-half_size - origin) / ray;
        let to_high = (half_size - origin) / ray;
        let entries = to_low.min(to_high);
        let mut span = Span { enter: entries.max_element(), leave: to_low.max(to_high).min_element() };
        if span.enter > span.leave || span.leave <= 0.0 {
            return None;
        }
        let mut local_normal = Vec3A::select(entries.cmpeq(Vec3A::splat(span.enter)), -ray.signum(), Vec3A::ZERO);
        if let Shape::Frustum { bottom_radius, top_radius, half_height } = self.shape {
            let slope = (top_radius - bottom_radius) / (2.0 * half_height);
            let radius_at = |point: Vec3A| bottom_radius.midpoint(top_radius) + slope * point.z;
            // A ray that enters the box through a cap's disc is inside already.
            let at_box = origin + ray * span.enter;
            if at_box.truncate().length_squared() > radius_at(at_box).powi(2) {
                span.enter = cone_entry(origin, ray, radius_at(origin), slope, span)?;
                local_normal = (origin + ray * span.enter).with_z(0.0).normalize_or_zero().with_z(-slope);
            }
        }
        (span.enter > 0.0).then(|| Entry { distance: span.enter, local_point: origin + ray * span.enter, local_normal })
    }

    /// The unit vector out of the solid, in the pen's frame.
    pub(crate) fn normal(&self, entry: &Entry) -> Vec3A {
        self.world_from_local.transform_vector3a(entry.local_normal).normalize_or_zero()
    }
}

/// Where a ray crosses into a cone around the z axis, if it does within `span`. The cone has `radius` at the height of
/// the ray's origin, and widens by `slope`.
fn cone_entry(origin: Vec3A, ray: Vec3A, radius: f32, slope: f32, span: Span) -> Option<f32> {
    let widening = slope * ray.z;
    let a = ray.truncate().length_squared() - widening * widening;
    let half_b = origin.truncate().dot(ray.truncate()) - radius * widening;
    let c = origin.truncate().length_squared() - radius * radius;
    // At this root, a t² + b t + c falls through zero. A ray that misses gives NaN, which is in no range.
    let root = (-half_b - (half_b * half_b - a * c).sqrt()) / a;
    (span.enter - 1e-4..=span.leave).contains(&root).then_some(root)
}

#[cfg(test)]
mod tests {
    use clutch_dataset::synthetic::{Colour, Rng, Sampling};
    use rand::SeedableRng;

    use super::*;

    #[test]
    fn a_ray_enters_where_small_steps_along_it_first_find_the_solid() {
        let rng = &mut Rng::seed_from_u64(1);
        let mut hits = 0;
        for index in 0..400 {
            let [a, b, c] = (rng.colour() * 0.3 + 0.02).to_array();
            let shapes = [
                Shape::Cuboid { half_size: Vec3A::new(a, b, c) },
                Shape::Frustum { bottom_radius: a, top_radius: b, half_height: c },
            ];
            let solid = Solid::new(shapes[index % 2], Vec3::ONE, Paint::plain(Colour::ONE, rng))
                .turned(Quat::from_scaled_axis(Vec3::from(rng.colour() * 3.0)));
            let origin = Vec3A::ONE + (rng.colour() - 0.5).normalize();
            let ray = (Vec3A::ONE + (rng.colour() - 0.5) * 0.5 - origin).normalize();

            let stepped = (0..4000).map(|step| step as f32 / 2000.0).find(|&t| solid.distance(origin + ray * t) == 0.0);
            match (solid.intersect(origin, ray), stepped) {
                (Some(entry), Some(stepped)) => {
                    assert!((entry.distance - stepped).abs() < 0.001, "{entry:?}, and {stepped} for {solid:?}");
                    assert!(solid.normal(&entry).dot(ray) < 0.0, "{entry:?} for {solid:?}");
                    hits += 1;
                }
                (None, None) => {}
                (entry, stepped) => panic!("{entry:?}, and {stepped:?} for {solid:?}"),
            }
        }
        assert!((100..350).contains(&hits), "{hits}");
    }
}
