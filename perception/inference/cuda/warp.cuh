// The shape of a block, and where the operands of `mma` lie among the lanes of a warp.
//
// `mma(sums, a, b)` adds the product of a 16 by 32 and a 32 by 16 matrix of signed bytes to 16 by 16 sums. All lanes of a
// warp must call it together. The lanes form eight groups of four. Lane `t` of group `g` holds:
//   a: quad t of the rows g and g + 8, and then quad t + 4 of the same rows
//   b: the quads t and t + 4 of the column g, and then those of the column g + 8
#pragma once

constexpr int LANES = 32;
constexpr int WARPS = 8;
constexpr int THREADS = WARPS * LANES;

// The row and the column of a lane's sum with this index.
constexpr int sum_row(int lane, int index) { return lane / 4 + index / 2 % 2 * 8; }
constexpr int sum_column(int lane, int index) { return lane % 4 * 2 + index % 2 + index / 4 * 8; }

// Four words that move in one instruction.
struct alignas(16) Int4 {
  int words[4];
};

struct alignas(16) Float4 {
  float values[4];
};
