//! The settings of a run.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use clutch_dataset::Augmentation;
use clutch_image::Size;
use clutch_train_cli::TrainArguments;
use serde::{Deserialize, Serialize};
use tch::Kind;

use crate::architecture::MAX_STRIDE;
use crate::loss::LossWeights;

const VERSION: u32 = 1;
const DEFAULT_STEPS: u64 = 2000;
/// The learning rate warms up over this many steps, or over the first tenth of a shorter run.
const WARM_UP_STEPS: f64 = 60.0;
/// The fraction of a run, at its end, over which the learning rate falls to zero.
const DECAY_FRACTION: f64 = 0.85;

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
    /// The number of scenes that one rank takes in a step.
    pub batch: usize,
    /// The number of scenes that one thread takes at a time.
    #[serde(rename = "chunk")]
    pub micro_batch: usize,
    /// The learning rate: how far one step moves a layer's weights, as a fraction of their size.
    pub rate: f64,
    /// The fraction of `rate` that pretrained layers get.
    pub pretrained_rate: f64,
    /// Whether the first five layers keep their pretrained weights.
    pub freeze_stem: bool,
    /// Whether the layers are computed in bfloat16. The weights, the loss and the validation stay in float32.
    pub mixed_precision: bool,
    /// The sources that are used for validation, and not for training.
    pub hold_out: Vec<String>,
    /// The number of steps between two rounds of hard negative mining.
    pub mine_every: u64,
    #[serde(rename = "judge_every")]
    pub validate_every: u64,
    pub checkpoint_every: u64,
    pub loss: LossWeights,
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
            micro_batch: 3,
            rate: 0.006,
            pretrained_rate: 0.25,
            freeze_stem: true,
            mixed_precision: false,
            hold_out: Vec::new(),
            mine_every: 400,
            validate_every: 500,
            checkpoint_every: 50,
            loss: LossWeights::default(),
            augmentation: Augmentation::default(),
        }
    }
}

impl Recipe {
    /// The file that `--recipe` names, or the defaults, with the command line's overrides.
    pub fn from_arguments(arguments: &TrainArguments) -> Result<Self> {
        let mut recipe = match &arguments.recipe {
            Some(path) => Self::read(path).with_context(|| {
                format!("{} is not a usable recipe (docs/training.md lists the keys)", path.display())
            })?,
            None => Self::default(),
        };
        if let Some(seed) = arguments.seed {
            recipe.seed = seed;
        }
        if arguments.steps.is_some() || arguments.minutes.is_some() {
            recipe.steps = arguments.steps.map(u64::from);
            recipe.minutes = arguments.minutes;
        }
        Ok(recipe)
    }

    fn read(path: &Path) -> Result<Self> {
        let recipe: Self = toml::from_str(&std::fs::read_to_string(path)?)?;
        recipe.check()?;
        Ok(recipe)
    }

    pub fn check(&self) -> Result<()> {
        let Self { version, crop, batch, micro_batch, .. } = *self;
        ensure!(version <= VERSION, "it has version {version}, and this Clutch reads {VERSION}; upgrade Clutch");
        ensure!(
            (64..=2048).contains(&crop) && crop.is_multiple_of(MAX_STRIDE),
            "`crop` must be a multiple of {MAX_STRIDE} from 64 to 2048"
        );
        ensure!((1..=4096).contains(&batch), "`batch` must be from 1 to 4096");
        ensure!(batch.is_multiple_of(micro_batch), "`batch` ({batch}) must be a multiple of `chunk` ({micro_batch})");
        ensure!(
            self.mine_every > 0 && self.validate_every > 0 && self.checkpoint_every > 0,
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

    pub fn scene_size(&self) -> Size {
        Size::new(self.crop, self.crop)
    }

    /// The type that the layers are computed in.
    pub fn precision(&self) -> Kind {
        if self.mixed_precision { Kind::BFloat16 } else { Kind::Float }
    }

    /// The number of micro-batches that one rank takes in a step.
    pub fn micro_batches_per_step(&self) -> u64 {
        (self.batch / self.micro_batch) as u64
    }

    /// The fraction of the run that is done, from 0 to 1, by whichever limit is nearer.
    pub fn progress(&self, step: u64, seconds: f64) -> f64 {
        let by_steps = |steps: u64| step as f64 / steps as f64;
        let by_time = |minutes: f64| seconds / 60.0 / minutes;
        let progress = match (self.steps, self.minutes) {
            (Some(0), _) => 1.0,
            (Some(steps), Some(minutes)) => by_steps(steps).max(by_time(minutes)),
            (Some(steps), None) => by_steps(steps),
            (None, Some(minutes)) => by_time(minutes),
            (None, None) => by_steps(DEFAULT_STEPS),
        };
        progress.min(1.0)
    }

    /// The schedule is a linear warm-up, then a constant rate, and then a linear decay to zero.
    pub fn learning_rate(&self, step: u64, progress: f64) -> f64 {
        let warm_up = ((step + 1) as f64 / WARM_UP_STEPS).max(progress * 10.0).min(1.0);
        let decay = ((1.0 - progress) / DECAY_FRACTION).min(1.0);
        self.rate * warm_up * decay
    }

    /// Whether this recipe can resume a run of `previous`. Only the length and two of the intervals may differ.
    pub fn can_resume(&self, previous: &Self) -> bool {
        let Self { steps, minutes, validate_every, checkpoint_every, .. } = *previous;
        *previous == Self { steps, minutes, validate_every, checkpoint_every, ..self.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_format_opens_whole() {
        let text = include_str!("../../tests/fixtures/recipe-v1.toml");
        let recipe: Recipe = toml::from_str(text).unwrap();
        recipe.check().unwrap();
        let added_keys = ["freeze_stem", "mixed_precision", "floor", "obstacles"];
        assert_eq!(toml::to_string(&recipe).unwrap().lines().count(), text.lines().count() + added_keys.len());
        assert_eq!(recipe.seed, 7);
        assert_eq!(recipe.loss.jaccard, 0.4);
        assert_eq!(recipe.augmentation.litter, 0.8);
    }

    #[test]
    fn the_recipes_of_the_bundled_model_are_usable() {
        for text in [include_str!("../coop.toml"), include_str!("../simulated.toml")] {
            toml::from_str::<Recipe>(text).unwrap().check().unwrap();
        }
    }

    #[test]
    fn a_run_ends_at_the_nearer_limit_with_the_rate_at_zero() {
        let recipe = Recipe { steps: Some(1000), minutes: Some(2.0), ..Recipe::default() };
        assert_eq!(recipe.progress(500, 30.0), 0.5);
        assert_eq!(recipe.progress(100, 90.0), 0.75);
        assert_eq!(recipe.progress(100, 999.0), 1.0);
        assert!(recipe.learning_rate(0, 0.0) < recipe.rate / 50.0);
        assert_eq!(recipe.learning_rate(100, 0.1), recipe.rate);
        assert_eq!(recipe.learning_rate(1000, 1.0), 0.0);
    }
}
