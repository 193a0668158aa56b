/* gsyrk-launches COUNT [FIRST_SEED]: plans COUNT random calls with the real CUDA back end, on the
 * card of stand_in/stand_in.h. It fails if a launch is refused, or if a call takes more scratch
 * memory than core/device.h promises or does not free it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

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

/* A few batches' worth is taken as four matrices in f64, and twice the indices is as promised. */
static int64_t allowed_scratch(const gsyrk_problem *p) {
  int64_t batch_bytes = (gs_side(p) * gs_side(p) + p->dim) * (int64_t)sizeof(double);
  return GS_DEVICE_SCRATCH_BYTES + 4 * batch_bytes + 2 * p->entries * gs_type_size(p->index_type);
}

static gsyrk_status try_lists(trial *t, bool solves) {
  gsyrk_problem p = random_problem(&t->random, solves);
  snprintf(t->shape, sizeof t->shape,
           "%s, form %d, types %d to %d, dim %" PRId64 ", length %" PRId64 ", %" PRId64
           " batches, %" PRId64 " entries%s",
           solves ? "solve" : "gram", p.form, p.source_type, p.out_type, p.dim, p.length, p.batches,
           p.entries, p.offsets ? ", ragged" : "");
  t->allowed_scratch = allowed_scratch(&p) + (solves ? GS_DEVICE_SCRATCH_BYTES : 0);
  if (solves && p.base) t->allowed_scratch += gs_transformed_source_bytes(&p);
  void *out = random_array(&t->random, p.out_type);
  if (solves) return gsyrk_solve(t->context, &p, out, random_array(&t->random, GSYRK_I32));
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

static bool passes(gsyrk_context *const contexts[2], int64_t seed) {
  trial t = {.random = {(uint64_t)seed}};
  bool by_cublas = random_one_in(&t.random, 4);
  t.context = contexts[by_cublas];
  stand_in_seen.scratch_bytes = stand_in_seen.most_scratch_bytes = 0;
  gsyrk_status status = seed % 3 == 2 ? try_product(&t) : try_lists(&t, seed % 3 == 1);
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
