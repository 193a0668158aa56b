/* Draws the problems whose launches are checked. */
#include "problems.h"

#include <math.h>

/* Bounds on a call's values in memory, and on its multiplications. The second keeps down the count
   of its launches. */
#define MOST_VALUES (INT64_C(1) << 35)
#define MOST_PRODUCTS (INT64_C(1) << 40)

/* From 1 to `most`, evenly on a log scale. Planners change course at round numbers, so half of the
   sizes are at or next to a multiple of 8 or a power of two. */
static int64_t random_size(rng *random, int64_t most) {
  double exponent = random_between(random, 0, log2((double)most + 1));
  int64_t size = (int64_t)exp2(exponent), step = random_below(random, 4) - 1;
  if (random_one_in(random, 2)) return gs_min(size, most);
  size = random_one_in(random, 2) ? gs_round_up(size, 8) : (int64_t)exp2(ceil(exponent));
  return gs_max(gs_min(size + step % 2, most), 1);
}

/* Usually in the range where most kernels meet, and now and then 0. */
static int64_t random_extent(rng *random, int64_t most) {
  if (random_one_in(random, 200)) return 0;
  return random_size(random, random_one_in(random, 2) ? gs_min(most, 300) : most);
}

static int64_t random_batches(rng *random, int64_t values, int64_t products) {
  int64_t most = gs_max(gs_min(MOST_VALUES / (values + 1), MOST_PRODUCTS / (products + 1)), 1);
  return random_one_in(random, 16) ? most : random_size(random, most);
}

static int64_t random_stride(rng *random, int64_t values) {
  return values + (random_one_in(random, 4) ? random_size(random, 64) : 0);
}

