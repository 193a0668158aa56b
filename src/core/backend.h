/* What a back end offers the library. The CPU's is linked in, and CUDA's is a plug-in. */
#pragma once

#include "core/device.h"
#include "core/error.h"
#include "kernels/als.h"
#include "kernels/backward.h"
#include "kernels/product.h"

/* A back end's state for one context. Each back end defines the struct for itself. */
typedef struct gs_engine gs_engine;

/* What src/als needs of a back end besides gram, solve and gemm. kernels/als.h says what each
   function computes. No call has 0 rows, and none waits for the stream. */
typedef struct gs_als_ops {
  /* Scratch memory, in stream order and aligned to 64 bytes. No request is for 0 bytes. */
  gsyrk_status (*allocate)(gs_engine *engine, void *stream, int64_t bytes, void **memory,
                           gs_error *error);
  void (*release)(gs_engine *engine, void *stream, void *memory);

  gsyrk_status (*entry_pass)(gs_engine *engine, void *stream, const gs_entry_pass *pass,
                             gs_error *error);
  gsyrk_status (*row_pass)(gs_engine *engine, void *stream, const gs_row_pass *pass,
                           gs_error *error);
  gsyrk_status (*dense_term)(gs_engine *engine, void *stream, const gs_dense_term *term,
                             gs_error *error);
  gsyrk_status (*combine)(gs_engine *engine, void *stream, const gs_combination *combination,
                          gs_error *error);
  gsyrk_status (*count_up)(gs_engine *engine, void *stream, const gs_counting *counting,
                           gs_error *error);
  gsyrk_status (*add_chunks)(gs_engine *engine, void *stream, const gs_chunk_sum *sum,
                             gs_error *error);
  gsyrk_status (*select)(gs_engine *engine, void *stream, const gs_top_selection *selection,
                         gs_error *error);

  /* Optional. With it, gemm multiplies normalised rows in f16, and `select` computes the scores
     that it needs. Without it, gemm's bits must not depend on the count of rows. */
  gsyrk_status (*normalize)(gs_engine *engine, void *stream, const gs_normalization *normalization,
                            gs_error *error);

  /* Optional. Makes the pass, which writes scores, rhs and any weights, and then a whole step in
     blocks of `block` columns, for a larger dim. It leaves the new scores. */
  gsyrk_status (*fused_step)(gs_engine *engine, void *stream, const gs_entry_pass *pass,
                             gs_error *error);

  /* What is fastest here. By default a step is exact up to `exact_dim` factors, and beyond that
     solves for `block` columns at a time. */
  int32_t exact_dim, block;
  /* A chunk of scores has up to so many items, and up to so many scores in all. */
  int64_t chunk_items, chunk_scores;
} gs_als_ops;

/* A back end's functions. Problems arrive checked, with their defaults filled in, and with at least
   one batch. */
typedef struct gs_backend {
  const char *version; /* a plug-in must come from the library's own release */
  gsyrk_status (*create)(const gsyrk_config *config, gs_engine **engine, gs_error *error);
  void (*destroy)(gs_engine *engine);
  gsyrk_status (*gram)(gs_engine *engine, void *stream, const gsyrk_problem *problem, void *gram,
                       void *rhs, gs_error *error);
  gsyrk_status (*solve)(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                        const gsyrk_solve_results *results, gs_error *error);
  /* With a solution among the results, `solve` has just written that and its own info, and has
     reported the undefined means. eigh then counts only the batches that it is the first to flag.
   */
  gsyrk_status (*eigh)(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                       const gsyrk_eigh_results *results, gs_error *error);
  gsyrk_status (*mean)(gs_engine *engine, void *stream, const gsyrk_problem *problem, void *mean,
                       int64_t *count, gs_error *error);
  gsyrk_status (*backward)(gs_engine *engine, void *stream, const gsyrk_problem *problem,
                           const gs_backward *backward, gs_error *error);
  /* The product is normalised, as kernels/product.h describes. */
  gsyrk_status (*gemm)(gs_engine *engine, void *stream, const gsyrk_product *product, void *out,
                       gs_error *error);
  /* Waits for the stream, then returns and clears what the kernels have reported. */
  gsyrk_status (*collect)(gs_engine *engine, void *stream, gs_findings *findings, gs_error *error);
  const gs_device_ops *device; /* null where calls are synchronous, on the host's own memory */
  const gs_als_ops *als;
} gs_backend;

extern const gs_backend gs_cpu_backend;

/* The bytes of scratch memory that each of the CPU's threads takes for an operation. */
double gs_cpu_gram_scratch_bytes(const gsyrk_problem *problem);
double gs_cpu_solve_scratch_bytes(const gsyrk_problem *problem);
double gs_cpu_eigh_scratch_bytes(const gsyrk_problem *problem);

/* The one symbol that the plug-in exports: a gs_backend. */
#define GS_CUDA_PLUGIN "libgsyrk_cuda.so"
#define GS_CUDA_SYMBOL "gsyrk_cuda_backend"

/* Finds a device's back end, and loads the plug-in on first use. Success does not mean that there
   is a GPU: gs_device_ops.count tells that. */
gsyrk_status gs_backend_find(gsyrk_device device, const gs_backend **backend, gs_error *error);
