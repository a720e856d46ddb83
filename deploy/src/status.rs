//! A mission's status, for people and for programs.

use std::collections::BTreeMap;

use clutch_bus::messages::Status;
use serde_json::{Value, json};

use crate::output::{printable, rounded};

fn collected(status: &Status) -> usize {
    status.eggs.iter().filter(|egg| egg.fate == "collected").count()
}

fn is_left(fate: &str) -> bool {
    !matches!(fate, "collected" | "waiting")
}

/// Whether a status is worth a line after another.
pub fn is_news(status: &Status, last: &Status) -> bool {
    let fates = |status: &Status| status.eggs.iter().map(|egg| egg.fate.clone()).collect::<Vec<_>>();
    status.state != last.state || status.reason != last.reason || fates(status) != fates(last)
}

pub fn to_json(status: &Status) -> Value {
    let left = status.eggs.iter().filter(|egg| is_left(&egg.fate));
    let left: Vec<Value> = left
        .map(|egg| json!({"position": [rounded(egg.position.x, 3), rounded(egg.position.y, 3)], "why": egg.fate}))
        .collect();
    json!({"state": status.state, "reason": status.reason, "found": status.eggs.len(), "stowed": collected(status), "left": left})
}

pub fn in_words(status: &Status) -> String {
    let reason = match status.reason.as_str() {
        "" => String::new(),
        "hen" => ", holding still for a hen".into(),
        "blind" => ", holding still without fresh perception".into(),
        "battery" => ", since the battery is empty".into(),
        other => format!(": {other}"),
    };
    let mut left = BTreeMap::<&str, String>::new();
    for egg in status.eggs.iter().filter(|egg| is_left(&egg.fate)) {
        *left.entry(&egg.fate).or_default() += &format!(" ({:.2}, {:.2})", egg.position.x, egg.position.y);
    }
    let left: String = left.iter().map(|(why, places)| format!("; {}:{places}", why.replace('_', " "))).collect();
    printable(&format!("{}{reason}; {} found, {} collected{left}", status.state, status.eggs.len(), collected(status)))
}
