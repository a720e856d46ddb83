//! How wrong the network's maps are.

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use tch::{Kind, Reduction, Tensor};

/// Added to both sides of an overlap ratio, in weighted cells. It keeps a batch without a class from
/// being judged on a few stray cells as harshly as one that misses every object.
const OVERLAP_SMOOTHING: f64 = 100.0;
/// How much the core map counts outside objects, where it is easy.
const CORE_WEIGHT_OUTSIDE: f64 = 0.2;

/// The weight of each loss in the sum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LossMix {
    pub cross_entropy: f64,
    /// Cross-entropy that fades for the cells that are nearly right, and so dwells on the hard ones.
    pub focal: f64,
    pub dice: f64,
    pub jaccard: f64,
    /// For the core maps, which separate touching objects.
    pub core: f64,
}

impl Default for LossMix {
    fn default() -> Self {
        Self { cross_entropy: 1.0, focal: 1.0, dice: 0.5, jaccard: 0.0, core: 3.0 }
    }
}

/// What the network should answer, each as batch, planes, rows and columns. See [`clutch_dataset::Targets`].
pub struct Truth {
    pub shares: Tensor,
    pub cores: Tensor,
    pub weights: Tensor,
}

impl LossMix {
    pub fn check(&self) -> Result<()> {
        let of_classes = [self.cross_entropy, self.focal, self.dice, self.jaccard];
        ensure!(
            of_classes.iter().chain([&self.core]).all(|weight| (0.0..1e6).contains(weight)),
            "no weight in [loss] may be negative"
        );
        ensure!(
            of_classes.iter().sum::<f64>() > 0.0,
            "[loss] needs one of `cross_entropy`, `focal`, `dice` and `jaccard` above 0"
        );
        ensure!(self.core > 0.0, "`core` in [loss] must be above 0, or the network cannot tell objects apart");
        Ok(())
    }

    pub fn of(&self, logits: &Tensor, Truth { shares, cores, weights }: &Truth) -> Tensor {
        let classes = shares.size()[1];
        let logits = logits.contiguous();
        let over_classes = |planes: Tensor| planes.sum_dim_intlist(1, true, Kind::Float);
        let over_cells = |planes: Tensor| planes.sum_dim_intlist([0, 2, 3].as_slice(), false, Kind::Float);

        // The background comes first, with a logit of 0.
        let log_beliefs =
            Tensor::cat(&[weights.zeros_like(), logits.narrow(1, 0, classes)], 1).log_softmax(1, Kind::Float);
        let truths = Tensor::cat(&[&(1.0f64 - over_classes(shares.shallow_clone())), shares], 1);
        let (beliefs, surprise) = (log_beliefs.exp(), -(&truths * &log_beliefs) * weights);
        let by_cell = over_classes(&surprise * ((&truths - &beliefs).square() * self.focal + self.cross_entropy));

        let believed = beliefs.narrow(1, 1, classes) * weights;
        let both = over_cells(believed.minimum(&(shares * weights)));
        let total = over_cells(believed + shares * weights);
        let shortfall = |part: Tensor, whole: Tensor| {
            1.0f64 - ((part + OVERLAP_SMOOTHING) / (whole + OVERLAP_SMOOTHING)).mean(Kind::Float)
        };
        let jaccard = shortfall(both.shallow_clone(), &total - &both);
        let dice = shortfall(both * 2.0, total);

        let core_weights = weights * shares.clamp_min(CORE_WEIGHT_OUTSIDE);
        let core = logits.narrow(1, classes, classes).binary_cross_entropy_with_logits(
            cores,
            Some(&core_weights),
            None,
            Reduction::None,
        );
        // A soft target has a loss even when it is met; without that, a perfect answer scores 0.
        let unavoidable = (cores.special_entr() + (1.0f64 - cores).special_entr()) * core_weights;

        (by_cell + over_classes(core - unavoidable) * self.core).mean(Kind::Float)
            + dice * self.dice
            + jaccard * self.jaccard
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NONE: LossMix = LossMix { cross_entropy: 0.0, focal: 0.0, dice: 0.0, jaccard: 0.0, core: 0.0 };

    /// One class over 1,000 cells, the first 400 of which are an object; the last `ignored` have no weight.
    fn loss(mix: LossMix, logit: impl Fn(usize) -> f32, ignored: usize) -> f64 {
        let plane = |value: &dyn Fn(usize) -> f32| {
            Tensor::from_slice(&(0..1000).map(value).collect::<Vec<_>>()).view([1, 1, 10, 100])
        };
        let object = |cell| f32::from(cell < 400);
        let truth = Truth {
            shares: plane(&object),
            cores: plane(&|cell| object(cell) / 2.0),
            weights: plane(&|cell| f32::from(cell < 1000 - ignored)),
        };
        mix.of(&Tensor::cat(&[plane(&logit), plane(&|cell| if cell < 400 { 0.0 } else { -30.0 })], 1), &truth)
            .double_value(&[])
    }

    #[test]
    fn each_loss_has_its_textbook_value() {
        let undecided = |_| 0.0;
        let shifted = |cell| if (200..600).contains(&cell) { 30.0 } else { -30.0 };
        for (found, expected) in [
            (loss(LossMix { cross_entropy: 1.0, ..NONE }, undecided, 0), 2f64.ln()),
            (loss(LossMix { focal: 1.0, ..NONE }, undecided, 0), 0.25 * 2f64.ln()),
            (loss(LossMix { dice: 1.0, ..NONE }, shifted, 0), 1.0 - 500.0 / 900.0),
            (loss(LossMix { jaccard: 2.0, ..NONE }, shifted, 0), 2.0 * (1.0 - 300.0 / 700.0)),
        ] {
            assert!((found - expected).abs() < 1e-5, "{found} for {expected}");
        }
    }

    #[test]
    fn a_right_answer_costs_nothing_whatever_it_says_of_ignored_cells() {
        let all = LossMix { jaccard: 1.0, ..LossMix::default() };
        let wrong_at_the_end = |cell| if (400..900).contains(&cell) { -30.0 } else { 30.0 };
        assert!(loss(all.clone(), wrong_at_the_end, 100) < 1e-5);
        assert!(loss(all, wrong_at_the_end, 0) > 1.0);
    }
}
