#include "run/budget.h"

#include <inttypes.h>

#include "kernels/problem.h"
#include "run/events.h"

#define MIB (INT64_C(1) << 20)
#define RING_BYTES (32 * MIB)
#define RANK_BYTES (896 * MIB) /* of 1 GiB; the rest is the program's, MPI's and HDF5's */
#define LEAST_SCRATCH_BYTES (128 * MIB)
#define STAGING_BYTES (16 * MIB)
#define LIBRARY_BYTES (512 * MIB) /* what NCCL, cuBLAS and the kernels' code may still take */

enum { FEWEST_SLOTS = 3, VECTOR_BYTES = 16 };

/* A stride of 16 (2k + 1) bytes crosses no more 32-byte sectors than a multiple of 32 would. */
int64_t gs_device_stride(const gs_operand *operand) {
  if (operand->picker == GS_NO_PART) return operand->columns;
  int64_t unit = VECTOR_BYTES / gs_type_size(operand->type);
  while (unit > 1 && unit / 2 >= operand->columns) unit /= 2;
  return gs_round_up(operand->columns, unit);
}

int64_t gs_slot_bytes(const gs_plan *plan) {
  return gs_round_up(plan->input_bytes + 1, 256) + plan->result_bytes;
}

int64_t gs_slot_count(const gs_plan *plan) {
  return gs_min(gs_max(RING_BYTES / gs_slot_bytes(plan), FEWEST_SLOTS), plan->blocks);
}

int64_t gs_host_buffer_bytes(const gs_plan *plan) {
  int64_t bytes =
      gs_slot_count(plan) * gs_slot_bytes(plan) + plan->blocks * GS_PLAN_BYTES_PER_BLOCK;
  for (const gs_part *part = plan->job->parts; part < plan->job->parts + GS_MAX_PARTS; part++)
    if (part->array) bytes += part->array->cache_bytes;
  return bytes;
}

/* Results do not depend on the count of threads, so it gives way to the bound on memory. */
static int affordable_threads(const gs_plan *plan, int wanted) {
  double room = (double)gs_max(RANK_BYTES - gs_host_buffer_bytes(plan), LEAST_SCRATCH_BYTES);
  if (plan->job->thread_scratch * wanted <= room) return wanted;
  int threads = (int)gs_max((int64_t)(room / plan->job->thread_scratch), 1);
  if (threads < wanted)
    gs_say(GS_NOTE,
           "only %d of %d threads compute, to keep a rank's memory within 1 GiB; start more ranks "
           "to use more cores",
           threads, wanted);
  return threads;
}

int64_t gs_host_operand_bytes(const gs_job *job) {
  int64_t bytes = 0;
  for (const gs_operand *o = job->operands; o < job->operands + job->operand_count; o++)
    bytes += o->rows * o->columns * gs_type_size(o->type);
  return bytes;
}

/* What the operands take on a GPU. */
typedef struct needs {
  int64_t picked, unpicked;
  int64_t entry; /* the rows that one entry picks */
} needs;

static needs needs_of(const gs_job *job) {
  needs need = {0};
  for (const gs_operand *o = job->operands; o < job->operands + job->operand_count; o++) {
    int64_t row = gs_device_stride(o) * gs_type_size(o->type);
    *(o->picker == GS_NO_PART ? &need.unpicked : &need.picked) += o->rows * row;
    if (o->picker != GS_NO_PART) need.entry += row;
  }
  return need;
}

static int64_t scratch_bytes(const gs_plan *plan) {
  return GS_DEVICE_SCRATCH_BYTES + plan->job->extra_scratch + plan->input_bytes +
         gs_result_bytes(plan->job->datasets, plan->job->dataset_count);
}

int64_t gs_unstaged_device_bytes(const gs_plan *plan) {
  needs need = needs_of(plan->job);
  return need.picked + need.unpicked + gs_slot_bytes(plan) + scratch_bytes(plan);
}

/* What is left for picked rows. The library's scratch is a bound that small calls stay far below,
 * so it never takes more than half of a small allowance. */
static int64_t room_for_rows(const gs_plan *plan, int64_t allowance, int lanes) {
  return allowance - gs_min(lanes * scratch_bytes(plan), allowance / 2) -
         lanes * gs_slot_bytes(plan) - needs_of(plan->job).unpicked;
}

static gsyrk_status find_allowance(const gs_placement *placement, int64_t *allowance,
                                   gs_error *error) {
  GS_TRY(placement->device->free_memory(allowance, error));
  *allowance /= placement->card_users;
  *allowance -= gs_min(LIBRARY_BYTES, *allowance / 2);
  if (placement->wishes.device_memory)
    *allowance = gs_min(*allowance, placement->wishes.device_memory);
  return GSYRK_OK;
}

static gsyrk_status fit_staging(const gs_plan *plan, int64_t allowance, gs_budget *budget,
                                gs_error *error) {
  needs need = needs_of(plan->job);
  int64_t entry = gs_max(need.entry, 1);
  int64_t longest = gs_max(gs_min(plan->job->length, plan->most_entries), 1);
  int64_t wanted = gs_max(gs_min(plan->most_entries, STAGING_BYTES / entry), longest);
  for (budget->lanes = GS_MOST_LANES; budget->lanes > 0; budget->lanes--) {
    int64_t room = room_for_rows(plan, allowance, budget->lanes) / budget->lanes;
    budget->staged_entries = gs_min(wanted, room / entry);
    if (budget->staged_entries >= longest) return GSYRK_OK;
  }
  int64_t least = gs_slot_bytes(plan) + need.unpicked + gs_min(longest * entry, need.picked);
  least += gs_min(scratch_bytes(plan), least);
  return GS_FAIL(error, GSYRK_INVALID,
                 "this job needs %" PRId64 "K of GPU memory for one block and what a batch reads, "
                 "and rank %d may use %" PRId64 "K; raise --device-memory, or use --device cpu",
                 gs_ceil_div(least + 1, 1024), gs_world.rank, allowance / 1024);
}

gsyrk_status gs_budget_make(const gs_plan *plan, const gs_placement *placement, gs_budget *budget,
                            gs_error *error) {
  *budget = (gs_budget){.lanes = 1, .threads = placement->config.threads};
  if (!placement->device) {
    budget->threads = affordable_threads(plan, budget->threads);
    return GSYRK_OK;
  }
  int64_t allowance = 0;
  GS_TRY(gs_agree(find_allowance(placement, &allowance, error), error));
  int64_t picked = needs_of(plan->job).picked;
  if (room_for_rows(plan, allowance, GS_MOST_LANES) >= picked) budget->lanes = GS_MOST_LANES;
  budget->staged = gs_largest(room_for_rows(plan, allowance, 1) < picked);
  if (!budget->staged) return GSYRK_OK;
  GS_TRY(gs_agree(fit_staging(plan, allowance, budget, error), error));
  const gs_job *job = plan->job;
  for (const gs_operand *o = job->operands; o < job->operands + job->operand_count; o++)
    if (o->picker != GS_NO_PART)
      gs_say(GS_NOTE,
             "the GPU's memory cannot hold --%s, so each block's part of it is staged from "
             "the host",
             o->name);
  return GSYRK_OK;
}
