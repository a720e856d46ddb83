//! What a robot needs to be left alone: a history, schedules, and word to its owner.
//!
//! ```text
//!                        ┌─▶ mission_logger, still_collector ─▶ History (SQLite)
//! clutch/overview ─▶ Robot ─▶ Summary ─▶ alerts ─▶ webhook
//! clutch/command ◀───┘ ▲         └─────▶ mqtt ─▶ Home Assistant
//!                      └── scheduler ◀── Settings, WallClock
//! ```
//!
//! Start reading at [`UnattendedNode::step`]. The node is one more program on the bus, and gives only the orders that
//! `clutch send` gives. So it can fail or restart without harming a mission. The web page shares its [`Context`].

mod alerts;
mod context;
mod error;
pub mod history;
mod mission_logger;
mod mqtt;
mod node;
mod path;
mod robot;
mod schedule;
mod scheduler;
mod settings;
mod still_collector;
mod summary;
mod tls;
mod versioned_file;
mod wall_clock;
mod webhook;

pub use alerts::Alert;
pub use context::{Context, Links};
pub use error::Error;
pub use mqtt::MqttSettings;
pub use node::{NewDetector, STEP_PERIOD, UnattendedNode};
pub use robot::Robot;
pub use schedule::{Day, Schedule};
pub use settings::{Settings, check_name};
pub use summary::{Summary, in_plain_words};
pub use tls::crypto_provider;
pub use versioned_file::VersionedFile;
pub use wall_clock::{SystemClock, WallClock};
pub use webhook::WebhookSettings;
