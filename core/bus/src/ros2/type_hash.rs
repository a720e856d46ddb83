//! The hash by which ROS 2 tells versions of a type apart, from Jazzy on: RIHS01, of REP 2016.
//!
//! It is the SHA-256 of a description in JSON. The order of the keys and the spaces count, so that is written by hand.

use sha2::{Digest, Sha256};

use crate::definitions::{self, Field, Multiplicity};

/// Each primitive type that we use, with its number in `type_description_interfaces/msg/FieldType`.
const PRIMITIVES: [(&str, u8); 13] = [
    ("int8", 2),
    ("uint8", 3),
    ("int16", 4),
    ("uint16", 5),
    ("int32", 6),
    ("uint32", 7),
    ("int64", 8),
    ("uint64", 9),
    ("float32", 10),
    ("float64", 11),
    ("bool", 15),
    ("byte", 16),
    ("string", 17),
];
const NESTED: u8 = 1;
/// These are added to the number of the elements' type.
const ARRAY: u8 = 48;
const SEQUENCE: u8 = 144;

/// The hash of a type with a name such as `std_msgs/msg/String`.
pub(super) fn of(type_name: &str) -> String {
    let mut names = definitions::closure(type_name);
    names[1..].sort();
    let descriptions: Vec<String> = names.iter().map(|name| describe_type(name)).collect();
    let json = format!(
        r#"{{"type_description": {}, "referenced_type_descriptions": [{}]}}"#,
        descriptions[0],
        descriptions[1..].join(", ")
    );
    format!("RIHS01_{:x}", Sha256::digest(json))
}

fn describe_type(name: &str) -> String {
    let fields: Vec<String> = definitions::fields(name).iter().map(describe_field).collect();
    format!(r#"{{"type_name": "{}", "fields": [{}]}}"#, name.replace('/', "/msg/"), fields.join(", "))
}

fn describe_field(Field { name, type_name, multiplicity }: &Field) -> String {
    let (element, nested) = match PRIMITIVES.iter().find(|(primitive, _)| primitive == type_name) {
        Some(&(_, number)) => (number, String::new()),
        None => (NESTED, type_name.replace('/', "/msg/")),
    };
    let (id, capacity) = match *multiplicity {
        Multiplicity::One => (element, 0),
        Multiplicity::Array(length) => (element + ARRAY, length),
        Multiplicity::Sequence => (element + SEQUENCE, 0),
    };
    format!(
        r#"{{"name": "{name}", "type": {{"type_id": {id}, "capacity": {capacity}, "string_capacity": 0, "nested_type_name": "{nested}"}}}}"#
    )
}

#[cfg(test)]
mod tests {
    /// The tests in Python compare all other types with `rosbags`, which lacks `vision_msgs`.
    #[test]
    fn hashes_are_those_that_ros_generates() {
        for (name, hash) in [
            ("std_msgs/msg/String", "df668c740482bbd48fb39d76a70dfd4bd59db1288021743503259e948f6b1a18"),
            ("vision_msgs/msg/BoundingBox2D", "008eacbb0cf8f26e83795547bed013eec3675485ef386ec056d80eaaf1c1ce2f"),
            ("vision_msgs/msg/Detection3DArray", "793f5eab9595ac1c0da07873cc859db42eae51f0ee76056db8562515d830e018"),
        ] {
            assert_eq!(super::of(name), format!("RIHS01_{hash}"));
        }
    }
}
