//! Where the markers hang: as the pen lists them, or as a robot that explores has placed them so far.

use std::collections::BTreeMap;

use clutch_bus::messages::Markers;
use glam::{DAffine2, DVec2, dvec2};

use super::Pen;

/// A new marker is placed at the mean of its first sightings, and is used from then on.
const SIGHTINGS_TO_PLACE: usize = 5;

#[derive(Clone)]
pub(super) struct MarkerMap {
    placed: BTreeMap<u32, DVec2>,
    first_sightings: BTreeMap<u32, Vec<DVec2>>,
}

impl MarkerMap {
    pub(super) fn new(pen: &Pen) -> Self {
        let placed = pen.markers.iter().map(|marker| (marker.id, marker.position.into())).collect();
        Self { placed, first_sightings: BTreeMap::new() }
    }

    pub(super) fn position(&self, id: u32) -> Option<DVec2> {
        self.placed.get(&id).copied()
    }

    /// Takes in the markers of one frame that have no place yet.
    pub(super) fn place_new(&mut self, message: &Markers, pen_from_robot: DAffine2) {
        for marker in &message.markers {
            let position = pen_from_robot.transform_point2(dvec2(marker.position.x, marker.position.y));
            if position.is_finite() && !self.placed.contains_key(&marker.id) {
                let sightings = self.first_sightings.entry(marker.id).or_default();
                sightings.push(position);
                if sightings.len() == SIGHTINGS_TO_PLACE {
                    self.placed.insert(marker.id, sightings.iter().sum::<DVec2>() / SIGHTINGS_TO_PLACE as f64);
                }
            }
        }
    }
}
