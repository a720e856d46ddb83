//! The kernels' arguments. They match the structs in this crate's `cuda/` field for field, and are documented there.
//! A `u64` is an address on the GPU.

use std::any::Any;
use std::ffi::c_void;

use clutch_image::Size;

/// The number of threads in a warp.
pub(super) const LANES: usize = 32;
/// The number of warps in every block.
pub(super) const WARPS: usize = 8;
pub(super) const THREADS: usize = WARPS * LANES;
/// The number of channels that are packed into one 32-bit word, a *quad*.
pub(super) const QUAD: usize = 4;
/// The most bytes that a thread moves with one instruction.
pub(super) const VECTOR_BYTES: usize = 16;

/// One run of a kernel.
pub(super) struct Launch {
    pub kernel: &'static str,
    pub grid: Grid,
    /// The index of the plan's step that it computes, if any.
    pub step: Option<usize>,
    arguments: Box<dyn Any + Send>,
}

#[derive(Clone, Copy)]
pub(super) struct Grid {
    /// The number of blocks in each row.
    pub blocks: usize,
    pub rows: usize,
}

impl Launch {
    pub(super) fn new(kernel: &'static str, grid: Grid, arguments: impl Any + Send) -> Self {
        Self { kernel, grid, step: None, arguments: Box::new(arguments) }
    }

    /// A launch with enough blocks for this number of threads.
    pub(super) fn with_threads(kernel: &'static str, threads: usize, arguments: impl Any + Send) -> Self {
        Self::new(kernel, Grid { blocks: threads.div_ceil(THREADS), rows: 1 }, arguments)
    }

    pub(super) fn arguments(&self) -> *const c_void {
        (&raw const *self.arguments).cast()
    }
}

/// Dividing a number below 2^31 by `value` is multiplying it by `multiplier`, and shifting that right by `shift`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Divisor {
    value: u32,
    multiplier: u32,
    shift: u32,
}

impl Divisor {
    /// The method is Granlund and Montgomery's.
    pub(super) fn new(value: usize) -> Self {
        let shift = 31 + value.next_power_of_two().ilog2();
        Self { value: value as u32, multiplier: (1u64 << shift).div_ceil(value as u64) as u32, shift }
    }

    pub(super) fn value(self) -> usize {
        self.value as usize
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Tensor {
    pub quads: u64,
    pub width: Divisor,
    pub height: i32,
    pub depth: Divisor,
}

impl Tensor {
    /// A tensor whose address is still to be set.
    pub(super) fn unallocated(size: Size, channels: usize) -> Self {
        let depth = Divisor::new(Self::depth_for(channels));
        Self { quads: 0, width: Divisor::new(size.width), height: size.height as i32, depth }
    }

    /// The quads at each position. An image has one, and all else is padded to whole vectors.
    pub(super) fn depth_for(channels: usize) -> usize {
        if channels <= QUAD { 1 } else { channels.next_multiple_of(VECTOR_BYTES) / QUAD }
    }

    pub(super) fn size(&self) -> Size {
        Size::new(self.width.value(), self.height as usize)
    }

    pub(super) fn positions(&self) -> usize {
        self.size().area()
    }

    pub(super) fn quad_count(&self) -> usize {
        self.positions() * self.depth.value()
    }
}

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Addend {
    pub tensor: Tensor,
    pub shift: u32,
    pub factor_of_first: f32,
    pub factor: f32,
    pub min_value: i32,
}

#[repr(C)]
pub(super) struct Conv {
    pub input: Tensor,
    pub output: Tensor,
    pub addend: Addend,
    pub weights: u64,
    pub bias: u64,
    pub factors: u64,
    pub kernel: Divisor,
    pub stride: i32,
    pub dilation: i32,
    pub padding: i32,
    pub steps: i32,
    pub slice_bits: i32,
    pub min_value: i32,
}

#[repr(C)]
pub(super) struct LightOp {
    pub input: Tensor,
    pub output: Tensor,
    pub addend: Addend,
}

#[repr(C)]
pub(super) struct Classify {
    pub input: Tensor,
    pub logit_biases: u64,
    pub logits: u64,
    pub labels: u64,
    pub classes: i32,
    pub channels: i32,
}

#[repr(C)]
pub(super) struct Convert {
    pub bytes: u64,
    pub output: Tensor,
    pub format: i32,
    pub stride: i32,
    pub black: i32,
    pub gain: i32,
    pub blue: [i32; 3],
    pub red: [i32; 3],
}

#[repr(C)]
pub(super) struct Filter {
    pub spans: u64,
    pub taps: i32,
}

#[repr(C)]
pub(super) struct Resize {
    pub input: Tensor,
    pub output: Tensor,
    pub columns: Filter,
    pub rows: Filter,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Contrast {
    pub image: Tensor,
    pub histogram: u64,
    pub table: u64,
}

#[repr(C)]
pub(super) struct CopyVectors {
    pub from: u64,
    pub to: u64,
    pub count: i32,
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};

    use super::*;

    #[test]
    fn a_divisor_is_exact_on_both_sides_of_each_multiple() {
        let rng = &mut rand_pcg::Pcg64Mcg::seed_from_u64(1);
        for value in (1..2000).chain([65_535, 65_537, (1 << 28) - 1]) {
            let Divisor { multiplier, shift, .. } = Divisor::new(value as usize);
            let last = i32::MAX as u64 / value;
            for quotient in [1, rng.random_range(1..=last), last] {
                for number in [quotient * value - 1, quotient * value] {
                    assert_eq!((number * u64::from(multiplier)) >> shift, number / value, "{number} / {value}");
                }
            }
        }
    }
}
