//! A convolution's weights on the GPU, in the order in which `conv.cuh` loads them.

use std::sync::Arc;

use super::driver::{Buffer, Gpu};
use super::error::CudaError;
use super::launch::{self, Addend, Divisor, LANES, Launch, QUAD, Tensor};
use super::tiling::{MAX_TILE_CHANNELS, Tiling};
use crate::plan::IntegerConv;

/// A warp walks along the windows in steps of this many quads.
const STEP_QUADS: usize = 16;
/// The number of filters that one `mma` takes.
const FRAGMENT_ROWS: usize = 16;

pub(super) struct DeviceConv {
    weights: Buffer,
    bias: Buffer,
    factors: Buffer,
    kernel: usize,
    stride: usize,
    dilation: usize,
    padding: usize,
    pub steps: usize,
    /// The lowest result before any fused addition.
    min_value: i8,
}

impl DeviceConv {
    pub(super) fn upload(gpu: &Arc<Gpu>, conv: &IntegerConv, min_value: i8) -> Result<Self, CudaError> {
        let steps = (conv.kernel.pow(2) * Tensor::depth_for(conv.input.channels)).div_ceil(STEP_QUADS);
        let channels = conv.outputs().next_multiple_of(MAX_TILE_CHANNELS);
        let mut bias = conv.bias.clone();
        bias.resize(channels, 0);
        let mut factors = conv.factors.clone();
        factors.resize(channels, 0.0);
        Ok(Self {
            weights: gpu.upload(&pack_weights(conv, channels, steps))?,
            bias: gpu.upload(&bias)?,
            factors: gpu.upload(&factors)?,
            kernel: conv.kernel,
            stride: conv.stride,
            dilation: conv.dilation,
            padding: conv.padding,
            steps,
            min_value,
        })
    }

    pub(super) fn launch(&self, input: Tensor, output: Tensor, addend: Addend, tiling: Tiling) -> Launch {
        let arguments = launch::Conv {
            input,
            output,
            addend,
            weights: self.weights.address,
            bias: self.bias.address,
            factors: self.factors.address,
            kernel: Divisor::new(self.kernel),
            stride: self.stride as i32,
            dilation: self.dilation as i32,
            padding: self.padding as i32,
            steps: self.steps as i32,
            slice_bits: tiling.slices.ilog2() as i32,
            min_value: self.min_value.into(),
        };
        Launch::new(tiling.kernel.name, tiling.grid(&output), arguments)
    }
}

/// The filters, padded with zeros to this number of channels and steps. Each 16 filters have two fragments for each step,
/// and a fragment has four quads for each lane: its operand `a` of `mma`.
fn pack_weights(conv: &IntegerConv, channels: usize, steps: usize) -> Vec<[i8; QUAD]> {
    let inputs = conv.input.channels;
    let depth = Tensor::depth_for(inputs);
    let quad_at = |output: usize, index: usize| {
        let tap = index / depth;
        std::array::from_fn(|byte| {
            let input = index % depth * QUAD + byte;
            let is_padding = output >= conv.outputs() || tap >= conv.kernel.pow(2) || input >= inputs;
            if is_padding { 0 } else { conv.filter(output)[tap * inputs + input] }
        })
    };
    let mut packed = Vec::with_capacity(channels * steps * STEP_QUADS);
    for first_output in (0..channels).step_by(FRAGMENT_ROWS) {
        for fragment in 0..2 * steps {
            for lane in 0..LANES {
                let output = first_output + lane / 4;
                let first_index = fragment / 2 * STEP_QUADS + lane % 4 * 4 + fragment % 2 * 2;
                for index in [first_index, first_index + 1] {
                    packed.extend([quad_at(output, index), quad_at(output + FRAGMENT_ROWS / 2, index)]);
                }
            }
        }
    }
    packed
}
