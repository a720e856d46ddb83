//! The network's layers.
//!
//! The encoder is the first two thirds of ResNet-18, run on the picture at half size. That keeps it to
//! 1.8 GMAC and lets it start from ImageNet weights unchanged, which matters more than any design when
//! there are only a few hundred photos. Two dilated layers widen its view to a whole hen. The decoder adds
//! skips up to a quarter of the input's size, where one cheap layer brings the full-size pixels back in.

use clutch_network::{Conv, Graph, INPUT_SCALE, LOGIT_SCALE, Node, Op};

/// The width and height that model files declare.
pub const INPUT: [usize; 2] = [640, 480];
/// Input pixels per output cell, each way.
pub const CELL: usize = 4;
/// Input sides must be multiples of this.
pub const GRAIN: usize = 32;
/// The name of the last layer, the only one that depends on the classes.
pub const HEAD: &str = "head";

/// Whether a layer keeps the weights that it came with. The first layers see edges and textures as well
/// as they ever will; left alone, they cost no backward pass and cannot learn the quirks of drawings.
pub fn is_fixed(name: &str) -> bool {
    name == "conv1" || name.starts_with("layer1.")
}

/// The layers, with all weights zero. The encoder's have their names in ResNet-18.
pub fn graph(classes: usize) -> Graph {
    let mut net = Builder::default();
    let image = net.push("image", Op::Input, &[], false, 3);
    let half = net.pass("half", Op::AveragePool, image);
    let by4 = net.conv("conv1", half, 64, Window { kernel: 7, stride: 2, dilation: 1 }, true);
    let mut by8 = net.pass("pool", Op::MaxPool, by4);
    by8 = net.residual("layer1.0", by8, 64, 1);
    by8 = net.residual("layer1.1", by8, 64, 1);
    let mut by16 = net.residual("layer2.0", by8, 128, 2);
    by16 = net.residual("layer2.1", by16, 128, 1);
    let by32 = net.residual("layer3.0", by16, 256, 2);

    let mut x = net.conv("context.in", by32, 96, POINT, true);
    for dilation in [2, 3] {
        let wide = net.conv(&format!("context.{dilation}"), x, 96, Window { dilation, ..SQUARE }, false);
        x = net.add(&format!("context.{dilation}.sum"), x, wide);
    }
    x = net.conv("context.out", x, 64, POINT, false);
    x = net.climb("up16", x, by16);
    x = net.conv("up16.mix", x, 64, SQUARE, true);
    x = net.conv("up16.out", x, 48, SQUARE, false);
    x = net.climb("up8", x, by8);
    x = net.conv("up8.mix", x, 48, SQUARE, true);
    x = net.conv("up8.out", x, 32, SQUARE, false);
    x = net.climb("up4", x, by4);
    let detail = net.conv("detail", image, 32, Window { kernel: 4, stride: 4, dilation: 1 }, false);
    x = net.add("detail.sum", x, detail);
    x = net.conv("up4.mix", x, 32, SQUARE, true);
    let head = net.conv(HEAD, x, 2 * classes, SQUARE, false);
    net.graph.nodes[head].scale = LOGIT_SCALE;
    net.graph
}

#[derive(Clone, Copy)]
struct Window {
    kernel: usize,
    stride: usize,
    dilation: usize,
}

const POINT: Window = Window { kernel: 1, stride: 1, dilation: 1 };
const SQUARE: Window = Window { kernel: 3, ..POINT };

/// Each method adds layers and gives the place of the last. Scales are placeholders until quantisation.
#[derive(Default)]
struct Builder {
    graph: Graph,
    channels: Vec<usize>,
}

impl Builder {
    fn push(&mut self, name: &str, op: Op, inputs: &[usize], relu: bool, channels: usize) -> usize {
        self.graph.nodes.push(Node { name: name.into(), op, inputs: inputs.into(), relu, scale: INPUT_SCALE });
        self.channels.push(channels);
        self.channels.len() - 1
    }

    fn pass(&mut self, name: &str, op: Op, input: usize) -> usize {
        self.push(name, op, &[input], false, self.channels[input])
    }

    fn conv(&mut self, name: &str, input: usize, outputs: usize, window: Window, relu: bool) -> usize {
        let Window { kernel, stride, dilation } = window;
        let weights = vec![0.0; outputs * self.channels[input] * kernel * kernel];
        let conv =
            Conv { kernel, stride, dilation, weights, weight_scales: vec![1.0; outputs], bias: vec![0.0; outputs] };
        self.push(name, Op::Conv(conv), &[input], relu, outputs)
    }

    fn add(&mut self, name: &str, a: usize, b: usize) -> usize {
        self.push(name, Op::Add, &[a, b], true, self.channels[a])
    }

    /// ResNet's basic block.
    fn residual(&mut self, name: &str, input: usize, outputs: usize, stride: usize) -> usize {
        let inner = self.conv(&format!("{name}.conv1"), input, outputs, Window { stride, ..SQUARE }, true);
        let change = self.conv(&format!("{name}.conv2"), inner, outputs, SQUARE, false);
        let shortcut = match stride {
            1 => input,
            _ => self.conv(&format!("{name}.downsample.0"), input, outputs, Window { stride, ..POINT }, false),
        };
        self.add(&format!("{name}.sum"), change, shortcut)
    }

    /// Doubles the resolution of `coarse`, and adds what the encoder saw at that resolution.
    fn climb(&mut self, name: &str, coarse: usize, skip: usize) -> usize {
        let upsampled = self.pass(name, Op::Upsample, coarse);
        let lateral = self.conv(&format!("{name}.skip"), skip, self.channels[coarse], POINT, false);
        self.add(&format!("{name}.sum"), upsampled, lateral)
    }
}
