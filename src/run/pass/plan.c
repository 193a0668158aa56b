/* Estimates the cost of a job's batches, and cuts them into blocks of about equal cost. */
#include "run/pass/plan.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "kernels/problem.h"
#include "run/ranks/messages.h"
#include "run/ranks/phase.h"

/* This many operations, or gathered bytes, cost as much as one byte to or from the disk. */
#define FLOPS_PER_BYTE 256.0
#define GATHERED_PER_BYTE 8.0

enum { OFFSETS_AT_ONCE = 1 << 16, RESULT_ALIGNMENT = 256 };

/* The cost to aim at for each block. A small job gets 512 blocks, enough to partition evenly.
 * Larger jobs get blocks of 8 MiB, so that a rank's buffers do not grow with the job. Blocks grow
 * again only beyond 2 TiB, to keep the ledger, which has a record for each block, small. */
static double block_cost(const gs_job *job, double total) {
  const double kib = 1024;
  const double mib = kib * kib;
  double growth = job->large_blocks ? 8 : 1;
  double cost = fmin(fmax(growth * total / 512, 8 * kib), growth * 8 * mib);
  cost = fmax(cost, fmin(total / (1 << 18), 128 * mib));
  return fmax(cost, total / (1 << 23));
}

/* Is called with offsets[0] to offsets[batches], which belong to the batches from `first` on. */
typedef void offsets_visitor(void *state, int64_t first, int64_t batches, const int64_t *offsets);

/* Each rank reads an even share of the range's offsets, and passes them to `visit`. */
static gsyrk_status scan_offsets(gs_job *job, gs_interval range, offsets_visitor *visit,
                                 void *state, gs_error *error) {
  int64_t *offsets = gs_allocate_all(OFFSETS_AT_ONCE + 1, sizeof *offsets, error);
  if (!offsets) return GSYRK_NO_MEMORY;
  int64_t total = range.stop - range.start;
  int64_t first = range.start + gs_even_share_start(total, gs_world.rank);
  int64_t stop = range.start + gs_even_share_start(total, gs_world.rank + 1);
  gs_phase_begin("planning", "batches", 0, total);
  gsyrk_status status = GSYRK_OK;
  for (; first < stop && status == GSYRK_OK && gs_phase_poll(); first += OFFSETS_AT_ONCE) {
    int64_t batches = gs_min(OFFSETS_AT_ONCE, stop - first);
    status = job->methods->read_offsets(job, first, batches, offsets, error);
    if (status == GSYRK_OK) visit(state, first, batches, offsets);
    gs_phase_advance(batches);
  }
  free(offsets);
  return gs_phase_end(status, error);
}

static void track_longest(void *state, int64_t first, int64_t batches, const int64_t *offsets) {
  (void)first;
  int64_t *longest = state;
  for (int64_t l = 0; l < batches; l++) *longest = gs_max(*longest, offsets[l + 1] - offsets[l]);
}

/* This looks at the whole input, so that the outputs of different --batches have the same shape. */
static gsyrk_status find_longest_list(gs_job *job, gs_error *error) {
  int64_t longest = 0;
  GS_TRY(scan_offsets(job, (gs_interval){0, job->batches}, track_longest, &longest, error));
  return gs_agree(job->methods->set_longest(job, gs_allreduce_max(longest), error), error);
}

static double input_bytes(const gs_job *job, int64_t batches, int64_t entries) {
  gs_block block = {.batches = batches, .entries = entries};
  job->methods->lay_out(job, &block);
  return (double)block.bytes;
}

static void estimate_costs(gs_plan *plan) {
  const gs_job *job = plan->job;
  const int64_t many = 1024; /* so that the padding between parts is negligible */
  plan->batch_cost = 1 + (double)gs_result_bytes(job->datasets, job->dataset_count) +
                     input_bytes(job, many, 0) / (double)many + job->batch_flops / FLOPS_PER_BYTE;
  plan->entry_cost = input_bytes(job, 0, many) / (double)many + job->entry_flops / FLOPS_PER_BYTE;
  for (const gs_operand *o = job->operands; o < job->operands + job->operand_count; o++)
    if (o->index_part != GS_NO_PART)
      plan->entry_cost += (double)(o->columns * gs_type_size(o->type)) / GATHERED_PER_BYTE;
}

