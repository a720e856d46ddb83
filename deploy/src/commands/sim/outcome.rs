//! The outcomes of one or more missions, added up, as text and as JSON.

use anyhow::Result;
use clutch_sim::{DetectionStats, Outcome};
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
    object["broken"] = json!(total.broken.len());
    object["hen_contacts"] = json!(total.hen_contacts);
    object["reachable"] = json!(total.reachable);
    object["seen_hen_contacts"] = json!(total.seen_hen_contacts);
    object["obstacle_contacts"] = json!(total.obstacle_contacts);
    object["falls"] = json!(total.falls);
    object["contacts"] = json!(total.contacts);
    object["seconds"] = json!(rounded(total.seconds, 2));
    object["breaks"] = json!(total.broken);
    object["network"] = detection_json(&total.network);
    output::line(object)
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
        "false_eggs_a_frame": rounded(stats.false_eggs_per_frame(), 4),
        "error_px": rounded(stats.rms_pixel_error(), 2),
    })
}
