// Convolution as a matrix product on tensor cores. The first matrix has a row for each output channel, and holds its
// filter. The second has a column for each position, and holds its window: tap by tap, and each tap channel by channel.
//
// A warp computes a tile of POSITIONS by CHANNELS, and walks along the windows in steps of 64 bytes. Each lane loads its
// own operands, 16 bytes at a time, so they need no shared memory and no barrier. The warps of a block have the same
// filters, and share them through the cache.
//
// A layer with few positions would leave most of a GPU idle. Its steps are then dealt out to several warps, the *slices*
// of one tile, and their sums are added at the end.
#pragma once

constexpr int STEP_QUADS = 16;

struct Conv {
  Tensor input, output;
  Addend addend;
  const Int4 *weights;    // in the order in which lanes load them: see `pack_weights` in src/engine/cuda/conv.rs
  const Int4 *bias;       // for each quad of the output
  const Float4 *factors;  // for each quad of the output
  Divisor kernel;
  int stride, dilation, padding;
  int steps;
  int slice_bits;  // a tile has 2 to this power slices
  int min_value;
};

// A place in a window: the offset from its top left corner, and a quad there.
struct Tap {
  int x, y, quad;

  // Past the window's end the weights are zero, so it does not matter what is found there.
  DEVICE Tap(const Conv &conv, int index) {
    const int tap = index / conv.input.depth;
    x = tap % conv.kernel * conv.dilation;
    y = tap / conv.kernel * conv.dilation;
    quad = index % conv.input.depth;
  }
};

// One lane's operands for a step. With IS_IMAGE, the input has a single quad at each position, so a lane's four quads
// do not lie side by side.
template <int POSITIONS, int CHANNELS, bool IS_IMAGE> struct Operands {
  Int4 values[POSITIONS / 8];
  Int4 weights[CHANNELS / 16][2];

  DEVICE void load(const Conv &conv, const Point (&corners)[POSITIONS / 8], int first_channel, int step) {
#pragma unroll
    for (int i = 0; i < CHANNELS / 8; i++) {
      const int fragment = ((first_channel / 16 + i / 2) * conv.steps + step) * 2 + i % 2;
      weights[i / 2][i % 2] = load_int4(conv.weights + fragment * LANES + lane_index());
    }
#pragma unroll
    for (int word = 0; word < (IS_IMAGE ? 4 : 1); word++) {
      const Tap tap(conv, step * STEP_QUADS + lane_index() % 4 * 4 + word);
#pragma unroll
      for (int i = 0; i < POSITIONS / 8; i++) {
        const int x = corners[i].x + tap.x, y = corners[i].y + tap.y;
        if constexpr (IS_IMAGE) {
          values[i].words[word] = conv.input.contains(x, y) ? conv.input.at(x, y, 0) : 0;
        } else {
          values[i] = conv.input.contains(x, y) ? load_int4(&conv.input.at(x, y, tap.quad)) : Int4{};
        }
      }
    }
  }

  // A sum does not depend on the order of its terms. So the quads need not be in the order that the tensor cores take
  // them to be in, as long as the weights are in the same one.
  DEVICE void multiply(int (&sums)[POSITIONS / 16][CHANNELS / 16][8]) const {
#pragma unroll
    for (int half = 0; half < 2; half++) {
#pragma unroll
      for (int i = 0; i < POSITIONS / 16; i++) {
        const int *left = values[2 * i].words + 2 * half;
        const int *right = values[2 * i + 1].words + 2 * half;
#pragma unroll
        for (int j = 0; j < CHANNELS / 16; j++) mma(sums[i][j], weights[j][half].words, {left[0], left[1], right[0], right[1]});
      }
    }
  }
};

// A tile's sums in shared memory. The spare column spreads neighbouring positions over the memory banks.
template <int POSITIONS, int CHANNELS> using Tile = Int4[POSITIONS][CHANNELS / 4 + 1];

// Computes one slice's share of a tile.
template <int POSITIONS, int CHANNELS, bool IS_IMAGE>
DEVICE void sum_slice(const Conv &conv, int first_position, int first_channel, int slice, Tile<POSITIONS, CHANNELS> &tile) {
  Point corners[POSITIONS / 8];
#pragma unroll
  for (int i = 0; i < POSITIONS / 8; i++) {
    const Point point = conv.output.point(first_position + 8 * i + lane_index() / 4);
    corners[i] = {point.x * conv.stride - conv.padding, point.y * conv.stride - conv.padding};
  }

  int sums[POSITIONS / 16][CHANNELS / 16][8] = {};
  for (int step = slice; step < conv.steps; step += 1 << conv.slice_bits) {
    Operands<POSITIONS, CHANNELS, IS_IMAGE> operands;
    operands.load(conv, corners, first_channel, step);
    operands.multiply(sums);
  }

#pragma unroll
  for (int i = 0; i < POSITIONS / 16; i++) {
#pragma unroll
    for (int j = 0; j < CHANNELS / 16; j++) {
#pragma unroll
      for (int k = 0; k < 8; k++) {
        const int channel = 16 * j + sum_row(lane_index(), k);
        tile[16 * i + sum_column(lane_index(), k)][channel / 4].words[channel % 4] = sums[i][j][k];
      }
    }
  }
}

template <int POSITIONS, int CHANNELS, bool IS_IMAGE> DEVICE void convolve(const Conv &conv) {
  constexpr int QUADS = CHANNELS / 4;
  SHARED Tile<POSITIONS, CHANNELS> tiles[WARPS];

  const int slices = 1 << conv.slice_bits;
  const int slice = warp_index() & (slices - 1);
  const int first_position = ((block_index() * WARPS + warp_index()) >> conv.slice_bits) * POSITIONS;
  const int first_channel = block_row() * CHANNELS;
  sum_slice<POSITIONS, CHANNELS, IS_IMAGE>(conv, first_position, first_channel, slice, tiles[warp_index()]);

  // Each thread finishes one quad, at several positions. Its constants arrive while it waits at the barrier.
  const int column = lane_index() % QUADS;
  const int quad = first_channel / 4 + column;
  const Int4 bias = load_int4(conv.bias + quad);
  const Float4 factors = conv.factors[quad];
  barrier();

  if (quad >= conv.output.depth.value) return;
  for (int row = (slice * LANES + lane_index()) / QUADS; row < POSITIONS; row += slices * LANES / QUADS) {
    const Point point = conv.output.point(first_position + row);
    if (point.y >= conv.output.height) return;
    const int second = conv.addend.tensor.quads ? conv.addend.at(point.x, point.y, quad) : 0;
    Int4 total = bias;
#pragma unroll 2
    for (int other = 0; other < slices; other++) {
      const Int4 part = tiles[warp_index() - slice + other][row][column];
#pragma unroll
      for (int i = 0; i < 4; i++) total.words[i] += part.words[i];
    }
    const int result = pack([&](int i) { return quantise(float(total.words[i]) * factors.values[i], conv.min_value); });
    conv.output.at(point.x, point.y, quad) = conv.addend.tensor.quads ? conv.addend.add(result, second) : result;
  }
}

KERNEL(conv_32x32, Conv) { convolve<32, 32, false>(arguments); }
KERNEL(conv_32x16, Conv) { convolve<32, 16, false>(arguments); }
KERNEL(conv_16x32, Conv) { convolve<16, 32, false>(arguments); }
KERNEL(conv_16x16, Conv) { convolve<16, 16, false>(arguments); }
KERNEL(conv_image_32x32, Conv) { convolve<32, 32, true>(arguments); }
KERNEL(conv_image_16x32, Conv) { convolve<16, 32, true>(arguments); }
