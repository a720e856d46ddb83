//! The ellipse nearest to some points, in one pass and without memory.

use nalgebra::{Matrix2, Matrix5, Vector2, Vector5};

/// How hard each point pulls the fit towards a circle. It decides only where the points are a short arc.
const ROUNDNESS: f64 = 0.01;

/// The sums for a least-squares fit of `(1 + a) x² + 2 b x y + (1 - a) y² + c x + d y + e = 0`.
/// The points should lie about 1 from the origin.
#[derive(Default)]
pub(super) struct Fit {
    normal: Matrix5<f64>,
    wanted: Vector5<f64>,
    squares: f64,
}

pub(super) struct Ellipse {
    pub(super) centre: Vector2<f64>,
    /// Half of its width.
    pub(super) radius: f64,
    /// From its centre to a focus.
    pub(super) focus: Vector2<f64>,
    /// How far the points are from it, as a share of its size (RMS).
    pub(super) misfit: f64,
}

impl Fit {
    pub(super) fn add(&mut self, point: Vector2<f64>) {
        let (terms, square) = (
            Vector5::new(point.x * point.x - point.y * point.y, 2.0 * point.x * point.y, point.x, point.y, 1.0),
            point.norm_squared(),
        );
        self.normal += terms * terms.transpose();
        self.wanted -= terms * square;
        self.squares += square * square;
    }

    /// `None` for too few points, or for points that no ellipse explains.
    pub(super) fn solve(&self) -> Option<Ellipse> {
        let count = Some(self.normal.m55).filter(|&count| count >= 6.0)?;
        let pull = Matrix5::from_diagonal(&Vector5::new(1.0, 1.0, 0.0, 0.0, 0.0)) * (ROUNDNESS * count);
        let solution = (self.normal + pull).cholesky()?.solve(&self.wanted);
        let [a, b, c, d, e] = solution.into();
        let (shape, unevenness) = (Matrix2::new(1.0 + a, b, b, 1.0 - a), libm::hypot(a, b));
        let centre = shape.try_inverse()? * Vector2::new(c, d) / -2.0;
        let level = Some(centre.dot(&(shape * centre)) - e).filter(|&level| level > 0.0 && unevenness < 0.9)?;
        let (short, long) = (level / (1.0 + unevenness), level / (1.0 - unevenness));
        let (sin, cos) = libm::sincos(libm::atan2(-b, -a) / 2.0);
        let error = solution.dot(&(self.normal * solution - 2.0 * self.wanted)) + self.squares;
        Some(Ellipse {
            centre,
            radius: short.sqrt(),
            focus: Vector2::new(cos, sin) * (long - short).sqrt(),
            misfit: (error.max(0.0) / count).sqrt() / (2.0 * level),
        })
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn three_quarters_of_an_ellipse_give_all_of_it() {
        let dice = &mut clutch_sketch::Dice::seed_from_u64(1);
        for _ in 0..500 {
            let [turn, start] = [(); 2].map(|()| dice.random_range(0.0..6.3f64));
            let (centre, long) = (Vector2::new(dice.random_range(-0.4..0.4), 0.2), dice.random_range(1.15..1.4f64));
            let (axis, mut fit) = (Vector2::new(turn.cos(), turn.sin()), Fit::default());
            for angle in (0..45).map(|step| start + f64::from(step) * 0.105) {
                fit.add(centre + axis * long * angle.cos() + Vector2::new(-axis.y, axis.x) * angle.sin());
            }
            let found = fit.solve().unwrap();
            assert!((found.centre - centre).norm() < 0.02 && (found.radius - 1.0).abs() < 0.02 && found.misfit < 0.01);
            assert!((found.focus.dot(&axis).abs() - (long * long - 1.0).sqrt()).abs() < 0.05);
        }
        let mut line = Fit::default();
        (0..20).for_each(|step| line.add(Vector2::new(f64::from(step) / 10.0 - 1.0, 0.0)));
        assert!(line.solve().is_none() && Fit::default().solve().is_none());
    }
}
