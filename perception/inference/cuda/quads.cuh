// Tensors as the kernels hold them: row by row, each position's channels packed four to a word, a *quad*.
#pragma once

DEVICE int lane_index() { return thread_index() % LANES; }
DEVICE int warp_index() { return thread_index() / LANES; }

// A GPU has no instruction that divides, so the host works out a multiplication that does. Numbers must not be negative.
struct Divisor {
  int value;
  unsigned multiplier, shift;
};

DEVICE int operator/(int number, const Divisor &divisor) {
  return int(static_cast<unsigned long long>(unsigned(number)) * divisor.multiplier >> divisor.shift);
}

DEVICE int operator%(int number, const Divisor &divisor) { return number - number / divisor * divisor.value; }

struct Point {
  int x, y;
};

struct Tensor {
  int *quads;
  Divisor width;
  int height;
  Divisor depth;  // quads at each position: one, or a multiple of four

  DEVICE int &at(int x, int y, int quad) const { return quads[(y * width.value + x) * depth.value + quad]; }
  DEVICE bool contains(int x, int y) const { return (unsigned(x) < unsigned(width.value)) & (unsigned(y) < unsigned(height)); }
  // The position with this index, counted row by row. Its `y` can be past the end.
  DEVICE Point point(int position) const { return {position % width, position / width}; }
};

DEVICE int maximum(int a, int b) { return a > b ? a : b; }
DEVICE int minimum(int a, int b) { return a < b ? a : b; }
DEVICE int clamp(int value, int low, int high) { return minimum(maximum(value, low), high); }

DEVICE int signed_byte(int quad, int byte) { return static_cast<signed char>(quad >> 8 * byte); }
DEVICE int unsigned_byte(int quad, int byte) { return quad >> 8 * byte & 255; }

// The quad whose bytes are `value(0)` to `value(3)`.
template <class Value> DEVICE int pack(Value value) {
  unsigned quad = 0;
#pragma unroll
  for (int byte = 0; byte < 4; byte++) quad |= (unsigned(value(byte)) & 255) << 8 * byte;
  return int(quad);
}

// The plan's one rounding rule: to the nearest, ties to even, within `min_value` and 127.
DEVICE int quantise(float value, int min_value) {
  return int(__builtin_rintf(__builtin_fminf(__builtin_fmaxf(value, float(min_value)), 127.0f)));
}

// The second operand of an addition, with the factors for both operands.
struct Addend {
  Tensor tensor;  // its `quads` is null if nothing is added
  int shift;      // 1 where it has half the resolution
  float factor_of_first, factor;
  int min_value;

  DEVICE int at(int x, int y, int quad) const { return tensor.at(x >> shift, y >> shift, quad); }

  DEVICE int add(int first, int second) const {
    return pack([&](int byte) {
      return quantise(signed_byte(first, byte) * factor_of_first + signed_byte(second, byte) * factor, min_value);
    });
  }
};
