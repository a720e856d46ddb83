//! Turns a TOML parser's error into one line, with the place and the nearest right spelling.

use anyhow::anyhow;

use super::source::Source;

/// A key is suggested only if its Jaro-Winkler similarity to the wrong word is above this.
const MIN_SIMILARITY: f64 = 0.8;

struct Unit {
    /// What the names of keys in this unit end in.
    suffix: &'static str,
    name: &'static str,
    /// The suffixes that people write by mistake.
    wrong_suffixes: &'static [&'static str],
}

/// The first match counts, so `_m_s` must come before `_s`.
const UNITS: &[Unit] = &[
    Unit { suffix: "_m_s", name: "metres a second", wrong_suffixes: &["_cm_s", "_mm_s", "_km_h"] },
    Unit { suffix: "_deg_s", name: "degrees a second", wrong_suffixes: &["_rad_s", "_rpm"] },
    Unit { suffix: "_n_mm", name: "newtons a millimetre", wrong_suffixes: &["_n_m", "_lb_in"] },
    Unit { suffix: "_n", name: "newtons", wrong_suffixes: &["_g", "_kg", "_nm"] },
    Unit { suffix: "_m", name: "metres", wrong_suffixes: &["_cm", "_mm", "_in", "_ft"] },
    Unit { suffix: "_deg", name: "degrees", wrong_suffixes: &["_rad"] },
    Unit { suffix: "_ms", name: "milliseconds", wrong_suffixes: &["_s", "_us"] },
    Unit { suffix: "_s", name: "seconds", wrong_suffixes: &["_ms"] },
    Unit { suffix: "_hz", name: "hertz", wrong_suffixes: &["_fps", "_khz", "_mhz"] },
    Unit { suffix: "_mb", name: "megabytes", wrong_suffixes: &["_gb"] },
];

impl Unit {
    fn of(key: &str) -> Option<&'static Self> {
        UNITS.iter().find(|unit| key.ends_with(unit.suffix))
    }

    /// Whether `word` is `key` without this unit, or with a wrong one.
    fn is_wrong_in(&self, word: &str, key: &str) -> bool {
        let written_suffix = key.strip_suffix(self.suffix).and_then(|stem| word.strip_prefix(stem));
        written_suffix.is_some_and(|suffix| suffix.is_empty() || self.wrong_suffixes.contains(&suffix))
    }
}

/// The name of the unit that a key ends in.
pub(super) fn unit_of(key: &str) -> Option<&'static str> {
    Unit::of(key).map(|unit| unit.name)
}

/// Says what to write in place of a word that is none of the `valid` ones.
pub(super) fn suggest(word: &str, valid: &[&str]) -> String {
    let word = word.to_lowercase().replace('-', "_");
    for key in valid {
        if let Some(unit) = Unit::of(key)
            && unit.is_wrong_in(&word, key)
        {
            return format!("write `{key}`, and give it in {}", unit.name);
        }
    }
    let similarity = |key: &str| strsim::jaro_winkler(&word, &key.to_lowercase());
    match valid.iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b))) {
        Some(key) if similarity(key) > MIN_SIMILARITY => format!("did you mean `{key}`?"),
        _ => format!("here there may be: {}", valid.join(", ")),
    }
}

pub(super) fn explain_toml_error(error: &toml::de::Error, source: &Source) -> anyhow::Error {
    let message = error.message().trim();
    let offset = error.span().map_or(0, |span| span.start);
    let line = source.quote_line(offset);

    // serde writes "unknown field `a`, expected one of `b`, `c`", and "unknown variant ..." in the same form.
    if message.starts_with("unknown ")
        && let Some((complaint, expected)) = message.rsplit_once("`, expected")
    {
        let word = complaint.split_once('`').map_or("", |(_, word)| word);
        let valid: Vec<&str> = expected.split('`').skip(1).step_by(2).collect();
        return anyhow!("{line}: {complaint}`; {}", suggest(word, &valid));
    }

    let line_start = source.text[..offset].rsplit('\n').next().unwrap_or_default();
    match line_start.split_once('=').and_then(|(key, _)| unit_of(key.trim())) {
        Some(unit) => anyhow!("{line}: {message}; give it in {unit}, as bare numbers"),
        None => anyhow!("{line}: {message}"),
    }
}
