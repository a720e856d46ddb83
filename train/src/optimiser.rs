//! Moving the weights: Muon for the filters and Adam for the biases. It is our own because tch cannot
//! save an optimiser's state, and a resumed run must go on exactly.
//!
//! Muon takes a layer's momentum as a matrix and evens out its singular values, so that rare directions,
//! such as the few cells of a small egg, are learnt as fast as common ones. Steps are measured against
//! each filter's size at the start, so one rate suits layers whose batch norm has been folded in.

use tch::{Kind, Tensor};

use crate::net::{Layer, Weights};

const MOMENTUM: f64 = 0.9;
/// For the mean square of a bias's gradient.
const BIAS_MEMORY: f64 = 0.99;
/// A bias moves this share of the rate.
const BIAS_RATE: f64 = 0.4;
/// New layers shrink by this share of the rate each step, which balances the growth from noise.
const DECAY: f64 = 0.05;
/// The running average reaches back over about this share of the steps so far, and at most `1 / MIN_BLEND` steps.
const AVERAGE_SPAN: f64 = 0.1;
const MIN_BLEND: f64 = 0.004;

/// How a layer is trained.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Fixed,
    Pretrained,
    New,
}

/// The weights, and all that is remembered between steps.
pub struct Optimiser {
    pub roles: Vec<Role>,
    pub weights: Weights,
    /// A running average of the weights. It is steadier than they are, so it is what is judged and exported.
    pub average: Weights,
    pub momentum: Weights,
    /// For filters, each one's root mean square at the start; for biases, the mean square of the gradient.
    pub sizes: Weights,
}

impl Optimiser {
    pub fn new(weights: Weights, roles: Vec<Role>) -> Self {
        let size = |layer: &Layer| Layer {
            weights: layer.weights.square().mean_dim([1, 2, 3].as_slice(), true, Kind::Float).sqrt(),
            bias: layer.bias.zeros_like(),
        };
        let sizes = Weights(weights.0.iter().map(size).collect());
        Self { roles, average: weights.map(Tensor::copy), momentum: weights.map(Tensor::zeros_like), sizes, weights }
    }

    pub fn map(&self, change: impl Fn(&Tensor) -> Tensor) -> Self {
        let [weights, average, momentum, sizes] =
            [&self.weights, &self.average, &self.momentum, &self.sizes].map(|all| all.map(&change));
        Self { roles: self.roles.clone(), weights, average, momentum, sizes }
    }

    /// Takes step number `step`, from 0. `gradients` has one entry for each layer that is not fixed.
    pub fn step(&mut self, gradients: &[Layer], step: u64, rate: f64, pretrained_share: f64) {
        let trained = (0..self.roles.len()).filter(|&place| self.roles[place] != Role::Fixed);
        let blend = (1.0 / (1.0 + AVERAGE_SPAN * step as f64)).max(MIN_BLEND);
        for (place, gradient) in trained.zip(gradients) {
            let [layer, average, momentum, size] =
                [&mut self.weights, &mut self.average, &mut self.momentum, &mut self.sizes]
                    .map(|all| &mut all.0[place]);
            let (rate, decay) =
                if self.roles[place] == Role::New { (rate, DECAY) } else { (rate * pretrained_share, 0.0) };

            let _ = momentum.weights.lerp_(&gradient.weights, 1.0 - MOMENTUM);
            let ahead = gradient.weights.lerp(&momentum.weights, MOMENTUM) * &size.weights;
            layer.weights *= 1.0 - rate * decay;
            layer.weights -= evened(&ahead.flatten(1, -1)).view_as(&layer.weights) * (&size.weights * rate);

            let _ = momentum.bias.lerp_(&gradient.bias, 1.0 - MOMENTUM);
            let _ = size.bias.lerp_(&gradient.bias.square(), 1.0 - BIAS_MEMORY);
            let unbiased = |memory: f64| 1.0 - memory.powf(step as f64 + 1.0);
            let spread = (&size.bias / unbiased(BIAS_MEMORY)).sqrt() + 1e-10;
            layer.bias -= &momentum.bias / spread * (rate * BIAS_RATE / unbiased(MOMENTUM));

            let _ = (average.weights.lerp_(&layer.weights, blend), average.bias.lerp_(&layer.bias, blend));
        }
    }
}

/// The matrix with its singular values all brought near one size, such that its entries are about 1.
fn evened(matrix: &Tensor) -> Tensor {
    let (rows, columns) = (matrix.size()[0], matrix.size()[1]);
    if rows > columns {
        return evened(&matrix.tr()).tr().contiguous();
    }
    // Muon's Newton-Schulz iteration, on the small Gram matrix: the wide one is multiplied only twice.
    let matrix = matrix / (matrix.norm() + 1e-20);
    let identity = Tensor::eye(rows, (Kind::Float, matrix.device()));
    let (mut gram, mut product) = (matrix.mm(&matrix.tr()), identity.shallow_clone());
    for round in 0..4 {
        let factor = &identity * 3.4445 - &gram * 4.775 + gram.mm(&gram) * 2.0315;
        product = if round == 0 { factor.shallow_clone() } else { factor.mm(&product) };
        if round < 3 {
            gram = factor.mm(&gram).mm(&factor);
        }
    }
    (product * (columns as f64).sqrt()).mm(&matrix)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn singular_values_a_hundred_to_one_come_out_alike() {
        tch::manual_seed(1);
        let (basis, _) = Tensor::linalg_qr(&Tensor::randn([64, 4], tch::kind::FLOAT_CPU), "reduced");
        let matrix = basis * Tensor::from_slice(&[1.0f32, 0.3, 0.05, 0.01]);
        let (_, values, _) = evened(&matrix).svd(true, false);
        assert!(crate::net::to_vec::<f32>(&(values / 8.0)).iter().all(|value| (0.6..1.3).contains(value)));
    }
}
