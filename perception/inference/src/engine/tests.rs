//! The CPU engine, compared with the reference's bytes on random networks and at the limits of its arithmetic.

use std::collections::HashSet;
use std::num::NonZeroUsize;

use clutch_image::Size;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::*;

fn input_node() -> Node {
    Node { name: "image".into(), op: Op::Input, inputs: Vec::new(), relu: false, scale: INPUT_SCALE }
}

/// A convolution without a ReLU that reads the node `input`.
fn conv_node(name: &str, conv: Conv, input: usize, scale: f32) -> Node {
    Node { name: name.into(), op: Op::Conv(conv), inputs: vec![input], relu: false, scale }
}

/// A model with one class, so its last node must have two channels, or three for the floor.
fn model_of(graph: Graph) -> Model {
    let classes =
        vec![Class { name: "egg".into(), threshold: 0.5, min_prominence: 0.1, logit_bias: 0.5, prior_cells: 0.0 }];
    let provenance = [("made".into(), "by chance".into())].into();
    let has_floor = graph.convs().last().is_some_and(|(_, head)| head.outputs() == 3);
    let floor = has_floor.then_some(crate::FloorOutput { threshold: 0.5 });
    Model::new(
        graph,
        Metadata {
            classes,
            floor,
            second_look: false,
            input: [32, 24],
            normalisation: Normalisation::Levels,
            provenance,
        },
    )
    .unwrap()
}

/// A network with every kind of layer, odd channel counts, and weights that are often at their limits.
pub(crate) fn random_model(rng: &mut Pcg64Mcg) -> Model {
    const MAX_REDUCTION: usize = 8;
    let mut graph = Graph { nodes: vec![input_node()] };
    let layers = rng.random_range(2..9);
    while graph.nodes.len() <= layers {
        let is_output = graph.nodes.len() == layers;
        graph.nodes.push(random_node(rng, &graph, is_output));
        let is_valid = graph.shapes().is_ok_and(|shapes| shapes[shapes.len() - 1].reduction <= MAX_REDUCTION);
        if !is_valid {
            graph.nodes.pop();
        }
    }
    model_of(graph)
}

/// A node that reads the graph's last one. It may not fit the graph.
fn random_node(rng: &mut Pcg64Mcg, graph: &Graph, is_output: bool) -> Node {
    let last = graph.nodes.len() - 1;
    let channels = graph.shapes().unwrap()[last].channels;
    let mut node = Node { name: format!("n{last}"), inputs: vec![last], relu: false, ..graph.nodes[last].clone() };
    if is_output {
        let outputs = rng.random_range(2..=3);
        node.op = Op::Conv(random_conv(rng, channels, outputs, node.scale / LOGIT_SCALE));
        node.scale = LOGIT_SCALE;
        return node;
    }
    match rng.random_range(0..9) {
        0 => node.op = Op::AveragePool,
        1 => node.op = Op::MaxPool,
        2 => node.op = Op::Upsample,
        3 | 4 => {
            node.op = Op::Add;
            node.inputs.push(rng.random_range(0..=last));
            node.relu = rng.random();
            node.scale *= *[0.4, 1.0, 2.0, 2.7].choose(rng).unwrap();
        }
        _ => {
            // On AVX2, only multiples of 16 channels go through Winograd's transform.
            let outputs = *[rng.random_range(1..40), rng.random_range(1..40), 16, 32].choose(rng).unwrap();
            node.op = Op::Conv(random_conv(rng, channels, outputs, 1.0));
            node.relu = rng.random();
        }
    }
    node
}

/// A convolution whose quantised results are about as large as its quantised inputs.
/// `scale_ratio` is the input's scale divided by the result's.
fn random_conv(rng: &mut Pcg64Mcg, inputs: usize, outputs: usize, scale_ratio: f32) -> Conv {
    let kernel = *[1, 2, 3, 3, 4, 7].choose(rng).unwrap();
    let fan_in = inputs * kernel * kernel;
    let limit = *[64.0f32, 65.0, 127.0].choose(rng).unwrap();
    let scale = 1.3 / limit / (fan_in as f32).sqrt() / scale_ratio;
    let is_extreme = rng.random_bool(0.4);
    let weight =
        |_| scale * if is_extreme { [-limit, limit][rng.random_range(0..2)] } else { rng.random_range(-limit..limit) };
    Conv {
        weights: (0..outputs * fan_in).map(weight).collect(),
        kernel,
        stride: *[1, 1, 1, 2, 4, 8].choose(rng).unwrap(),
        dilation: *[1, 1, 2, 3].choose(rng).unwrap(),
        weight_scales: vec![scale; outputs],
        bias: (0..outputs).map(|_| rng.random_range(-0.2..0.4)).collect(),
    }
}

