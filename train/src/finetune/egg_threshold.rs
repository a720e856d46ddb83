//! A model's threshold for eggs allows for the look-alikes of all coops. Frames without eggs show how few this coop
//! has, so after `--empty` the threshold can be lower. Dim and sunken eggs then reach it.

use anyhow::Result;
use clutch_inference::{Detections, EGG, Model};

use super::mix::TrainingMix;
use super::verdict::Evidence;
use crate::engine::int8_detector;

/// A few frames do not show all that a coop can hold, so the threshold is never lowered below this.
const LOWEST_THRESHOLD: f32 = 0.72;
/// The threshold stays this far above the best score in the test frames.
const MARGIN: f32 = 0.1;

/// The `new` model with a threshold for this coop, if all inputs are without eggs.
/// A coop in which the `old` model found a false egg keeps its threshold, since a look-alike is never quite unlearnt.
pub fn lowered(new: Model, old: &Model, mix: &TrainingMix) -> Result<Model> {
    let mut metadata = new.metadata().clone();
    let Some(egg) = metadata.classes.iter_mut().find(|class| class.name == EGG) else { return Ok(new) };
    let are_all_empty = mix.subsets.iter().all(|subset| subset.evidence() == Evidence::Empty);
    if !are_all_empty || best_false_score(old, mix)? >= egg.threshold {
        return Ok(new);
    }
    let threshold = LOWEST_THRESHOLD.max(best_false_score(&new, mix)? + MARGIN);
    if threshold < egg.threshold {
        tracing::info!("the threshold for eggs falls to {threshold:.2}, since little here looks like one");
        egg.threshold = threshold;
    }
    Ok(Model::new(new.graph().clone(), metadata)?)
}

/// The best score of an egg in the test frames, which have none.
fn best_false_score(model: &Model, mix: &TrainingMix) -> Result<f32> {
    let mut detector = int8_detector(model)?;
    detector.set_threshold(EGG, 0.0);
    let egg = detector.class_index(EGG);
    let mut detections = Detections::default();
    let mut best = 0.0;
    for photo in mix.subsets.iter().flat_map(|subset| &subset.test_photos) {
        detector.detect(&photo.entry.load()?.image, &mut detections)?;
        let eggs = detections.instances().iter().filter(|instance| Some(instance.class) == egg);
        best = eggs.map(|instance| instance.score).fold(best, f32::max);
    }
    Ok(best)
}
