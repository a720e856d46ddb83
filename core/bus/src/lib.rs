//! What passes between the halves of the robot: time, messages, keys and the zenoh session.
//!
//! Messages are ROS 2 types in CDR ([`wire`]), so Python and ROS read them with no code of ours; the definitions
//! of our own types are in `msg/`. A [`Topic`] ties a key to its type, and a [`Bus`] carries topics over
//! loopback. It reaches a network only through a [`Gateway`], which takes [`Certificates`]. An order is a
//! request, which a [`Delivery`] repeats until a [`Server`] answers it.
//!
//! A [`ros2::Node`] speaks the same messages to ROS 2 itself, on a session of its own.

mod certificates;
mod clock;
mod definitions;
mod delivery;
mod dispatcher;
mod endpoint;
mod error;
mod linger;
pub mod messages;
mod rate;
pub mod ros2;
mod service;
mod session;
mod settings;
mod topic;
mod uplink;
pub mod wire;

pub use certificates::{Certificates, IssuedCertificates};
pub use clock::{Clock, MonotonicClock, Time};
pub use delivery::Delivery;
pub use endpoint::{Address, Endpoint, Gateway, TlsEndpoint};
pub use error::BusError;
pub use rate::Rate;
pub use service::Server;
pub use session::{Bus, DropCounts, Publisher, Subscriber};
pub use topic::{
    BASE, CMD_VEL, COMMAND, EGGS, EXACT_SNAPSHOT, FLOOR, GRASP, GRASPED, HEALTH, HENS, JOINTS, MAP, MARKERS, ODOMETRY,
    OVERVIEW, SIGHT, SNAPSHOT, STATUS, STILL, TELEOP, TRACKS, Topic, UNLOCATED,
};
