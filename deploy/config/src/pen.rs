//! The tables `[pen]` and `[mission]`: where the robot works, and within what limits.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use clutch_control::body::BodyConfig;
use clutch_control::mapping::PenMap;
use clutch_control::{HomePose, MissionConfig, Pen, PenMarker};
use clutch_perception::MARKER_PATTERNS;
use serde::Deserialize;

use super::source::{Number, Source};

/// In metres.
const COORDINATE_RANGE: std::ops::RangeInclusive<f64> = -100.0..=100.0;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PenTable {
    map: Option<PathBuf>,
    outline_m: Option<Vec<[Number; 2]>>,
    #[serde(default)]
    keep_out_m: Vec<Vec<[Number; 2]>>,
    home_m: Option<[Number; 2]>,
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
    /// `None` if the table neither names a map nor describes a pen.
    pub(super) fn to_pen(&self, source: &Source) -> Result<Option<Pen>> {
        let is_described = self.outline_m.is_some()
            || self.home_m.is_some()
            || self.home_heading_deg.is_some()
            || !self.markers_m.is_empty();
        let mut pen = match self.map_file(source) {
            Some(_) if is_described => {
                let problem = "a map has its own walls, home and markers; take those out of [pen], or take `map` out";
                return Err(source.error_at("pen.map", problem));
            }
            Some(file) => {
                let error = |problem: &dyn std::fmt::Display| source.error_at("pen.map", problem);
                let map = PenMap::read(&file).map_err(|problem| error(&problem))?;
                map.to_pen().map_err(|problem| error(&format_args!("in {}, {problem}", file.display())))?
            }
            None if !is_described && self.keep_out_m.is_empty() => return Ok(None),
            None => self.described_pen(source)?,
        };
        pen.keep_out = source.polygons("pen.keep_out_m", &self.keep_out_m, COORDINATE_RANGE)?;
        source.set(&mut pen.marker_side, &self.marker_side_m, Pen::MARKER_SIDES)?;
        Ok(Some(pen))
    }

    pub(super) fn map_file(&self, source: &Source) -> Option<PathBuf> {
        self.map.as_deref().map(|file| source.resolve_path(file))
    }

    pub(super) fn marker_side(&self, source: &Source) -> Result<f64> {
        source.number_or(&self.marker_side_m, Pen::MARKER_SIDES, Pen::DEFAULT_MARKER_SIDE)
    }

    fn described_pen(&self, source: &Source) -> Result<Pen> {
        let (Some(outline), Some(home)) = (&self.outline_m, &self.home_m) else {
            return Err(
                source.error_at("pen", "[pen] needs `outline_m` and `home_m`, or the `map` that `clutch map` makes")
            );
        };
        let outline = source.polygon("pen.outline_m", outline, COORDINATE_RANGE)?;
        let position = source.numbers(home, COORDINATE_RANGE)?;
        let heading = source.number_or(&self.home_heading_deg, -360.0..=360.0, 0.0)?.to_radians();
        let mut pen = Pen::new(outline, HomePose { position, heading });
        source.require(
            pen.longest_side() <= Pen::MAX_SIDE,
            "pen.outline_m",
            format_args!("`outline_m` is over {} m across; check the unit, or give a part of the pen", Pen::MAX_SIDE),
        )?;
        for (name, position) in &self.markers_m {
            let id = marker_id(source, name)?;
            pen.markers.push(PenMarker { id, position: source.numbers(position, COORDINATE_RANGE)? });
        }
        Ok(pen)
    }
}

fn marker_id(source: &Source, name: &str) -> Result<u32> {
    match name.parse::<u32>() {
        Ok(id) if (id as usize) < MARKER_PATTERNS.len() => Ok(id),
        _ => {
            let problem = format!("{name:?} is no marker; they are numbered from 0 to {}", MARKER_PATTERNS.len() - 1);
            Err(source.error_at(&format!("pen.markers_m.{name}"), problem))
        }
    }
}

impl MissionTable {
    pub(super) fn to_mission(&self, source: &Source, body: &BodyConfig) -> Result<MissionConfig> {
        let mut mission = body.mission_defaults();
        source.set(&mut mission.max_speed, &self.speed_m_s, 0.01..=1.0)?;
        source.set_angle(&mut mission.max_turn_rate, &self.turn_rate_deg_s, 1.0..=180.0)?;
        source.set(&mut mission.radius, &self.radius_m, 0.05..=1.0)?;
        source.set(&mut mission.reach, &self.reach_m, 0.1..=1.5)?;
        source.set(&mut mission.detection_range, &self.sight_m, 0.5..=1.6)?;
        source.set(&mut mission.hen_distance, &self.hen_distance_m, 0.1..=2.0)?;
        mission.pockets = self.pockets.map_or(mission.pockets, |pockets| pockets.get());
        source.require(
            body.pockets().is_none_or(|available| usize::from(mission.pockets) <= available.len()),
            "mission.pockets",
            "`pockets` is more than `pockets_m` lists; lower it",
        )?;
        source.require(
            mission.radius < mission.reach,
            "mission.reach_m",
            "`reach_m` must be beyond `radius_m`, or the robot would tread on the egg",
        )?;
        Ok(mission)
    }
}
