/* The CUDA runtime as this project uses it: errors, launches, scratch memory, and libraries that
   are loaded on first use. */
#pragma once

#include <cuda_runtime_api.h>

#include "core/backend.h"

/* What a gsyrk_context keeps for its GPU. */
struct gs_engine {
  gsyrk_config config;
  gs_findings *findings;        /* in device memory */
  gs_findings *unread_findings; /* for kernels whose reports another kernel makes too */
  int shared_bytes;             /* the most that a thread block may have: 99 KiB or more */
  int multiprocessors;          /* how many the GPU has */
  bool is_hopper;               /* runs the code for sm_90a */
  cudaMemPool_t pool;           /* of scratch memory */
  struct cublasContext *blas;   /* both handles are created on first use */
  struct cusolverDnContext *solver;
};

/* Where one library call enqueues its work, and where it reports an error. */
typedef struct gs_queue {
  gs_engine *engine;
  cudaStream_t stream;
  gs_error *error;
  const void *context; /* an operation's own data for its callbacks, or null */
} gs_queue;

/* Turns a CUDA result into a status. A failure gets the message "CUDA could not `doing`". */
gsyrk_status gs_cuda_check(cudaError_t result, const char *doing, gs_error *error);

/* The calling thread's CUDA settings, which an entry point changes and restores. */
typedef struct gs_thread_settings {
  int ordinal;
  enum cudaStreamCaptureMode capture;
} gs_thread_settings;

/* Applies settings, and returns the previous ones. */
gs_thread_settings gs_swap_settings(gs_thread_settings wanted);

/* Selects a GPU, and returns the settings to restore. It also selects the relaxed capture mode,
   since cuBLAS and cuSOLVER allocate when they start, which the other modes forbid during a
   capture. */
gs_thread_settings gs_enter_device(int ordinal);

/* Whether the stream is being captured in a CUDA graph. */
bool gs_is_capturing(cudaStream_t stream);

/* A kernel, its count of thread blocks, and the warps and dynamic shared memory of each. */
typedef struct gs_launch {
  const void *kernel;
  int64_t blocks;
  int warps;
  int shared_bytes;
} gs_launch;

/* Launches a kernel whose one parameter is the struct at `argument`. An empty grid does nothing. */
gsyrk_status gs_enqueue(const gs_queue *queue, gs_launch launch, void *argument);

/* The same, for a kernel with barriers across its grid. All thread blocks must fit on the GPU. */
gsyrk_status gs_enqueue_cooperative(const gs_queue *queue, gs_launch launch, void *argument);

/* Sets each byte of some GPU memory. */
gsyrk_status gs_enqueue_fill(const gs_queue *queue, void *memory, int byte, size_t bytes);

enum { GS_RESERVED_BYTES = 1024 }; /* of shared memory, by CUDA, for each thread block */

/* How many thread blocks with so much shared memory a multiprocessor has room for. */
int64_t gs_blocks_that_fit(const gs_engine *engine, int64_t shared_bytes);

/* Launches at least `warps` warps, for a kernel whose warps work independently. */
gsyrk_status gs_enqueue_warps(const gs_queue *queue, const void *kernel, int64_t warps,
                              void *argument);

/* Scratch memory is allocated and freed in stream order, so these never wait and can be captured
   in a graph. A request for 0 bytes gives null. */
gsyrk_status gs_scratch_allocate(const gs_queue *queue, int64_t bytes, void **memory);
void gs_scratch_free(const gs_queue *queue, void *memory);

/* A macro's value as a string. */
#define GS_QUOTED(x) #x
#define GS_TEXT(x) GS_QUOTED(x)

/* The address `values` values into an array of `type`, or null if the array is null. */
static inline void *gs_advanced(const void *array, int64_t values, gsyrk_type type) {
  return array ? (char *)array + values * gs_type_size(type) : NULL;
}

/* A function to look up in a shared library. */
typedef struct gs_symbol {
  const char *name;
  void *slot; /* the function pointer that receives it */
} gs_symbol;

/* Opens a shared library from the loader's path, or else from `folder`, and looks up `symbols`,
   which end with a null name. cuBLAS, cuSOLVER and NCCL are loaded this way, because they are
   hundreds of megabytes that most runs never call. */
gsyrk_status gs_load_library(const char *file, const char *folder, const gs_symbol *symbols,
                             gs_error *error);
