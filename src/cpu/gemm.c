/* Cuts a product into patches, and deals them out. No element's bits depend on the cut. */
#include "cpu/gemm.h"

#include <omp.h>
#include <string.h>

#include "cpu/batch.h"

/* A run of small pages fills about half of the first cache. */
enum { RUN_BYTES = 16 << 10 };
/* Sides of a block: a whole number of every tile. Smaller blocks pack their operands more often. */
enum { BLOCK_GRAIN = 48, LEAST_BLOCK = 96, MOST_BLOCK = 960, MOST_BLOCK_IN_SCRATCH = 480 };
/* Multiply-adds that are worth waking a thread for, and that a value's trip to memory is worth. */
static const double THREAD_COST = 4e5, VALUE_COST = 8;
/* Patches for each thread that keep all busy until the end. */
enum { PATCHES_EACH = 4, TURNS = 32 };

typedef struct gemm_call {
  const gsyrk_product *product;
  const gs_gemm_kernels *kernels;
  char *out;
  bool direct;                /* sums build up in the output itself */
  int64_t run, height, width; /* of a patch: batches, rows and columns */
  int64_t down, across;       /* patches in a page */
  int64_t sums_at, totals_at; /* bytes into a worker's scratch, which begins with the packs */
} gemm_call;

/* A long sum on its way, part by part. */
typedef struct long_sum {
  const gemm_call *call;
  const gs_patch *patch;
  const gs_team *team;
} long_sum;

static void *scratch_at(const gs_worker *worker, int64_t bytes) {
  return (char *)worker->memory + bytes;
}

static void compute_part(void *context, gs_worker *worker, gs_range part) {
  const long_sum *sum = context;
  sum->call->kernels->multiply(sum->patch, part, worker->memory,
                               scratch_at(worker, sum->call->sums_at));
}

static void add_part(void *context, const gs_worker *worker) {
  const long_sum *sum = context;
  sum->team->kernels->absorb(scratch_at(sum->team->workers, sum->call->totals_at),
                             scratch_at(worker, sum->call->sums_at), gs_sum_values(sum->patch));
}

static void write_patch(const gs_team *team, const gemm_call *call, const gs_patch *patch) {
  gs_worker *leader = team->workers;
  gs_range terms = {0, call->product->k};
  void *sums = call->direct ? NULL : scratch_at(leader, call->sums_at);
  if (call->direct || terms.end <= GS_PART_TERMS) {
    call->kernels->multiply(patch, terms, leader->memory, sums);
  } else {
    double *totals = scratch_at(leader, call->totals_at);
    memset(totals, 0, gs_sum_values(patch) * sizeof *totals);
    gs_team_sum(team, terms, compute_part, add_part, &(long_sum){call, patch, team});
    team->kernels->settle(sums, totals, gs_sum_values(patch));
  }
  if (sums) leader->findings.overflows += call->kernels->finish(patch, sums);
}

/* Where the batches' pages of an operand are. Stops at a bad index, and returns its batch. */
static int64_t locate_pages(const gsyrk_product *p, int operand, gs_range batches, int64_t *at) {
  int64_t stride = operand == GS_OPERAND_A ? p->stride_a : p->stride_b;
  if (p->k == 0) stride = 0; /* empty pages may claim any stride */
  if (!(operand == GS_OPERAND_A ? p->a_indices : p->b_indices)) {
    for (int64_t batch = batches.begin; batch < batches.end; batch++) *at++ = batch * stride;
    return batches.end;
  }
  for (int64_t batch = batches.begin; batch < batches.end; batch++) {
    int64_t page = gs_page(p, operand, batch);
    if (page < 0) return batch;
    *at++ = page * stride;
  }
  return batches.end;
}

static void refuse_batch(gs_worker *worker, const gs_patch *patch, int64_t batch) {
  const gsyrk_product *p = patch->product;
  int operand = gs_page(p, GS_OPERAND_A, batch) < 0 ? GS_OPERAND_A : GS_OPERAND_B;
  gs_findings_add(&worker->findings, &(gs_findings){.fault = gs_page_fault(p),
                                                    .batch = batch,
                                                    .position = operand,
                                                    .value = gs_stored_page(p, operand, batch)});
  int64_t size = gs_type_size(p->out_type), first = batch * p->stride_out + patch->columns.begin;
  for (int64_t row = patch->rows.begin; row < patch->rows.end; row++) {
    char *values = (char *)patch->out + (first + row * p->ld_out) * size;
    if (p->type == GSYRK_I32)
      memset(values, 0, gs_span(patch->columns) * size);
    else
      gs_fill_with_nan(values, gs_span(patch->columns) * size);
  }
}

/* Patches are numbered run by run, and within a page row by row. */
static gs_patch numbered_patch(const gemm_call *call, int64_t number) {
  const gsyrk_product *p = call->product;
  int64_t run = number, row = 0, column = 0;
  if (call->down * call->across > 1) {
    run = number / call->across / call->down;
    row = number / call->across % call->down;
    column = number % call->across;
  }
  return (gs_patch){.product = p,
                    .out = call->out,
                    .batches = gs_piece((gs_range){0, p->batches}, run * call->run, call->run),
                    .rows = gs_piece((gs_range){0, p->m}, row * call->height, call->height),
                    .columns = gs_piece((gs_range){0, p->n}, column * call->width, call->width)};
}

