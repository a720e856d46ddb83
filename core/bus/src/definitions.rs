//! The text of each message type, which lets any tool read a recording.

macro_rules! clutch_definitions {
    ($($name:literal),*) => {
        [$((concat!("clutch_msgs/", $name), include_str!(concat!("../msg/", $name, ".msg")))),*]
    };
}

/// The name and the text of each of our own types.
const CLUTCH_TYPES: &[(&str, &str)] = &clutch_definitions![
    "BaseStatus",
    "Command",
    "EggTrack",
    "FrameSource",
    "Gap",
    "Grasp",
    "Health",
    "HenTrack",
    "KnownEgg",
    "Marker",
    "Markers",
    "MissionSummary",
    "Overview",
    "Receipt",
    "Status",
    "Sighting",
    "Sightings",
    "Snapshot",
    "Teleop",
    "TrackerState",
    "Tracks",
    "UnlocatedEgg",
    "UnlocatedEggs",
    "Visibility"
];

/// A line for each of ROS 2's types that we use, with its name and its fields.
const ROS_TYPES: &str = include_str!("ros2_types.txt");

/// One field of a type.
pub(crate) struct Field {
    pub(crate) name: String,
    /// That of its elements, such as `uint8` or `std_msgs/Header`.
    pub(crate) type_name: String,
    pub(crate) multiplicity: Multiplicity,
}

/// How many elements a field has.
pub(crate) enum Multiplicity {
    One,
    Array(u32),
    Sequence,
}

/// The text of a type with a name such as `std_msgs/Header`; `None` for a primitive type.
fn definition(name: &str) -> Option<String> {
    if let Some((_, text)) = CLUTCH_TYPES.iter().find(|(known, _)| *known == name) {
        return Some(text.to_string());
    }
    let fields = ROS_TYPES.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))?;
    Some(fields.replace(", ", "\n") + "\n")
}

/// The fields of a type with such a name, without its constants.
pub(crate) fn fields(name: &str) -> Vec<Field> {
    let package = name.split('/').next().unwrap_or_default();
    let parse = |line: &str| {
        let code = line.split('#').next().filter(|code| !code.contains('='))?;
        let (field_type, name) = code.trim().split_once(' ')?;
        let (element, multiplicity) = match field_type.trim_end_matches(']').split_once('[') {
            Some((element, length)) => (element, length.parse().map_or(Multiplicity::Sequence, Multiplicity::Array)),
            None => (field_type, Multiplicity::One),
        };
        let is_of_own_package = element.starts_with(char::is_uppercase);
        let type_name = if is_of_own_package { format!("{package}/{element}") } else { element.into() };
        Some(Field { name: name.trim().into(), type_name, multiplicity })
    };
    definition(name).unwrap_or_default().lines().filter_map(parse).collect()
}

/// A type such as `std_msgs/msg/Header`, followed by each type within it. Their names lack the `msg`.
pub(crate) fn closure(type_name: &str) -> Vec<String> {
    // The list grows as it is walked, which visits the types breadth first.
    let mut names = vec![type_name.replace("/msg/", "/")];
    let mut index = 0;
    while let Some(name) = names.get(index) {
        for Field { type_name, .. } in fields(name) {
            if type_name.contains('/') && !names.contains(&type_name) {
                names.push(type_name);
            }
        }
        index += 1;
    }
    names
}

/// A type's text, followed by that of each type within it, in the form that MCAP calls `ros2msg`.
pub(crate) fn with_dependencies(type_name: &str) -> String {
    let mut output = String::new();
    for name in closure(type_name) {
        if !output.is_empty() {
            output += &format!("{}\nMSG: {name}\n", "=".repeat(80));
        }
        output += &definition(&name).unwrap_or_default();
    }
    output
}
