// From a camera's bytes to the network's input. These kernels give the same bytes as `RawFrame::convert`, `Resizer`
// and `ContrastStretch` in the crate clutch-image.
// An image here is a tensor of one quad: red, green, blue and a spare byte, unsigned until `stretch_contrast`.
#pragma once
#include "light.cuh"

constexpr int COLOUR_BITS = 13;       // fractional bits of the colour matrix
constexpr int FILTER_BITS = 12;       // fractional bits of a resize filter's weights
constexpr int MIN_RANGE = 64;         // the narrowest range of values that is stretched to the full range
constexpr int OUTLIER_DIVISOR = 200;  // one sample in this many is clipped at each end
constexpr int SAMPLE_STEP = 4;        // the histogram's step between pixels, and between rows

enum Format : int { RGB, GREY, YUYV, UYVY, NV12 };

struct Convert {
  const unsigned char *bytes;
  Tensor output;
  Format format;
  int stride;
  int black, gain, blue[3], red[3];
};

KERNEL(convert, Convert) {
  const Convert &frame = arguments;
  write_quad(frame.output, [&](int x, int y, int) {
    const unsigned char *row = frame.bytes + y * frame.stride;
    if (frame.format == RGB) return row[3 * x] | row[3 * x + 1] << 8 | row[3 * x + 2] << 16;
    int luma;
    int u = 128, v = 128;
    if (frame.format == YUYV) {
      luma = row[2 * x];
      u = row[x / 2 * 4 + 1];
      v = row[x / 2 * 4 + 3];
    } else if (frame.format == UYVY) {
      luma = row[2 * x + 1];
      u = row[x / 2 * 4];
      v = row[x / 2 * 4 + 2];
    } else if (frame.format == NV12) {
      const unsigned char *pair = frame.bytes + (frame.output.height + y / 2) * frame.stride + x / 2 * 2;
      luma = row[x];
      u = pair[0];
      v = pair[1];
    } else {
      luma = row[x];
    }
    const int grey = frame.gain * (luma - frame.black) + (1 << (COLOUR_BITS - 1));
    int pixel = 0;
#pragma unroll
    for (int byte = 0; byte < 3; byte++) {
      int value = grey + frame.blue[byte] * (u - 128) + frame.red[byte] * (v - 128);
      pixel |= clamp(value >> COLOUR_BITS, 0, 255) << 8 * byte;
    }
    return pixel;
  });
}

// For each output position along one axis: the first input position, and then `taps` weights.
struct Filter {
  const int *spans;
  int taps;

  DEVICE const int *span(int position) const { return spans + position * (1 + taps); }
};

struct Resize {
  Tensor input, output;
  Filter columns, rows;
};

KERNEL(resize, Resize) {
  write_quad(arguments.output, [&](int x, int y, int) {
    const int *across = arguments.columns.span(x);
    const int *down = arguments.rows.span(y);
    unsigned totals[4] = {};
    for (int row = 0; row < arguments.rows.taps; row++) {
      for (int column = 0; column < arguments.columns.taps; column++) {
        const unsigned weight = down[1 + row] * across[1 + column];
        const int pixel = arguments.input.at(across[0] + column, down[0] + row, 0);
#pragma unroll
        for (int byte = 0; byte < 3; byte++) totals[byte] += weight * unsigned_byte(pixel, byte);
      }
    }
    return pack([&](int byte) { return (totals[byte] + (1u << (2 * FILTER_BITS - 1))) >> 2 * FILTER_BITS; });
  });
}

static_assert(THREADS == 256, "the kernels for contrast have a thread for each value of a byte");

struct Contrast {
  Tensor image;
  int *histogram;  // the count of each value; zero between frames
  int *table;      // for each value, what it becomes
};

// This runs with a thread for each sample.
KERNEL(build_histogram, Contrast) {
  SHARED int histogram[256];
  histogram[thread_index()] = 0;
  barrier();
  const Tensor &image = arguments.image;
  const int across = (image.width.value + SAMPLE_STEP - 1) / SAMPLE_STEP;
  const int sample = block_index() * THREADS + thread_index();
  const int x = sample % across * SAMPLE_STEP, y = sample / across * SAMPLE_STEP;
  if (y < image.height) {
    for (int byte = 0; byte < 3; byte++) atomic_add(&histogram[unsigned_byte(image.at(x, y, 0), byte)], 1);
  }
  barrier();
  if (histogram[thread_index()] > 0) atomic_add(&arguments.histogram[thread_index()], histogram[thread_index()]);
}

// This runs as one block, with a thread for each value.
KERNEL(build_contrast_table, Contrast) {
  SHARED int histogram[256];
  // The number of values that are clipped at the dark end and at the bright end.
  constexpr int DARK = 0, BRIGHT = 1;
  SHARED int clipped[2];
  const int value = thread_index();
  histogram[value] = arguments.histogram[value];
  arguments.histogram[value] = 0;
  if (value < 2) clipped[value] = 0;
  barrier();
  int all = 0;
  int below = 0;
  for (int other = 0; other < 256; other++) {
    all += histogram[other];
    below += other < value ? histogram[other] : 0;
  }
  if (below + histogram[value] <= all / OUTLIER_DIVISOR) atomic_add(&clipped[DARK], 1);
  if (all - below <= all / OUTLIER_DIVISOR) atomic_add(&clipped[BRIGHT], 1);
  barrier();
  const int width = 255 - clipped[BRIGHT] - clipped[DARK];
  const int range = maximum(width, MIN_RANGE);
  const int low = clipped[DARK] * (255 - range) / maximum(255 - width, 1);
  arguments.table[value] = clamp(((value - low) * 255 + range / 2) / range, 0, 255) - 128;
}

KERNEL(stretch_contrast, Contrast) {
  write_quad(arguments.image, [&](int x, int y, int) {
    const int pixel = arguments.image.at(x, y, 0);
    return pack([&](int byte) { return arguments.table[unsigned_byte(pixel, byte)]; });
  });
}
