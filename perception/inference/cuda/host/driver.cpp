// A stand-in for NVIDIA's libcuda.so.1 that runs the kernels on the CPU, so that the whole engine is tested
// without a GPU. `./run test` builds it. It has only the calls that the engine makes, and is strict about them:
// each thread must bind the context, work happens only when the stream is waited for, a capture takes only
// pinned memory, fresh memory is not zeroed and ends at a page that faults, and nothing may leak.
//
// CLUTCH_GPU_FAULT names something to go wrong: old-driver, no-device, no-access, old-card, no-memory, wrong-bytes,
// or crash-N for a fault in the Nth graph that is launched.

#include <sys/mman.h>

#include <cstring>
#include <mutex>

#include "grid.h"

#include "../kernels.cu"

namespace {

enum Result {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_CONTEXT = 201,
  INVALID_PTX = 218,
  NOT_FOUND = 500,
  ILLEGAL_ADDRESS = 700,
  NOT_SUPPORTED = 801,
  CAPTURE_UNSUPPORTED = 900,
};

using Work = std::vector<std::function<void()>>;

struct Stream {
  Work waiting;
  Work *capture = nullptr;
  bool crashed = false;

  Result push(std::function<void()> work) {
    (capture ? *capture : waiting).push_back(work);
    return SUCCESS;
  }
};

struct Allocation {
  char *mapping;
  size_t mapped, bytes;
  bool pinned;
};

std::recursive_mutex lock;
std::map<const char *, Allocation> allocations;
int retained;
int graphs_launched;
// The engine maps the buffer for its results last.
char *last_mapped;
thread_local bool bound;
thread_local bool capturing;

bool fault(const std::string &name) {
  const char *asked = std::getenv("CLUTCH_GPU_FAULT");
  return asked && name == asked;
}

Result allocate(char **start, size_t bytes, bool pinned) {
  constexpr size_t PAGE = 64 << 10;
  if (capturing) return CAPTURE_UNSUPPORTED;
  if (bytes == 0) return INVALID_VALUE;
  if (fault("no-memory") && bytes > 1000000) return OUT_OF_MEMORY;
  const size_t usable = (bytes + PAGE - 1) / PAGE * PAGE;
  char *mapping = static_cast<char *>(mmap(nullptr, usable + 2 * PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  if (mapping == MAP_FAILED || mprotect(mapping + PAGE, usable, PROT_READ | PROT_WRITE)) return OUT_OF_MEMORY;
  std::memset(mapping + PAGE, 0x5a, usable);
  *start = mapping + PAGE + (usable - bytes) / 4 * 4;
  allocations[*start] = {mapping, usable + 2 * PAGE, bytes, pinned};
  return SUCCESS;
}

bool holds(const char *start, size_t bytes, bool pinned) {
  auto found = allocations.find(start);
  return found != allocations.end() && found->second.pinned == pinned && bytes <= found->second.bytes;
}

Result release(char *start, bool pinned) {
  if (!holds(start, 0, pinned)) grid::fail("freeing what was not allocated");
  munmap(allocations[start].mapping, allocations[start].mapped);
  allocations.erase(start);
  return SUCCESS;
}

}  // namespace

#define LOCKED std::lock_guard guard(lock)
#define IN_CONTEXT LOCKED; if (!bound) return INVALID_CONTEXT

extern "C" {

Result cuDriverGetVersion(int *version) {
  *version = fault("old-driver") ? 10020 : 11040;
  return SUCCESS;
}

Result cuInit(unsigned) {
  if (fault("no-access")) return NOT_SUPPORTED;
  return fault("no-device") ? NO_DEVICE : SUCCESS;
}

Result cuDeviceGet(int *device, int ordinal) {
  *device = ordinal;
  return SUCCESS;
}

Result cuDeviceGetName(char *name, int capacity, int) {
  std::snprintf(name, capacity, "the CPU, standing in");
  return SUCCESS;
}

Result cuGetErrorName(int result, const char **name) {
  *name = result == ILLEGAL_ADDRESS ? "CUDA_ERROR_ILLEGAL_ADDRESS" : "CUDA_ERROR";
  return SUCCESS;
}

// The answers are those of a Xavier NX.
Result cuDeviceGetAttribute(int *value, int attribute, int) {
  enum { MULTIPROCESSOR_COUNT = 16, COMPUTE_CAPABILITY_MAJOR = 75, COMPUTE_CAPABILITY_MINOR = 76 };
  const std::map<int, int> values = {
      {MULTIPROCESSOR_COUNT, 6}, {COMPUTE_CAPABILITY_MAJOR, fault("old-card") ? 5 : 7}, {COMPUTE_CAPABILITY_MINOR, 2}};
  if (!values.count(attribute)) return INVALID_VALUE;
  *value = values.at(attribute);
  return SUCCESS;
}

Result cuDevicePrimaryCtxRetain(void **context, int) {
  LOCKED;
  *context = &retained;
  retained++;
  return SUCCESS;
}

Result cuCtxSetCurrent(void *context) {
  bound = context == &retained;
  return SUCCESS;
}

Result cuDevicePrimaryCtxRelease_v2(int) {
  LOCKED;
  if (--retained == 0 && !allocations.empty()) grid::fail("GPU memory was leaked");
  return SUCCESS;
}

Result cuModuleLoadData(std::string **module, const char *ptx) {
  IN_CONTEXT;
  // A Xavier's driver refuses newer PTX, and PTX for newer cards.
  const auto number_after = [&](const char *word) { return std::atof(std::strstr(ptx, word) + std::strlen(word)); };
  if (number_after("\n.version ") > 7.4 || number_after("\n.target sm_") > 72) return INVALID_PTX;
  *module = new std::string(ptx);
  return SUCCESS;
}

Result cuModuleUnload(std::string *module) {
  IN_CONTEXT;
  delete module;
  return SUCCESS;
}

Result cuModuleGetFunction(grid::Kernel **kernel, std::string *module, const char *name) {
  IN_CONTEXT;
  if (!grid::kernels.count(name)) return NOT_FOUND;
  *kernel = &grid::kernels[name];
  // The PTX must have it too, with arguments of the same size.
  const auto arguments = " " + std::string(name) + "_param_0[" + std::to_string((*kernel)->argument_bytes) + "]";
  return module->find(arguments) == std::string::npos ? NOT_FOUND : SUCCESS;
}

Result cuMemAlloc_v2(char **start, size_t bytes) {
  IN_CONTEXT;
  return allocate(start, bytes, false);
}

Result cuMemHostAlloc(char **start, size_t bytes, unsigned) {
  IN_CONTEXT;
  return allocate(start, bytes, true);
}

Result cuMemFree_v2(char *start) {
  IN_CONTEXT;
  return release(start, false);
}

Result cuMemFreeHost(char *start) {
  IN_CONTEXT;
  return release(start, true);
}

Result cuMemHostGetDevicePointer_v2(char **address, char *start, unsigned) {
  IN_CONTEXT;
  *address = last_mapped = start;
  return holds(start, 0, true) ? SUCCESS : INVALID_VALUE;
}

Result cuMemcpyHtoDAsync_v2(char *to, const char *from, size_t bytes, Stream *stream) {
  IN_CONTEXT;
  if (!holds(to, bytes, false) || (stream->capture && !holds(from, bytes, true))) return INVALID_VALUE;
  return stream->push([=] { std::memcpy(to, from, bytes); });
}

Result cuLaunchKernel(grid::Kernel *kernel, unsigned blocks, unsigned rows, unsigned blocks_z, unsigned threads,
                      unsigned threads_y, unsigned threads_z, unsigned, Stream *stream, char **parameters, void **) {
  IN_CONTEXT;
  if (blocks == 0 || rows == 0 || rows > 65535) return INVALID_VALUE;
  if (threads != THREADS || blocks_z * threads_y * threads_z != 1) return INVALID_VALUE;
  const std::vector<char> arguments(parameters[0], parameters[0] + kernel->argument_bytes);
  return stream->push([=] { grid::run(blocks, rows, [&] { kernel->call(arguments.data()); }); });
}

Result cuStreamCreate(Stream **stream, unsigned) {
  IN_CONTEXT;
  *stream = new Stream;
  return SUCCESS;
}

Result cuStreamDestroy_v2(Stream *stream) {
  IN_CONTEXT;
  delete stream;
  return SUCCESS;
}

Result cuStreamSynchronize(Stream *stream) {
  IN_CONTEXT;
  if (stream->capture) return CAPTURE_UNSUPPORTED;
  if (stream->crashed) return ILLEGAL_ADDRESS;
  for (auto &work : stream->waiting) work();
  stream->waiting.clear();
  return SUCCESS;
}

Result cuStreamBeginCapture_v2(Stream *stream, int) {
  IN_CONTEXT;
  stream->capture = new Work;
  capturing = true;
  return SUCCESS;
}

Result cuStreamEndCapture(Stream *stream, Work **graph) {
  IN_CONTEXT;
  *graph = stream->capture;
  stream->capture = nullptr;
  capturing = false;
  return SUCCESS;
}

Result cuGraphInstantiateWithFlags(Work **copy, Work *graph, unsigned long long) {
  IN_CONTEXT;
  *copy = new Work(*graph);
  return SUCCESS;
}

Result cuGraphDestroy(Work *graph) {
  IN_CONTEXT;
  delete graph;
  return SUCCESS;
}

Result cuGraphExecDestroy(Work *graph) {
  IN_CONTEXT;
  delete graph;
  return SUCCESS;
}

Result cuGraphLaunch(Work *graph, Stream *stream) {
  IN_CONTEXT;
  stream->crashed |= fault("crash-" + std::to_string(++graphs_launched));
  stream->waiting.insert(stream->waiting.end(), graph->begin(), graph->end());
  if (fault("wrong-bytes")) stream->push([] { last_mapped[allocations[last_mapped].bytes / 2] ^= 1; });
  return SUCCESS;
}
}
