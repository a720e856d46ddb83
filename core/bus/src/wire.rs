//! Messages as bytes: CDR, as ROS 2 sends and records them.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// Bytes that are not a message of the type that was asked for.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct DecodeError(cdr::Error);

/// A message in little-endian CDR, behind its four-byte header.
pub fn encode(message: &impl Serialize) -> Vec<u8> {
    cdr::serialize::<_, _, cdr::CdrLe>(message, cdr::Infinite).expect("CDR holds all of our messages")
}

/// The message at the start of `bytes`. The memory that this takes is bounded by the size of `bytes`, whatever
/// lengths they claim.
pub fn decode<M: DeserializeOwned>(bytes: &[u8]) -> Result<M, DecodeError> {
    cdr::deserialize_from(bytes, cdr::Bounded(bytes.len() as u64)).map_err(DecodeError)
}

/// How every string of a message is read: `#[serde(deserialize_with = "text")]`.
///
/// A CDR string is a sequence of bytes with a closing zero, and is read as one. Asked for a string, the
/// `cdr` crate first clears as much memory as the length claims: up to 4 GB for one damaged byte.
pub fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let mut bytes = Vec::<u8>::deserialize(deserializer)?;
    bytes.pop();
    String::from_utf8(bytes).map_err(serde::de::Error::custom)
}

/// How a long `uint8[]` is written in one piece: `#[serde(serialize_with = "bytes")]`.
pub fn bytes<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// An enum that is sent as the name of its variant: `#[serde(with = "name")]`.
pub mod name {
    use std::str::FromStr;

    use serde::{Deserializer, Serializer};

    /// Writes the name.
    pub fn serialize<E: Copy + Into<&'static str>, S: Serializer>(
        variant: &E,
        serializer: S,
    ) -> Result<S::Ok, S::Error> {
        serializer.serialize_str((*variant).into())
    }

    /// A name from a later release gives the enum's default.
    pub fn deserialize<'de, E: FromStr + Default, D: Deserializer<'de>>(deserializer: D) -> Result<E, D::Error> {
        Ok(super::text(deserializer)?.parse().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;
    use crate::messages::{Sighting, Sightings, Twist};

    #[test]
    fn a_twist_is_the_ros_header_and_six_doubles() {
        let twist = Twist::planar(0.5, -2.0);
        let doubles = [0.5f64, 0.0, 0.0, 0.0, 0.0, -2.0].map(f64::to_le_bytes);
        assert_eq!(encode(&twist), [&[0, 1, 0, 0], doubles.as_flattened()].concat());
    }

    #[test]
    fn damaged_bytes_are_decoded_or_refused() {
        let mut message = Sightings { sightings: vec![Sighting::new([1.0; 4], 0.5, None); 3], ..Sightings::default() };
        message.header.frame_id = "ground".into();
        let bytes = encode(&message);
        assert_eq!(decode::<Sightings>(&bytes).unwrap(), message);
        for length in 0..bytes.len() {
            assert!(decode::<Sightings>(&bytes[..length]).is_err());
        }
        let mut rng = rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for _ in 0..20_000 {
            let mut damaged = bytes.clone();
            damaged[rng.random_range(0..bytes.len())] = [0, 255, rng.random()][rng.random_range(0..3)];
            if let Ok(message) = decode::<Sightings>(&damaged) {
                assert!(message.sightings.len() <= 3);
            }
        }
    }
}
