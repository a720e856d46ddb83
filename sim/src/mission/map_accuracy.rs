//! How true a map is that the robot has made.

use clutch_control::mapping::PenMap;
use clutch_control::{Pen, PointPair, RigidFit};
use clutch_geometry::polygon;
use glam::{DAffine2, DVec2};

use super::scenario::Layout;
use crate::planar_pose::PlanarPose;

/// The walls are measured at points this many metres apart.
const SPACING: f32 = 0.05;
/// A point of a wall within this many metres of furniture is left out, since the robot may have no view of it.
const HIDDEN_WITHIN: f32 = 0.45;
/// The height at which that distance is measured, in metres.
const EYE_HEIGHT: f32 = 0.15;

/// Distances are in metres, after the map has been laid on the coop by its markers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct MapAccuracy {
    /// From a true wall to the map's outline: the median, the 95th percentile, and the largest.
    pub wall_errors: [f64; 3],
    /// How many markers the map has.
    pub markers: usize,
    /// The root mean square of their errors. It is NaN if there are fewer than two.
    pub marker_error: f64,
    pub(super) true_from_map: DAffine2,
}

impl MapAccuracy {
    /// `pen` is the map's, and `start` is where its walk really began.
    pub(super) fn of(map: &PenMap, pen: &Pen, layout: &Layout, start: PlanarPose) -> Self {
        let pairs: Vec<PointPair> = (map.markers.iter())
            .filter_map(|mapped| {
                let marker = layout.markers.iter().find(|marker| marker.id == mapped.id as usize)?;
                Some(PointPair { from: mapped.position.into(), to: marker.centre.truncate().as_dvec2() })
            })
            .collect();
        let fit = RigidFit::of(&pairs);
        let map_from_home = DAffine2::from_angle_translation(map.home.heading, map.home.position.into());
        let true_from_map = fit.map_or(start.to_affine() * map_from_home.inverse(), |fit| fit.motion);

        let coop = &layout.coop;
        let points = coop.plan.walls().into_iter().flat_map(|wall| {
            (0..(wall.length() / SPACING) as u32)
                .map(move |step| wall.start.move_towards(wall.end, step as f32 * SPACING))
        });
        let is_open = |point: &glam::Vec2| {
            coop.solids().all(|solid| solid.distance(point.extend(EYE_HEIGHT).into()) > HIDDEN_WITHIN)
        };
        let error = |point: DVec2| {
            polygon::signed_distance(&pen.outline, true_from_map.inverse().transform_point2(point).into()).abs()
        };
        let mut errors: Vec<f64> = points.filter(is_open).map(|point| error(point.as_dvec2())).collect();
        errors.sort_by(f64::total_cmp);
        let percentile = |percent: usize| errors.get(errors.len().saturating_sub(1) * percent / 100).copied();
        Self {
            wall_errors: [50, 95, 100].map(|percent| percentile(percent).unwrap_or(f64::NAN)),
            markers: map.markers.len(),
            marker_error: fit.map_or(f64::NAN, |fit| fit.error),
            true_from_map,
        }
    }
}
