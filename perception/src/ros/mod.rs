//! Pictures, lenses and results in ROS 2's standard types. Recordings and the node for ROS both use these.

pub mod camera_info;
mod image;
mod results;

pub use image::ImageMessage;
pub use results::FrameNames;
