// All that the kernels use of a GPU, from clang's built-ins, so that no CUDA toolkit is needed.
// host/grid.h gives the same names on a CPU.
#pragma once
#include "warp.cuh"

#define DEVICE __attribute__((device, always_inline)) inline
#define SHARED __attribute__((shared))
// Two blocks fit on a multiprocessor, except where `mma` needs the registers.
#define KERNEL(name, Arguments) \
  extern "C" __attribute__((global, launch_bounds(THREADS, __CUDA_ARCH__ >= 720 ? 2 : 1))) void name(const Arguments arguments)

DEVICE int thread_index() { return __nvvm_read_ptx_sreg_tid_x(); }
DEVICE int block_index() { return __nvvm_read_ptx_sreg_ctaid_x(); }
DEVICE int block_row() { return __nvvm_read_ptx_sreg_ctaid_y(); }
DEVICE void barrier() { __syncthreads(); }
DEVICE void atomic_add(int *total, int amount) { __nvvm_atom_add_gen_i(total, amount); }

// The address must be a multiple of 16.
DEVICE Int4 load_int4(const void *address) {
  using Vector = int __attribute__((ext_vector_type(4)));
  const Vector vector = *static_cast<const Vector *>(address);
  return {{vector.x, vector.y, vector.z, vector.w}};
}

#if __CUDA_ARCH__ >= 800

DEVICE void mma(int (&sums)[8], const int (&a)[4], const int (&b)[4]) {
#pragma unroll
  for (int i = 0; i < 2; i++) {
    asm("mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
        : "+r"(sums[4 * i]), "+r"(sums[4 * i + 1]), "+r"(sums[4 * i + 2]), "+r"(sums[4 * i + 3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[2 * i]), "r"(b[2 * i + 1]));
  }
}

#elif __CUDA_ARCH__ >= 720

// A Xavier has no `mma` for bytes, only `wmma`. NVIDIA does not document where its operands lie. This order is the one in
// the machine code that ptxas makes for 7.2, and the engine's self-test would show a driver that differs.
DEVICE void mma(int (&sums)[8], const int (&a)[4], const int (&b)[4]) {
#pragma unroll
  for (int i = 0; i < 2; i++) {
    asm("wmma.mma.sync.aligned.row.col.m16n16k16.s32.s8.s8.s32 {%0, %1, %2, %3, %4, %5, %6, %7}, {%8, %9}, {%10, %11}, "
        "{%0, %1, %2, %3, %4, %5, %6, %7};"
        : "+r"(sums[0]), "+r"(sums[1]), "+r"(sums[2]), "+r"(sums[3]), "+r"(sums[4]), "+r"(sums[5]), "+r"(sums[6]), "+r"(sums[7])
        : "r"(a[2 * i]), "r"(a[2 * i + 1]), "r"(b[i]), "r"(b[2 + i]));
  }
}

#else

// Without tensor cores, each lane fetches its rows and columns from the lanes that hold them.
DEVICE void mma(int (&sums)[8], const int (&a)[4], const int (&b)[4]) {
  const auto from_lane = [](int word, int lane) { return __nvvm_shfl_sync_idx_i32(~0u, word, lane, LANES - 1); };
  const int lane = thread_index() % LANES;
#pragma unroll 1
  for (int t = 0; t < 4; t++) {
#pragma unroll
    for (int half = 0; half < 2; half++) {
      int rows[2], columns[4];
#pragma unroll
      for (int i = 0; i < 2; i++) rows[i] = from_lane(a[2 * half + i], lane / 4 * 4 + t);
#pragma unroll
      for (int i = 0; i < 4; i++) columns[i] = from_lane(b[i / 2 * 2 + half], sum_column(lane, i % 2) * 4 + t);
#pragma unroll
      for (int i = 0; i < 8; i++) {
        asm("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sums[i]) : "r"(rows[i / 2 % 2]), "r"(columns[i / 4 * 2 + i % 2]));
      }
    }
  }
}

#endif
