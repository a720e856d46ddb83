//! Distillation against forgetting. The photos that the old model was trained on are not shipped, so the model itself
//! stands in for them: wherever the labels say nothing, its answer is the target.

use clutch_inference::Graph;
use parking_lot::Mutex;
use tch::{Kind, Reduction, Tensor};

use super::mix::SceneSource;
use crate::loss::{LossWeights, TargetMaps, floor_logits};
use crate::network::{Layer, Weights};
use crate::quantise::fake_quantise;

/// The weight of the loss on the logits themselves. Probabilities near 0 or 1 hide a drift until it is too late.
const LOGIT_LOSS_WEIGHT: f64 = 0.1;
/// Around the strip that the robot walked on, the old model's floor has only this weight. The strip then outweighs its
/// answer for the same kind of floor. On walls, that answer is still the only target.
const UNLABELLED_FLOOR_WEIGHT: f64 = 0.03;

pub struct Teacher<'a> {
    graph: &'a Graph,
    /// A tensor cannot be shared between threads, but under the lock each thread can take its own handle to it.
    weights: Mutex<Weights>,
}

impl<'a> Teacher<'a> {
    /// It rounds the weights as the robot does. That shifts the scores, and the thresholds were chosen for those.
    pub fn new(graph: &'a Graph, weights: &Weights) -> Self {
        let round = |layer: &Layer| Layer { weights: fake_quantise(&layer.weights), bias: layer.bias.shallow_clone() };
        Self { graph, weights: Mutex::new(Weights { layers: weights.layers.iter().map(round).collect() }) }
    }

    /// The loss of the student's `logits` for `images`. Of the `targets`, only those of the labelled classes are used,
    /// and those of the floor wherever they are known.
    pub fn loss(
        &self,
        loss_weights: &LossWeights,
        images: &Tensor,
        logits: &Tensor,
        targets: TargetMaps,
        &SceneSource { labelled_classes, has_walked_floor, .. }: &SceneSource,
    ) -> Tensor {
        let classes = targets.coverage.size()[1];
        if labelled_classes.len() == classes as usize && floor_logits(logits).is_none() {
            return loss_weights.loss(logits, &targets);
        }
        let is_labelled: Vec<f32> =
            (0..classes as usize).map(|class| f32::from(labelled_classes.contains(&class))).collect();
        let is_labelled = Tensor::from_slice(&is_labelled).view([1, -1, 1, 1]).to(logits.device());
        let teacher_weights = self.weights.lock().map(Tensor::detach);
        let teacher_logits = teacher_weights.forward(self.graph, images).contiguous();

        let labelled_coverage = &targets.coverage * &is_labelled;
        // For each class without labels, this is the fraction of each cell that no labelled object covers.
        let unlabelled = (1.0f64 - &is_labelled) * (1.0f64 - labelled_coverage.sum_dim_intlist(1, true, Kind::Float));
        let background_logits = targets.weights.zeros_like();
        let probabilities =
            Tensor::cat(&[background_logits, teacher_logits.narrow(1, 0, classes)], 1).softmax(1, Kind::Float);
        let mut completed = TargetMaps {
            coverage: labelled_coverage + probabilities.narrow(1, 1, classes) * &unlabelled,
            cores: targets.cores * is_labelled + teacher_logits.narrow(1, classes, classes).sigmoid() * &unlabelled,
            ..targets
        };
        let mut drift_weights = unlabelled.repeat([1, 2, 1, 1]);
        if let Some(teacher_floor) = floor_logits(&teacher_logits) {
            let weight = if has_walked_floor { UNLABELLED_FLOOR_WEIGHT } else { 1.0 };
            let unknown = (1.0f64 - &completed.floor - &completed.obstacle) * weight;
            completed.floor += teacher_floor.sigmoid() * &unknown;
            completed.obstacle += (-teacher_floor).sigmoid() * &unknown;
            drift_weights = Tensor::cat(&[drift_weights, unknown], 1);
        }
        let drift = logits.contiguous().smooth_l1_loss(&teacher_logits, Reduction::None, 1.0) * drift_weights;
        loss_weights.loss(logits, &completed) + drift.mean(Kind::Float) * LOGIT_LOSS_WEIGHT
    }
}