/// A convolution without a bias, whose weights quantise to exactly `integers`.
fn integer_conv(kernel: usize, stride: usize, integers: &[f32], outputs: usize, scale: f32) -> Conv {
    let weights = integers.iter().map(|weight| weight * scale).collect();
    Conv { kernel, stride, dilation: 1, weights, weight_scales: vec![scale; outputs], bias: vec![0.0; outputs] }
}

fn random_input(rng: &mut Pcg64Mcg, size: Size) -> Tensor {
    let is_extreme = rng.random_bool(0.4);
    let mut input = Tensor::default();
    for value in input.reshape(size, 3) {
        *value = if is_extreme { [i8::MIN, i8::MAX][rng.random_range(0..2)] } else { rng.random() };
    }
    input
}

/// Inputs of two sizes that the model takes.
pub(crate) fn random_inputs(rng: &mut Pcg64Mcg, model: &Model) -> [Tensor; 2] {
    let alignment = model.plan().alignment();
    let mut random_size = || Size::new(alignment * rng.random_range(1..14), alignment * rng.random_range(1..5));
    let sizes = [random_size(), random_size()];
    sizes.map(|size| random_input(rng, size))
}

/// The engine's output for each input. One tensor is reused for all, as a detector does.
pub(crate) fn outputs_of(engine: &mut dyn Engine, inputs: &[Tensor]) -> Vec<Tensor> {
    let mut output = Tensor::default();
    let mut outputs = Vec::new();
    for input in inputs {
        engine.run(input, &mut output).unwrap();
        outputs.push(output.clone());
    }
    outputs
}

/// The reference's outputs for the inputs, after checking that every instruction set of this processor agrees.
fn agreed_outputs(model: &Model, inputs: &[Tensor]) -> Vec<Tensor> {
    let expected = outputs_of(&mut ReferenceEngine::new(model), inputs);
    let check = |instructions: InstructionSet, threads: usize| {
        let mut engine = CpuEngine::new(model, instructions, NonZeroUsize::new(threads).unwrap()).unwrap();
        assert_eq!(outputs_of(&mut engine, inputs), expected, "{}", engine.description());
    };
    for (instructions, threads) in InstructionSet::available().zip([2, 1].into_iter().cycle()) {
        check(instructions, threads);
    }
    // This is more threads than the row queue has bands.
    check(InstructionSet::best(), 11);
    expected
}

#[test]
fn every_engine_gives_the_reference_bytes() {
    let rng = &mut Pcg64Mcg::seed_from_u64(1);
    let mut varied = 0;
    for _ in 0..400 {
        let model = random_model(rng);
        let outputs = agreed_outputs(&model, &random_inputs(rng, &model));
        let distinct_values: HashSet<_> = outputs[0].values().iter().collect();
        if distinct_values.len() > 4 {
            varied += 1;
        }
    }
    assert!(varied > 280, "only {varied} networks gave outputs worth comparing");
}

