//! The turn and the shift that bring one set of points nearest to another, by least squares.

use glam::{DAffine2, DMat2, DVec2, dvec2};

/// One point in two frames.
#[derive(Clone, Copy, Debug)]
pub struct PointPair {
    /// In the frame that the motion starts from.
    pub from: DVec2,
    /// In the frame that it leads to.
    pub to: DVec2,
}

/// The best rigid motion for some pairs of points.
#[derive(Clone, Copy, Debug)]
pub struct RigidFit {
    /// It takes each `from` near to its `to`.
    pub motion: DAffine2,
    /// The root mean square of the distances that remain.
    pub error: f64,
}

impl RigidFit {
    /// It takes at least two pairs.
    pub fn of(pairs: &[PointPair]) -> Option<Self> {
        if pairs.len() < 2 {
            return None;
        }
        let count = pairs.len() as f64;
        let from_centroid = pairs.iter().map(|pair| pair.from).sum::<DVec2>() / count;
        let to_centroid = pairs.iter().map(|pair| pair.to).sum::<DVec2>() / count;
        let mut rotation_vector = DVec2::ZERO;
        for pair in pairs {
            let from = pair.from - from_centroid;
            let to = pair.to - to_centroid;
            rotation_vector += dvec2(from.dot(to), from.perp_dot(to));
        }
        let rotation = DMat2::from_angle(rotation_vector.to_angle());
        let motion = DAffine2::from_mat2_translation(rotation, to_centroid - rotation * from_centroid);
        let squared_errors = pairs.iter().map(|pair| motion.transform_point2(pair.from).distance_squared(pair.to));
        Some(Self { motion, error: (squared_errors.sum::<f64>() / count).sqrt() })
    }
}