static void write_numbered_patch(const gs_team *team, const gemm_call *call, int64_t number) {
  int64_t a_at[GS_GEMM_RUN], b_at[GS_GEMM_RUN];
  gs_patch patch = numbered_patch(call, number);
  patch.a_at = a_at;
  patch.b_at = b_at;
  for (gs_range left = patch.batches; left.begin < left.end; left.begin = patch.batches.end + 1) {
    patch.batches = (gs_range){left.begin, locate_pages(patch.product, GS_OPERAND_A, left, a_at)};
    patch.batches.end = locate_pages(patch.product, GS_OPERAND_B, patch.batches, b_at);
    if (gs_span(patch.batches) > 0) write_patch(team, call, &patch);
    if (patch.batches.end < left.end) refuse_batch(team->workers, &patch, patch.batches.end);
  }
}

static int64_t count_patches(const gemm_call *call) {
  return gs_ceil_div(call->product->batches, call->run) * call->down * call->across;
}

/* Into equal blocks of at most about this side. */
static void cut_pages(gemm_call *call, int64_t side) {
  const gsyrk_product *p = call->product;
  call->height = gs_round_up(gs_ceil_div(p->m, gs_ceil_div(p->m, side)), BLOCK_GRAIN);
  call->width = gs_round_up(gs_ceil_div(p->n, gs_ceil_div(p->n, side)), BLOCK_GRAIN);
  call->down = gs_ceil_div(p->m, call->height);
  call->across = gs_ceil_div(p->n, call->width);
}

static void cut(gemm_call *call, int threads) {
  const gsyrk_product *p = call->product;
  int64_t bytes = (p->m * p->k + p->k * p->n + p->m * p->n) * gs_type_size(gs_sum_type(p));
  call->run = gs_max(gs_min(RUN_BYTES / bytes, GS_GEMM_RUN), 1);
  int64_t side = call->direct ? MOST_BLOCK : MOST_BLOCK_IN_SCRATCH;
  cut_pages(call, side);
  while (threads > 1 && side > LEAST_BLOCK && count_patches(call) < PATCHES_EACH * threads)
    cut_pages(call, side -= BLOCK_GRAIN);
}

static gsyrk_status equip(const gs_team *team, gemm_call *call, gs_error *error) {
  gs_patch largest = numbered_patch(call, 0);
  int64_t size = gs_type_size(gs_sum_type(call->product));
  int64_t packs = call->run * (gs_packed_a_values(&largest) + gs_packed_b_values(&largest));
  int64_t sums = call->direct ? 0 : gs_sum_values(&largest);
  call->sums_at = gs_max(packs * size, GS_CACHE_LINE);
  call->totals_at = call->sums_at + sums * size;
  int64_t totals = call->product->k > GS_PART_TERMS ? sums * (int64_t)sizeof(double) : 0;
  for (int member = 0; member < team->size; member++)
    GS_TRY(gs_worker_reserve(&team->workers[member], call->totals_at + totals, error));
  return GSYRK_OK;
}

static int threads_worth_waking(const gsyrk_product *p, int threads) {
  double m = (double)p->m, n = (double)p->n, k = (double)p->k;
  double cost = (double)p->batches * (m * n * k + VALUE_COST * (m * k + k * n + m * n));
  return cost < THREAD_COST * threads ? (int)gs_max((int64_t)(cost / THREAD_COST), 1) : threads;
}

gsyrk_status gs_cpu_gemm(const gs_isa *isa, gs_worker *workers, int threads,
                         const gsyrk_product *product, void *out, gs_error *error) {
  gsyrk_type sum = gs_sum_type(product);
  gs_team team = {sum == GSYRK_F32 ? isa->f32 : isa->f64, workers,
                  threads_worth_waking(product, threads)};
  gemm_call call = {.product = product, .kernels = gs_isa_gemm_kernels(isa, product), .out = out};
  call.direct = sum == GSYRK_I64 || (product->out_type == sum && product->k <= GS_PART_TERMS);
  cut(&call, team.size);
  int64_t patches = count_patches(&call);
  /* The team shares out whichever there are more of: the parts of each sum, or the patches. */
  bool by_parts = !call.direct && patches < gs_min(team.size, product->k / GS_PART_TERMS);
  if (!by_parts) team.size = (int)gs_min(team.size, patches);
  GS_TRY(equip(&team, &call, error));
  if (by_parts || team.size == 1) {
    for (int64_t number = 0; number < patches; number++) write_numbered_patch(&team, &call, number);
    return GSYRK_OK;
  }
#pragma omp parallel for schedule(dynamic, 1 + patches / team.size / TURNS) num_threads(team.size)
  for (int64_t number = 0; number < patches; number++) {
    gs_team alone = gs_alone(&team, omp_get_thread_num());
    write_numbered_patch(&alone, &call, number);
  }
  return GSYRK_OK;
}
