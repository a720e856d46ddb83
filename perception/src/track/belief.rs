//! A Kalman filter's state, whose first two numbers are a place on the floor.

use std::ops::AddAssign;

use nalgebra::{Matrix2, SMatrix, SVector, Vector2};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Copy, Debug)]
pub(super) struct Belief<const N: usize> {
    pub(super) mean: SVector<f64, N>,
    pub(super) covariance: SMatrix<f64, N, N>,
}

/// How a measurement of two numbers differs from what a belief expects.
pub(super) struct Surprise<const N: usize> {
    pub(super) offset: Vector2<f64>,
    /// How the expectation changes with the state.
    pub(super) slope: SMatrix<f64, 2, N>,
    /// The measurement's own covariance.
    pub(super) noise: Matrix2<f64>,
}

impl<const N: usize> Belief<N> {
    /// At a place; the other numbers are 0, with these standard deviations. The first two of those are not used.
    pub(super) fn new(place: Vector2<f64>, spread: Matrix2<f64>, errors: [f64; N]) -> Self {
        let variances = SVector::from(errors.map(|error| error * error));
        let mut new = Self { mean: SVector::zeros(), covariance: SMatrix::from_diagonal(&variances) };
        new.mean.fixed_rows_mut::<2>(0).copy_from(&place);
        new.covariance.fixed_view_mut::<2, 2>(0, 0).copy_from(&spread);
        new
    }

    pub(super) fn place(&self) -> Vector2<f64> {
        self.mean.fixed_rows::<2>(0).into()
    }

    /// The covariance of its place.
    pub(super) fn spread(&self) -> Matrix2<f64> {
        self.covariance.fixed_view::<2, 2>(0, 0).into()
    }

    /// Takes it through a linear change, moves its place by `shift`, and adds `noise`.
    pub(super) fn carry(&mut self, change: SMatrix<f64, N, N>, shift: Vector2<f64>, noise: SMatrix<f64, N, N>) {
        self.mean = change * self.mean;
        self.mean.fixed_rows_mut::<2>(0).add_assign(shift);
        self.covariance = change * self.covariance * change.transpose() + noise;
    }

    /// The covariance of a surprise's offset.
    pub(super) fn doubt(&self, surprise: &Surprise<N>) -> Matrix2<f64> {
        surprise.slope * self.covariance * surprise.slope.transpose() + surprise.noise
    }

    pub(super) fn learn(&mut self, surprise: &Surprise<N>) {
        let Some(weight) = self.doubt(surprise).try_inverse() else { return };
        let gain = self.covariance * surprise.slope.transpose() * weight;
        // Joseph's form, which rounding cannot make lopsided or negative.
        let kept = SMatrix::identity() - gain * surprise.slope;
        self.mean += gain * surprise.offset;
        self.covariance = kept * self.covariance * kept.transpose() + gain * surprise.noise * gain.transpose();
    }
}

/// The square of an offset in standard deviations.
pub(super) fn unlikeliness(offset: Vector2<f64>, covariance: Matrix2<f64>) -> f64 {
    covariance.try_inverse().map_or(f64::INFINITY, |weight| offset.dot(&(weight * offset)))
}

impl<const N: usize> Serialize for Belief<N> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (self.mean.as_slice(), self.covariance.as_slice()).serialize(to)
    }
}

impl<'de, const N: usize> Deserialize<'de> for Belief<N> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (mean, covariance) = <(Vec<f64>, Vec<f64>)>::deserialize(from)?;
        if (mean.len(), covariance.len()) != (N, N * N) {
            return Err(serde::de::Error::custom("a track has the wrong size"));
        }
        Ok(Self { mean: SVector::from_column_slice(&mean), covariance: SMatrix::from_column_slice(&covariance) })
    }
}
