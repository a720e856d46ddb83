//! The network's layers.
//!
//! The encoder is the first two thirds of ResNet-18, run on the image at half size. That keeps it to 1.8 GMAC and lets
//! it start from ImageNet weights unchanged, which matters more than any design when there are only a few hundred
//! photos. Two dilated layers widen its receptive field to a whole hen. The decoder adds skip connections up to a
//! quarter of the input's size, where one cheap layer brings the full-size pixels back in.

use clutch_dataset::object_classes;
use clutch_image::Size;
use clutch_inference::{Conv, Graph, INPUT_SCALE, LOGIT_SCALE, Node, Op};

/// The input size that model files declare.
pub const INPUT_SIZE: Size = Size::new(640, 480);
/// The side of one output cell, in input pixels.
pub const OUTPUT_STRIDE: usize = 4;
/// The stride of the coarsest feature map. The input's width and height must be multiples of it.
pub const MAX_STRIDE: usize = 32;
/// The name of the last layer, the only one that depends on the classes.
pub const HEAD: &str = "head";

/// Whether a layer is one of the first, which already detect edges and textures well when they are pretrained. Frozen,
/// they need no backward pass and cannot overfit to the synthetic scenes.
pub fn is_stem(name: &str) -> bool {
    name == "conv1" || name.starts_with("layer1.")
}

/// The layers, with all weights zero. The encoder's layers have the names that they have in ResNet-18.
/// The last of the `classes` may be the floor.
pub fn graph(classes: &[String]) -> Graph {
    use Activation::{Linear, Relu};

    let mut builder = GraphBuilder::default();
    let image = builder.push("image", Op::Input, &[], Linear, 3);
    let half = builder.resample("half", Op::AveragePool, image);
    let stride4 = builder.conv("conv1", half, 64, Kernel { size: 7, stride: 2, dilation: 1 }, Relu);
    let mut stride8 = builder.resample("pool", Op::MaxPool, stride4);
    stride8 = builder.residual_block("layer1.0", stride8, 64, 1);
    stride8 = builder.residual_block("layer1.1", stride8, 64, 1);
    let mut stride16 = builder.residual_block("layer2.0", stride8, 128, 2);
    stride16 = builder.residual_block("layer2.1", stride16, 128, 1);
    let stride32 = builder.residual_block("layer3.0", stride16, 256, 2);

    let mut x = builder.conv("context.in", stride32, 96, KERNEL_1X1, Relu);
    for dilation in [2, 3] {
        let dilated = builder.conv(&format!("context.{dilation}"), x, 96, Kernel { dilation, ..KERNEL_3X3 }, Linear);
        x = builder.add(&format!("context.{dilation}.sum"), x, dilated);
    }
    x = builder.conv("context.out", x, 64, KERNEL_1X1, Linear);

    x = builder.upsample_with_skip("up16", x, stride16);
    x = builder.conv("up16.mix", x, 64, KERNEL_3X3, Relu);
    x = builder.conv("up16.out", x, 48, KERNEL_3X3, Linear);
    x = builder.upsample_with_skip("up8", x, stride8);
    x = builder.conv("up8.mix", x, 48, KERNEL_3X3, Relu);
    x = builder.conv("up8.out", x, 32, KERNEL_3X3, Linear);
    x = builder.upsample_with_skip("up4", x, stride4);
    let detail = builder.conv("detail", image, 32, Kernel { size: 4, stride: 4, dilation: 1 }, Linear);
    x = builder.add("detail.sum", x, detail);
    x = builder.conv("up4.mix", x, 32, KERNEL_3X3, Relu);
    let head = builder.conv(HEAD, x, classes.len() + object_classes(classes).len(), KERNEL_3X3, Linear);
    builder.graph.nodes[head].scale = LOGIT_SCALE;
    builder.graph
}

#[derive(Clone, Copy, PartialEq)]
enum Activation {
    Linear,
    Relu,
}

#[derive(Clone, Copy)]
struct Kernel {
    size: usize,
    stride: usize,
    dilation: usize,
}

const KERNEL_1X1: Kernel = Kernel { size: 1, stride: 1, dilation: 1 };
const KERNEL_3X3: Kernel = Kernel { size: 3, ..KERNEL_1X1 };

/// Each method adds nodes and returns the index of the last. The scales are placeholders until quantisation.
#[derive(Default)]
struct GraphBuilder {
    graph: Graph,
    /// The number of output channels of each node.
    channels: Vec<usize>,
}

impl GraphBuilder {
    fn push(&mut self, name: &str, op: Op, inputs: &[usize], activation: Activation, channels: usize) -> usize {
        let relu = activation == Activation::Relu;
        self.graph.nodes.push(Node { name: name.into(), op, inputs: inputs.into(), relu, scale: INPUT_SCALE });
        self.channels.push(channels);
        self.channels.len() - 1
    }

    /// Pooling or upsampling, which keeps the channels.
    fn resample(&mut self, name: &str, op: Op, input: usize) -> usize {
        self.push(name, op, &[input], Activation::Linear, self.channels[input])
    }

    fn conv(&mut self, name: &str, input: usize, outputs: usize, kernel: Kernel, activation: Activation) -> usize {
        let conv = Conv {
            kernel: kernel.size,
            stride: kernel.stride,
            dilation: kernel.dilation,
            weights: vec![0.0; outputs * self.channels[input] * kernel.size * kernel.size],
            weight_scales: vec![1.0; outputs],
            bias: vec![0.0; outputs],
        };
        self.push(name, Op::Conv(conv), &[input], activation, outputs)
    }

    fn add(&mut self, name: &str, a: usize, b: usize) -> usize {
        self.push(name, Op::Add, &[a, b], Activation::Relu, self.channels[a])
    }

    /// ResNet's basic block.
    fn residual_block(&mut self, name: &str, input: usize, outputs: usize, stride: usize) -> usize {
        use Activation::{Linear, Relu};

        let hidden = self.conv(&format!("{name}.conv1"), input, outputs, Kernel { stride, ..KERNEL_3X3 }, Relu);
        let residual = self.conv(&format!("{name}.conv2"), hidden, outputs, KERNEL_3X3, Linear);
        let shortcut = if stride == 1 {
            input
        } else {
            self.conv(&format!("{name}.downsample.0"), input, outputs, Kernel { stride, ..KERNEL_1X1 }, Linear)
        };
        self.add(&format!("{name}.sum"), residual, shortcut)
    }

    /// Doubles the resolution of `coarse`, and adds the encoder's features at that resolution.
    fn upsample_with_skip(&mut self, name: &str, coarse: usize, skip: usize) -> usize {
        let upsampled = self.resample(name, Op::Upsample, coarse);
        let lateral = self.conv(&format!("{name}.skip"), skip, self.channels[coarse], KERNEL_1X1, Activation::Linear);
        self.add(&format!("{name}.sum"), upsampled, lateral)
    }
}
