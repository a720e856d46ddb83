//! The sizes in `dimensions.toml`, which says what each of them is.
#![allow(missing_docs, reason = "the file describes its keys")]

use std::sync::LazyLock;

use serde::Deserialize;

pub static DIMENSIONS: LazyLock<Dimensions> =
    LazyLock::new(|| toml::from_str(include_str!("../../dimensions.toml")).expect("the file is built in"));

#[derive(Debug, Deserialize)]
pub struct Dimensions {
    pub base: Base,
    pub arm: Arm,
    pub basket: Basket,
    pub camera: Camera,
    pub bumper: Bumper,
    pub tray: Tray,
    pub pads: Pads,
    pub walker: Walker,
}

#[derive(Debug, Deserialize)]
pub struct Base {
    pub plate_radius: f64,
    pub underside_height: f64,
    pub deck_height: f64,
    pub wheel_bearings_deg: [f64; 3],
    pub wheel_distances: [f64; 3],
    pub wheel_radius: f64,
    pub wheel_width: f64,
}

#[derive(Debug, Deserialize)]
pub struct Arm {
    pub pan_axis_ahead: f64,
    pub shoulder: [f64; 2],
    pub upper_arm: [f64; 2],
    pub forearm: [f64; 2],
    pub wrist: f64,
    pub fingertip: [f64; 2],
    pub jaw_hinge: [f64; 2],
    pub jaw_tip: [f64; 2],
    pub roll_offset_deg: f64,
}

#[derive(Debug, Deserialize)]
pub struct Basket {
    pub pockets: Vec<[f64; 3]>,
    pub pocket_size: [f64; 2],
    pub corner_radius: f64,
    pub rim_height: f64,
    pub notch_width: f64,
    pub sill_height: f64,
}

#[derive(Debug, Deserialize)]
pub struct Camera {
    pub lens: [f64; 3],
    pub pitch_deg: f64,
    pub board_side: f64,
    pub depth: f64,
}

#[derive(Debug, Deserialize)]
pub struct Bumper {
    pub radius: f64,
    pub height: f64,
}

#[derive(Debug, Deserialize)]
pub struct Tray {
    pub size: [f64; 3],
    pub centre_ahead: f64,
}

#[derive(Debug, Deserialize)]
pub struct Pads {
    pub thickness: f64,
    pub size: [f64; 2],
    pub depths: [f64; 2],
    pub slopes_deg: [[f64; 2]; 2],
    pub side_slope_deg: f64,
}

#[derive(Debug, Deserialize)]
pub struct Walker {
    pub deck: [f64; 3],
}
