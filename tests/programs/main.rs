//! The built programs, driven as users drive them.

mod calibrate;
mod cameras;
mod desktop;
mod detect;
mod engines;
mod finetune;
mod import;
mod missions;
mod real_photos;
mod recordings;
mod replay;
mod robot;
mod train;
