/* The device code as C sees it: each kernel's address, its one argument, and its geometry.
 *
 * A chooser returns a function for cudaLaunchKernel. Problems have their defaults filled in.
 */
#pragma once

#include "kernels/problem.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
  GS_WARP = 32,
  GS_CTA_WARPS = 4, /* the most that a thread block has, unless stated */
  GS_TILE = 32,     /* the side of the square of a matrix that one warp computes */
  GS_STAGES = 2     /* of the gather's pipeline */
};

/* What every kernel of one gram call is told. */
typedef struct gs_gram_call {
  gsyrk_problem p;
  void *gram, *rhs;
  int32_t *info; /* of a solve */
  gs_findings *findings;
  int64_t matrix_values; /* gs_matrix_values, worked out once */
  int64_t first_batch;   /* of this slice within the caller's problem, for reports */
  int64_t first_entry;   /* where known: no list of the slice starts before it */
  void *means;    /* real [batches, 2, dim], high and low halves, from the statistics kernel */
  double *traces; /* [batches, ceil(dim / GS_TILE)], to be summed, from the same */
} gs_gram_call;

/* ---- Statistics: what needs a whole list before its product can start ---- */

enum { GS_STATISTICS_WARPS = 8 };

/* A thread block per batch and GS_TILE columns. It fills whichever of call.means, call.traces and
   call.rhs is not null. */
typedef struct gs_statistics_args {
  gs_gram_call call;
  int64_t shortest; /* the product takes the mean of a shorter list for itself */
} gs_statistics_args;

const void *gs_statistics_kernel(gsyrk_type real);

/* ---- Tiny: the outer form of short vectors and short lists, in registers ---- */

enum { GS_TINY_DIM = 16, GS_TINY_LENGTH = 128 };

GS_INLINE int gs_tiny_lanes_per_batch(int64_t dim) { return dim <= 4 ? 4 : 8; }

/* Takes a gs_gram_call, and GS_CTA_WARPS warps. Lists longer than GS_TINY_LENGTH come out as zero.
 */
const void *gs_tiny_kernel(gsyrk_type real, int64_t dim);

/* ---- Short: the outer form of lists of up to GS_TILE entries, on the tensor cores ---- */

enum { GS_SHORT_DIM = 256, GS_SHORT_STRIPS = GS_SHORT_DIM / GS_TILE };

/* Rows of the matrix that are written together, and where their tiles are in the team's list. */
typedef struct gs_band {
  int16_t first_row, end_row, first_tile, end_tile;
} gs_band;

/* A team of warps for each batch. Longer lists are left alone. */
typedef struct gs_short_args {
  gs_gram_call call;
  int32_t team_warps; /* a thread block is one team, or without bands several teams of 1 */
  int32_t team_bytes; /* of shared memory */
  int32_t tile_bytes; /* for each warp's tile, at the start of that; a band takes their place */
  int32_t blocks_at;  /* where the gathered blocks begin */
  int32_t copy_bytes; /* of each cp.async; 0 to go through registers, converting */
  int32_t band_count;
  gs_band bands[GS_SHORT_STRIPS];
  struct {
    uint8_t row, column;
  } tiles[GS_SHORT_STRIPS * GS_SHORT_STRIPS]; /* the members take these in turn */
} gs_short_args;

/* Unless `banded`, tiles are written one by one, and one band lists them all. */
const void *gs_outer_short_kernel(gsyrk_type operand, bool banded);

/* ---- Tiles: every other shape, on the tensor cores ---- */

/* A team of warps computes a square of up to two by two tiles, on or below the diagonal. */
typedef struct gs_tiles_args {
  gs_gram_call call;
  int64_t shortest;    /* shorter lists are another kernel's */
  int64_t part_length; /* longer lists are summed in parts of this many entries */
  void *parts;         /* real [slots, squares, team_warps, GS_PART_VALUES] */
  int32_t sums_parts;  /* this launch fills `parts`; otherwise it writes the results */
  uint32_t teams;      /* in the launch: squares for each batch, or for each slot of `parts` */
  uint32_t squares;    /* in a matrix */
  int32_t team_warps;  /* 1, and GS_CTA_WARPS teams share a thread block; or 3 or 4 */
  int32_t team_blocks; /* gathered blocks in a stage */
  int32_t team_bytes;  /* of shared memory */
  int32_t tile_bytes;  /* for each warp's running totals and its output, at the start of that */
  int32_t blocks_at;   /* where the stages begin; 0 if no totals are kept beside them */
  int32_t copy_bytes;  /* of each cp.async; 0 to go through registers, converting */

} gs_tiles_args;

enum { GS_PART_VALUES = (GS_TILE + 2) * GS_WARP };

/* Parts start a part's length apart, so a window of that many entries sees at most two start: one
   of the list that runs into the window, and the first of the next. */
GS_INLINE int64_t gs_part_slots(int64_t entries, int64_t part_length) {
  return 2 * gs_ceil_div(entries, part_length);
}

/* Dimensions in a gathered block of GS_TILE entries. The inner form reads whole cache lines. */
GS_INLINE GS_CONSTEXPR int gs_block_dims(int operand_bytes, bool inner) {
  return inner && operand_bytes == 2 ? 2 * GS_TILE : GS_TILE;
}

/* Terms that the tensor cores add up before their sum joins the running total. */
GS_INLINE GS_CONSTEXPR int gs_terms_per_fold(int operand_bytes) {
  return operand_bytes == 4 ? 32 : operand_bytes == 2 ? 128 : 256;
}

/* Values from row to row of a tile on its way out, padded against bank conflicts. */
GS_INLINE GS_CONSTEXPR int gs_staged_stride(int out_bytes) { return GS_TILE + 16 / out_bytes; }

/* 16-bit values are multiplied as they are, unless weights or a centre would round them. */
GS_INLINE gsyrk_type gs_operand_type(const gsyrk_problem *p) {
  bool as_stored = gs_real_type(p) == GSYRK_F32 && !p->weights && !p->centering;
  return as_stored ? p->source_type : gs_real_type(p);
}

const void *gs_outer_tiles_kernel(gsyrk_type operand);
const void *gs_inner_tiles_kernel(gsyrk_type operand);

/* ---- Pieces: before and after a batched GEMM from a library ---- */

/* Each sum is cut into pieces of `depth` terms, and a round of pieces is one batched GEMM. */
typedef struct gs_pieces_args {
  gs_gram_call call;
  int64_t depth;
  int64_t pieces_per_batch; /* 0 for ragged sums: list l then starts at offsets[l] / depth + l */
  int64_t first, count;     /* the round's pieces */
  int64_t rows, columns;    /* entries and dimensions of a gathered piece */
  void *gathered;           /* operand [count, rows, columns] */
  void *weighted;           /* the same times the weights, or null */
  void *products;           /* real [count, side, side] */
  const double *carry_in;   /* [side, side]: the sum that the round before left open */
  double *carry_out;
} gs_pieces_args;

/* A warp per GS_TILE rows of a piece. */
const void *gs_gather_pieces_kernel(gsyrk_type operand);
/* A warp per piece and tile on or below the diagonal. */
const void *gs_finish_pieces_kernel(gsyrk_type real);

#ifdef __cplusplus
}
#endif
