//! Post-training quantisation: choosing the scales that turn float weights into an INT8 network.

use clutch_inference::{Conv, Graph, Op};
use tch::{Kind, Tensor};

use crate::architecture::HEAD;
use crate::loader::MicroBatch;
use crate::network::{Weights, to_vec};

const HISTOGRAM_BINS: usize = 512;
/// The largest quantised activation.
const MAX_ACTIVATION_LEVEL: f64 = 127.0;
/// The largest quantised weight, which uses 7 bits of the 8. On AVX2, other runtimes add pairs of products in 16 bits,
/// where wider weights would overflow. With 7 bits they agree with our engines on any processor.
const MAX_WEIGHT_LEVEL: f32 = 63.0;
/// The largest quantised bias. A filter that is nearly all zero gets a scale that is coarse enough to stay within it.
const MAX_BIAS_LEVEL: f32 = (1 << 24) as f32;
const MIN_WEIGHT_SCALE: f32 = 1e-9;
/// The least range of a node's activations, for a node that is always zero.
const MIN_ACTIVATION_RANGE: f64 = 1e-3;

/// The nearest weights that the model file can hold. A frozen layer starts from these, so that the layers after it
/// adapt to its rounding.
pub fn fake_quantise(weights: &Tensor) -> Tensor {
    let scale = weights.abs().amax([1, 2, 3], true).clamp_min(1e-12) / f64::from(MAX_WEIGHT_LEVEL);
    (weights / &scale).round() * scale
}

/// `graph` with these weights, and with activation scales that are calibrated on `calibration_set`.
pub fn quantise(graph: &Graph, weights: &Weights, calibration_set: &[MicroBatch]) -> Graph {
    let mut ranges = vec![MIN_ACTIVATION_RANGE; graph.nodes.len()];
    observe_activations(graph, weights, calibration_set, |node, magnitudes| {
        ranges[node] = ranges[node].max(magnitudes.max().double_value(&[]));
    });
    let mut histograms = vec![[0.0; HISTOGRAM_BINS]; graph.nodes.len()];
    observe_activations(graph, weights, calibration_set, |node, magnitudes| {
        let bins = (magnitudes * ((HISTOGRAM_BINS - 1) as f64 / ranges[node])).round().to_kind(Kind::Int64);
        let counts = to_vec::<f64>(&bins.flatten(0, -1).bincount::<Tensor>(None, HISTOGRAM_BINS as i64));
        for (total, count) in histograms[node].iter_mut().zip(counts) {
            *total += count;
        }
    });

    let mut graph = graph.clone();
    for index in 1..graph.nodes.len() {
        let input_scale = input_scale(&graph, index);
        let node = &mut graph.nodes[index];
        // The detector expects the logits at a fixed scale.
        if node.name == HEAD {
            continue;
        }
        node.scale = match node.op {
            Op::Conv(_) | Op::Add => (best_clip(&histograms[index]) * ranges[index] / MAX_ACTIVATION_LEVEL) as f32,
            _ => input_scale,
        };
    }
    with_weights(graph, weights)
}

/// `graph` with these weights, and with its activation scales unchanged.
pub fn with_weights(mut graph: Graph, weights: &Weights) -> Graph {
    let mut layers = weights.layers.iter();
    for index in 1..graph.nodes.len() {
        let input_scale = input_scale(&graph, index);
        if let Op::Conv(conv) = &mut graph.nodes[index].op {
            let layer = layers.next().expect("each convolution has a layer");
            conv.weights = to_vec(&layer.weights);
            conv.bias = to_vec(&layer.bias);
            conv.weight_scales = weight_scales(conv, input_scale);
        }
    }
    graph
}

fn input_scale(graph: &Graph, node: usize) -> f32 {
    graph.nodes[graph.nodes[node].inputs[0]].scale
}

/// One scale for each filter.
fn weight_scales(conv: &Conv, input_scale: f32) -> Vec<f32> {
    let filters = conv.weights.chunks(conv.weights.len() / conv.outputs());
    let mut scales = Vec::new();
    for (filter, bias) in filters.zip(&conv.bias) {
        let max_weight = filter.iter().fold(0.0f32, |max, weight| max.max(weight.abs()));
        let scale_for_weights = max_weight / MAX_WEIGHT_LEVEL;
        let scale_for_bias = bias.abs() / input_scale / MAX_BIAS_LEVEL;
        scales.push(scale_for_weights.max(scale_for_bias).max(MIN_WEIGHT_SCALE));
    }
    scales
}

/// Runs the network on each micro-batch. `observe` gets each node's index and the magnitudes of its activations.
fn observe_activations(
    graph: &Graph,
    weights: &Weights,
    micro_batches: &[MicroBatch],
    mut observe: impl FnMut(usize, Tensor),
) {
    for micro_batch in micro_batches {
        let _logits = weights.forward_with_hook(graph, &micro_batch.images(weights.device()), |node, output| {
            observe(node, if graph.nodes[node].relu { output.relu() } else { output.abs() });
            output
        });
    }
}

/// The fraction of the range at which clipping gives the least squared error. A few outliers are clipped, and in return
/// all other values get finer steps.
fn best_clip(histogram: &[f64; HISTOGRAM_BINS]) -> f64 {
    let squared_error = |clip: usize| -> f64 {
        // The variance of uniform rounding is a twelfth of the squared step.
        let rounding_error = (clip as f64 / MAX_ACTIVATION_LEVEL).powi(2) / 12.0;
        let error_in = |bin: usize| if bin > clip { ((bin - clip) as f64).powi(2) } else { rounding_error };
        (1..HISTOGRAM_BINS).map(|bin| histogram[bin] * error_in(bin)).sum()
    };
    let last_bin = HISTOGRAM_BINS - 1;
    let candidates = HISTOGRAM_BINS / 8..=last_bin;
    let best = candidates.min_by(|&a, &b| squared_error(a).total_cmp(&squared_error(b))).unwrap_or(last_bin);
    best as f64 / last_bin as f64
}
