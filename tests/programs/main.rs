//! The built programs, driven as users drive them.

mod detect;
mod real_photos;
mod replay;
mod robot;
mod train;
