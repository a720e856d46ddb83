//! Loading YAML, and reading numbers from it in the forms that calibration tools write.

use yaml_rust2::Yaml;

/// The first document that is a mapping.
pub(super) fn load(text: &str) -> Result<Yaml, String> {
    // OpenCV's first line is not YAML, so it is made a comment.
    let text = text.replacen("%YAML:1.0", "#", 1);
    clutch_platform::yaml::load_mapping(&text)?.ok_or("holds no calibration".into())
}

/// The value of the first of these keys that a mapping has. Tools differ in case and underscores, so neither counts.
pub(super) fn first_of<'a>(mapping: &'a Yaml, keys: &[&str]) -> &'a Yaml {
    let plain = |key: &str| key.to_lowercase().replace('_', "");
    let value_of = |wanted: &&str| {
        let mut entries = mapping.as_hash()?.iter();
        entries.find(|(key, _)| key.as_str().is_some_and(|key| plain(key) == plain(wanted))).map(|(_, value)| value)
    };
    keys.iter().find_map(value_of).unwrap_or(&Yaml::BadValue)
}

/// A finite number, which may be quoted.
pub(super) fn number(value: &Yaml) -> Option<f64> {
    match value {
        Yaml::Integer(integer) => Some(*integer as f64),
        Yaml::Real(text) | Yaml::String(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
        _ => None,
    }
}

/// All numbers of a list, of a list of rows, or of a matrix that has them under `data`.
pub(super) fn numbers(value: &Yaml) -> Option<Vec<f64>> {
    match value {
        Yaml::Hash(_) => numbers(&value["data"]),
        Yaml::Array(items) => Some(items.iter().map(numbers).collect::<Option<Vec<_>>>()?.concat()),
        single => Some(vec![number(single)?]),
    }
}

/// The numbers under these keys, if the mapping has all of them.
pub(super) fn named_numbers<const N: usize>(mapping: &Yaml, keys: [&str; N]) -> Option<[f64; N]> {
    let mut numbers = [0.0; N];
    for (value, key) in numbers.iter_mut().zip(keys) {
        *value = number(first_of(mapping, &[key]))?;
    }
    Some(numbers)
}
