/* Divides a rank's host and GPU memory among the ring buffer, the threads and the operands. If the
 * GPU cannot hold an operand, it is staged: each block's rows are uploaded with the block. */
#include "run/pass/budget.h"

#include <inttypes.h>

#include "kernels/problem.h"
#include "run/ranks/messages.h"

#define MIB (INT64_C(1) << 20)
#define RING_BYTES (32 * MIB)
#define RANK_BYTES (896 * MIB) /* of a rank's 1 GiB; the rest is left for MPI and HDF5 */
#define MIN_SCRATCH_BYTES (128 * MIB)
#define STAGING_BYTES (16 * MIB)

enum { VECTOR_BYTES = 16 };

/* Padding to 16 bytes is enough: such a row touches no more 32-byte sectors than if it were padded
 * to 32. */
int64_t gs_device_stride(const gs_operand *operand) {
  if (operand->index_part == GS_NO_PART || operand->unpadded) return operand->columns;
  int64_t unit = VECTOR_BYTES / gs_type_size(operand->type);
  while (unit > 1 && unit / 2 >= operand->columns) unit /= 2;
  return gs_round_up(operand->columns, unit);
}

int64_t gs_slot_bytes(const gs_plan *plan) {
  return gs_round_up(plan->input_bytes + 1, 256) + plan->result_bytes;
}

int64_t gs_slot_count(const gs_plan *plan) {
  return gs_min(gs_max(RING_BYTES / gs_slot_bytes(plan), GS_MIN_SLOTS), plan->blocks);
}

int64_t gs_host_buffer_bytes(const gs_plan *plan) {
  int64_t bytes =
      gs_slot_count(plan) * gs_slot_bytes(plan) + plan->blocks * GS_PLAN_BYTES_PER_BLOCK;
  for (const gs_job_part *part = plan->job->parts; part < plan->job->parts + GS_MAX_PARTS; part++)
    if (part->array) bytes += part->array->cache_bytes;
  return bytes;
}

/* Uses fewer threads if their scratch would break the rank's memory limit. Results are the same. */
static int affordable_threads(const gs_plan *plan, int wanted) {
  double room = (double)gs_max(RANK_BYTES - gs_host_buffer_bytes(plan), MIN_SCRATCH_BYTES);
  if (plan->job->cpu_thread_scratch * wanted <= room) return wanted;
  int threads = (int)gs_max((int64_t)(room / plan->job->cpu_thread_scratch), 1);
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

/* The GPU memory that the operands take. */
typedef struct operand_bytes {
  int64_t indexed, others;
  int64_t entry; /* of the rows that one entry indexes */
} operand_bytes;

static operand_bytes device_operand_bytes(const gs_job *job) {
  operand_bytes bytes = {0};
  for (const gs_operand *o = job->operands; o < job->operands + job->operand_count; o++) {
    int64_t row = gs_device_stride(o) * gs_type_size(o->type);
    *(o->index_part == GS_NO_PART ? &bytes.others : &bytes.indexed) += o->rows * row;
    if (o->index_part != GS_NO_PART) bytes.entry += row;
  }
  return bytes;
}

static int64_t scratch_bytes(const gs_plan *plan) {
  return GS_DEVICE_SCRATCH_BYTES + plan->job->extra_device_scratch + plan->input_bytes +
         gs_result_bytes(plan->job->datasets, plan->job->dataset_count);
}

int64_t gs_unstaged_device_bytes(const gs_plan *plan) {
  operand_bytes bytes = device_operand_bytes(plan->job);
  return bytes.indexed + bytes.others + gs_slot_bytes(plan) + scratch_bytes(plan);
}

/* The GPU memory that is set aside for each worker's scratch. Small calls stay far below the
 * library's bound, and a solve can do with less, so all of it is at most half of `allowance`. */
static int64_t scratch_share(const gs_plan *plan, int64_t allowance, int workers) {
  return gs_min(scratch_bytes(plan), allowance / 2 / workers);
}

/* Half of a share that falls short is left for what a solve needs besides its matrices. */
static int64_t solve_scratch(const gs_plan *plan, int64_t allowance, int workers) {
  int64_t share = scratch_share(plan, allowance, workers);
  return share < scratch_bytes(plan) ? gs_max(share / 2, 1) : 0;
}

/* The GPU memory that is left for the rows of indexed operands. */
static int64_t room_for_rows(const gs_plan *plan, int64_t allowance, int workers) {
  return allowance - workers * scratch_share(plan, allowance, workers) -
         workers * gs_slot_bytes(plan) - device_operand_bytes(plan->job).others;
}

/* Chooses the most workers whose staging buffers each hold the longest list. */
static gsyrk_status fit_staging(const gs_plan *plan, int64_t allowance, gs_budget *budget,
                                gs_error *error) {
  operand_bytes bytes = device_operand_bytes(plan->job);
  int64_t entry = gs_max(bytes.entry, 1);
  int64_t longest = gs_max(gs_min(plan->job->length, plan->max_entries), 1);
  int64_t wanted = gs_max(gs_min(plan->max_entries, STAGING_BYTES / entry), longest);
  for (budget->workers = GS_MAX_WORKERS; budget->workers > 0; budget->workers--) {
    int64_t room = room_for_rows(plan, allowance, budget->workers) / budget->workers;
    budget->staged_entries = gs_min(wanted, room / entry);
    if (budget->staged_entries >= longest) return GSYRK_OK;
  }
  int64_t least = gs_slot_bytes(plan) + bytes.others + gs_min(longest * entry, bytes.indexed);
  least += gs_min(scratch_bytes(plan), least);
  return GS_FAIL(error, GSYRK_INVALID,
                 "this job needs %" PRId64 "K of GPU memory for one block and what a batch reads, "
                 "and rank %d may use %" PRId64 "K; raise --device-memory, or use --device cpu",
                 gs_ceil_div(least + 1, 1024), gs_world.rank, allowance / 1024);
}

gsyrk_status gs_budget_make(const gs_plan *plan, const gs_placement *placement, gs_budget *budget,
                            gs_error *error) {
  int threads = placement->config.threads;
  /* Most cores are needed to compute on the CPU, or to stage. */
  *budget = (gs_budget){.workers = 1, .threads = threads, .read_threads = threads / 4};
  if (!placement->device) {
    budget->threads = affordable_threads(plan, budget->threads);
    return GSYRK_OK;
  }
  int64_t allowance = 0;
  GS_TRY(gs_agree(gs_placement_device_memory(placement, &allowance, error), error));
  int64_t indexed = device_operand_bytes(plan->job).indexed;
  if (room_for_rows(plan, allowance, GS_MAX_WORKERS) >= indexed) budget->workers = GS_MAX_WORKERS;
  budget->staged = gs_allreduce_max(room_for_rows(plan, allowance, 1) < indexed);
  if (budget->staged) GS_TRY(gs_agree(fit_staging(plan, allowance, budget, error), error));
  budget->solve_scratch = solve_scratch(plan, allowance, budget->workers);
  if (!budget->staged) {
    /* A worker keeps a core busy while it waits for the GPU, and so does writing the output. */
    budget->read_threads = threads - budget->workers - 2;
    return GSYRK_OK;
  }
  const gs_job *job = plan->job;
  for (const gs_operand *o = job->operands; o < job->operands + job->operand_count; o++)
    if (o->index_part != GS_NO_PART)
      gs_say(GS_NOTE,
             "the GPU's memory cannot hold --%s, so each block's part of it is staged from "
             "the host",
             o->name);
  return GSYRK_OK;
}
