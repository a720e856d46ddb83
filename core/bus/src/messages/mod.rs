//! The messages, field for field as ROS 2 defines them.

mod health;
mod mission;
mod overview;
mod sightings;
mod snapshot;
mod source;
mod standard;
mod status;
mod tracks;
mod unlocated;

pub use health::Health;
pub use mission::{BaseStatus, Command, Grasp, Marker, Markers, Order, Receipt, Teleop, UInt32};
pub use overview::{BatteryLevel, ChargerState, MissionSummary, Outcome, Overview, Purpose};
pub use sightings::{GroundPosition, Sight, Sighting, Sightings, Visibility};
pub use snapshot::{Gap, Snapshot, TrackerState};
pub use source::FrameSource;
pub use standard::{CompressedImage, Header, JointState, OccupancyGrid, Odometry, Pose, Stamp, Text, Twist, Vector3};
pub use status::{Fate, KnownEgg, StateName, Status};
pub use tracks::{EggTrack, HenTrack, Tracks};
pub use unlocated::{NoPosition, UnlocatedEgg, UnlocatedEggs};