void *random_array(rng *random, gsyrk_type type) {
  int64_t address = (1 + random_below(random, 1 << 20)) << 40;
  if (random_one_in(random, 4)) address += random_below(random, 16) * gs_type_size(type);
  return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

static void *optional_array(rng *random, gsyrk_type type) {
  return random_one_in(random, 4) ? random_array(random, type) : NULL;
}

static void draw_lists(rng *random, gsyrk_problem *p, int64_t most_side) {
  bool inner = p->form == GSYRK_INNER;
  int64_t side = random_extent(random, most_side), terms = random_extent(random, 1 << 24);
  p->dim = inner ? terms : side;
  p->length = inner ? side : terms;
  p->batches = random_batches(random, side * side + p->length, side * side * terms + p->dim);
  p->entries = p->batches * p->length;
  p->index_type = random_one_in(random, 2) ? GSYRK_I32 : GSYRK_I64;
  p->indices = random_array(random, p->index_type);
  if (random_one_in(random, 2)) return;
  p->offsets = random_array(random, GSYRK_I64);
  p->entries = gs_max(p->entries / random_size(random, 1000), p->length);
  if (!inner && random_one_in(random, 2)) p->length = 0; /* unknown */
}

gsyrk_problem random_problem(rng *random, bool for_solve) {
  gsyrk_problem p = {.size = sizeof p};
  p.form = random_one_in(random, 3) ? GSYRK_INNER : GSYRK_OUTER;
  p.source_type = RANDOM_FROM(random, float_types);
  p.out_type = RANDOM_FROM(random, float_types);
  gsyrk_type real = gs_real_type(&p);
  draw_lists(random, &p, for_solve ? GSYRK_MAX_SOLVE_SIDE : GSYRK_MAX_GRAM_SIDE);
  p.source = random_array(random, p.source_type);
  p.source_stride = random_stride(random, p.dim);
  p.vectors = random_size(random, MOST_VALUES / (p.source_stride + 1));
  if (random_one_in(random, 2)) p.centering = (gsyrk_centering)random_below(random, 3);
  if (p.centering == GSYRK_CENTER_GIVEN) p.centers = random_array(random, real);
  if (p.form == GSYRK_OUTER) {
    p.weights = optional_array(random, real);
    p.base = optional_array(random, real);
  }
  p.divisor = (gsyrk_divisor)random_below(random, GSYRK_DIVIDE_SUM_MINUS_1 + 1);
  p.packed = !for_solve && random_one_in(random, 3);
  p.ridge = random_one_in(random, 2);
  p.ridge_trace = random_one_in(random, 4);
  p.ridges = optional_array(random, real);
  p.rhs = optional_array(random, real);
  p.rhs_value = 1;
  return p;
}

void add_response(rng *random, gsyrk_problem *p) {
  p->response = random_array(random, gs_real_type(p));
  p->responses = random_size(random, random_one_in(random, 8) ? GSYRK_MAX_RESPONSES : 16);
  p->rhs = NULL;
  p->rhs_value = 0;
}

/* Draws the layout of pages that are `rows` by `columns` once `transposed` is applied. */
static void draw_layout(rng *random, int64_t rows, int64_t columns, bool transposed, int64_t *ld,
                        int64_t *stride) {
  *ld = gs_max(random_stride(random, transposed ? rows : columns), 1);
  *stride = random_stride(random, *ld * (transposed ? columns : rows));
}

gsyrk_product random_product(rng *random, void **out) {
  const int64_t page_values = GSYRK_MAX_PAGE_BYTES / sizeof(double);
  gsyrk_product p = {.size = sizeof p, .scaled = 1, .alpha = 1};
  bool whole = random_one_in(random, 8);
  p.type = whole ? GSYRK_I32 : RANDOM_FROM(random, float_types);
  p.out_type = random_one_in(random, 2) ? p.type : RANDOM_FROM(random, float_types);
  if (whole) p.out_type = GSYRK_I64;
  p.m = random_extent(random, 1 << 20);
  p.n = random_extent(random, page_values / gs_max(p.m, 128));
  p.k = random_extent(random, page_values / gs_max(gs_max(p.m, p.n), 128));
  p.batches = random_batches(random, p.m * p.n + (p.m + p.n) * p.k, p.m * p.n * p.k);
  p.trans_a = random_one_in(random, 2);
  p.trans_b = random_one_in(random, 2);
  p.a = random_array(random, p.type);
  p.b = random_array(random, p.type);
  *out = (char *)random_array(random, p.out_type) + (INT64_C(1) << 39); /* never a or b */
  draw_layout(random, p.m, p.k, p.trans_a, &p.lda, &p.stride_a);
  draw_layout(random, p.k, p.n, p.trans_b, &p.ldb, &p.stride_b);
  draw_layout(random, p.m, p.n, false, &p.ld_out, &p.stride_out);
  if (random_one_in(random, 8)) p.stride_b = 0;
  p.a_indices = optional_array(random, GSYRK_I32);
  p.a_pages = p.batches;
  p.beta = random_one_in(random, 3);
  p.c = random_one_in(random, 2) ? *out : random_array(random, p.out_type);
  p.count_overflows = random_one_in(random, 2);
  return p;
}

gsyrk_als random_als(rng *random) {
  gsyrk_als als = {.size = sizeof als, .alpha = 1, .ridge = 1};
  als.loss = (gsyrk_loss)random_below(random, 3);
  als.dim = random_size(random, GSYRK_MAX_ALS_DIM);
  als.block = (int32_t)gs_max(random_size(random, GSYRK_MAX_SOLVE_SIDE), als.dim / 8);
  als.rows = random_size(random, (1 << 24) / als.dim);
  als.others = random_size(random, (1 << 26) / als.dim);
  als.entries = random_size(random, 1 << 28);
  als.offsets = random_array(random, GSYRK_I64);
  als.indices = random_array(random, GSYRK_I32);
  als.factors = random_array(random, GSYRK_F32);
  als.biases = random_array(random, GSYRK_F32);
  als.ratings = random_array(random, GSYRK_F32);
  als.other_factors = random_array(random, GSYRK_F32);
  als.other_biases = random_array(random, GSYRK_F32);
  als.other_gram = random_array(random, GSYRK_F32);
  return als;
}

gsyrk_ranking random_ranking(rng *random) {
  gsyrk_ranking r = {.size = sizeof r};
  r.top = random_size(random, GSYRK_MAX_TOP);
  r.dim = random_size(random, GSYRK_MAX_ALS_DIM);
  r.items = random_extent(random, 1 << 22);
  r.users = random_size(random, (INT64_C(1) << 30) / (r.items + 64));
  r.user_factors = random_array(random, GSYRK_F32);
  r.item_factors = random_array(random, GSYRK_F32);
  return r;
}
