//! Not forgetting. The photos that the old model learnt from do not ship, so the model itself stands in for them:
//! wherever the labels say nothing, the right answer is the old one.

use std::sync::{Mutex, PoisonError};

use clutch_network::Graph;
use tch::{Kind, Reduction, Tensor};

use crate::loss::{LossMix, Truth};
use crate::net::Weights;

/// The weight of keeping the logits themselves. Probabilities near 0 or 1 hide a drift until it is too late.
const LOYALTY: f64 = 0.1;

pub struct Teacher<'a> {
    pub graph: &'a Graph,
    /// Tensors cannot be shared between threads, but each thread can take its own handles to them.
    weights: Mutex<Weights>,
}

impl<'a> Teacher<'a> {
    pub fn new(graph: &'a Graph, weights: Weights) -> Self {
        Self { graph, weights: Mutex::new(weights) }
    }

    /// How wrong `logits` are for `images`. Only the classes that are `taught` have labels in `truth`.
    pub fn loss(&self, mix: &LossMix, images: &Tensor, logits: &Tensor, truth: Truth, taught: &[bool]) -> Tensor {
        let classes = truth.shares.size()[1];
        let taught: Vec<f32> = (0..classes as usize).map(|class| f32::from(taught.get(class) == Some(&true))).collect();
        if !taught.contains(&0.0) {
            return mix.of(logits, &truth);
        }
        let taught = Tensor::from_slice(&taught).view([1, -1, 1, 1]).to(logits.device());
        let weights = self.weights.lock().unwrap_or_else(PoisonError::into_inner).map(Tensor::detach);
        let old = weights.forward(self.graph, images).contiguous();
        let labelled = &truth.shares * &taught;
        // For each class that is left alone, the share of each cell that no labelled object takes.
        let open = (1.0f64 - &taught) * (1.0f64 - labelled.sum_dim_intlist(1, true, Kind::Float));
        let beliefs = Tensor::cat(&[truth.weights.zeros_like(), old.narrow(1, 0, classes)], 1).softmax(1, Kind::Float);
        let completed = Truth {
            shares: labelled + beliefs.narrow(1, 1, classes) * &open,
            cores: truth.cores * taught + old.narrow(1, classes, classes).sigmoid() * &open,
            weights: truth.weights,
        };
        let drift = logits.contiguous().smooth_l1_loss(&old, Reduction::None, 1.0) * open.repeat([1, 2, 1, 1]);
        mix.of(logits, &completed) + drift.mean(Kind::Float) * LOYALTY
    }
}
