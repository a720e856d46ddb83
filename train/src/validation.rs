//! Scoring weights on photos that they were not trained on, through the same detector as the robot's.

use anyhow::{Result, ensure};
use clutch_dataset::{
    CHICKEN, ClassMetrics, Composer, Entry, Evaluator, FLOOR, Sample, SceneSources, floor_class, mean, object_classes,
};
use clutch_image::{Image, Size, contact_sheet};
use clutch_inference::{Detections, Detector, Graph, Model};
use parking_lot::Mutex;
use tch::Tensor;

use crate::architecture::{self, INPUT_SIZE};
use crate::engine::{FloatEngine, int8_detector};
use crate::export;
use crate::interruption::{self, Interrupted};
use crate::network::Weights;
use crate::parallel::ThreadPool;
use crate::recipe::Recipe;
use crate::scores::{ClassScores, Scores};
use crate::thresholds;

/// Held-out photos are as easy as the training photos, so up to this many scenes are composed from them as hard cases.
const MAX_COMPOSED_SCENES: usize = 96;
const SCENE_SEED: u64 = 0;
const SCENE_SOURCE: &str = "composed";
const SHEET_TILE: Size = Size::new(320, 240);
const SHEET_COLUMNS: usize = 6;
const MAX_SHEET_TILES: usize = 30;

enum Example {
    Photo(Entry),
    /// The composed scene with this index.
    Scene(u64),
}

/// The held-out photos, and scenes that are composed from them.
pub struct ValidationSet {
    examples: Vec<Example>,
    composer: Composer,
}

impl ValidationSet {
    pub fn new(held_out: SceneSources, classes: &[String], recipe: &Recipe) -> Self {
        let photos = held_out.photos.iter().map(|photo| &photo.entry).chain(&held_out.backgrounds);
        let scenes = 0..held_out.photos.len().min(MAX_COMPOSED_SCENES) as u64;
        let examples = photos.cloned().map(Example::Photo).chain(scenes.map(Example::Scene)).collect();
        let composer = Composer::new(held_out, classes, recipe.augmentation.clone(), INPUT_SIZE.area());
        Self { examples, composer }
    }

    /// Leaves out the composed scenes.
    pub fn photos_only(mut self) -> Self {
        self.examples.retain(|example| matches!(example, Example::Photo(_)));
        self
    }

    fn load(&self, example: &Example) -> Result<Sample> {
        Ok(match example {
            Example::Photo(entry) => entry.load()?,
            Example::Scene(index) => self.composer.scene(SCENE_SEED, *index, INPUT_SIZE)?.into(),
        })
    }
}

impl Example {
    fn source(&self) -> &str {
        match self {
            Self::Photo(entry) => &entry.source,
            Self::Scene(_) => SCENE_SOURCE,
        }
    }
}

pub struct ValidationResult {
    pub scores: Scores,
    /// A contact sheet of some of the examples, with the detections drawn on them.
    pub overlays: Image,
}

/// Scores weights of one architecture on one validation set.
pub struct Validator {
    pub graph: Graph,
    pub classes: Vec<String>,
    set: ValidationSet,
    /// Apart from the training loop's, since a validation runs beside the steps.
    pool: ThreadPool,
}

impl Validator {
    pub fn new(classes: Vec<String>, set: ValidationSet, threads: usize) -> Result<Self> {
        let graph = architecture::graph(&classes);
        // A model has limits, above all on its number of classes. A run that breaks one must fail before it trains.
        export::model_for_validation(graph.clone(), &classes)?;
        Ok(Self { graph, classes, set, pool: ThreadPool::new(threads)? })
    }

    /// One detector with these weights for each thread.
    pub fn float_detectors(&self, weights: &Weights) -> Result<Vec<Detector>> {
        let model = export::model_for_validation(self.graph.clone(), &self.classes)?;
        let engine = || FloatEngine { graph: self.graph.clone(), weights: weights.map(Tensor::detach) };
        Ok((0..self.pool.threads()).map(|_| Detector::new(&model, Box::new(engine()))).collect())
    }

