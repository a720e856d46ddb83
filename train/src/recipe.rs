//! The settings of a run.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clutch_dataset::Augmentation;
use serde::{Deserialize, Serialize};

use crate::architecture::GRAIN;
use crate::loss::LossMix;

const VERSION: u32 = 1;
const DEFAULT_STEPS: u64 = 2000;
const WARM_UP_STEPS: f64 = 60.0;
/// The share of a run, at its end, over which the learning rate falls to nothing.
const COOL_DOWN: f64 = 0.85;

/// Everything that decides a run's result, apart from its data. `docs/training.md` explains each key.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub version: u32,
    pub seed: u64,
    pub steps: Option<u64>,
    pub minutes: Option<f64>,
    /// The side of a training scene, in pixels.
    pub crop: usize,
    /// Scenes per step...
    pub batch: usize,
    /// ...of which one thread takes this many at a time.
    pub chunk: usize,
    /// How far one step moves a layer's weights, as a share of their size.
    pub rate: f64,
    /// The share of `rate` for layers that come with weights.
    pub pretrained_rate: f64,
    /// Sources to judge on and not to learn from.
    pub hold_out: Vec<String>,
    /// Steps between two searches of the backgrounds for mistakes.
    pub mine_every: u64,
    pub judge_every: u64,
    pub checkpoint_every: u64,
    pub loss: LossMix,
    pub augmentation: Augmentation,
}

impl Default for Recipe {
    fn default() -> Self {
        Self {
            version: VERSION,
            seed: 1,
            steps: None,
            minutes: None,
            crop: 320,
            batch: 12,
            chunk: 3,
            rate: 0.006,
            pretrained_rate: 0.25,
            hold_out: Vec::new(),
            mine_every: 400,
            judge_every: 500,
            checkpoint_every: 50,
            loss: LossMix::default(),
            augmentation: Augmentation::default(),
        }
    }
}

impl Recipe {
    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let recipe: Self = toml::from_str(&std::fs::read_to_string(path)?)?;
            recipe.check().map(|()| recipe)
        };
        read().with_context(|| format!("{} is not a usable recipe (docs/training.md lists the keys)", path.display()))
    }

    pub fn check(&self) -> Result<()> {
        ensure!(
            self.version <= VERSION,
            "it has version {}, and this Clutch reads {VERSION}; upgrade Clutch",
            self.version
        );
        ensure!(
            (64..=2048).contains(&self.crop) && self.crop.is_multiple_of(GRAIN),
            "`crop` must be a multiple of {GRAIN} from 64 to 2048"
        );
        ensure!((1..=4096).contains(&self.batch), "`batch` must be from 1 to 4096");
        ensure!(
            self.batch.is_multiple_of(self.chunk),
            "`batch` ({}) must be a multiple of `chunk` ({})",
            self.batch,
            self.chunk
        );
        ensure!(
            self.mine_every.min(self.judge_every).min(self.checkpoint_every) > 0,
            "`mine_every`, `judge_every` and `checkpoint_every` must be at least 1"
        );
        ensure!(
            self.steps != Some(0) && self.minutes.is_none_or(|minutes| minutes > 0.0),
            "`steps` and `minutes` must be above 0"
        );
        ensure!(self.rate > 0.0 && self.rate <= 1.0, "`rate` must be above 0 and at most 1");
        ensure!((0.0..=1.0).contains(&self.pretrained_rate), "`pretrained_rate` must be from 0 to 1");
        ensure!(self.augmentation.is_valid(), "each key of [augmentation] is a probability, from 0 to 1");
        self.loss.check()
    }

    /// Of one rank.
    pub fn chunks_per_step(&self) -> u64 {
        (self.batch / self.chunk) as u64
    }

    /// How much of the run is done, from 0 to 1, by whichever limit is nearer.
    pub fn progress(&self, step: u64, seconds: f64) -> f64 {
        let steps = self.steps.or(self.minutes.is_none().then_some(DEFAULT_STEPS));
        let by_steps = steps.map_or(0.0, |steps| step as f64 / steps as f64);
        self.minutes.map_or(by_steps, |minutes| by_steps.max(seconds / 60.0 / minutes)).min(1.0)
    }

    /// The learning rate: up, level, and then straight down to nothing.
    pub fn rate_at(&self, step: u64, progress: f64) -> f64 {
        let warm = ((step + 1) as f64 / WARM_UP_STEPS).max(progress * 10.0).min(1.0);
        self.rate * warm * ((1.0 - progress) / COOL_DOWN).min(1.0)
    }

    /// Whether a run of `other` can go on under this recipe: only its length and its intervals may change.
    pub fn continues(&self, other: &Self) -> bool {
        let Self { steps, minutes, judge_every, checkpoint_every, .. } = *other;
        *other == Self { steps, minutes, judge_every, checkpoint_every, ..self.clone() }
    }
}

pub fn parse_minutes(text: &str) -> Result<f64, String> {
    text.parse()
        .ok()
        .filter(|minutes: &f64| *minutes > 0.0 && minutes.is_finite())
        .ok_or("expected a number above 0".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_opens_whole() {
        let text = include_str!("../../tests/fixtures/recipe-v1.toml");
        let recipe: Recipe = toml::from_str(text).unwrap();
        recipe.check().unwrap();
        assert_eq!(toml::to_string(&recipe).unwrap().lines().count(), text.lines().count());
        assert_eq!((recipe.seed, recipe.loss.jaccard, recipe.augmentation.litter), (7, 0.4, 0.8));
    }

    #[test]
    fn the_bundled_model_s_recipe_is_usable() {
        toml::from_str::<Recipe>(include_str!("../coop.toml")).unwrap().check().unwrap();
    }

    #[test]
    fn a_run_ends_at_the_nearer_limit_with_the_rate_at_nothing() {
        let recipe = Recipe { steps: Some(1000), minutes: Some(2.0), ..Recipe::default() };
        assert_eq!(
            [recipe.progress(500, 30.0), recipe.progress(100, 90.0), recipe.progress(100, 999.0)],
            [0.5, 0.75, 1.0]
        );
        assert!(recipe.rate_at(0, 0.0) < recipe.rate / 50.0);
        assert_eq!([recipe.rate_at(100, 0.1), recipe.rate_at(1000, 1.0)], [recipe.rate, 0.0]);
    }
}
