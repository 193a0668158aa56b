/* The kernels of gram, as the C code that launches them sees them.
 *
 * Each kernel takes one struct. A function named gs_..._kernel returns its address for
 * cudaLaunchKernel. Problems arrive checked, with their defaults filled in.
 */
#pragma once

#include "kernels/cuda/common/launch.h"
#include "kernels/cuda/common/tile_layout.h"

#ifdef __cplusplus
extern "C" {
#endif

/* What every kernel of one gram call is told. */
typedef struct gs_gram_call {
  gsyrk_problem p;
  void *gram, *rhs;
  gs_findings *findings;
  int64_t matrix_values; /* gs_matrix_values, worked out once */
  int64_t first_batch;   /* of this slice within the caller's problem, for reports */
  int64_t first_entry;   /* where known: no list of the slice starts before it */
  void *means;    /* real [batches, 2, dim], high and low halves, from the statistics kernel */
  double *traces; /* [batches, ceil(dim / GS_WARP_TILE)], to be summed, from the same */
  void *scales;   /* real [batches]: 1 / d if gs_divides_by_sum, and NaN where d is not positive */
} gs_gram_call;

/* The longest list of the outer form whose mean is taken in the same pass as its products, or 0.
   Weights of either sign, and b, need the mean before the first product. Each tile repeats the
   running mean of its lines. In f64 that competes with the tensor cores, and for many tiles and a
   long list it costs more than a pass of its own. */
GS_INLINE int64_t gs_longest_running_mean(const gs_gram_call *call) {
  const gsyrk_problem *p = &call->p;
  if (p->centering != GSYRK_CENTER_MEAN || p->form != GSYRK_OUTER || p->weights || call->rhs)
    return 0;
  return gs_real_type(p) == GSYRK_F64 && p->dim > 192 ? 128 : INT64_MAX;
}

/* ---- Statistics: what needs a whole list before its product can start ---- */

/* Takes GS_BLOCK_WARPS warps, one for each batch. It fills whichever of call.scales and `counts` is
   not null. */
typedef struct gs_list_totals_args {
  gs_gram_call call;
  int64_t *counts;
} gs_list_totals_args;

const void *gs_list_totals_kernel(gsyrk_type real);

/* A kernel that sums along lists has a task for each batch and GS_WARP_TILE dimensions. It has two
   instances, which both take GS_LIST_WARPS warps, and skip each other's lists: one gives a task a
   warp, and the one for lists longer than GS_WARP_LIST_LENGTH a thread block. */
enum { GS_LIST_WARPS = 8, GS_WARP_LIST_LENGTH = 512 };

typedef struct gs_list_kernels {
  const void *by_warps, *by_blocks;
} gs_list_kernels;

/* It fills whichever of call.means, call.traces, call.rhs and `mean` is not null. */
typedef struct gs_statistics_args {
  gs_gram_call call;
  int64_t shortest; /* the product takes the mean of a shorter list for itself */
  void *mean;       /* of gsyrk_mean */
} gs_statistics_args;

gs_list_kernels gs_statistics_kernels(gsyrk_type real);

/* ---- Tiny: the outer form of short vectors and short lists, in registers ---- */

enum { GS_TINY_DIM = 16, GS_TINY_LENGTH = 128 };

GS_INLINE int gs_tiny_lanes_per_batch(int64_t dim) { return dim <= 4 ? 4 : 8; }

/* Takes a gs_gram_call, and GS_BLOCK_WARPS warps. Lists longer than GS_TINY_LENGTH are written as
   zeros, so the tiled kernel must run afterwards. */
const void *gs_tiny_kernel(gsyrk_type real, int64_t dim);

/* ---- Short: the outer form of lists of up to GS_WARP_TILE entries, on the tensor cores ---- */

enum { GS_SHORT_DIM = 256, GS_SHORT_TILES = GS_SHORT_DIM / GS_WARP_TILE };

/* Rows of the matrix that are written together, and the range of gs_short_args.tiles that fills
 * them. */
typedef struct gs_row_range {
  int16_t first_row, end_row, first_tile, end_tile;
} gs_row_range;

/* A few warps take each batch. Longer lists are left alone. */
typedef struct gs_short_args {
  gs_gram_call call;
  int32_t
      batch_warps; /* a thread block takes one batch, or two if each is one warp's, tile by tile */
  int32_t batch_bytes; /* of shared memory */
  int32_t tile_bytes; /* for each warp's staged tile, at the start of that; or else a RowImage is */
  int32_t panels_at;  /* where the gathered vectors begin */
  int32_t copy_bytes; /* of each cp.async; 0 to go through registers, converting */
  int32_t range_count;
  gs_row_range ranges[GS_SHORT_TILES];
  struct {
    uint8_t row, column;
  } tiles[GS_SHORT_TILES * GS_SHORT_TILES]; /* their corners; the warps take them in turn */
} gs_short_args;

/* Unless it writes `by_rows`, it writes tile by tile, and one range lists all tiles. */
const void *gs_outer_short_kernel(gsyrk_type operand, bool by_rows);

/* ---- Tiled: any problem, on the tensor cores ---- */

/* A long list is summed in parts (split-K), each in a slot of scratch memory. This is what a slot
   holds besides the sums. */
typedef struct gs_part {
  int64_t batch; /* -1 if the slot is unused */
  int32_t count; /* of the entries that are not padding */
  int32_t bad;   /* one of them is out of range */
} gs_part;

/* A part's sums are the packed lower triangle, b, and the high and the low terms of its mean. */
GS_INLINE int64_t gs_part_values(int64_t side) { return gs_triangle(side) + 3 * side; }

GS_INLINE int64_t gs_part_bytes(int64_t side, gsyrk_type real) {
  return gs_part_values(side) * gs_type_size(real) + (int64_t)sizeof(gs_part);
}

/* Longer lists are cut into parts of this many entries. Parts grow with the matrix, so that their
   slots take no more than 8 bytes for each entry of the call. */
GS_INLINE int64_t gs_part_length(int64_t side, gsyrk_type real) {
  return gs_round_up(gs_max(8192, gs_ceil_div(2 * gs_part_bytes(side, real), 8)), 256);
}

/* The entries of a call are cut into windows of a part's length. At most two parts start in a
   window: one of the list that runs into it, and the first of a list that starts in it. These get
   an even and an odd slot, so no pass over the offsets is needed to assign slots. */
GS_INLINE int64_t gs_part_slots(int64_t entries, int64_t part_length) {
  return 2 * gs_ceil_div(entries, part_length);
}

/* Some of a call's batches, whose matrices solve wants. They have consecutive places in an order
   of the batches, and their results are written in that order, in the tile layout and the
   arithmetic's type. The side must be more than GS_WARP_TILE. */
typedef struct gs_batch_selection {
  const int32_t *order;  /* the batch in each place, or -1 */
  const int32_t *places; /* the place of each batch, or -1 */
  int32_t first, count;  /* the selected places */
  int32_t has_parts;     /* whether any of their lists may be longer than a part */
} gs_batch_selection;

/* A task is one tile on or below the diagonal, of one matrix or one part. The parts come first. */
typedef struct gs_tiled_args {
  gs_gram_call call;
  gs_batch_selection selection; /* all batches, if it has no order */
  gs_copy_plan copy;
  int64_t shortest;         /* shorter lists are another kernel's */
  int64_t prefetch_entries; /* from a list to the one whose indices its task prefetches */
  int64_t longest_running_mean;
  int64_t part_length;
  gs_part *parts;  /* [slots] */
  void *part_sums; /* real [slots, gs_part_values] */
  uint32_t slots, tasks;
  uint32_t tiles;                  /* in a matrix */
  int32_t tile_matrices;           /* more than 1 where small matrices share a tile */
  gs_divider matrix_lines;         /* the lines that each of those takes */
  int32_t last_chunk, last_terms;  /* inner form: the number of the last chunk, and its terms */
  int32_t stages, diagonal_stages; /* of the ring buffer, for tiles below and on the diagonal */
  int32_t ring_bytes;
  int32_t totals_at;  /* for a task of one warp that flushes its sums */
  int32_t task_bytes; /* of shared memory */
} gs_tiled_args;

/* Where in the output a batch's results go, or -1 if it is not selected. */
GS_INLINE int64_t gs_output_place(const gs_batch_selection *selection, int64_t batch) {
  if (!selection->order) return batch;
  int32_t place = selection->places[batch] - selection->first;
  return place >= 0 && place < selection->count ? place : -1;
}

/* Inner-form matrices of up to 16 lines share a warp's tile, as many as fit in each half of it. */
enum { GS_LEAST_MATRIX_LINES = 4, GS_HALF_TILE = GS_WARP_TILE / 2 };

/* A finished tile is staged in shared memory with this many values between the ends of its rows,
   and up to GS_IMAGE_SLACK values before the first. */
enum { GS_IMAGE_PADDING = 4, GS_IMAGE_SLACK = 32 };

/* One instance of the tiled kernel, and what the launch must know of it. */
typedef struct gs_tiled_kernel {
  const void *function;
  int side;        /* of a tile */
  int chunk_terms; /* in a stage of the ring buffer */
  int flush_terms; /* longer sums need totals */
  int task_warps, block_warps;
  int blocks_per_sm; /* as many as its registers allow */
  int panel_bytes;
  int image_at, ring_at; /* in a task's shared memory */
} gs_tiled_kernel;

/* Whether a 16-bit source is multiplied as it is stored. Weights or a centre would need more
 * digits. */
GS_INLINE bool gs_is_multiplied_as_stored(const gsyrk_problem *p) {
  return gs_real_type(p) == GSYRK_F32 && gs_type_size(p->source_type) == 2 && !p->weights &&
         !p->centering;
}

/* Tiles of GS_WARP_TILE, for any problem of no larger side. */
gs_tiled_kernel gs_warp_tiled_kernel(const gsyrk_problem *p);
/* Tiles of 64 or 128, for a source that is multiplied as it is stored. */
gs_tiled_kernel gs_direct_tiled_kernel(const gsyrk_problem *p, int side);
/* Tiles of 64 or 128, for any other problem with f32 arithmetic. */
gs_tiled_kernel gs_split_tiled_kernel(const gsyrk_problem *p, int side);
/* Tiles of 64, for f64 arithmetic. */
gs_tiled_kernel gs_f64_tiled_kernel(const gsyrk_problem *p);

/* Adds up the parts and writes their lists' results. Takes gs_tiled_args, and any number of warps,
   which share out the rows of the matrices. */
const void *gs_add_parts_kernel(gsyrk_type real);

/* ---- Shared by the short kernel and the cuBLAS path ---- */

/* Values from row to row of a tile on its way out, padded against bank conflicts. */
GS_INLINE GS_CONSTEXPR int gs_staged_stride(int out_bytes) { return GS_WARP_TILE + 16 / out_bytes; }

/* The type in which the gathered values are multiplied. */
GS_INLINE gsyrk_type gs_operand_type(const gsyrk_problem *p) {
  return gs_is_multiplied_as_stored(p) ? p->source_type : gs_real_type(p);
}

/* ---- --kernel cublas: before and after cuBLAS's batched GEMM ---- */

/* Each sum is cut into parts of `depth` terms (split-K). A round of parts is one batched GEMM. */
typedef struct gs_gram_split_k_args {
  gs_gram_call call;
  int64_t depth;
  int64_t parts_per_batch; /* 0 for ragged sums: list l then starts at offsets[l] / depth + l */
  int64_t first, count;    /* the round's parts */
  int64_t rows, columns;   /* entries and dimensions of a gathered part */
  void *gathered;          /* operand [count, rows, columns] */
  void *weighted;          /* the same times the weights, or null */
  void *products;          /* real [count, side, side] */
  const double *carry_in;  /* [side, side]: the sum that the round before left open */
  double *carry_out;
} gs_gram_split_k_args;

/* A warp per GS_WARP_TILE rows of a part. */
const void *gs_gather_parts_kernel(gsyrk_type operand);
/* A warp per part and tile on or below the diagonal. */
const void *gs_finish_parts_kernel(gsyrk_type real);

#ifdef __cplusplus
}
#endif
