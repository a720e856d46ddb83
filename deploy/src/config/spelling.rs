//! A TOML reader's error, as one line with the place and the nearest right spelling.

use anyhow::anyhow;

use super::text::Text;

/// What a key's name may end in, and what people put there instead. A longer ending comes before its own end.
const UNITS: [(&str, &str, &[&str]); 8] = [
    ("_m_s", "metres a second", &["_cm_s", "_mm_s", "_km_h"]),
    ("_deg_s", "degrees a second", &["_rad_s", "_rpm"]),
    ("_m", "metres", &["_cm", "_mm", "_in", "_ft"]),
    ("_deg", "degrees", &["_rad"]),
    ("_ms", "milliseconds", &["_s", "_us"]),
    ("_s", "seconds", &["_ms"]),
    ("_hz", "hertz", &["_fps", "_khz", "_mhz"]),
    ("_mb", "megabytes", &["_gb"]),
];

/// The unit that a key's name ends in.
pub(super) fn unit_of(key: &str) -> Option<&'static str> {
    UNITS.iter().find(|(ending, ..)| key.ends_with(ending)).map(|&(_, unit, _)| unit)
}

/// A remedy for a word that is none of the right ones.
pub(super) fn nearest(word: &str, right: &[&str]) -> String {
    let word = word.to_lowercase().replace('-', "_");
    let has_other_unit = |key: &str| {
        let units = UNITS.iter().filter_map(|&(ending, _, others)| Some((key.strip_suffix(ending)?, others)));
        units
            .take(1)
            .any(|(stem, others)| word.strip_prefix(stem).is_some_and(|rest| rest.is_empty() || others.contains(&rest)))
    };
    if let Some((key, unit)) = right.iter().find(|key| has_other_unit(key)).and_then(|key| Some((key, unit_of(key)?))) {
        return format!("write `{key}`, and give it in {unit}");
    }
    let likeness = |key: &&str| strsim::jaro_winkler(&word, &key.to_lowercase());
    match right.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))).filter(|key| likeness(key) > 0.8) {
        Some(key) => format!("did you mean `{key}`?"),
        None => format!("here there may be: {}", right.join(", ")),
    }
}

pub(super) fn explained(error: &toml::de::Error, text: &Text) -> anyhow::Error {
    let (message, start) = (error.message().trim(), error.span().map_or(0, |span| span.start));
    let place = text.line_at(start);
    // serde's words are "unknown field `a`, expected one of `b`, `c`", and the same for a variant.
    if let Some((unknown, expected)) = message.rsplit_once("`, expected").filter(|_| message.starts_with("unknown ")) {
        let right: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
        return anyhow!(
            "{place}: {unknown}`; {}",
            nearest(unknown.split_once('`').map_or("", |(_, word)| word), &right)
        );
    }
    let key = text.0[..start].rsplit('\n').next().and_then(|before| before.split_once('=')).map(|(key, _)| key.trim());
    match key.and_then(unit_of) {
        Some(unit) => anyhow!("{place}: {message}; give it in {unit}, as bare numbers"),
        None => anyhow!("{place}: {message}"),
    }
}
