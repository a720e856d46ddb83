//! From trained weights to a model file.

use std::collections::BTreeMap;

use anyhow::Result;
use clutch_dataset::{CHICKEN, Composer, EGG, FLOOR};
use clutch_inference::{Class, FloorOutput, Graph, Metadata, Model, Normalisation};
use tch::Kind;

use crate::architecture::INPUT_SIZE;
use crate::checkpoint::{TrainingState, Validation};
use crate::console::log_once;
use crate::loader::MicroBatch;
use crate::network::{Layer, Weights};
use crate::quantise;
use crate::recipe::Recipe;
use crate::scores::Scores;
use crate::thresholds::MIN_THRESHOLD;
use crate::validation::Validator;

/// The number of scenes on which the activation scales of the INT8 network are calibrated.
const CALIBRATION_SCENES: usize = 36;
/// A warning is logged if quantisation lowers the egg F1 by more than this.
const MAX_F1_DROP: f64 = 0.01;
/// How deep the valley between two peaks of the core map must be for them to count as two objects. An egg has one
/// smooth peak. Other objects have necks and tails, which make lower peaks of their own.
const EGG_MIN_PROMINENCE: f32 = 0.12;
const OTHER_MIN_PROMINENCE: f32 = 0.3;
/// This is added to the hen's logit. Stepping on a hen is taken to cost about three times as much as avoiding a shadow.
const HEN_LOGIT_BIAS: f32 = 1.0;
/// Most false detections are small. An egg or a hen of this many cells therefore gets only half of its score.
const EGG_PRIOR_CELLS: f32 = 0.5;
const HEN_PRIOR_CELLS: f32 = 20.0;
/// The probability from which a point is floor. Walking into something costs more than a way round.
pub const FLOOR_THRESHOLD: f32 = 0.6;

/// Quantises weights, and adds their thresholds and provenance.
pub struct Exporter<'a> {
    validator: &'a Validator,
    /// The training set in words, for the provenance.
    data_description: String,
    calibration_set: Vec<MicroBatch>,
}

impl<'a> Exporter<'a> {
    /// Call this before any mining, so that the calibration scenes do not depend on where a run was interrupted.
    pub fn new(
        validator: &'a Validator,
        data_description: String,
        composer: &Composer,
        recipe: &Recipe,
    ) -> Result<Self> {
        let indices = 0..CALIBRATION_SCENES.div_ceil(recipe.micro_batch) as u64;
        let calibration_set =
            indices.map(|index| MicroBatch::compose(composer, recipe, index)).collect::<Result<_>>()?;
        Ok(Self { validator, data_description, calibration_set })
    }

    /// The INT8 model of the weights that `validation` scored.
    pub fn export(&self, weights: &Weights, state: &TrainingState, validation: &Validation) -> Result<Model> {
        let provenance = BTreeMap::from([
            ("trainer".into(), format!("clutch-train {}", env!("CARGO_PKG_VERSION"))),
            ("start".into(), state.initial_weights.clone()),
            ("data".into(), format!("{} (digest {})", self.data_description, state.data_digest)),
            ("recipe".into(), serde_json::to_string(&state.recipe)?),
            ("step".into(), validation.step.to_string()),
            ("held_out".into(), validation.scores.to_string()),
        ]);
        let mut classes = Vec::new();
        for (name, scores) in self.validator.classes.iter().zip(&validation.scores.classes) {
            classes.push(class(name, scores.threshold));
        }
        // A weight is quantised to 7 bits, so it needs no more than bfloat16. The file then compresses to half of its size.
        let shorten = |layer: &Layer| Layer {
            weights: layer.weights.to_kind(Kind::BFloat16).to_kind(Kind::Float),
            bias: layer.bias.shallow_clone(),
        };
        let weights = Weights { layers: weights.layers.iter().map(shorten).collect() };
        let graph = quantise::quantise(&self.validator.graph, &weights, &self.calibration_set);
        model(graph, classes, provenance)
    }

    /// Quantising shifts the scores a little, so this chooses the thresholds again, for the exported model itself.
    /// It also returns that model's scores.
    pub fn with_own_thresholds(&self, exported: &Model) -> Result<(Model, Scores)> {
        let int8_scores = self.validator.validate_int8(exported)?;
        let mut metadata = exported.metadata().clone();
        for (class, scores) in metadata.classes.iter_mut().zip(&int8_scores.classes) {
            class.threshold = scores.threshold;
        }
        Ok((Model::new(exported.graph().clone(), metadata)?, int8_scores))
    }
}

/// Logs the scores of an exported model beside those of its float weights.
pub fn log_cost_of_quantising(Validation { step, scores: float_scores }: &Validation, int8_scores: &Scores) {
    log_once!(info, "step {step} in floats: {float_scores}");
    log_once!(info, "step {step} in INT8:   {int8_scores}");
    let egg_f1 = |scores: &Scores| scores.classes.iter().find(|class| class.name == EGG)?.f1;
    if egg_f1(float_scores).zip(egg_f1(int8_scores)).is_some_and(|(float, int8)| float - int8 > MAX_F1_DROP) {
        log_once!(warn, "quantising cost more than {MAX_F1_DROP} of egg F1; train for longer, or hold out more");
    }
}

/// A model that detects every class from [`MIN_THRESHOLD`] up.
pub fn model_for_validation(graph: Graph, classes: &[String]) -> Result<Model> {
    model(graph, classes.iter().map(|name| class(name, MIN_THRESHOLD)).collect(), BTreeMap::new())
}

fn class(name: &str, threshold: f32) -> Class {
    Class {
        name: name.into(),
        threshold,
        min_prominence: if name == EGG { EGG_MIN_PROMINENCE } else { OTHER_MIN_PROMINENCE },
        logit_bias: if name == CHICKEN { HEN_LOGIT_BIAS } else { 0.0 },
        prior_cells: match name {
            EGG => EGG_PRIOR_CELLS,
            CHICKEN => HEN_PRIOR_CELLS,
            _ => 0.0,
        },
    }
}

/// The last of the `classes` may be the floor.
fn model(graph: Graph, mut classes: Vec<Class>, provenance: BTreeMap<String, String>) -> Result<Model> {
    let floor = classes.pop_if(|class| class.name == FLOOR).map(|_| FloorOutput { threshold: FLOOR_THRESHOLD });
    let input = [INPUT_SIZE.width, INPUT_SIZE.height];
    let normalisation = Normalisation::Levels;
    Ok(Model::new(graph, Metadata { classes, floor, second_look: true, input, normalisation, provenance })?)
}
