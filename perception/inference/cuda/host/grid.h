// Blocks, warps and barriers on a CPU: what gpu.h gives the kernels on a GPU.
//
// Blocks run one after another, so a static variable serves as shared memory. Each thread is a fibre, and each warp runs
// from one barrier to the next. Warps and lanes take turns in rising order in even blocks, and in falling order in odd
// ones. So a thread is always as far ahead of the others as a GPU would allow, and a missing barrier gives wrong bytes.
#pragma once
#include <setjmp.h>
#include <ucontext.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "../warp.cuh"

namespace grid {

struct Kernel {
  size_t argument_bytes;
  void (*call)(const void *arguments);
};

inline std::map<std::string, Kernel> kernels;

// Why a thread has paused.
enum class Wait { END, BARRIER, MMA };

struct Fibre {
  std::vector<char> stack = std::vector<char>(64 << 10);
  jmp_buf resume;
  Wait wait;
  // The operands, while it waits for `mma`.
  int *sums;
  const int *a, *b;
};

inline std::vector<Fibre> fibres;
inline jmp_buf scheduler;
inline std::function<void()> job;
inline int thread, block, row;

[[noreturn]] inline void fail(const char *message) {
  std::fprintf(stderr, "%s\n", message);
  std::abort();
}

// `swapcontext` makes a system call each time. So contexts only start the fibres, and `pause` and `resume` switch.
[[gnu::noinline]] inline void pause(Wait wait) {
  fibres[thread].wait = wait;
  if (!_setjmp(fibres[thread].resume)) _longjmp(scheduler, 1);
}

[[gnu::noinline]] inline void resume() {
  if (!_setjmp(scheduler)) _longjmp(fibres[thread].resume, 1);
}

inline void fibre_main() {
  for (;;) {
    pause(Wait::END);
    job();
  }
}

[[gnu::noinline]] inline void start(Fibre &fibre) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack.ss_sp = fibre.stack.data();
  context.uc_stack.ss_size = fibre.stack.size();
  makecontext(&context, fibre_main, 0);
  if (!_setjmp(scheduler)) setcontext(&context);
}

// What the tensor cores do for the warp with these lanes.
inline void multiply(Fibre *lanes) {
  signed char rows[16][32], columns[16][32];
  for (int lane = 0; lane < LANES; lane++) {
    for (int i = 0; i < 4; i++) {
      std::memcpy(&rows[lane / 4 + i % 2 * 8][lane % 4 * 4 + i / 2 * 16], &lanes[lane].a[i], 4);
      std::memcpy(&columns[lane / 4 + i / 2 * 8][lane % 4 * 4 + i % 2 * 16], &lanes[lane].b[i], 4);
    }
  }
  for (int lane = 0; lane < LANES; lane++) {
    for (int i = 0; i < 8; i++) {
      int sum = 0;
      for (int k = 0; k < 32; k++) sum += rows[sum_row(lane, i)][k] * columns[sum_column(lane, i)][k];
      lanes[lane].sums[i] += sum;
    }
  }
}

// Gives `count` runners a turn each. All must stop for the same reason, which is returned.
template <class Run> Wait take_turns(int count, Run run) {
  const auto index = [&](int turn) { return block % 2 ? count - 1 - turn : turn; };
  const Wait first = run(index(0));
  for (int turn = 1; turn < count; turn++) {
    if (run(index(turn)) != first) fail("some threads wait at a barrier or an mma that others skipped");
  }
  return first;
}

inline Wait run_warp(int warp) {
  const auto run_lane = [&](int lane) {
    thread = warp * LANES + lane;
    resume();
    return fibres[thread].wait;
  };
  for (;;) {
    const Wait wait = take_turns(LANES, run_lane);
    if (wait != Wait::MMA) return wait;
    multiply(&fibres[warp * LANES]);
  }
}

inline void run(int blocks, int rows, std::function<void()> kernel) {
  if (fibres.empty()) {
    fibres = std::vector<Fibre>(THREADS);
    for (thread = 0; thread < THREADS; thread++) start(fibres[thread]);
  }
  job = kernel;
  for (row = 0; row < rows; row++) {
    for (block = 0; block < blocks; block++) {
      while (take_turns(WARPS, run_warp) != Wait::END) continue;
    }
  }
}

}  // namespace grid

#define DEVICE inline
#define SHARED static
#define KERNEL(name, Arguments)                                                                    \
  static void name(const Arguments &);                                                             \
  static const grid::Kernel name##_entry = grid::kernels[#name] = {                                \
      sizeof(Arguments), [](const void *bytes) { name(*static_cast<const Arguments *>(bytes)); }}; \
  static void name(const Arguments &arguments)

inline int thread_index() { return grid::thread; }
inline int block_index() { return grid::block; }
inline int block_row() { return grid::row; }
inline void barrier() { grid::pause(grid::Wait::BARRIER); }
inline void atomic_add(int *total, int amount) { *total += amount; }

inline Int4 load_int4(const void *address) {
  if (reinterpret_cast<uintptr_t>(address) % sizeof(Int4)) grid::fail("a misaligned address");
  Int4 value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

inline void mma(int (&sums)[8], const int (&a)[4], const int (&b)[4]) {
  grid::Fibre &fibre = grid::fibres[grid::thread];
  fibre.sums = sums;
  fibre.a = a;
  fibre.b = b;
  grid::pause(grid::Wait::MMA);
}
