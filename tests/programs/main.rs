//! The built programs, driven as users drive them.

mod board;
mod buckets;
mod calibrate;
mod cameras;
mod desktop;
mod detect;
mod engines;
mod finetune;
mod import;
mod missions;
mod population;
mod ranks;
mod real_photos;
mod recordings;
mod replay;
mod robot;
mod train;
