//! How a convolution is cut into tiles for the warps of a GPU. Every tiling gives the same bytes.

use super::launch::{Grid, LANES, QUAD, Tensor, WARPS};

/// Every kernel's number of channels divides this.
pub(super) const MAX_TILE_CHANNELS: usize = 32;

/// One of the kernels in `conv.cuh`, with its template's arguments.
#[derive(Clone, Copy, Debug)]
pub(super) struct ConvKernel {
    pub name: &'static str,
    positions: usize,
    channels: usize,
    is_for_image: bool,
}

const KERNELS: [ConvKernel; 6] = [
    ConvKernel { name: "conv_32x32", positions: 32, channels: 32, is_for_image: false },
    ConvKernel { name: "conv_32x16", positions: 32, channels: 16, is_for_image: false },
    ConvKernel { name: "conv_16x32", positions: 16, channels: 32, is_for_image: false },
    ConvKernel { name: "conv_16x16", positions: 16, channels: 16, is_for_image: false },
    ConvKernel { name: "conv_image_32x32", positions: 32, channels: 32, is_for_image: true },
    ConvKernel { name: "conv_image_16x32", positions: 16, channels: 32, is_for_image: true },
];

// The cost model, in cycles.
const LOAD_LATENCY: usize = 300;
const RESIDENT_BLOCKS: usize = 2;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tiling {
    pub kernel: ConvKernel,
    /// The number of warps that share a tile: a power of two.
    pub slices: usize,
}

/// How a convolution's tiling is chosen.
#[derive(Clone, Copy, Debug)]
pub(super) enum TilingChoice {
    /// The one that should be quickest on a GPU with this number of multiprocessors.
    Quickest { multiprocessors: usize },
    /// The one with this index, counted round and round.
    #[cfg(test)]
    Nth(usize),
}

impl TilingChoice {
    pub(super) fn choose(self, input: &Tensor, output: &Tensor, steps: usize) -> Tiling {
        let kernels = KERNELS.into_iter().filter(|kernel| kernel.is_for_image == (input.depth.value() == 1));
        let tilings = kernels.flat_map(|kernel| [1, 2, 4, WARPS].map(|slices| Tiling { kernel, slices }));
        let chosen = match self {
            Self::Quickest { multiprocessors } => {
                tilings.min_by_key(|tiling| tiling.cost(output, steps, multiprocessors))
            }
            #[cfg(test)]
            Self::Nth(index) => tilings.cycle().nth(index),
        };
        chosen.expect("there are kernels for both kinds of input")
    }
}

impl Tiling {
    pub(super) fn grid(&self, output: &Tensor) -> Grid {
        let warps = output.positions().div_ceil(self.kernel.positions) * self.slices;
        Grid { blocks: warps.div_ceil(WARPS), rows: (QUAD * output.depth.value()).div_ceil(self.kernel.channels) }
    }

    /// An estimate of the cycles that the busiest multiprocessor takes.
    fn cost(&self, output: &Tensor, steps: usize, multiprocessors: usize) -> usize {
        let ConvKernel { positions, channels, .. } = self.kernel;
        let Grid { blocks, rows } = self.grid(output);
        let blocks = (blocks * rows).div_ceil(multiprocessors);
        let steps_per_warp = steps.div_ceil(self.slices);
        let quads_per_thread = (positions * channels).div_ceil(QUAD * LANES * self.slices);
        let work = WARPS * (steps_per_warp * (positions + channels) + 20 * quads_per_thread + 40);
        blocks * work + blocks.div_ceil(RESIDENT_BLOCKS) * (steps_per_warp + quads_per_thread) * LOAD_LATENCY
    }
}
