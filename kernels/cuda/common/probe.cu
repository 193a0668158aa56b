// The empty kernel. It has a file of its own because CUDA loads, or compiles, a whole file at once.
#include "probe.h"

static __global__ void probe() {}

const void *gs_probe_kernel(void) { return reinterpret_cast<const void *>(probe); }
