//! A pen in which no mission can work.

use anyhow::{Result, anyhow};
use clutch_control::{MissionConfig, Pen, PenProblem};
use clutch_geometry::polygon::Flaw;

use crate::source::Source;

pub(super) fn check(source: &Source, pen: &Pen, is_mapped: bool, mission: &MissionConfig) -> Result<()> {
    find_problem(pen, is_mapped, mission).map_or(Ok(()), |(key, text)| Err(source.error_at(&key, text)))
}

/// The same for a pen that is not in a file yet.
pub fn check_pen(pen: &Pen, is_mapped: bool, mission: &MissionConfig) -> Result<()> {
    find_problem(pen, is_mapped, mission).map_or(Ok(()), |(_, text)| Err(anyhow!(text)))
}

/// The key that is at fault, and what is wrong with it.
fn find_problem(pen: &Pen, is_mapped: bool, mission: &MissionConfig) -> Option<(String, String)> {
    let checked = if is_mapped { pen.check_zones(mission) } else { pen.check(mission) };
    let marker_key = |id: u32| format!("pen.markers_m.{id}");
    let passages_key = if pen.keep_out.is_empty() { "pen.outline_m" } else { "pen.keep_out_m" };
    Some(match checked.err()? {
        PenProblem::Outline(flaw) => ("pen.outline_m".into(), format!("the outline {}", describe(flaw))),
        PenProblem::Zone { zone, flaw } => ("pen.keep_out_m".into(), format!("zone {} {}", zone + 1, describe(flaw))),
        PenProblem::ZoneOutside { zone, distance } => (
            "pen.keep_out_m".into(),
            format!(
                "zone {} lies {distance:.2} m outside the pen; measure it from the same corner as the walls",
                zone + 1
            ),
        ),
        PenProblem::Home if is_mapped => {
            ("pen.keep_out_m".into(), format!("a zone is within {} m of home; see the map's picture", mission.reach))
        }
        PenProblem::Home => (
            "pen.home_m".into(),
            format!("`home_m` must be inside the pen, and {} m from all walls and zones; move it", mission.reach),
        ),
        PenProblem::MarkerRepeated { id } => {
            (marker_key(id), format!("marker {id} is listed twice; hang each marker only once"))
        }
        PenProblem::MarkerOutside { id, distance } => (
            marker_key(id),
            format!("marker {id} lies {distance:.2} m outside the pen; measure it from the same corner as the walls"),
        ),
        PenProblem::MarkerInOpen { id, distance } => (
            marker_key(id),
            format!("marker {id} is {distance:.2} m from any wall or zone; add what it hangs on to `keep_out_m`"),
        ),
        PenProblem::MarkersOverlap { id, other_id } => {
            (marker_key(id), format!("marker {id} would cover marker {other_id}; check both positions"))
        }
        PenProblem::CutOff { position: [x, y], area, door_width } => (
            passages_key.into(),
            format!(
                "the robot cannot get from home to the {area:.1} m² around ({x:.2}, {y:.2}); it needs a door \
                 {door_width:.2} m wide, or else leave that part out of the pen"
            ),
        ),
        PenProblem::TooNarrow { reachable_share, door_width } => (
            passages_key.into(),
            format!(
                "the robot can reach only {:.0}% of the floor; it needs passages {door_width:.2} m wide, or else leave \
                 the narrow parts out of the pen",
                100.0 * reachable_share
            ),
        ),
    })
}

fn describe(flaw: Flaw) -> String {
    match flaw {
        Flaw::Crossed { near: [x, y] } => {
            format!("crosses itself near ({x:.2}, {y:.2}); list the corners in order, as you would walk round them")
        }
        Flaw::NoArea => "encloses no floor; check its corners".into(),
    }
}
