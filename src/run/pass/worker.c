/* Computes one block: uploads its inputs, calls the library, and downloads its results. The rows of
 * an operand that the GPU cannot hold are staged: gathered on the host, and uploaded too. */
#include "run/pass/worker.h"

#include <assert.h>
#include <string.h>

#include "kernels/problem.h"
#include "run/ranks/host_memory.h"

static gsyrk_status allocate(gs_pass_worker *worker, int64_t bytes, void **memory,
                             gs_error *error) {
  return worker->device->allocate(GS_DEVICE_MEMORY, gs_max(bytes, 1), memory, error);
}

static int64_t device_row_bytes(const gs_operand *operand) {
  return gs_device_stride(operand) * gs_type_size(operand->type);
}

static gsyrk_status allocate_staging(const gs_pass *pass, gs_pass_worker *worker, gs_error *error) {
  assert(!pass->source.is_resident); /* the host must be able to read the indices */
  worker->staged_entries = pass->budget->staged_entries;
  /* Half of the rank's cores are left to write and to sync. */
  worker->gather_threads = (int)gs_max(pass->budget->threads / pass->budget->workers / 2, 1);
  for (int o = 0; o < worker->job->operand_count; o++) {
    if (worker->operands[o].device) continue;
    int64_t bytes = worker->staged_entries * device_row_bytes(&worker->job->operands[o]);
    GS_TRY(allocate(worker, bytes, &worker->staged[o], error));
    GS_TRY(gs_buffer_allocate(worker->device, bytes, &worker->gathered[o], error));
  }
  return GSYRK_OK;
}

gsyrk_status gs_pass_worker_open(const gs_pass *pass, int number, gs_pass_worker *worker,
                                 gs_error *error) {
  const gs_placement *placement = &pass->resources->placement;
  const gs_plan *plan = pass->plan;
  *worker = (gs_pass_worker){.job = plan->job,
                             .device = placement->device,
                             .ordinal = placement->config.ordinal,
                             .results_are_resident = pass->sink.locate != NULL};
  for (int o = 0; o < plan->job->operand_count; o++) worker->operands[o] = pass->operands[o];
  gs_context_limits limits = {pass->budget->threads, pass->budget->solve_scratch};
  GS_TRY(gs_resources_context(pass->resources, number, limits, &worker->context, error));
  if (!worker->device) return GSYRK_OK;
  if (!pass->source.is_resident)
    GS_TRY(allocate(worker, plan->input_bytes, &worker->device_inputs, error));
  if (!worker->results_are_resident)
    GS_TRY(allocate(worker, plan->result_bytes, &worker->device_results, error));
  return pass->budget->staged ? allocate_staging(pass, worker, error) : GSYRK_OK;
}

static void release(gs_pass_worker *worker, void *memory) {
  if (memory) worker->device->release(GS_DEVICE_MEMORY, memory);
}

void gs_pass_worker_close(gs_pass_worker *worker) {
  /* After a failure, the stream may still hold work that uses the buffers. */
  if (worker->context.stream) worker->device->stream_wait(worker->context.stream, &(gs_error){0});
  for (int o = 0; o < GS_MAX_OPERANDS; o++) {
    release(worker, worker->staged[o]);
    gs_buffer_free(worker->device, worker->gathered[o]);
  }
  release(worker, worker->device_inputs);
  release(worker, worker->device_results);
}

static gsyrk_status copy(gs_pass_worker *worker, void *to, const void *from, int64_t bytes,
                         gs_error *error) {
  return bytes ? worker->device->copy(to, from, bytes, worker->context.stream, error) : GSYRK_OK;
}

/* The entries in the slot's block that come before one of its batches. */
static int64_t entries_before(const gs_job *job, const gs_slot *slot, int64_t batch) {
  if (job->offsets == GS_NO_PART) return batch * job->length;
  return ((const int64_t *)((const char *)slot->inputs + slot->block.start[job->offsets]))[batch];
}

/* Operands may share their indices, as the source and the response do. */
static bool is_last_with_its_indices(const gs_job *job, int o) {
  for (int later = o + 1; later < job->operand_count; later++)
    if (job->operands[later].index_part == job->operands[o].index_part) return false;
  return true;
}

/* Copies the row of each entry into the pinned buffer. With `renumber`, it then points the entry's
 * index at the copy. */
static void gather(const gs_pass_worker *worker, int o, void *indices, int64_t entries,
                   bool renumber) {
  const gs_operand *operand = &worker->job->operands[o];
  bool wide = worker->job->parts[operand->index_part].type == GSYRK_I64;
  int64_t bytes = operand->columns * gs_type_size(operand->type);
  int64_t stride = device_row_bytes(operand);
  const char *rows = worker->operands[o].data;
  char *copies = worker->gathered[o];
#pragma omp parallel for num_threads(worker->gather_threads)
  for (int64_t e = 0; e < entries; e++) {
    int64_t row = wide ? ((int64_t *)indices)[e] : ((int32_t *)indices)[e];
    if (row < 0) continue;
    memcpy(copies + e * stride, rows + row * bytes, (size_t)bytes);
    if (!renumber) continue;
    if (wide)
      ((int64_t *)indices)[e] = e;
    else
      ((int32_t *)indices)[e] = (int32_t)e;
  }
}

