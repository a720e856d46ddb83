//! Results as users get them: a frame's objects and masks, and a mission's status.
//!
//! The program prints them and the Python package returns them, so both give the same bytes.

pub mod frame_report;
pub mod mission_status;

/// Rounds to a number of decimals, so that JSON has no noise in its last digits.
pub fn rounded(value: impl Into<f64>, decimals: i32) -> f64 {
    let scale = 10f64.powi(decimals);
    (value.into() * scale).round() / scale
}
