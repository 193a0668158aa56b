/* Cuts a product into patches, and deals them out. No element's bits depend on the cut. */
#include "cpu/gemm.h"

#include <omp.h>
#include <string.h>

#include "cpu/batch.h"

/* A run of small pages fills about half of the first cache. */
enum { RUN_BYTES = 20 << 10 };
/* A smaller call is in the cache anyway, and larger pages would not stay there. */
enum { LEAST_FETCHED_CALL = 1 << 20, MOST_FETCHED_BYTES = 64 << 10 };
/* Sides of a block: a whole number of every tile. Smaller blocks pack their operands more often. */
enum { BLOCK_GRAIN = 48, LEAST_BLOCK = 96, MOST_BLOCK = 2112, MOST_BLOCK_IN_SCRATCH = 480 };
/* A wider block's packed b would crowd the last cache. Height costs no room. */
enum { MOST_WIDTH = 1056 };
/* Multiply-adds that are worth waking a thread for, and that a value's trip to memory is worth. */
static const double THREAD_COST = 4e5, VALUE_COST = 8;
/* Patches for each thread that keep all busy until the end. */
enum { PATCHES_EACH = 4, TURNS = 32 };

/* The pages of an operand, or of the output. */
typedef struct pages {
  const void *values;
  bool indexed;
  int64_t size;                /* of a value */
  int64_t stride, extent;      /* values from page to page, and from a page's first to its last */
  int64_t in_run[GS_GEMM_RUN]; /* the multiples of the stride */
} pages;

typedef struct gemm_call {
  const gsyrk_product *product;
  const gs_gemm_kernels *kernels;
  char *out;
  pages operands[2], results;
  bool fetches;               /* each patch prefetches the next */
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

static void compute_part(void *context, gs_worker *worker, gs_range terms, void *part) {
  const long_sum *sum = context;
  sum->call->kernels->multiply(sum->patch, terms, worker->memory, part);
}

static void add_part(void *context, const void *part) {
  const long_sum *sum = context;
  sum->team->kernels->absorb(scratch_at(sum->team->workers, sum->call->totals_at), part,
                             gs_sum_values(sum->patch));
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
    int64_t bytes = gs_sum_values(patch) * gs_type_size(gs_sum_type(call->product));
    long_sum sum = {call, patch, team};
    gs_team_sum(team, terms, &(gs_sum){compute_part, add_part, &sum, sums, bytes});
    team->kernels->settle(sums, totals, gs_sum_values(patch));
  }
  int64_t overflows = sums ? call->kernels->finish(patch, sums) : 0;
  if (call->product->count_overflows) leader->findings.overflows += overflows;
}

/* Where the pages of the patch's batches are. Ends the patch before a bad index. */
static void locate_pages(const gemm_call *call, gs_patch *patch, int operand, int64_t *room) {
  const pages *of = &call->operands[operand];
  bool is_a = operand == GS_OPERAND_A;
  *(is_a ? &patch->a_first : &patch->b_first) = of->indexed ? 0 : patch->batches.begin * of->stride;
  *(is_a ? &patch->a_at : &patch->b_at) = of->indexed ? room : of->in_run;
  for (int64_t batch = patch->batches.begin; of->indexed && batch < patch->batches.end; batch++) {
    int64_t page = gs_page(patch->product, operand, batch);
    if (page < 0) patch->batches.end = batch;
    *room++ = page * of->stride;
  }
}

/* What the run that starts at a batch touches, as far as that is one stretch with few gaps. */
static gs_stretch stretch_of(const gemm_call *call, const pages *of, int64_t page) {
  bool linear = !of->indexed && of->stride <= 2 * of->extent;
  int64_t values = linear ? call->run * of->stride : of->extent;
  return (gs_stretch){(uintptr_t)of->values + (uintptr_t)(gs_max(page, 0) * of->stride * of->size),
                      gs_min(values * of->size, MOST_FETCHED_BYTES)};
}

static void look_ahead(const gemm_call *call, gs_patch *patch) {
  int64_t batch = patch->batches.end;
  if (!call->fetches || batch == call->product->batches) return;
  for (int operand = GS_OPERAND_A; operand <= GS_OPERAND_B; operand++)
    patch->next[operand] =
        stretch_of(call, &call->operands[operand], gs_page(call->product, operand, batch));
  patch->next[GS_STRETCHES - 1] = stretch_of(call, &call->results, batch);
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
  look_ahead(call, &patch);
  for (gs_range left = patch.batches; left.begin < left.end; left.begin = patch.batches.end + 1) {
    patch.batches = left;
    locate_pages(call, &patch, GS_OPERAND_A, a_at);
    locate_pages(call, &patch, GS_OPERAND_B, b_at);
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
  call->width =
      gs_round_up(gs_ceil_div(p->n, gs_ceil_div(p->n, gs_min(side, MOST_WIDTH))), BLOCK_GRAIN);
  call->down = gs_ceil_div(p->m, call->height);
  call->across = gs_ceil_div(p->n, call->width);
}

static void cut(gemm_call *call, int threads) {
  const gsyrk_product *p = call->product;
  int64_t bytes = (p->m * p->k + p->k * p->n + p->m * p->n) * gs_type_size(gs_sum_type(p));
  call->run = gs_max(gs_min(RUN_BYTES / bytes, gs_min(GS_GEMM_RUN, p->batches)), 1);
  call->fetches =
      p->k > 0 && bytes <= 3 * MOST_FETCHED_BYTES && p->batches > LEAST_FETCHED_CALL / bytes;
  int64_t side = call->direct ? MOST_BLOCK : MOST_BLOCK_IN_SCRATCH;
  cut_pages(call, side);
  while (threads > 1 && side > LEAST_BLOCK && count_patches(call) < PATCHES_EACH * threads)
    cut_pages(call, side -= BLOCK_GRAIN);
}

static void describe(pages *of, const gemm_call *call, const void *values, gsyrk_type type,
                     int64_t stride, int64_t last) {
  of->values = values;
  of->size = gs_type_size(type);
  /* A stride that is never taken may be too large to multiply. */
  of->stride = call->product->k == 0 ? 0 : stride;
  of->extent = last + 1;
  for (int64_t at = 0; !of->indexed && at < call->run; at++) of->in_run[at] = at * of->stride;
}

static void describe_pages(gemm_call *call) {
  const gsyrk_product *p = call->product;
  pages *a = &call->operands[GS_OPERAND_A], *b = &call->operands[GS_OPERAND_B];
  a->indexed = p->a_indices;
  b->indexed = p->b_indices;
  describe(a, call, p->a, p->type, p->stride_a, gs_offset_in_a(p, p->m - 1, p->k - 1));
  describe(b, call, p->b, p->type, p->stride_b, gs_offset_in_b(p, p->k - 1, p->n - 1));
  describe(&call->results, call, call->out, p->out_type, p->stride_out,
           (p->m - 1) * p->ld_out + p->n - 1);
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
  describe_pages(&call);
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
