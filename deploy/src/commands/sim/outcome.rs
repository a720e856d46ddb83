//! The outcomes of one or more missions, added up, as text and as JSON.

use anyhow::Result;
use clutch_sim::{DetectionStats, MappingResult, Outcome};
use serde_json::{Value, json};

use crate::output::{self, rounded};

/// Prints one line. As text it begins with `label`, and as JSON it has the fields of `object` too.
pub fn print(outcomes: &[Outcome], label: &str, mut object: Value, as_json: bool) -> Result<()> {
    if !as_json {
        return output::line(format_args!("{label}: {}", to_text(outcomes)));
    }
    let total = Outcome::total(outcomes);
    object["eggs"] = json!(total.eggs);
    object["collected"] = json!(total.collected);
    object["reachable"] = json!(total.reachable);
    add_harm_and_time(&total, &mut object);
    output::line(object)
}

fn add_harm_and_time(total: &Outcome, object: &mut Value) {
    object["broken"] = json!(total.broken.len());
    object["hen_contacts"] = json!(total.hen_contacts);
    object["seen_hen_contacts"] = json!(total.seen_hen_contacts);
    object["obstacle_contacts"] = json!(total.obstacle_contacts);
    object["falls"] = json!(total.falls);
    object["contacts"] = json!(total.contacts);
    object["seconds"] = json!(rounded(total.seconds, 2));
    object["breaks"] = json!(total.broken);
    object["network"] = detection_json(&total.network);
}

pub fn mapping_json(mapping: &MappingResult) -> Value {
    let mut object = match &mapping.map {
        Err(error) => json!({"error": error.to_string()}),
        Ok((map, accuracy)) => json!({
            "floor_m2": rounded(map.floor_area(), 2),
            "open_m": rounded(map.open_length(), 2),
            "wall_errors_m": accuracy.wall_errors.map(|error| rounded(error, 3)),
            "markers": accuracy.markers,
            "marker_error_m": rounded(accuracy.marker_error, 3),
            "odometry_scale": rounded(map.odometry_scale, 3),
            "tilt_error_deg": rounded(map.tilt_error.to_degrees(), 2),
        }),
    };
    object["state"] = json!(mapping.status.state.to_string());
    object["reason"] = json!(mapping.status.reason);
    add_harm_and_time(&mapping.outcome, &mut object);
    object
}

pub fn mapping_text(mapping: &MappingResult) -> String {
    let seconds = mapping.outcome.seconds;
    match &mapping.map {
        Err(error) => format!("no map after {seconds:.0} s: {error}"),
        Ok((map, accuracy)) => {
            let [_, wall_error, _] = accuracy.wall_errors;
            let area = map.floor_area();
            format!("{area:.1} m² mapped in {seconds:.0} s, with 95% of the walls within {:.0} cm", 100.0 * wall_error)
        }
    }
}

pub fn to_text(outcomes: &[Outcome]) -> String {
    let Outcome { eggs, reachable, collected, broken, hen_contacts, obstacle_contacts, falls, seconds, .. } =
        Outcome::total(outcomes);
    let broken = broken.len();
    format!(
        "{collected} of {eggs} eggs collected, {broken} broken, {hen_contacts} contacts with hens, {falls} falls, in \
         {seconds:.0} s; {reachable} within reach, {obstacle_contacts} obstacles struck"
    )
}

/// How well the real network did. It is null if perception was modelled.
fn detection_json(stats: &DetectionStats) -> Value {
    if stats.frames == 0 {
        return Value::Null;
    }
    json!({
        "frames": f64::from(stats.frames),
        "eggs_found": stats.eggs.map(|recall| rounded(recall.ratio(), 3)),
        "hens_found": stats.hens.map(|recall| rounded(recall.ratio(), 3)),
        "floor_found": rounded(stats.floor.ratio(), 4),
        "obstacles_found": rounded(stats.obstacles.ratio(), 4),
        "false_eggs_a_frame": rounded(stats.false_eggs_per_frame(), 4),
        "false_hens_a_frame": rounded(stats.false_hens_per_frame(), 4),
        "error_px": rounded(stats.rms_pixel_error(), 2),
    })
}