/* Shortens the call to the batches whose rows fit the staging buffers, and uploads those rows and
 * their new indices. */
static gsyrk_status stage(gs_pass_worker *worker, gs_slot *slot, gs_call *call, gs_error *error) {
  const gs_job *job = worker->job;
  int64_t first = entries_before(job, slot, call->first);
  int64_t batches = 1;
  while (batches < call->batches &&
         entries_before(job, slot, call->first + batches + 1) <= first + worker->staged_entries)
    batches++;
  call->batches = batches;
  int64_t entries = entries_before(job, slot, call->first + batches) - first;
  /* The previous upload must have ended before its pinned buffers are overwritten. */
  GS_TRY(worker->device->stream_wait(worker->context.stream, error));
  for (int o = 0; o < job->operand_count; o++) {
    if (!worker->staged[o]) continue;
    const gs_operand *operand = &job->operands[o];
    int64_t index_size = gs_type_size(job->parts[operand->index_part].type);
    int64_t at = slot->block.start[operand->index_part] + first * index_size;
    char *indices = (char *)slot->inputs + at;
    bool renumber = is_last_with_its_indices(job, o);
    gather(worker, o, indices, entries, renumber);
    if (renumber)
      GS_TRY(
          copy(worker, (char *)worker->device_inputs + at, indices, entries * index_size, error));
    GS_TRY(copy(worker, worker->staged[o], worker->gathered[o], entries * device_row_bytes(operand),
                error));
    call->operands[o] =
        (gs_operand_rows){worker->staged[o], worker->staged_entries, gs_device_stride(operand)};
  }
  return GSYRK_OK;
}

/* Makes one library call for the block, or several if it is staged. `inputs` and `results` are in
 * the memory of the device that computes. */
static gsyrk_status call_library(gs_pass_worker *worker, gs_slot *slot, const void *inputs,
                                 void *const *results, gs_error *error) {
  const gs_job *job = worker->job;
  gs_call call = {.block = &slot->block, .inputs = inputs};
  for (int o = 0; o < job->operand_count; o++) {
    const gs_resident_array *operand = &worker->operands[o];
    call.operands[o] = (gs_operand_rows){operand->data, operand->rows, operand->stride};
  }
  for (; call.first < slot->block.batches; call.first += call.batches) {
    call.batches = slot->block.batches - call.first;
    if (worker->device && worker->staged_entries) GS_TRY(stage(worker, slot, &call, error));
    for (int d = 0; d < job->dataset_count; d++)
      call.results[d] = (char *)results[d] + call.first * gs_batch_bytes(&job->datasets[d]);
    GS_TRY(gs_library_status(job->compute(job, worker->context.library, &call), error));
  }
  return GSYRK_OK;
}

/* Enqueues the block on the GPU, with the copies that a source or a sink on the host needs. */
static gsyrk_status enqueue_on_gpu(gs_pass_worker *worker, gs_slot *slot, gs_error *error) {
  const gs_job *job = worker->job;
  const gs_block *block = &slot->block;
  GS_TRY(worker->device->select(worker->ordinal, error)); /* each thread has its own current GPU */
  const void *inputs = slot->inputs;
  if (worker->device_inputs) {
    inputs = worker->device_inputs;
    GS_TRY(copy(worker, worker->device_inputs, slot->inputs, block->bytes, error));
  }
  if (!worker->device_results) return call_library(worker, slot, inputs, slot->results, error);
  void *results[GS_MAX_OUTPUTS];
  gs_results_place(job->datasets, job->dataset_count, block->batches, worker->device_results,
                   results);
  GS_TRY(call_library(worker, slot, inputs, results, error));
  for (int d = 0; d < job->dataset_count; d++)
    GS_TRY(copy(worker, slot->results[d], results[d],
                block->batches * gs_batch_bytes(&job->datasets[d]), error));
  return GSYRK_OK;
}

gsyrk_status gs_pass_worker_compute(gs_pass_worker *worker, gs_slot *slot, gs_error *error) {
  const gs_job *job = worker->job;
  GS_TRY(worker->device ? enqueue_on_gpu(worker, slot, error)
                        : call_library(worker, slot, slot->inputs, slot->results, error));
  gsyrk_counts counts = {.size = sizeof counts};
  GS_TRY(gs_library_status(gsyrk_synchronize(worker->context.library, &counts), error));
  slot->mark.warnings = (gs_warnings){counts.overflows, counts.undefined_means,
                                      counts.failed_solves, counts.nonfinite_solves};
  if (worker->results_are_resident) return GSYRK_OK;
  gs_call on_host = {.block = &slot->block, .inputs = slot->inputs, .batches = slot->block.batches};
  memcpy(on_host.results, slot->results, sizeof on_host.results);
  if (job->rearrange) GS_TRY(job->rearrange(job, &on_host, error));
  slot->mark.checksum =
      gs_checksum(job->datasets, job->dataset_count, slot->results, slot->block.batches);
  return GSYRK_OK;
}
