//! Choosing a new map's frame. Each function gives `pen_from_home`.

use std::collections::BTreeMap;
use std::f64::consts::FRAC_PI_2;

use glam::{DAffine2, DVec2};

use crate::{Pen, PointPair, RigidFit};

/// A quarter turn is tried in this many steps.
const ANGLE_STEPS: i32 = 180;
/// Markers have been moved since an earlier map if they miss their places on it by more than this many metres.
const MAX_MARKER_SHIFT: f64 = 0.2;

/// The axes go along the sides of the smallest rectangle that holds the outline, and the origin is its corner.
pub(super) fn with_walls(outline: &[[f64; 2]]) -> DAffine2 {
    let bounds_at = |angle: f64| {
        let turn = DVec2::from_angle(angle);
        let turned = outline.iter().map(|&corner| turn.rotate(corner.into()));
        let (min, max) = turned.fold((DVec2::MAX, DVec2::MIN), |(min, max), point| (min.min(point), max.max(point)));
        ((max - min).element_product(), DAffine2::from_angle_translation(angle, -min))
    };
    let angles = (-ANGLE_STEPS / 2..ANGLE_STEPS / 2).map(|step| FRAC_PI_2 * f64::from(step) / f64::from(ANGLE_STEPS));
    angles.map(bounds_at).min_by(|(a, _), (b, _)| a.total_cmp(b)).map_or(DAffine2::IDENTITY, |(_, frame)| frame)
}

/// The frame of an earlier description: by the markers that both have, or else by home.
pub(super) fn with_pen(markers: &BTreeMap<u32, DVec2>, pen: &Pen) -> DAffine2 {
    let pairs: Vec<PointPair> = (pen.markers.iter())
        .filter_map(|marker| Some(PointPair { from: *markers.get(&marker.id)?, to: marker.position.into() }))
        .collect();
    match RigidFit::of(&pairs) {
        Some(fit) if fit.error < MAX_MARKER_SHIFT => fit.motion,
        _ => pen.pen_from_home(),
    }
}