/// Random inputs stay far from the limits of 16-bit sums. Here each filter meets the inputs that drive it furthest.
#[test]
fn the_worst_inputs_for_each_filter_overflow_nothing() {
    const SIDE: usize = 4;
    const TAPS: usize = SIDE * SIDE;
    /// The input that gives a filter's highest sum if `sign` is 1, and its lowest if `sign` is -1.
    fn worst_input(filter: &[f32], sign: f32) -> Tensor {
        let mut input = Tensor::default();
        for (index, value) in input.reshape(Size::new(SIDE, SIDE), 3).iter_mut().enumerate() {
            let weight = filter[index % 3 * TAPS + index / 3];
            *value = if weight * sign > 0.0 { i8::MAX } else { i8::MIN };
        }
        input
    }

    let rng = &mut Pcg64Mcg::seed_from_u64(8);
    for limit in [3.0f32, 20.0, 43.0, 64.0, 65.0, 127.0] {
        for relu in [false, true] {
            let random: Vec<f32> = (0..3 * TAPS).map(|_| rng.random_range(-limit..limit).round()).collect();
            // These weights are all at the limit, and six in seven are positive.
            let extreme: Vec<f32> = (0..3 * TAPS).map(|index| if index % 7 == 1 { -limit } else { limit }).collect();
            let identity = integer_conv(1, 1, &[1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0], 3, 1.0);
            let tested = integer_conv(SIDE, SIDE, &[&random[..], &extreme].concat(), 2, 0.25 / limit);
            let nodes = vec![
                input_node(),
                Node { relu, ..conv_node("identity", identity, 0, INPUT_SCALE) },
                conv_node("tested", tested, 1, LOGIT_SCALE),
            ];
            let inputs = [
                worst_input(&random, 1.0),
                worst_input(&random, -1.0),
                worst_input(&extreme, 1.0),
                worst_input(&extreme, -1.0),
            ];
            let outputs = agreed_outputs(&model_of(Graph { nodes }), &inputs);
            // A result that is clamped, or is too small, could hide an overflow.
            let highest_of_extreme = outputs[2].values()[1];
            assert!((80..127).contains(&highest_of_extreme), "{highest_of_extreme} hides an overflow");
        }
    }
}

/// Winograd's sums are four times the direct ones, and its transformed inputs and weights are larger too.
#[test]
fn the_widest_plain_convolution_at_its_limits_overflows_nothing() {
    const CHANNELS: usize = 256;
    let size = Size::new(23, 5);
    let widen = integer_conv(1, 1, &[1.0; CHANNELS * 3], CHANNELS, 1.0);
    let filters = [[127.0; CHANNELS * 3 * 3], [-127.0; CHANNELS * 3 * 3]];
    let tested = integer_conv(3, 1, filters.as_flattened(), 2, 5e-5);
    let nodes =
        vec![input_node(), conv_node("widen", widen, 0, INPUT_SCALE), conv_node("tested", tested, 1, LOGIT_SCALE)];
    let uniform_input = |value: i8| {
        let mut input = Tensor::default();
        input.reshape(size, 3).fill(value);
        input
    };
    let inputs = [uniform_input(i8::MIN), uniform_input(i8::MAX), random_input(&mut Pcg64Mcg::seed_from_u64(9), size)];
    let outputs = agreed_outputs(&model_of(Graph { nodes }), &inputs);
    let cell_without_padding = size.width + 1;
    assert_eq!(outputs[0].cell(cell_without_padding), [-117, 117]);
}

#[test]
fn the_bundled_model_gives_the_reference_bytes() {
    let input = random_input(&mut Pcg64Mcg::seed_from_u64(2), Size::new(736, 96));
    assert_eq!(agreed_outputs(&Model::bundled(), &[input])[0].size(), Size::new(184, 24));
}

#[test]
fn an_input_of_the_wrong_size_is_an_error() {
    let input = random_input(&mut Pcg64Mcg::seed_from_u64(3), Size::new(33, 32));
    let mut engine = CpuEngine::new(&Model::bundled(), InstructionSet::best(), NonZeroUsize::MIN).unwrap();
    assert!(engine.run(&input, &mut Tensor::default()).unwrap_err().to_string().contains("multiples of 32"));
}

#[test]
fn the_fastest_instruction_set_is_chosen() {
    let best = InstructionSet::best();
    #[cfg(target_arch = "aarch64")]
    assert_ne!(best, InstructionSet::Portable);
    #[cfg(target_arch = "x86_64")]
    assert_eq!(best == InstructionSet::Portable, !is_x86_feature_detected!("avx2"));
    // `./run test-arm` names the set that each emulated core must use, so that none goes untested in silence.
    if let Ok(expected) = std::env::var("CLUTCH_BEST_INSTRUCTIONS") {
        assert_eq!(best.to_string(), expected);
    }
}
