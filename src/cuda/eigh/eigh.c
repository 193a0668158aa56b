/* gram writes a round of matrices to scratch memory, and one kernel decomposes them. */
#include "cuda/eigh/eigh.h"

#include "cuda/gram/gram.h"
#include "kernels/cuda/eigh/kernels.h"
/* The launch for any count of batches. */
typedef struct plan {
  gs_eigh_args args;
  gs_launch launch;
  int groups;           /* in a thread block */
  int64_t global_bytes; /* of scratch memory for each group's matrix */
} plan;

/* The matrices take no more shared memory than leaves a thread block with `most_bytes`. A column
   has 16 spare bytes, so that neighbouring columns start in different banks. */
static plan plan_for(gs_eigh_instance instance, gsyrk_type real, int side, int most_bytes) {
  int bytes = (int)gs_type_size(real), rows = gs_eigh_own_bytes(instance) / bytes;
  int padded = (int)gs_round_up(side, gs_eigh_chunk(instance));
  int size = instance == GS_EIGH_BY_LANES ? 1 : GS_WARP;
  while (size * rows < padded) size += size < GS_WARP ? size : GS_WARP;
  int groups = (int)gs_max(GS_WARP / size, 1);
  int stride = groups > 1 ? GS_WARP * rows : (int)gs_round_up(padded, 32 / bytes);
  if (instance != GS_EIGH_IN_GLOBAL) stride += 16 / bytes;
  int pair_bytes = groups * gs_eigh_group_pairs(padded, instance, bytes) * 2 * bytes;
  int columns = (int)gs_min(gs_max(most_bytes - pair_bytes, 0) / (stride * bytes), padded);
  columns -= columns % GS_EIGH_SWEEPS;
  return (plan){{.global_columns = padded - columns,
                 .side = side,
                 .padded = padded,
                 .stride = stride,
                 .group_size = size},
                {gs_eigh_kernel(real, instance), .warps = groups * size / GS_WARP,
                 .shared_bytes = columns * stride * bytes + pair_bytes},
                groups,
                (int64_t)(padded - columns) * stride * bytes};
}

/* The shared memory of each of so many thread blocks on a multiprocessor. */
static int share_of(const gs_engine *engine, int blocks) {
  return (engine->shared_bytes + GS_RESERVED_BYTES) / blocks - GS_RESERVED_BYTES;
}

/* The kernel waits on latency, so up to four thread blocks on a multiprocessor are faster than
   fewer, even if three fifths of each matrix must then stay in L2. These limits are an H100's. */
static plan choose_plan(const gs_engine *engine, gsyrk_type real, int side) {
  if (side <= 64) return plan_for(GS_EIGH_BY_LANES, real, side, engine->shared_bytes);
  plan how = plan_for(GS_EIGH_BY_BLOCK, real, side, share_of(engine, 4));
  if (!how.global_bytes) return how;
  for (int blocks = 4; blocks > 0; blocks--) {
    how = plan_for(GS_EIGH_PARTLY_GLOBAL, real, side, share_of(engine, blocks));
    if (5 * how.args.global_columns <= 3 * side) return how;
  }
  return plan_for(GS_EIGH_IN_GLOBAL, real, side, 0);
}

/* Matrices that go on to shared memory are written in rounds that fit L2, in whole waves. Larger
   ones take all the scratch memory that is allowed, since each occupies only one multiprocessor. */
static int64_t round_batches(const gs_engine *engine, const plan *how, int64_t batch_bytes) {
  enum { L2_BYTES = 32 << 20 };
  int64_t allowed = gs_min(gs_solve_scratch(&engine->config),
                           2 * GS_DEVICE_SCRATCH_BYTES + gs_eigh_extra_bytes(how->args.side));
  int64_t most = gs_max(allowed / 4 * 3 / gs_max(batch_bytes, 1), 1);
  if (how->args.global_columns == how->args.padded) return most;
  int64_t wave =
      gs_blocks_that_fit(engine, how->launch.shared_bytes) * engine->multiprocessors * how->groups;
  return gs_min(gs_max(L2_BYTES / (wave * batch_bytes), 1) * wave, most);
}

static gsyrk_status enqueue_rounds(const gs_queue *queue, gs_gram_call call,
                                   const gsyrk_eigh_results *results) {
  const gsyrk_problem *p = &call.p;
  gsyrk_type real = gs_real_type(p);
  plan how = choose_plan(queue->engine, real, (int)gs_side(p));
  int64_t gram_bytes = call.matrix_values * gs_type_size(real),
          batch_bytes = gram_bytes + how.global_bytes;
  int64_t most = gs_min(round_batches(queue->engine, &how, batch_bytes), p->batches);

  void *scratch;
  gsyrk_status status;
  /* On a GPU that is nearly full, smaller rounds cost only speed. */
  while ((status = gs_scratch_allocate(queue, most * batch_bytes, &scratch)) == GSYRK_NO_MEMORY &&
         most > 1)
    most /= 2;
  how.args.matrices = scratch;
  for (int64_t first = 0; first < p->batches && status == GSYRK_OK; first += most) {
    gs_gram_call gram = gs_slice_of(call, first, gs_min(most, p->batches - first));
    gram.gram = scratch ? (char *)scratch + most * how.global_bytes : NULL;
    how.args.call = gram;
    how.args.call.findings = queue->engine->findings;
    how.args.results = gs_eigh_results_slice(p, *results, first);
    how.launch.blocks = gs_ceil_div(gram.p.batches, how.groups);
    gram.p.out_type = real;
    if (gram_bytes) status = gs_enqueue_slices(queue, &gs_fused_method, gram);
    if (status == GSYRK_OK) status = gs_enqueue(queue, how.launch, &how.args);
  }
  gs_scratch_free(queue, scratch);
  return status;
}

gsyrk_status gs_cuda_eigh(const gs_queue *queue, const gsyrk_problem *problem,
                          const gsyrk_eigh_results *results) {
  const gs_engine *engine = queue->engine;
  gs_gram_call call = {.p = *problem,
                       .findings = results->solution ? engine->unread_findings : engine->findings,
                       .matrix_values = gs_matrix_values(problem)};
  gsyrk_status status = gs_enqueue_scales(queue, &call);
  if (status == GSYRK_OK) status = enqueue_rounds(queue, call, results);
  gs_scratch_free(queue, call.scales);
  return status;
}
