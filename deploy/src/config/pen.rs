//! The tables `[pen]` and `[mission]`: where the robot works, and within what limits.

use std::collections::BTreeMap;

use anyhow::Result;
use clutch_control::{Errand, Pen};
use clutch_perception::PATTERNS;
use serde::Deserialize;

use super::text::{Number, Text};

/// Planning takes time by the area, and must fit into a tick. In metres.
const LONGEST_SIDE: f64 = 8.0;
const PLACES: std::ops::RangeInclusive<f64> = -100.0..=100.0;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PenTable {
    outline_m: Vec<[Number; 2]>,
    #[serde(default)]
    keep_out_m: Vec<Vec<[Number; 2]>>,
    home_m: [Number; 2],
    home_heading_deg: Option<Number>,
    marker_side_m: Option<Number>,
    #[serde(default)]
    markers_m: BTreeMap<String, [Number; 2]>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MissionTable {
    speed_m_s: Option<Number>,
    turn_rate_deg_s: Option<Number>,
    radius_m: Option<Number>,
    reach_m: Option<Number>,
    sight_m: Option<Number>,
    hen_distance_m: Option<Number>,
    pockets: Option<std::num::NonZeroU8>,
}

impl PenTable {
    pub(super) fn pen(&self, text: &Text, errand: &Errand) -> Result<Pen> {
        let outline = text.outlines("pen.outline_m", std::slice::from_ref(&self.outline_m), PLACES)?.remove(0);
        let side = |axis: usize| {
            outline.iter().flat_map(|a| outline.iter().map(move |b| a[axis] - b[axis])).fold(0.0, f64::max)
        };
        text.require(
            side(0).max(side(1)) <= LONGEST_SIDE,
            "pen.outline_m",
            format_args!("`outline_m` is over {LONGEST_SIDE} m across; check the unit, or give a part of the pen"),
        )?;
        let ([x, y], heading) =
            (text.numbers(&self.home_m, PLACES)?, text.number_or(self.home_heading_deg.as_ref(), -360.0..=360.0, 0.0)?);
        let mut pen = Pen::new(outline, [x, y, heading.to_radians()]);
        pen.keep_out = text.outlines("pen.keep_out_m", &self.keep_out_m, PLACES)?;
        text.set(&mut pen.marker_side, &self.marker_side_m, 0.03..=1.0)?;
        for (name, place) in &self.markers_m {
            let id = name.parse::<u32>().ok().filter(|&id| (id as usize) < PATTERNS.len());
            let problem = format!("{name:?} is no marker; they are numbered from 0 to {}", PATTERNS.len() - 1);
            let id = id.ok_or_else(|| text.refuse(&format!("pen.markers_m.{name}"), problem))?;
            pen.markers.push((id, text.numbers(place, PLACES)?));
        }
        text.require(
            pen.room_at([x, y]) >= errand.reach,
            "pen.home_m",
            format_args!("`home_m` must be inside the pen, and {} m from all walls and zones; move it", errand.reach),
        )?;
        Ok(pen)
    }
}

impl MissionTable {
    /// `basket` is the number of the arm's pockets, if the body is ours.
    pub(super) fn errand(&self, text: &Text, basket: Option<usize>) -> Result<Errand> {
        let mut errand = Errand::default();
        text.set(&mut errand.speed, &self.speed_m_s, 0.01..=1.0)?;
        text.set_angle(&mut errand.turn_rate, &self.turn_rate_deg_s, 1.0..=180.0)?;
        text.set(&mut errand.radius, &self.radius_m, 0.05..=1.0)?;
        text.set(&mut errand.reach, &self.reach_m, 0.1..=1.5)?;
        text.set(&mut errand.sight, &self.sight_m, 0.5..=1.6)?;
        text.set(&mut errand.hen_distance, &self.hen_distance_m, 0.1..=2.0)?;
        errand.pockets = self.pockets.map_or(basket.map_or(errand.pockets, |basket| basket as u8), u8::from);
        text.require(
            basket.is_none_or(|basket| usize::from(errand.pockets) <= basket),
            "mission.pockets",
            "`pockets` is more than `pockets_m` lists; lower it",
        )?;
        text.require(
            errand.radius < errand.reach,
            "mission.reach_m",
            "`reach_m` must be beyond `radius_m`, or the robot would tread on the egg",
        )?;
        Ok(errand)
    }
}
