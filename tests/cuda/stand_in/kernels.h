/* The kernels that nvcc's start-up code has registered, and what their machine code demands. */
#pragma once

#include <stdbool.h>

typedef struct kernel {
  const void *function;
  const char *name; /* mangled */
  const void *file; /* the same for all kernels of a source file */
  int most_threads; /* from __launch_bounds__ */
  int registers;    /* the cap from that or from __maxnreg__, or 0 */
  int static_bytes; /* of shared memory */
  int most_dynamic_bytes;
  bool used;
} kernel;

/* Without cudaFuncSetAttribute, a thread block has this much shared memory of both kinds. */
enum { DEFAULT_SHARED_BYTES = 48 << 10 };

/* The kernel at this address, or null. */
kernel *find_kernel(const void *function);
