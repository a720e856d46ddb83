// The integer plan on a GPU. `./run ptx` compiles this into the files in ptx/, which the program embeds.
//
// Each kernel has one struct of arguments, mirrored in src/engine/cuda/launch.rs, and runs in blocks of THREADS.
// The same source runs on a CPU for the tests: see host/. Floats are never fused (-ffp-contract=off), as the plan demands.

#ifdef __CUDA__
#include "gpu.h"
#endif

#include "quads.cuh"

#include "conv.cuh"
#include "frame.cuh"
#include "light.cuh"
