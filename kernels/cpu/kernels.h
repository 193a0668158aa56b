/* The CPU kernels: one source, built for each instruction set and each type of arithmetic.
 *
 * They know nothing of threads. Each works on one part of one batch, in the caller's scratch.
 * "Real" arrays hold the arithmetic's type; those in scratch start on a cache line.
 */
#pragma once

#include "kernels/problem.h"

enum {
  GS_CACHE_LINE = 64,
  /* A sum is cut at fixed places, which bounds its rounding and makes its bits the same on any
     number of threads: a panel is added up in registers, a part in reals, the parts in doubles. */
  GS_PANEL_TERMS = 64,
  GS_PART_TERMS = 64 * GS_PANEL_TERMS,
  /* Larger matrices are computed in square blocks, so that scratch stays in the cache. */
  GS_BLOCK_SIDE = 256,
  /* Kernels work in whole vectors: rows of scratch are rounded up to this many values. */
  GS_MOST_LANES = 16,
  /* Values in a panel. The spare terms keep its strips from sharing cache sets. */
  GS_STRIP_TERMS = GS_PANEL_TERMS + 2,
  GS_PANEL_VALUES = GS_STRIP_TERMS * GS_BLOCK_SIDE
};

typedef struct gs_range {
  int64_t begin, end;
} gs_range;

GS_INLINE int64_t gs_span(gs_range range) { return range.end - range.begin; }

/* The piece of `whole` that starts at `begin` and is at most `size` long. */
GS_INLINE gs_range gs_piece(gs_range whole, int64_t begin, int64_t size) {
  return (gs_range){begin, gs_min(begin + size, whole.end)};
}

typedef struct gs_batch {
  const gsyrk_problem *problem;
  int64_t number;
  gs_range entries; /* its list, within the problem's indices */
  int64_t count;    /* entries that are not padding */
  /* Null, or reals whose sum is the centre. Two of them keep the digits of a far-away one. */
  void *center_high, *center_low;
} gs_batch;

/* What turns S into G. The trace is used only if the problem has a ridge_trace. */
GS_INLINE double gs_batch_ridge(const gs_batch *batch, double trace) {
  const gsyrk_problem *p = batch->problem;
  double ridge = p->ridge;
  if (p->ridges)
    ridge = gs_real_type(p) == GSYRK_F64 ? ((const double *)p->ridges)[batch->number]
                                         : ((const float *)p->ridges)[batch->number];
  return p->ridge_trace == 0 ? ridge : ridge + p->ridge_trace * (trace > 0 ? trace : 1);
}

/* What a look at some entries tells before any vector is read. */
typedef struct gs_survey {
  int64_t count;     /* entries that are not padding */
  int64_t bad_entry; /* the first whose index is out of range, or -1 */
  /* Only when centring on the mean: */
  double weight;   /* the sum of the weights */
  double heaviest; /* the largest magnitude among them */
  int64_t anchor;  /* the first entry that has it */
} gs_survey;

/* A block of a batch's matrix, on or below the diagonal, and where its reals are. */
typedef struct gs_block {
  gs_range rows, columns;
  void *values;
  int64_t stride;
} gs_block;

GS_INLINE bool gs_on_diagonal(const gs_block *block) {
  return block->rows.begin == block->columns.begin;
}

/* Finished bytes on their way to the output. They leave a few lines at a time, around the caches,
   while the next matrix is computed. */
typedef struct gs_outbox {
  const char *from;
  char *to;
  int64_t bytes;
} gs_outbox;

/* Values from one row of a matrix in scratch to the next. An odd count of cache lines spreads a
   column over all cache sets. */
GS_INLINE int64_t gs_system_stride(int64_t side) {
  return gs_round_up(side, GS_MOST_LANES) | GS_MOST_LANES;
}

/* Rows of scratch for one solve: for G, or for a short list and its smaller system. */
GS_INLINE int64_t gs_system_rows(int64_t side) { return side * 4 / 3 + GS_MOST_LANES; }

/* H = base + ridge, made ready for the smaller systems of all batches. Its arrays are real. */
typedef struct gs_base {
  void *matrix;       /* both triangles */
  void *inverse_root; /* the lower triangular T with T T' = inverse(H) */
  void *diagonal, *pivots;
  double norm; /* at most H's */
} gs_base;

typedef struct gs_cpu_kernels {
  /* The kernels touch a block's rows and columns up to the next multiple of this. */
  int64_t grain;

  gs_survey (*survey)(const gsyrk_problem *problem, gs_range entries);
  /* Sets the batch's centre to vector + shift. The shift may be null. */
  void (*set_center)(const gs_batch *batch, const void *vector, gsyrk_type type,
                     const double *shift);
  /* sums = the centred vectors of `entries`, each times its real factor, or `constant` if none. */
  void (*combine)(const gs_batch *batch, gs_range entries, const void *factors, double constant,
                  void *panels, double *sums);
  /* block = the sum over at most a part's terms: entries in the outer form, and dimensions in the
     inner. What lies above the diagonal is left undefined. `panels` has room for two. */
  void (*multiply)(const gs_batch *batch, gs_range terms, const gs_block *block, void *panels,
                   gs_outbox *outbox);
  /* Sends whatever is left. Other threads see it only after a `fence`. */
  void (*send)(gs_outbox *outbox, bool fence);

  /* Turns the sum into S: divides, adds the base and clears the inner form's padding. */
  void (*adjust)(const gs_batch *batch, const gs_block *block);
  double (*trace)(const gs_block *block);
  void (*add_ridge)(const gs_batch *batch, const gs_block *block, double ridge);
  /* Writes the block's transpose to `image`. On the diagonal that is the block's own values. */
  void (*mirror)(const gs_batch *batch, const gs_block *block, void *image);

  /* totals += values, and values = totals. */
  void (*absorb)(double *totals, const void *values, int64_t count);
  void (*settle)(void *values, const double *totals, int64_t count);
  /* Rounds a block of scratch into its place in a batch's output. Returns the overflows. */
  int64_t (*store)(const gs_block *block, void *out, gsyrk_type type, int64_t side, bool packed);

  /* Solves with G's lower triangle, which is spoilt. In the outer form x holds b beforehand.
     Returns false if G is not definite, or x not finite. */
  bool (*solve_full)(const gs_batch *batch, const gs_block *gram, void *x, void *panels);
  /* Fills in a zeroed gs_base. Returns false if H is not definite. */
  bool (*prepare_base)(const gsyrk_problem *problem, gs_base *base, void *system, void *panels);
  /* Solves by the smaller system. Returns false if only the full one can be trusted. */
  bool (*solve_dual)(const gs_batch *batch, const gs_base *base, void *x, void *system,
                     void *panels);
} gs_cpu_kernels;

extern const gs_cpu_kernels gs_portable_f32, gs_portable_f64;
extern const gs_cpu_kernels gs_avx2_f32, gs_avx2_f64;
extern const gs_cpu_kernels gs_avx512_f32, gs_avx512_f64;

GS_INLINE int64_t gs_stored_index(const gsyrk_problem *p, int64_t entry) {
  if (p->index_type == GSYRK_I32) return ((const int32_t *)p->indices)[entry];
  return ((const int64_t *)p->indices)[entry];
}

/* Where the vector of a stored index starts, in bytes. Unsigned, so that any index may be asked. */
GS_INLINE uint64_t gs_vector_offset(const gsyrk_problem *p, int64_t stored) {
  uint64_t stride = (uint64_t)p->source_stride * gs_type_size(p->source_type);
  return ((uint64_t)stored - p->index_base) * stride;
}
