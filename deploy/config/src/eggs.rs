//! The table `[eggs]`: how large an egg is, and from what score one counts.

use anyhow::Result;
use serde::Deserialize;

use super::source::{Number, Source};

/// The width of a typical hen's egg, in metres.
pub(super) const DEFAULT_WIDTH: f64 = 0.044;
/// On a mission, a missed egg may be trodden on. But with a lower threshold, stones are taken for eggs and bar the way.
pub const MISSION_EGG_SCORE: f32 = 0.75;

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct EggsTable {
    width_m: Option<Number>,
    score: Option<Number>,
}

impl EggsTable {
    pub(super) fn width(&self, source: &Source) -> Result<f64> {
        source.number_or(&self.width_m, 0.015..=0.09, DEFAULT_WIDTH)
    }

    /// `None` leaves the model's own threshold.
    pub(super) fn score(&self, source: &Source, has_pen: bool) -> Result<Option<f32>> {
        Ok(match &self.score {
            Some(score) => Some(source.number(score, 0.05..=1.0)? as f32),
            None if has_pen => Some(MISSION_EGG_SCORE),
            None => None,
        })
    }
}
