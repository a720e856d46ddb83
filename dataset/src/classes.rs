//! The two classes that the robot acts on, however a data set spells them.

/// The name that models give to hens and cockerels.
pub const CHICKEN: &str = "chicken";
/// The name that models give to eggs.
pub const EGG: &str = "egg";

/// [`CHICKEN`] or [`EGG`] for their usual spellings (`Hen`, `eggs`), and any other name unchanged.
pub fn canonical_name(name: &str) -> &str {
    match name.trim().to_lowercase().as_str() {
        "chicken" | "chickens" | "hen" | "hens" => CHICKEN,
        "egg" | "eggs" => EGG,
        _ => name,
    }
}

/// The place of `name` in `classes`, where it is added if it is new.
pub(crate) fn intern(classes: &mut Vec<String>, name: &str) -> usize {
    let name = name.trim();
    classes.iter().position(|known| canonical_name(known) == canonical_name(name)).unwrap_or_else(|| {
        classes.push(name.into());
        classes.len() - 1
    })
}
