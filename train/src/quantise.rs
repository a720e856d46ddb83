//! Choosing the scales that turn trained weights into an 8-bit network.

use clutch_network::{Graph, Op};
use tch::Tensor;

use crate::architecture::HEAD;
use crate::loader::Chunk;
use crate::net::{Weights, to_vec};

const BINS: usize = 512;
/// Weights use 7 bits of their 8. Other runtimes add pairs of products in 16 bits on AVX2, where wider
/// weights overflow, so with these they agree with our engines on any processor.
const WEIGHT_STEPS: f32 = 63.0;
/// A filter that is nearly all zero gets a scale coarse enough to keep its bias within this many steps.
const MAX_BIAS_STEPS: f32 = (1 << 24) as f32;

/// The nearest weights that the model file can hold. A fixed layer starts from these, so that the
/// layers after it learn to live with its rounding.
pub fn snapped(weights: &Tensor) -> Tensor {
    let step = weights.abs().amax([1, 2, 3], true).clamp_min(1e-12) / f64::from(WEIGHT_STEPS);
    (weights / &step).round() * step
}

/// `graph` with these weights, and with scales that suit its results on `samples`.
pub fn quantise(graph: &Graph, weights: &Weights, samples: &[Chunk]) -> Graph {
    let observe = |watch: &mut dyn FnMut(usize, Tensor)| {
        for chunk in samples {
            let _logits = weights.forward_with(graph, &chunk.images(weights.device()), |place, result| {
                watch(place, if graph.nodes[place].relu { result.relu() } else { result.abs() });
                result
            });
        }
    };
    let mut peaks = vec![1e-3f64; graph.nodes.len()];
    observe(&mut |place, sizes| peaks[place] = peaks[place].max(sizes.max().double_value(&[])));
    let mut histograms = vec![[0.0; BINS]; graph.nodes.len()];
    observe(&mut |place, sizes| {
        let bins = (sizes * ((BINS - 1) as f64 / peaks[place])).round().to_kind(tch::Kind::Int64).flatten(0, -1);
        let counts = to_vec::<f64>(&bins.bincount::<Tensor>(None, BINS as i64));
        histograms[place].iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
    });

    let mut graph = graph.clone();
    for place in 1..graph.nodes.len() {
        let input_scale = graph.nodes[graph.nodes[place].inputs[0]].scale;
        let node = &mut graph.nodes[place];
        node.scale = match node.op {
            _ if node.name == HEAD => node.scale,
            Op::Conv(_) | Op::Add => (best_limit(&histograms[place]) * peaks[place] / 127.0) as f32,
            _ => input_scale,
        };
    }
    with_weights(graph, weights)
}

/// `graph` with these weights, and with the scales of its results as they are.
pub fn with_weights(mut graph: Graph, weights: &Weights) -> Graph {
    let mut layers = weights.0.iter();
    for place in 1..graph.nodes.len() {
        let input_scale = graph.nodes[graph.nodes[place].inputs[0]].scale;
        let node = &mut graph.nodes[place];
        if let Op::Conv(conv) = &mut node.op {
            let layer = layers.next().expect("each convolution has a layer");
            (conv.weights, conv.bias) = (to_vec(&layer.weights), to_vec(&layer.bias));
            let scale = |(filter, bias): (&[f32], &f32)| {
                let largest = filter.iter().fold(0.0f32, |most, weight| most.max(weight.abs()));
                (largest / WEIGHT_STEPS).max(bias.abs() / input_scale / MAX_BIAS_STEPS).max(1e-9)
            };
            conv.weight_scales =
                conv.weights.chunks(conv.weights.len() / conv.outputs()).zip(&conv.bias).map(scale).collect();
        }
    }
    graph
}

/// The share of the largest value at which to clip, for the least squared error: a few outliers lose
/// their tips, and everything else gets finer steps.
fn best_limit(histogram: &[f64; BINS]) -> f64 {
    let error = |limit: usize| -> f64 {
        let rounding = (limit as f64 / 127.0).powi(2) / 12.0;
        (1..BINS).map(|bin| histogram[bin] * if bin > limit { ((bin - limit) as f64).powi(2) } else { rounding }).sum()
    };
    (BINS / 8..BINS).min_by(|&a, &b| error(a).total_cmp(&error(b))).unwrap_or(BINS - 1) as f64 / (BINS - 1) as f64
}
