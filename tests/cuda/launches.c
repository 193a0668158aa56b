/* gsyrk-launches COUNT [FIRST_SEED]: plans COUNT random calls with the real CUDA back end, on the
 * card of stand_in/stand_in.h. It fails if a launch is refused, or if a call takes more scratch
 * memory than core/device.h promises or does not free it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/backward.h"
#include "core/device.h"
#include "problems.h"
#include "stand_in/stand_in.h"

enum { MOST_FAILURES = 10 };

/* The call that is being checked. */
typedef struct trial {
  rng random;
  gsyrk_context *context;
  char shape[256];
  int64_t allowed_scratch;
} trial;

/* A few batches' worth is taken as four matrices in f64, and the rest is as promised. */
static int64_t allowed_scratch(const gsyrk_problem *p) {
  int64_t batch_bytes =
      (gs_side(p) * (gs_side(p) + p->responses) + p->dim) * (int64_t)sizeof(double);
  int64_t scales = gs_divides_by_sum(p) ? p->batches * gs_type_size(gs_real_type(p)) : 0;
  return GS_DEVICE_SCRATCH_BYTES + scales + 4 * batch_bytes +
         2 * p->entries * gs_type_size(p->index_type);
}

typedef enum operation { GRAM, SOLVE, GEMM, EIGH, MEAN, BACKWARD, ALS, TOP } operation;

static gsyrk_status try_solve(trial *t, const gsyrk_problem *p) {
  gsyrk_solve_results results = {.size = sizeof results};
  results.solution = random_array(&t->random, p->out_type);
  results.info = random_array(&t->random, GSYRK_I32);
  if (random_one_in(&t->random, 8)) results.inverse = random_array(&t->random, p->out_type);
  return gsyrk_solve_into(t->context, p, &results);
}

static gsyrk_status try_eigh(trial *t, const gsyrk_problem *p) {
  gsyrk_eigh_results results = {.size = sizeof results};
  results.values = random_array(&t->random, p->out_type);
  results.info = random_array(&t->random, GSYRK_I32);
  return gsyrk_eigh(t->context, p, &results);
}

/* It takes some numbers and three vectors for each batch, so a GPU holds only so many batches. A
   deterministic pass has a few launches for every 16 MiB of gathered vectors, so only small
   problems get one. */
static gsyrk_status try_backward(trial *t, const gsyrk_problem *drawn) {
  int64_t fitting = (INT64_C(1) << 33) / (drawn->dim + 8);
  gsyrk_problem slice = gs_problem_slice(*drawn, 0, gs_min(drawn->batches, fitting));
  const gsyrk_problem *p = &slice;
  gsyrk_type real = gs_real_type(p);
  int64_t side = gs_side(p);
  gs_backward pass = {.given = {random_array(&t->random, real), real, {side * side, side, 1}}};
  pass.wanted.source = random_array(&t->random, real);
  pass.wanted.source_stride = p->dim;
  if (p->weights) pass.wanted.weights = random_array(&t->random, real);
  if (p->centers) pass.wanted.centers = random_array(&t->random, real);
  if (gs_needs_trace(p)) pass.given.t = random_array(&t->random, real);
  int64_t rows = p->entries + 32 * p->batches;
  pass.deterministic = rows < (INT64_C(1) << 28) / (p->dim + 32) && p->dim <= GSYRK_MAX_GRAM_SIDE;
  t->allowed_scratch += p->batches * (64 + 4 * p->dim * gs_type_size(real));
  return gs_gram_backward(t->context, p, &pass);
}

static gsyrk_status try_lists(trial *t, operation what) {
  static const char *const names[] = {"gram", "solve", "gemm", "eigh", "mean", "backward"};
  bool factors = what == SOLVE || what == EIGH;
  gsyrk_problem p = random_problem(&t->random, factors);
  if (what == SOLVE && p.form == GSYRK_OUTER && random_one_in(&t->random, 4))
    add_response(&t->random, &p);
  snprintf(t->shape, sizeof t->shape,
           "%s, form %d, types %d to %d, dim %" PRId64 ", length %" PRId64 ", %" PRId64
           " batches, %" PRId64 " entries%s",
           names[what], p.form, p.source_type, p.out_type, p.dim, p.length, p.batches, p.entries,
           p.offsets ? ", ragged" : "");
  t->allowed_scratch = allowed_scratch(&p) + (factors ? GS_DEVICE_SCRATCH_BYTES : 0);
  if (what == SOLVE && p.base) t->allowed_scratch += gs_transformed_source_bytes(&p);
  if (what == EIGH) t->allowed_scratch += gs_eigh_extra_bytes(gs_side(&p));
  if (what == BACKWARD) return try_backward(t, &p);
  if (factors) return what == SOLVE ? try_solve(t, &p) : try_eigh(t, &p);
  void *out = random_array(&t->random, p.out_type);
  if (what == MEAN) return gsyrk_mean(t->context, &p, out, random_array(&t->random, GSYRK_I64));
  bool with_rhs = p.form == GSYRK_OUTER && random_one_in(&t->random, 3);
  return gsyrk_gram(t->context, &p, out, with_rhs ? random_array(&t->random, p.out_type) : NULL);
}

