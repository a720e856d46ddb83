//! Parsers for the values of flags. Each refuses what is out of range.

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use clutch_image::Size;

/// The longest side of an image that a flag may ask for, in pixels.
const MAX_SIDE: usize = 8192;

/// Parses a number that must lie within a range.
pub fn parse_within<T: FromStr + PartialOrd>(text: &str, range: RangeInclusive<T>) -> Option<T> {
    text.parse().ok().filter(|number| range.contains(number))
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    parse_within(text, 0.0..=1e9).map(Duration::from_secs_f64).ok_or("expected a number of seconds")
}

pub fn parse_score(text: &str) -> Result<f32, &'static str> {
    parse_within(text, 0.0..=1.0).ok_or("give a number from 0 to 1")
}

/// Parses two numbers within a range, written as `9x6`.
pub fn parse_pair(text: &str, range: RangeInclusive<usize>) -> Option<[usize; 2]> {
    let (first, second) = text.split_once(['x', 'X'])?;
    Some([parse_within(first.trim(), range.clone())?, parse_within(second.trim(), range)?])
}

/// Parses an image's size, written as `640x480`.
pub fn parse_size(text: &str) -> Result<Size, String> {
    match parse_pair(text, 2..=MAX_SIDE) {
        Some([width, height]) => Ok(Size::new(width, height)),
        None => Err(format!("give a width and a height from 2 to {MAX_SIDE}, such as 1280x720")),
    }
}
