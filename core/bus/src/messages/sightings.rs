//! What one frame showed.

use clutch_geometry::{Ground, Point};
use serde::{Deserialize, Serialize};

use super::{Header, Vector3};

/// `clutch_msgs/msg/Sighting`: one egg or one hen in one frame.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sighting {
    /// x, y, width and height, in pixels.
    pub bbox: [f32; 4],
    /// From 0 to 1.
    pub score: f32,
    located: bool,
    position: Vector3,
    radius: f32,
}

/// Where an egg or a hen is, and its size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GroundPosition {
    /// The middle of an egg, or the floor at a hen's feet.
    pub position: Point<Ground>,
    /// Half of its width as the camera sees it, in metres.
    pub radius: f64,
}

impl Sighting {
    /// A sighting, with its position if that is known.
    pub fn new(bbox: [f32; 4], score: f32, ground_position: Option<GroundPosition>) -> Self {
        match ground_position {
            Some(GroundPosition { position, radius }) => {
                Self { bbox, score, located: true, position: position.into(), radius: radius as f32 }
            }
            None => Self { bbox, score, ..Self::default() },
        }
    }

    /// Its position, if that is known.
    pub fn ground_position(&self) -> Option<GroundPosition> {
        self.located.then_some(GroundPosition { position: self.position.into(), radius: self.radius.into() })
    }
}

/// `clutch_msgs/msg/Sightings`: all eggs, or all hens, of one frame.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Sightings {
    /// The frame's capture time, on the sender's monotonic clock.
    pub header: Header,
    /// Counts captured frames from 0.
    pub sequence: u64,
    /// Seconds from capture to sending.
    pub delay: f32,
    /// The frame's width, in pixels.
    pub width: u32,
    /// The frame's height, in pixels.
    pub height: u32,
    /// Best score first.
    pub sightings: Vec<Sighting>,
}

/// How much a camera sees.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "u8", into = "u8")]
#[non_exhaustive]
pub enum Sight {
    /// The image can be trusted. In every other state it is not processed.
    #[default]
    Clear,
    /// There is no image.
    Lost,
    /// The image was cut off, or flagged by the driver.
    Damaged,
    /// It is too dark.
    Dark,
    /// The image has no detail.
    Covered,
    /// The image has stopped changing.
    Frozen,
    /// The camera is switched off, since nothing needs its frames.
    Standby,
}

impl Sight {
    /// Whether a frame in this state has pixels, however little they show.
    pub fn has_image(self) -> bool {
        !matches!(self, Self::Lost | Self::Damaged | Self::Standby)
    }
}

impl From<Sight> for u8 {
    fn from(sight: Sight) -> Self {
        sight as Self
    }
}

impl From<u8> for Sight {
    /// A state that a later release adds is taken for `Lost`.
    fn from(number: u8) -> Self {
        let all = [Self::Clear, Self::Lost, Self::Damaged, Self::Dark, Self::Covered, Self::Frozen, Self::Standby];
        all.into_iter().find(|&sight| u8::from(sight) == number).unwrap_or(Self::Lost)
    }
}

impl std::fmt::Display for Sight {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// `clutch_msgs/msg/Visibility`: whether a frame showed anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Visibility {
    /// As in [`Sightings`].
    pub header: Header,
    /// As in [`Sightings`].
    pub sequence: u64,
    /// Eggs and hens are sent only when this is [`Sight::Clear`].
    pub sight: Sight,
}