gsyrk_status gs_plan_begin(gs_job *job, gs_interval range, gs_plan *plan, gs_error *error) {
  *plan = (gs_plan){.job = job, .range = {range.start, gs_min(range.stop, job->batches)}};
  bool empty = range.start == range.stop || range.start == 0;
  if (range.start >= job->batches + empty)
    return GS_FAIL(error, GSYRK_INVALID,
                   "--batches starts at %" PRId64 ", but the input has only %" PRId64 " batches",
                   range.start, job->batches);
  if (range.stop > job->batches && range.stop != GS_ALL_BATCHES.stop)
    gs_say(GS_NOTE, "--batches stops at %" PRId64 ", where the input ends", job->batches);
  if (job->offsets != GS_NO_PART) GS_TRY(find_longest_list(job, error));
  for (int d = 0; d < job->dataset_count; d++) job->datasets[d].shape[0] = gs_plan_batches(plan);
  estimate_costs(plan);
  return GSYRK_OK;
}

void gs_plan_free(gs_plan *plan) {
  free(plan->firsts);
  free(plan->offsets);
  free(plan->done);
  plan->firsts = plan->offsets = NULL;
  plan->done = NULL;
}

static gsyrk_status allocate_blocks(gs_plan *plan, int64_t blocks, gs_error *error) {
  gs_plan_free(plan);
  plan->blocks = blocks;
  plan->firsts = gs_allocate_all(blocks + 1, sizeof *plan->firsts, error);
  plan->offsets = gs_allocate_all(blocks + 1, sizeof *plan->offsets, error);
  plan->done = gs_allocate_all(blocks, sizeof *plan->done, error);
  return plan->firsts && plan->offsets && plan->done ? GSYRK_OK : GSYRK_NO_MEMORY;
}

typedef struct offset_search {
  gs_plan *plan;
  int64_t block;
} offset_search;

static void record_block_offsets(void *state, int64_t first, int64_t batches,
                                 const int64_t *offsets) {
  offset_search *at = state;
  gs_plan *plan = at->plan;
  for (; at->block <= plan->blocks; at->block++) {
    int64_t l = plan->range.start + plan->firsts[at->block] - first;
    if (l > batches) return;
    if (l >= 0) plan->offsets[at->block] = offsets[l];
  }
}

/* Finds where each block's entries begin, and the sizes of the largest block. */
static gsyrk_status measure_blocks(gs_plan *plan, gs_error *error) {
  gs_job *job = plan->job;
  if (job->offsets == GS_NO_PART) {
    for (int64_t b = 0; b <= plan->blocks; b++) plan->offsets[b] = plan->firsts[b] * job->length;
  } else {
    GS_TRY(scan_offsets(job, plan->range, record_block_offsets, &(offset_search){plan, 0}, error));
    gs_allreduce(plan->offsets, plan->blocks + 1, MPI_INT64_T, MPI_MAX);
  }
  plan->max_batches = plan->max_entries = plan->input_bytes = 0;
  for (int64_t b = 0; b < plan->blocks; b++) {
    gs_block block = gs_plan_block(plan, b);
    plan->max_batches = gs_max(plan->max_batches, block.batches);
    plan->max_entries = gs_max(plan->max_entries, block.entries);
    plan->input_bytes = gs_max(plan->input_bytes, block.bytes);
  }
  plan->result_bytes = gs_results_size(job->datasets, job->dataset_count, plan->max_batches);
  return GSYRK_OK;
}

static gsyrk_status cut_evenly(gs_plan *plan, gs_error *error) {
  int64_t batches = gs_plan_batches(plan);
  double each = plan->batch_cost + plan->entry_cost * (double)plan->job->length;
  int64_t step = gs_max((int64_t)(block_cost(plan->job, each * (double)batches) / each), 1);
  GS_TRY(allocate_blocks(plan, gs_ceil_div(batches, step), error));
  for (int64_t b = 0; b <= plan->blocks; b++) plan->firsts[b] = gs_min(b * step, batches);
  return GSYRK_OK;
}

/* Ragged lists are cut by their cumulative cost. That is divided into cells of one block's cost,
 * and the batches that begin in the same cell form a block. Each rank can do this for its own
 * share. */
typedef struct ragged_cut {
  gs_plan *plan;
  int64_t first_offset;
  double cell_cost;
} ragged_cut;

static double cost_before(const ragged_cut *cut, int64_t batch, int64_t offset) {
  return (double)(batch - cut->plan->range.start) * cut->plan->batch_cost +
         (double)(offset - cut->first_offset) * cut->plan->entry_cost;
}

