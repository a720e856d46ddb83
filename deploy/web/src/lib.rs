//! The owner's page, and the HTTP interface behind it. `docs/web.md` lists the routes.
//!
//! ```text
//! browser ─▶ server (TLS beyond loopback) ─▶ guard ─▶ api ─┬─▶ Context: the robot, its history, the settings
//!                                             │            ├─▶ camera, teleop: the bus
//!                                           access         └─▶ tasks ─▶ Installation: `clutch calibrate`, `map`, ...
//! ```
//!
//! Start reading at [`WebService::start`], and then at `api`. The page is in `page/`, and its build is embedded. It only
//! makes plain requests, each of which is checked by itself. So a viewer that is slow just asks less often, and nothing
//! queues up for it.

mod access;
mod api;
mod camera;
mod guard;
mod installation;
mod page;
mod server;
mod service;
mod tasks;
mod teleop;

pub use access::{Access, Device, Invitation};
pub use installation::{Installation, Printout, SetupStep};
pub use service::WebService;
pub use tasks::{Console, PROMPT_VARIABLE, Question, QuestionKind, RobotTask};
