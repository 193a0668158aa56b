/* Chooses how a product is computed. Limits and costs are fitted to sides of up to 256 on an H100,
   and `bench/gpu/gemm.py --sweep` checks them. */
#include "cuda/gemm/gemm.h"

static int64_t narrow_side(const gsyrk_product *p) { return gs_min(p->m, p->n); }

static int64_t batch_bytes(const gsyrk_product *p) {
  return (p->m + p->n) * p->k * gs_type_size(p->type) + p->m * p->n * gs_type_size(p->out_type);
}

/* The bytes, up to 16, that divide rows of each of these lengths, given as their bitwise or. */
static int64_t row_alignment(const gsyrk_product *p, int64_t lengths) {
  return gs_min((lengths & -lengths) * gs_type_size(p->type), 16);
}

/* ---- Among the library's own kernels ---- */

/* The tiny kernel pays for a whole cube of its instance's side. */
static bool fills_tiny(const gsyrk_product *p) {
  int64_t longest = gs_longest_side(p), shortest = gs_min(narrow_side(p), p->k);
  return longest <= 5 || (longest <= GS_TINY_SIDE && 8 * shortest >= 7 * gs_tiny_side(longest));
}

/* Both are picoseconds a batch, were memory no limit. */
static int64_t small_cost(const gsyrk_product *p) {
  int64_t threads = gs_ceil_div(p->m, GS_SMALL_SIDE) * gs_ceil_div(p->n, GS_SMALL_SIDE);
  return threads * (150 + p->k * (gs_sum_type(p) == GSYRK_F32 ? 23 : 35)) / 10;
}

static int64_t tiles_cost(const gsyrk_product *p) {
  int size = (int)gs_type_size(gs_factor_type(p));
  int64_t alignment = row_alignment(p, gs_a_row(p) | gs_b_row(p));
  int64_t panel = size > 2 ? 2000 : alignment == 2 ? 2200 : alignment < 16 ? 1300 : 1000;
  return gs_ceil_div(p->m, GS_TILE) * gs_ceil_div(p->n, GS_TILE) *
         gs_ceil_div(p->k, gs_panel_terms(size)) * panel;
}

static bool small_beats_tiles(const gsyrk_product *p) {
  bool banks_clash = p->trans_b && p->k % 8 == 0 && p->k > 8 && narrow_side(p) > 8;
  bool memory_bounds_tiles = tiles_cost(p) <= batch_bytes(p) / 4;
  return small_cost(p) < tiles_cost(p) && !banks_clash && !memory_bounds_tiles;
}

static gs_gemm_method *own_method(const gsyrk_product *p) {
  if (gs_longest_side(p) <= GS_TINY_SIDE)
    return fills_tiny(p) || !gs_small_takes(p) ? gs_gemm_tiny : gs_gemm_small;
  return gs_small_takes(p) && small_beats_tiles(p) ? gs_gemm_small : gs_gemm_tiles;
}

/* ---- Between them and cuBLAS ---- */

/* EVEN: the rows of a, b and the output are multiples of 16 bytes, counted in the input's type. */
typedef enum rows { ANY, EVEN, UNEVEN } rows;

/* Products on which cuBLAS measured slower. It gives each batch a thread block or more. */
static const struct region {
  int value_bytes;
  int least_narrow, most_narrow, most_wide; /* the shorter and the longer of m and n */
  int least_k, most_k;
  int most_kib; /* that a batch moves */
  rows rows;
} regions[] = {
    /* clang-format off */
/*  bytes  narrow   wide      k    KiB */
    {2,   1,  32,  256,   1, 256,   2, ANY},
    {2,   1,   8, 1024,   1,  64,   6, ANY},
    {2,   1,  64,  256,   1,  16,   6, ANY},
    {2,   1,  64,  256,   1,   4,   8, ANY},
    {2,   1,  32,  128,   1,  64,   8, EVEN},
    {2,   2,   4,  256,   1, 256,  16, UNEVEN},
    {2,   2,  64,  128,   1,   8,  16, UNEVEN},
    {2,  17,  32,  128,   1,  64,  32, UNEVEN},

    {4,   1,  32, 1024,   1, 256,   6, ANY},
    {4,   1,   1,  256,   1, 128,  32, ANY},
    {4,   1,  64,  256,   1,   4,  16, ANY},
    {4,   2,   8, 1024,   1, 256,  16, ANY},
    {4,   2,  64,  256,  17,  64,  16, ANY},
    {4,   2,  32,  128,  17,  32,  32, ANY},
    {4,  17,  32,  128,  33,  64,  64, EVEN},
    {4,  33, 128,  128,  33, 128, 192, EVEN},

    {8,   1,  32,  256,   1, 256,   4, ANY},
    {8,   1,  32, 1024,   1,  32,  12, ANY},
    {8,   1,  64,  256,   1,   4,  24, ANY},
    {8,   2,  32,  256,   1,  32,  16, ANY},
    {8,   2,   8, 1024,   1, 256,  16, ANY},
    {8,   2,  16,  256,   1,  16,  96, ANY},
    {8,   2,  64,   64,   1,  64,  16, UNEVEN},
    /* clang-format on */
};

static bool holds(const struct region *r, const gsyrk_product *p) {
  int64_t narrow = narrow_side(p), wide = gs_max(p->m, p->n);
  rows kind = row_alignment(p, gs_a_row(p) | gs_b_row(p) | p->n) == 16 ? EVEN : UNEVEN;
  return r->value_bytes == gs_type_size(p->type) && (r->rows == ANY || r->rows == kind) &&
         narrow >= r->least_narrow && narrow <= r->most_narrow && wide <= r->most_wide &&
         p->k >= r->least_k && p->k <= r->most_k && batch_bytes(p) <= r->most_kib << 10;
}

static bool own_beats_blas(const gsyrk_product *p) {
  if (gs_longest_side(p) <= GS_TINY_SIDE) return true;
  for (size_t at = 0; at < sizeof regions / sizeof *regions; at++)
    if (holds(&regions[at], p)) return gs_rows_are_close(p);
  return false;
}

static gs_gemm_method *method_of(const gs_gemm_call *call, gsyrk_kernel kernel) {
  if (kernel == GSYRK_KERNEL_CUBLAS && call->p.type != GSYRK_I32)
    return gs_blas_takes(call) ? gs_gemm_blas : gs_gemm_pieces;
  return gs_blas_takes(call) && !own_beats_blas(&call->p) ? gs_gemm_blas : own_method(&call->p);
}

gsyrk_status gs_cuda_gemm(const gs_queue *queue, const gsyrk_product *product, void *out) {
  gs_gemm_call call = {*product, out, queue->engine->findings, 0, product->batches};
  return method_of(&call, queue->engine->config.kernel)(queue, &call);
}
