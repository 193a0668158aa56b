/* Loads the arrays that every rank needs whole: rank 0 reads and hashes them, and broadcasts
 * them. */
#include "run/pass/operands.h"

#include <math.h>
#include <string.h>
#include <xxhash.h>

#include "core/types.h"
#include "kernels/problem.h"
#include "run/ranks/clock.h"

typedef struct operand_reader {
  gs_job *job;
  int index;
  int64_t stride;
  XXH3_state_t *hash;
  double seconds;
} operand_reader;

static gsyrk_status read_and_hash(void *state, int64_t first, int64_t rows, void *buffer,
                                  gs_error *error) {
  operand_reader *reader = state;
  gs_job *job = reader->job;
  const gs_operand *operand = &job->operands[reader->index];
  double began = gs_now();
  GS_TRY(
      job->methods->read_operand(job, reader->index, first, rows, buffer, reader->stride, error));
  if (first + rows == operand->rows)
    GS_TRY(gs_array_set_check_whole(job->inputs, operand->array, error));
  /* The hash leaves out the padding of rows. Rows without any are hashed in one call. */
  int64_t size = gs_type_size(operand->type);
  int64_t step = reader->stride == operand->columns ? rows : 1;
  for (int64_t row = 0; row < rows; row += step)
    XXH3_64bits_update(reader->hash, (char *)buffer + row * reader->stride * size,
                       (size_t)(step * operand->columns * size));
  reader->seconds += gs_now() - began;
  return GSYRK_OK;
}

static gsyrk_status read_operand(gs_job *job, int o, gs_resources *resources, gs_operands *operands,
                                 gs_error *error) {
  const gs_resident_array *array = &operands->arrays[o];
  operand_reader reader = {job, o, array->stride, XXH3_createState(), 0};
  gsyrk_status status =
      gs_agree(reader.hash ? GSYRK_OK : GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory"), error);
  if (status == GSYRK_OK) {
    const char *type = gs_type_name(array->type);
    XXH3_64bits_reset(reader.hash);
    XXH3_64bits_update(reader.hash, type, strlen(type));
    status = gs_resident_load(resources, array, job->operands[o].rows_per_read, read_and_hash,
                              &reader, error);
    operands->hashes[o] = XXH3_64bits_digest(reader.hash);
  }
  XXH3_freeState(reader.hash);
  operands->read_seconds += reader.seconds;
  return status;
}

static gs_resident_array array_for(const gs_operand *operand, const gs_device_ops *device) {
  return (gs_resident_array){.device = device,
                             .type = operand->type,
                             .rows = operand->rows,
                             .stride = device ? gs_device_stride(operand) : operand->columns};
}

gsyrk_status gs_operands_hash(gs_job *job, gs_operands *operands, gs_error *error) {
  *operands = (gs_operands){.broadcast = "none"};
  for (int o = 0; o < job->operand_count; o++) {
    operands->arrays[o] = array_for(&job->operands[o], NULL);
    GS_TRY(read_operand(job, o, NULL, operands, error));
  }
  return GSYRK_OK;
}

gsyrk_status gs_operands_load(gs_job *job, gs_resources *resources, bool staged,
                              gs_operands *operands, gs_error *error) {
  double began = gs_now();
  bool between_ranks = gs_world.ranks > 1 && job->operand_count > 0;
  *operands = (gs_operands){.broadcast = between_ranks ? "mpi" : "none"};
  bool any_on_gpu = false;
  for (int o = 0; o < job->operand_count; o++) {
    bool on_host = !resources || (staged && job->operands[o].index_part != GS_NO_PART);
    operands->arrays[o] =
        array_for(&job->operands[o], on_host ? NULL : resources->placement.device);
    any_on_gpu = any_on_gpu || operands->arrays[o].device;
    GS_TRY(gs_resident_allocate(&operands->arrays[o], error));
  }
  gsyrk_status status = GSYRK_OK;
  for (int o = 0; o < job->operand_count && status == GSYRK_OK; o++)
    status = read_operand(job, o, resources, operands, error);
  if (any_on_gpu && !staged && resources->gpu_comm.uses_nccl) operands->broadcast = "nccl";
  /* The time that the other ranks wait for rank 0 to read does not count as broadcast. */
  double reading = operands->read_seconds;
  gs_broadcast(&reading, sizeof reading, MPI_COMM_WORLD);
  if (between_ranks || any_on_gpu)
    operands->broadcast_seconds = fmax(gs_now() - began - reading, 0);
  return status;
}

void gs_operands_free(gs_operands *operands) {
  for (int o = 0; o < GS_MAX_OPERANDS; o++) gs_resident_free(&operands->arrays[o]);
}
