//! The new model's weights lie between the old and the trained ones, as in WiSE-FT (Wortsman et al., 2022).
//! Most of what a run learns comes early on that way, and most of the forgetting comes late.

use anyhow::Result;
use clutch_inference::Model;
use tch::Tensor;

use super::mix::TrainingMix;
use super::verdict::Evidence;
use crate::network::{Layer, Weights};
use crate::quantise;

/// The share of its change that a layer keeps, by the start of its name. The coarsest layers tell what a thing is, and
/// forget most. The layers that are not named draw outlines and separate eggs, and keep all of their change.
const SHARES: [(&str, f64); 4] = [("layer3.", 0.2), ("context.", 0.2), ("layer2.", 0.4), ("up16.", 0.4)];

/// The old model, moved towards the `trained` weights. Its activation scales are kept, because they were calibrated on
/// many kinds of scene and the user's photos show only one.
pub fn tuned_model(old: &Model, trained: &Weights, mix: &TrainingMix) -> Result<Model> {
    // A look-alike in an empty coop is unlearnt only at the end of the way.
    let has_empty_frames = mix.subsets.iter().any(|subset| subset.evidence() == Evidence::Empty);
    blend(old, trained, if has_empty_frames { &[] } else { &SHARES })
}

fn blend(old: &Model, trained: &Weights, shares: &[(&str, f64)]) -> Result<Model> {
    let mut layers = Vec::new();
    for ((node, conv), new) in old.graph().convs().zip(&trained.layers) {
        let Some(&(_, share)) = shares.iter().find(|(prefix, _)| node.name.starts_with(prefix)) else {
            layers.push(new.map(Tensor::shallow_clone));
            continue;
        };
        let Layer { weights, bias } = Layer::from_conv(conv).map(|tensor| tensor.to(trained.device()));
        layers.push(Layer { weights: weights.lerp(&new.weights, share), bias: bias.lerp(&new.bias, share) });
    }
    Ok(Model::new(quantise::with_weights(old.graph().clone(), &Weights { layers }), old.metadata().clone())?)
}

#[cfg(test)]
mod tests {
    use tch::Device;

    use super::*;

    #[test]
    fn the_encoder_keeps_a_share_of_its_change_and_the_head_all() {
        let old = Model::bundled();
        let trained = Weights::from_graph(old.graph(), Device::Cpu).map(|tensor| tensor + 0.02);
        let new = blend(&old, &trained, &SHARES).unwrap();
        for (name, change) in [("layer2.0.conv1", 0.008), ("context.out", 0.004), ("up4.mix", 0.02), ("head", 0.02)] {
            let [before, after] = [&old, &new].map(|model| {
                let (_, conv) = model.graph().convs().find(|(node, _)| node.name == name).unwrap();
                conv.weights[0] + conv.bias[0]
            });
            assert!((after - before - 2.0 * change).abs() < 1e-5, "{name}: from {before} to {after}");
        }
    }
}
