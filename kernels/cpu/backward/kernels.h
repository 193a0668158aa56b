/* The kernels of the backward pass, which kernels/backward.h defines.
 *
 * They work on a piece of a list at a time: some terms of its sum, which are entries in the outer
 * form and dimensions in the inner. Other lists may name the same vectors, so a piece does not add
 * its gradients to the caller's arrays. It appends them to a buffer, as updates.
 */
#pragma once

#include "kernels/backward.h"
#include "kernels/cpu/common/batch.h"
#include "kernels/cpu/gemm/kernels.h"

enum {
  /* Rows of left and right, or of db, are taken this many at a time. */
  GS_LOW_RANK_ROWS = 16,
  /* Kernels may read so many rows after the last of a piece's vectors. */
  GS_SPARE_ROWS = 4
};

/* Reals that are to be added to a row of one of the caller's arrays. */
typedef struct gs_update {
  void *to;
  const void *values;
  int32_t width;
  int32_t next; /* the number of the next update with the same owner, or -1 */
} gs_update;

/* A thread's updates. Each row of the caller's arrays has one owner, which alone adds to it. */
typedef struct gs_update_buffer {
  gs_update *updates;
  char *values;
  int64_t count, bytes;  /* how much of those two is used */
  int32_t *first, *last; /* [owners]: the ends of each owner's chain of updates, or -1 */
  int owners;
} gs_update_buffer;

/* What all the pieces of a list share. */
typedef struct gs_backward_list {
  gs_batch batch;  /* its count leaves out bad indices too */
  double weight;   /* the sum of the weights */
  bool has_matrix; /* G and b are not constants, and one of them has a gradient */
  bool has_mean;   /* the centre is the mean, which has a gradient */
  double dt;       /* 0 unless trace(S) is positive */
} gs_backward_list;

/* One thread's arguments and scratch. All arrays are of reals, unless their type says otherwise. */
typedef struct gs_backward_thread {
  const gsyrk_problem *problem;
  const gs_backward *pass;
  const gs_gemm_kernels *gemm;
  gs_backward_list list; /* the one that is open */
  gs_update_buffer buffer;

  void *center_high, *center_low; /* [dim]; these three only with a centre */
  void *from_mean;                /* [dim]: the mean's gradient over the sum of the weights */
  double *sums;                   /* [dim + responses] */

  void *x;                  /* a piece's centred vectors, one in each row */
  int64_t *kept;            /* for each of those rows, its entry */
  void *factors, *products; /* GS_LOW_RANK_ROWS rows each */
  void *blocks[2];          /* submatrices of a dense dG */
} gs_backward_thread;

/* How many terms a piece has, unless it is the last of its list. A dense dG is read once for each
   piece, so then they are large. Otherwise they stay in L1. */
GS_INLINE int64_t gs_piece_terms(const gsyrk_problem *p, const gs_backward *pass) {
  int64_t side = gs_max(gs_side(p), GS_MAX_SIMD_WIDTH);
  if (pass->given.gram) return side + p->responses <= 1040 ? GS_SUBMATRIX_SIDE : GS_PANEL_TERMS;
  int64_t least = p->form == GSYRK_INNER ? GS_PANEL_TERMS : GS_MAX_SIMD_WIDTH;
  int64_t terms = 4096 / (side + p->responses - 1) & -GS_MAX_SIMD_WIDTH;
  return gs_max(terms, least);
}

/* The leading dimension of a piece's vectors, and of their gradients. */
GS_INLINE int64_t gs_piece_stride(int64_t width) { return gs_scratch_stride(width); }

typedef struct gs_backward_kernels {
  /* Sets the thread's list to a batch, whose offsets must be good. */
  void (*open_list)(gs_backward_thread *thread, int64_t number, gs_range entries);
  /* Computes a piece of that list. It writes dw and dr, and appends the rest to the buffer: at most
     a row of dx and one of dy for each entry, and one of dc. */
  void (*compute_piece)(gs_backward_thread *thread, gs_range terms);
  /* Carries out one owner's updates, in the order in which they were appended. */
  void (*apply_updates)(const gs_update_buffer *buffer, int owner);
  /* Adds the gradient of a divisor that is a sum to a list's dw, which is otherwise complete. */
  void (*add_from_divisor)(const gsyrk_problem *problem, gs_range entries, void *dw);
} gs_backward_kernels;