/* Sets plan->firsts[cell + 1] to one past the last batch that begins in each cell. */
static void end_cells(void *state, int64_t first, int64_t batches, const int64_t *offsets) {
  const ragged_cut *cut = state;
  gs_plan *plan = cut->plan;
  for (int64_t l = 0; l < batches; l++) {
    int64_t cell = (int64_t)(cost_before(cut, first + l, offsets[l]) / cut->cell_cost);
    plan->firsts[gs_max(gs_min(cell + 1, plan->blocks), 1)] = first + l + 1 - plan->range.start;
  }
}

static gsyrk_status cut_ragged(gs_plan *plan, gs_error *error) {
  gs_job *job = plan->job;
  ragged_cut cut = {.plan = plan};
  int64_t last_offset = 0;
  gsyrk_status status =
      job->methods->read_offsets(job, plan->range.start, 0, &cut.first_offset, error);
  if (status == GSYRK_OK)
    status = job->methods->read_offsets(job, plan->range.stop, 0, &last_offset, error);
  GS_TRY(gs_agree(status, error));
  double total = cost_before(&cut, plan->range.stop, last_offset);
  cut.cell_cost = block_cost(job, total);
  int64_t cells = (int64_t)(total / cut.cell_cost) + 1;
  GS_TRY(allocate_blocks(plan, cells, error));
  GS_TRY(scan_offsets(job, plan->range, end_cells, &cut, error));
  gs_allreduce(plan->firsts, cells + 1, MPI_INT64_T, MPI_MAX);
  plan->blocks = 0;
  /* Drop the cells in which no batch begins, which lie inside a long list. */
  for (int64_t cell = 1; cell <= cells; cell++)
    if (plan->firsts[cell]) plan->firsts[++plan->blocks] = plan->firsts[cell];
  return GSYRK_OK;
}

gsyrk_status gs_plan_cut(gs_plan *plan, gs_error *error) {
  bool ragged = plan->job->offsets != GS_NO_PART && gs_plan_batches(plan) > 0;
  GS_TRY(ragged ? cut_ragged(plan, error) : cut_evenly(plan, error));
  return measure_blocks(plan, error);
}

gsyrk_status gs_plan_from_file(gs_plan *plan, const gs_contents *stored, gs_error *error) {
  bool root = gs_world.rank == 0;
  GS_TRY(allocate_blocks(plan, gs_allreduce_max(root ? stored->blocks : 0), error));
  for (int64_t b = 0; root && b <= plan->blocks; b++) plan->firsts[b] = stored->firsts[b];
  gs_broadcast(plan->firsts, (plan->blocks + 1) * (int64_t)sizeof *plan->firsts, MPI_COMM_WORLD);
  return measure_blocks(plan, error);
}

int64_t gs_plan_output_bytes(const gs_plan *plan) {
  return gs_plan_batches(plan) * gs_result_bytes(plan->job->datasets, plan->job->dataset_count);
}

bool gs_plan_is_done(const gs_plan *plan) {
  for (int64_t b = 0; b < plan->blocks; b++)
    if (!plan->done[b]) return false;
  return true;
}

double gs_plan_cost(const gs_plan *plan, int64_t block) {
  return (double)(plan->firsts[block + 1] - plan->firsts[block]) * plan->batch_cost +
         (double)(plan->offsets[block + 1] - plan->offsets[block]) * plan->entry_cost;
}

gs_block gs_plan_block(const gs_plan *plan, int64_t block) {
  gs_block made = {.first = plan->range.start + plan->firsts[block],
                   .batches = plan->firsts[block + 1] - plan->firsts[block],
                   .entries = plan->offsets[block + 1] - plan->offsets[block]};
  plan->job->methods->lay_out(plan->job, &made);
  return made;
}

int64_t gs_results_size(const gs_dataset *datasets, int count, int64_t batches) {
  int64_t bytes = 0;
  for (int d = 0; d < count; d++)
    bytes += gs_round_up(batches * gs_batch_bytes(&datasets[d]), RESULT_ALIGNMENT);
  return bytes;
}

void gs_results_place(const gs_dataset *datasets, int count, int64_t batches, void *buffer,
                      void **results) {
  for (int d = 0; d < count; d++)
    results[d] = (char *)buffer + gs_results_size(datasets, d, batches);
}

void gs_plan_expect(const gs_plan *plan, gs_interval blocks) {
  if (plan->job->regrouping)
    gs_regrouping_expect(plan->job->regrouping, plan->range.start + plan->firsts[blocks.start],
                         plan->range.start + plan->firsts[blocks.stop], gs_plan_output_bytes(plan));
}
