/* The kernels that compute G and b. Operations that go on from G, such as solve, use them too. */
#pragma once

#include "kernels/cpu/common/batch.h"

/* A panel is a converted and centred copy of up to GS_PANEL_TERMS terms of a sum, for the rows or
   the columns of a submatrix. It is cut into strips one SIMD vector wide, and within a strip one
   term follows the other. Two unused terms in each strip keep the strips in different cache sets.
 */
enum { GS_STRIP_TERMS = GS_PANEL_TERMS + 2, GS_PANEL_VALUES = GS_STRIP_TERMS * GS_SUBMATRIX_SIDE };

/* A solve takes this many responses at a time. */
enum { GS_RESPONSE_ROWS = GS_MAX_SIMD_WIDTH };

/* "Points" are vectors of at most GS_MAX_POINT_DIM values, in the outer form. They have kernels of
   their own, of which point_grams needs at least GS_MIN_POINT_DIM. */
enum { GS_MIN_POINT_DIM = 2, GS_MAX_POINT_DIM = 4 };

GS_INLINE bool gs_suits_point_grams(const gsyrk_problem *p) {
  return p->form == GSYRK_OUTER && p->dim >= GS_MIN_POINT_DIM && p->dim <= GS_MAX_POINT_DIM;
}

/* What the indices and weights of some entries tell, before any vector is read. */
typedef struct gs_list_summary {
  int64_t count;     /* entries that are not padding */
  int64_t bad_entry; /* the first whose index is out of range, or -1 */
  /* Only when centring on the mean, or dividing by the weights' sum: */
  double weight;          /* the sum of the weights */
  double heaviest;        /* the largest magnitude among them */
  int64_t heaviest_entry; /* the first entry that has it */
} gs_list_summary;

/* What is left to copy of a finished matrix, from scratch to the output. It is copied a few cache
   lines at a time, with non-temporal stores, while the next matrix is computed. */
typedef struct gs_pending_copy {
  const char *from;
  char *to;
  int64_t bytes;
} gs_pending_copy;

/* `panels` is always scratch for two panels. */
typedef struct gs_gram_kernels {
  /* The kernels read and write a submatrix's rows and columns up to the next multiple of this. */
  int64_t side_multiple;

  /* Checks and counts the indices of some entries. */
  gs_list_summary (*scan)(const gsyrk_problem *problem, gs_range entries);
  /* Sets the batch's centre to vector + shift. The shift may be null, and the vector may be the
     batch's own center_high. */
  void (*set_center)(const gs_batch *batch, const void *vector, gsyrk_type type,
                     const double *shift);
  /* Sets `sums` to the sum of the entries' centred vectors, each times its real in `factors`, or
     times `constant` if that is null. */
  void (*sum_vectors)(const gs_batch *batch, gs_range entries, const void *factors, double constant,
                      void *panels, double *sums);
  /* Sets a row of `sums` for each of some responses, whose numbers are its rows, to the sum of
     w y x over at most GS_PART_TERMS entries. */
  void (*sum_responses)(const gs_batch *batch, gs_range entries, const gs_submatrix *sums,
                        void *panels);
  /* Sets the submatrix to the sum over at most GS_PART_TERMS terms: entries in the outer form, and
     dimensions in the inner. What lies above the diagonal is left undefined. Meanwhile it makes
     progress on `pending`, which may be null. */
  void (*multiply)(const gs_batch *batch, gs_range terms, const gs_submatrix *submatrix,
                   void *panels, gs_pending_copy *pending);
  /* Copies all that is left. Other threads see it only after a call with `fence`. */
  void (*finish_copy)(gs_pending_copy *pending, bool fence);

  /* Does the work of scan, set_center, multiply and divide for a range of batches. It writes both
     triangles, as [batches, dim, stride] reals. It stops at a batch that has more than
     GS_PART_TERMS entries, or whose result is NaN for a cause that must be reported, and returns
     the number of that batch, or else the end of the range. */
  int64_t (*point_grams)(const gsyrk_problem *problem, gs_range batches, void *out, int64_t stride,
                         void *panels);

  /* The steps from the sum to G, in order. Each works on the lower triangle. */
  void (*divide)(const gs_submatrix *submatrix, double divisor);
  void (*add_base)(const gsyrk_problem *problem, const gs_submatrix *submatrix);
  void (*clear_padding)(const gs_batch *batch, const gs_submatrix *submatrix);
  double (*trace)(const gs_submatrix *submatrix);
  void (*add_ridge)(const gs_batch *batch, const gs_submatrix *submatrix, double ridge);

  /* Writes the submatrix's transpose to `to`, with the same stride. For one on the diagonal, `to`
     is its own values, and the upper triangle is filled in. `problem` is null unless this is its G.
   */
  void (*mirror)(const gsyrk_problem *problem, const gs_submatrix *submatrix, void *to);
  /* Rounds a submatrix into its place in a matrix of the output. Returns the count of overflows. */
  int64_t (*store)(const gs_submatrix *submatrix, void *out, gsyrk_type type, int64_t side,
                   bool packed);
} gs_gram_kernels;