    /// Scores float weights, and chooses each class's threshold.
    pub fn validate(&self, weights: &Weights) -> Result<ValidationResult> {
        self.run(self.float_detectors(weights)?)
    }

    /// The same for an exported model.
    pub fn validate_int8(&self, exported: &Model) -> Result<Scores> {
        let model = export::model_for_validation(exported.graph().clone(), &self.classes)?;
        let detectors = (0..self.pool.threads()).map(|_| int8_detector(&model)).collect::<Result<_>>()?;
        Ok(self.run(detectors)?.scores)
    }

    /// The detectors are all alike, and each gets a thread.
    fn run(&self, detectors: Vec<Detector>) -> Result<ValidationResult> {
        let evaluator = Mutex::new(evaluator_for(&self.classes));
        let examples: Vec<_> = self.set.examples.iter().enumerate().collect();
        let tile_interval = examples.len().div_ceil(MAX_SHEET_TILES);
        let tiles = self.pool.map(&examples, detectors, |detector, &(index, example)| {
            ensure!(!interruption::is_raised(), Interrupted);
            let sample = self.set.load(example)?;
            let mut detections = Detections::default();
            detector.detect(&sample.image, &mut detections)?;
            evaluator.lock().add(example.source(), &sample, &detections);
            if !index.is_multiple_of(tile_interval) {
                return Ok(None);
            }
            Ok(Some(overlay(&sample, &detections, SHEET_TILE)))
        });
        let tiles: Vec<Image> = tiles.into_iter().filter_map(Result::transpose).collect::<Result<_>>()?;
        Ok(ValidationResult {
            scores: self.scores(&evaluator.into_inner()),
            overlays: contact_sheet(&tiles, SHEET_COLUMNS, SHEET_TILE),
        })
    }

    fn scores(&self, evaluator: &Evaluator) -> Scores {
        let mut classes = Vec::new();
        let mut class_means = Vec::new();
        let photos = evaluator.merged(evaluator.sources().filter(|&source| source != SCENE_SOURCE));
        for (class, name) in object_classes(&self.classes).iter().enumerate() {
            let metrics_at = |threshold| evaluator.at_threshold(class, threshold);
            let on_photos_at = |threshold| photos.at_threshold(class, threshold);
            let threshold = if name == CHICKEN {
                thresholds::for_hens(|threshold| on_photos_at(threshold).large_recall)
            } else {
                thresholds::for_objects(
                    |threshold| metrics_at(threshold).f1.unwrap_or(0.0),
                    |threshold| on_photos_at(threshold).false_per_empty_photo.unwrap_or(0.0),
                )
            };
            let metrics = ClassMetrics { f1: metrics_at(threshold).f1, ..evaluator.overall(class) };
            class_means.extend(metrics.score());
            classes.push(ClassScores { name: name.clone(), threshold, f1: metrics.f1, iou: metrics.iou });
        }
        if floor_class(&self.classes).is_some() {
            let metrics = evaluator.floor();
            class_means.extend(metrics.score());
            classes.push(ClassScores {
                name: FLOOR.into(),
                threshold: export::FLOOR_THRESHOLD,
                f1: None,
                iou: metrics.iou,
            });
        }
        Scores { overall: mean(class_means), classes }
    }
}

/// An evaluator for a model that has the same classes as the labels.
pub fn evaluator_for(classes: &[String]) -> Evaluator {
    Evaluator::new(classes, classes.iter().map(String::as_str))
}

/// The sample's image, fitted into `size`, with the detections drawn on it.
pub fn overlay(sample: &Sample, detections: &Detections, size: Size) -> Image {
    let mut image = sample.image.resized_to_fit(size);
    detections.draw_on(&mut image);
    image
}
