//! Convolution laid out for vector instructions, one output row at a time.
//!
//! The input rows under the window are copied into a padded *strip* of unsigned bytes, so the inner loop
//! has no edges. It then works on tiles of [`TILE`] positions by [`BLOCK`] channels, and at each step
//! multiplies four neighbouring input bytes, a *quad*, by four weights for each channel.

use crate::Tensor;
use crate::plan::IntegerConv;

/// Output positions computed together. With a block's two vectors it fills AVX2's sixteen registers.
pub(super) const TILE: usize = 5;
/// Output channels computed together.
pub(super) const BLOCK: usize = 16;

/// Four weights for each channel of a block: one cache line.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(super) struct QuadWeights(pub [[i8; 4]; BLOCK]);

/// All that one block of output channels needs.
#[derive(Debug)]
pub(super) struct Block {
    /// In the order of [`Tile::runs`].
    pub weights: Vec<QuadWeights>,
    pub bias: [i32; BLOCK],
    pub factors: [f32; BLOCK],
}

/// The input of one tile.
pub(super) struct Tile<'a> {
    /// From the first position's window on.
    pub strip: &'a [u8],
    /// Bytes from one position's window to the next's.
    pub step: usize,
    /// Where each unbroken run of a window starts.
    pub runs: &'a [usize],
    /// Quads in a run.
    pub quads: usize,
    pub floor: i8,
}

/// One thread's working memory.
#[derive(Debug, Default)]
pub(super) struct Scratch {
    strip: Vec<u8>,
    runs: Vec<usize>,
}

#[derive(Debug)]
pub(super) struct PackedConv {
    kernel: usize,
    stride: usize,
    dilation: usize,
    padding: usize,
    /// What is added to each input value to make it unsigned.
    offset: u8,
    /// Taps in a run: a whole row of the window, unless it is dilated.
    run_taps: usize,
    /// 2 where each weight is split into halves; see [`PackedConv::new`].
    passes: usize,
    outputs: usize,
    blocks: Vec<Block>,
}

impl PackedConv {
    /// Vector instructions add two products in 16 bits. That is exact for values up to 127, as after a
    /// ReLU. Signed values, shifted up to 255, allow weights up to 64, so larger ones take two passes.
    pub(super) fn new(conv: &IntegerConv) -> Self {
        let offset = if conv.input.signed { 128 } else { 0 };
        let passes = if conv.input.signed && conv.weights.iter().any(|weight| weight.abs() > 64) { 2 } else { 1 };
        let run_taps = if conv.dilation == 1 { conv.kernel } else { 1 };
        let (outputs, run) = (conv.bias.len(), run_taps * conv.input.channels);
        let quads = passes * conv.filter(0).len() / run * run.div_ceil(4);
        let share =
            |weight: i8, pass: usize| if passes == 1 { weight } else { [weight / 2, weight - weight / 2][pass] };

        let pack = |first: usize| {
            let weights = vec![QuadWeights([[0; 4]; BLOCK]); quads];
            let mut block = Block { weights, bias: [0; BLOCK], factors: [0.0; BLOCK] };
            for (lane, output) in (first..outputs).take(BLOCK).enumerate() {
                let filter = conv.filter(output);
                let in_quads = |pass| filter.chunks(run).flat_map(|run| run.chunks(4)).map(move |quad| (pass, quad));
                for (packed, (pass, quad)) in block.weights.iter_mut().zip((0..passes).flat_map(in_quads)) {
                    packed.0[lane].iter_mut().zip(quad).for_each(|(slot, &weight)| *slot = share(weight, pass));
                }
                block.bias[lane] =
                    conv.bias[output] - i32::from(offset) * filter.iter().map(|&w| i32::from(w)).sum::<i32>();
                block.factors[lane] = conv.factors[output];
            }
            block
        };
        let IntegerConv { kernel, stride, dilation, padding, .. } = *conv;
        Self {
            kernel,
            stride,
            dilation,
            padding,
            offset,
            run_taps,
            passes,
            outputs,
            blocks: (0..outputs).step_by(BLOCK).map(pack).collect(),
        }
    }

    /// Bytes in one row of the strip: room for whole tiles, and for the last quad to overhang.
    fn pitch(&self, input: &Tensor) -> usize {
        let positions = (input.size().width / self.stride).next_multiple_of(TILE);
        (positions * self.stride + self.dilation * self.kernel + self.padding) * input.channels() + 4
    }

    /// Makes room in `scratch`, so that whichever rows its thread is dealt, it allocates nothing.
    pub(super) fn prepare(&self, input: &Tensor, scratch: &mut Scratch) {
        let pitch = self.pitch(input);
        scratch.strip.resize(scratch.strip.len().max(self.kernel * pitch), 0);
        scratch.runs.clear();
        for row in (0..self.passes).flat_map(|_| 0..self.kernel) {
            let columns = (0..self.kernel).step_by(self.run_taps);
            scratch.runs.extend(columns.map(|column| row * pitch + column * self.dilation * input.channels()));
        }
    }

    /// Computes output row `y` with a prepared `scratch`; `multiply` computes one tile.
    #[inline(always)]
    pub(super) fn row(
        &self,
        input: &Tensor,
        (y, output): (usize, &mut [i8]),
        floor: i8,
        Scratch { strip, runs }: &mut Scratch,
        multiply: impl Fn(&Tile, &Block) -> [[i8; BLOCK]; TILE],
    ) {
        let channels = input.channels();
        for (row, line) in strip.chunks_exact_mut(self.pitch(input)).take(self.kernel).enumerate() {
            let source =
                (y * self.stride + row * self.dilation).checked_sub(self.padding).filter(|&y| y < input.size().height);
            let values = source.map_or(&[][..], |y| input.row(y));
            let (before, rest) = line.split_at_mut(self.padding * channels);
            let (inside, after) = rest.split_at_mut(values.len());
            before.fill(self.offset);
            inside.iter_mut().zip(values).for_each(|(byte, value)| *byte = value.cast_unsigned() ^ self.offset);
            after.fill(self.offset);
        }
        let (step, quads) = (self.stride * channels, (self.run_taps * channels).div_ceil(4));
        for (first, block) in (0..).step_by(BLOCK).zip(&self.blocks) {
            for (index, positions) in output.chunks_mut(TILE * self.outputs).enumerate() {
                let results = multiply(&Tile { strip: &strip[index * TILE * step..], step, runs, quads, floor }, block);
                for (position, result) in positions.chunks_exact_mut(self.outputs).zip(results) {
                    match position[first..].first_chunk_mut() {
                        Some(whole) => *whole = result,
                        None => position[first..].copy_from_slice(&result[..self.outputs - first]),
                    }
                }
            }
        }
    }
}

/// One tile in plain Rust, for processors without a kernel of their own.
pub(super) fn multiply(tile: &Tile, block: &Block) -> [[i8; BLOCK]; TILE] {
    std::array::from_fn(|position| {
        let mut sums = block.bias;
        for (run, weights) in tile.runs.iter().zip(block.weights.chunks_exact(tile.quads)) {
            for (quad, weights) in tile.strip[run + position * tile.step..].as_chunks::<4>().0.iter().zip(weights) {
                for (sum, weights) in sums.iter_mut().zip(weights.0) {
                    *sum += (0..4).map(|at| i32::from(quad[at]) * i32::from(weights[at])).sum::<i32>();
                }
            }
        }
        std::array::from_fn(|lane| super::rows::narrow(sums[lane] as f32 * block.factors[lane], tile.floor))
    })
}
