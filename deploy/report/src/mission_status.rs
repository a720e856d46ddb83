//! A mission's status, as text and as JSON.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use clutch_bus::messages::Status;
use clutch_platform::printable;
use serde_json::{Value, json};

use crate::rounded;

/// A state and its reason, if it has one, as `clutch status` shows them.
pub struct WithReason<'a, State>(pub State, pub &'a str);

impl<State: Display> Display for WithReason<'_, State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self(state, "") => state.fmt(f),
            Self(state, reason) => write!(f, "{state}: {reason}"),
        }
    }
}

/// Whether the state, its reason or the fate of an egg has changed, so that a new line is due.
pub fn has_changed(status: &Status, previous: &Status) -> bool {
    let fates = status.eggs.iter().map(|egg| egg.fate);
    let previous_fates = previous.eggs.iter().map(|egg| egg.fate);
    status.state != previous.state || status.reason != previous.reason || fates.ne(previous_fates)
}

/// The state, the counts, and the eggs that were given up.
pub fn to_json(status: &Status) -> Value {
    let mut left = Vec::new();
    for egg in status.eggs.iter().filter(|egg| egg.fate.is_given_up()) {
        let position = [rounded(egg.position.x, 3), rounded(egg.position.y, 3)];
        left.push(json!({"position": position, "why": egg.fate.to_string()}));
    }
    json!({
        "state": status.state.to_string(),
        "reason": status.reason,
        "found": status.eggs.len(),
        "stowed": status.collected(),
        "left": left,
    })
}

/// The same as one line for a terminal.
pub fn to_text(status: &Status) -> String {
    let reason = match status.reason.as_str() {
        "" => String::new(),
        Status::HEN => ", holding still for a hen".into(),
        Status::BLIND => ", holding still without fresh perception".into(),
        Status::BATTERY => ", since the battery is empty".into(),
        other => format!(": {other}"),
    };
    let mut text = format!("{}{reason}; {} found, {} collected", status.state, status.eggs.len(), status.collected());

    let mut positions_by_fate = BTreeMap::<&str, String>::new();
    for egg in status.eggs.iter().filter(|egg| egg.fate.is_given_up()) {
        let positions = positions_by_fate.entry(egg.fate.into()).or_default();
        *positions += &format!(" ({:.2}, {:.2})", egg.position.x, egg.position.y);
    }
    for (fate, positions) in positions_by_fate {
        text += &format!("; {}:{positions}", fate.replace('_', " "));
    }
    printable(&text)
}
