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

/// The name and the fields of each of ROS 2's types that we use. A comma stands for the end of a line.
const ROS_TYPES: &[(&str, &str)] = &[
    ("builtin_interfaces/Time", "int32 sec,uint32 nanosec"),
    ("geometry_msgs/Point", "float64 x,float64 y,float64 z"),
    ("geometry_msgs/Pose", "Point position,Quaternion orientation"),
    ("geometry_msgs/PoseWithCovariance", "Pose pose,float64[36] covariance"),
    ("geometry_msgs/Quaternion", "float64 x,float64 y,float64 z,float64 w"),
    ("geometry_msgs/Twist", "Vector3 linear,Vector3 angular"),
    ("geometry_msgs/TwistWithCovariance", "Twist twist,float64[36] covariance"),
    ("geometry_msgs/Vector3", "float64 x,float64 y,float64 z"),
    (
        "nav_msgs/MapMetaData",
        "builtin_interfaces/Time map_load_time,float32 resolution,uint32 width,uint32 height,geometry_msgs/Pose origin",
    ),
    ("nav_msgs/OccupancyGrid", "std_msgs/Header header,MapMetaData info,int8[] data"),
    (
        "nav_msgs/Odometry",
        "std_msgs/Header header,string child_frame_id,geometry_msgs/PoseWithCovariance pose,\
         geometry_msgs/TwistWithCovariance twist",
    ),
    ("sensor_msgs/CompressedImage", "std_msgs/Header header,string format,uint8[] data"),
    ("std_msgs/Header", "builtin_interfaces/Time stamp,string frame_id"),
    ("std_msgs/String", "string data"),
    ("std_msgs/UInt32", "uint32 data"),
];

/// The text of a type with a name such as `std_msgs/Header`; `None` for a primitive type.
fn definition(name: &str) -> Option<String> {
    if let Some((_, text)) = CLUTCH_TYPES.iter().find(|(known, _)| *known == name) {
        return Some(text.to_string());
    }
    let (_, fields) = ROS_TYPES.iter().find(|(known, _)| *known == name)?;
    Some(fields.replace(',', "\n") + "\n")
}

/// The full names of the message types that a definition's fields have.
fn dependencies(name: &str, text: &str) -> Vec<String> {
    let package = name.split('/').next().unwrap_or_default();
    let field_types = text.lines().filter_map(|line| line.split([' ', '[']).next());
    field_types
        .map(|field_type| if field_type.contains('/') { field_type.into() } else { format!("{package}/{field_type}") })
        .filter(|full_name| definition(full_name).is_some())
        .collect()
}

/// A type's text, followed by that of each type within it, in the form that MCAP calls `ros2msg`.
pub(crate) fn with_dependencies(type_name: &str) -> String {
    let mut output = String::new();
    // The list grows as it is walked, which visits the types breadth first.
    let mut names = vec![type_name.replace("/msg/", "/")];
    let mut index = 0;
    while let Some(name) = names.get(index)
        && let Some(text) = definition(name)
    {
        if index > 0 {
            output += &format!("{}\nMSG: {name}\n", "=".repeat(80));
        }
        output += &text;
        for dependency in dependencies(name, &text) {
            if !names.contains(&dependency) {
                names.push(dependency);
            }
        }
        index += 1;
    }
    output
}