static gsyrk_status try_product(trial *t) {
  void *out;
  gsyrk_product p = random_product(&t->random, &out);
  snprintf(t->shape, sizeof t->shape,
           "gemm, types %d to %d, m %" PRId64 ", n %" PRId64 ", k %" PRId64 ", %" PRId64 " batches",
           p.type, p.out_type, p.m, p.n, p.k, p.batches);
  t->allowed_scratch = GS_DEVICE_SCRATCH_BYTES;
  return gsyrk_gemm(t->context, &p, out);
}

/* A step has a solve's scratch, 12 bytes for each rating, and two blocks and two numbers for a row.
 */
static gsyrk_status try_als(trial *t) {
  gsyrk_als als = random_als(&t->random);
  snprintf(t->shape, sizeof t->shape,
           "als, loss %d, dim %" PRId64 ", block %d, %" PRId64 " rows, %" PRId64 " entries",
           als.loss, als.dim, als.block, als.rows, als.entries);
  t->allowed_scratch = 3 * GS_DEVICE_SCRATCH_BYTES + GS_SOLVE_COPY_BYTES + 20 * als.entries +
                       8 * als.rows * (gs_min(als.block, als.dim) + 1);
  GS_TRY(gsyrk_als_gram(t->context, als.other_factors, als.others, als.dim, 0,
                        random_array(&t->random, GSYRK_F32)));
  return gsyrk_als_step(t->context, &als);
}

static gsyrk_status try_top(trial *t) {
  gsyrk_ranking r = random_ranking(&t->random);
  snprintf(t->shape, sizeof t->shape,
           "top %" PRId64 ", dim %" PRId64 ", %" PRId64 " users, %" PRId64 " items", r.top, r.dim,
           r.users, r.items);
  t->allowed_scratch = 2 * GS_DEVICE_SCRATCH_BYTES + (r.dim + 8) * (INT64_C(64) << 10);
  int64_t *items = random_array(&t->random, GSYRK_I64);
  return gsyrk_top(t->context, &r, items, random_array(&t->random, GSYRK_F32));
}

static bool passes(gsyrk_context *const contexts[2], int64_t seed) {
  trial t = {.random = {(uint64_t)seed}};
  bool by_cublas = random_one_in(&t.random, 4);
  t.context = contexts[by_cublas];
  stand_in_seen.scratch_bytes = stand_in_seen.most_scratch_bytes = 0;
  static const operation turns[] = {GRAM, SOLVE, GEMM, GRAM, SOLVE,   GEMM,
                                    EIGH, MEAN,  ALS,  TOP,  BACKWARD};
  operation what = turns[seed % (int64_t)(sizeof turns / sizeof *turns)];
  gsyrk_status status = what == GEMM  ? try_product(&t)
                        : what == ALS ? try_als(&t)
                        : what == TOP ? try_top(&t)
                                      : try_lists(&t, what);
  if (status == GSYRK_OK && !stand_in_seen.scratch_bytes &&
      stand_in_seen.most_scratch_bytes <= t.allowed_scratch)
    return true;
  fprintf(stderr, "seed %" PRId64 ": %s%s: ", seed, t.shape, by_cublas ? ", by cuBLAS" : "");
  if (status != GSYRK_OK)
    fprintf(stderr, "%s\n", gsyrk_last_error());
  else
    fprintf(stderr, "took %" PRId64 " bytes of scratch, of %" PRId64 ", and kept %" PRId64 "\n",
            stand_in_seen.most_scratch_bytes, t.allowed_scratch, stand_in_seen.scratch_bytes);
  return false;
}

int main(int argc, char **argv) {
  if (argc < 2 || argc > 3) return fputs("usage: gsyrk-launches COUNT [FIRST_SEED]\n", stderr), 2;
  int64_t count = strtoll(argv[1], NULL, 10), first = argc > 2 ? strtoll(argv[2], NULL, 10) : 0;
  gsyrk_context *contexts[2];
  for (int kernel = GSYRK_KERNEL_AUTO; kernel <= GSYRK_KERNEL_CUBLAS; kernel++) {
    gsyrk_config config = {sizeof config, GSYRK_CUDA, .kernel = (gsyrk_kernel)kernel};
    gsyrk_status status = gsyrk_create(&config, &contexts[kernel]);
    if (status != GSYRK_OK)
      return fprintf(stderr, "status %d: %s\n", status, gsyrk_last_error()), 2;
  }
  int failures = 0;
  for (int64_t seed = first; seed < first + count && failures < MOST_FAILURES; seed++)
    failures += !passes(contexts, seed);
  gsyrk_destroy(contexts[0]);
  gsyrk_destroy(contexts[1]);
  printf("unused files: %d\n", stand_in_list_kernels());
  printf("launches: %" PRId64 "\nmost shared memory: %" PRId64 "\ndigest: %" PRIx64 "\n",
         stand_in_seen.launches, stand_in_seen.most_shared_bytes, stand_in_seen.digest);
  return failures != 0;
}
