//! A node of ROS 2, in the protocol of its middleware `rmw_zenoh`. It needs nothing of ROS itself.
//!
//! A [`Node`] joins the router that its [`Settings`] name. It announces itself and each of its topics and services
//! with a liveliness token, whose key `graph` spells out. Each message is CDR, with an `attachment` that counts it.

mod attachment;
mod graph;
pub mod messages;
mod node;
mod settings;
mod stamps;
mod type_hash;

pub use messages::Message;
pub use node::{Declaration, Node, Publisher};
pub use settings::{Distribution, Name, RouterEndpoint, Settings};
pub use stamps::{DateConverter, StaleStamp, date, fresh_time};
