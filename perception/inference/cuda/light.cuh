// The layers that are not convolutions, and the labelling of each cell with a class.
#pragma once

struct LightOp {
  Tensor input, output;
  Addend addend;  // only for `add`
};

// Writes `compute(x, y, quad)` to this thread's quad of `output`.
template <class Compute> DEVICE void write_quad(const Tensor &output, Compute compute) {
  const int index = block_index() * THREADS + thread_index();
  const Point point = output.point(index / output.depth);
  if (point.y < output.height) output.quads[index] = compute(point.x, point.y, index % output.depth);
}

KERNEL(add, LightOp) {
  write_quad(arguments.output, [&](int x, int y, int quad) {
    return arguments.addend.add(arguments.input.at(x, y, quad), arguments.addend.at(x, y, quad));
  });
}

KERNEL(upsample, LightOp) {
  write_quad(arguments.output, [&](int x, int y, int quad) { return arguments.input.at(x / 2, y / 2, quad); });
}

KERNEL(average_pool, LightOp) {
  write_quad(arguments.output, [&](int x, int y, int quad) {
    return pack([&](int byte) {
      int sum = 0;
#pragma unroll
      for (int tap = 0; tap < 4; tap++) sum += signed_byte(arguments.input.at(2 * x + tap % 2, 2 * y + tap / 2, quad), byte);
      return quantise(sum * 0.25f, -128);
    });
  });
}

KERNEL(max_pool, LightOp) {
  write_quad(arguments.output, [&](int x, int y, int quad) {
    return pack([&](int byte) {
      int highest = -128;
      // Repeating the first row or column in place of the padding changes no maximum.
#pragma unroll
      for (int tap = 0; tap < 9; tap++) {
        int value = arguments.input.at(maximum(2 * x + tap % 3 - 1, 0), maximum(2 * y + tap / 3 - 1, 0), quad);
        highest = maximum(highest, signed_byte(value, byte));
      }
      return highest;
    });
  });
}

struct Classify {
  Tensor input;
  const signed char *logit_biases;  // for each class
  signed char *logits;              // for each channel and cell, without padding
  unsigned char *labels;            // for each cell
  int classes;
  int channels;                     // two for each class, and one more if the network sees the floor
};

// This does what `classify` in src/segment.rs does, with a thread for each cell.
KERNEL(classify, Classify) {
  const int cell = block_index() * THREADS + thread_index();
  const int channels = arguments.channels;
  if (cell >= arguments.input.width.value * arguments.input.height) return;
  int label = 0;
  int best = 1;  // a class must beat the background's logit of 0
  for (int channel = 0; channel < channels; channel++) {
    int logit = signed_byte(arguments.input.quads[cell * arguments.input.depth.value + channel / 4], channel % 4);
    if (channel < arguments.classes) {
      logit = clamp(logit + arguments.logit_biases[channel], -128, 127);
      if (logit >= best) {
        label = channel + 1;
        best = logit;
      }
    }
    arguments.logits[cell * channels + channel] = logit;
  }
  arguments.labels[cell] = label;
}

struct CopyVectors {
  const Int4 *from;
  Int4 *to;
  int count;
};

// Takes bytes to or from the host's pinned memory, which the GPU does not cache: so each is touched once, in wide accesses.
KERNEL(copy, CopyVectors) {
  const int index = block_index() * THREADS + thread_index();
  if (index < arguments.count) arguments.to[index] = load_int4(arguments.from + index);
}
