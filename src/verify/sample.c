/* Gives gsyrk verify the rows of an operand that a sample needs, from memory or from the input. */
#include "verify/sample.h"

#include <stdlib.h>

#include "kernels/problem.h"

gsyrk_status gs_sample_operand(gs_sample *sample, int operand, int64_t first, int64_t rows,
                               const void **values, gs_error *error) {
  gs_job *job = sample->job;
  int64_t columns = job->operands[operand].columns;
  int64_t row_bytes = columns * gs_type_size(job->operands[operand].type);
  const char *loaded = sample->operands[operand].data;
  if (loaded) {
    *values = loaded + first * row_bytes;
    return GSYRK_OK;
  }
  void **copy = &sample->copies[operand];
  if (!*copy) *copy = malloc((size_t)(rows * row_bytes) + 1);
  if (!*copy) return GS_NO_MEMORY_TO_RECOMPUTE(error);
  *values = *copy;
  return job->methods->read_operand(job, operand, first, rows, *copy, columns, error);
}

void gs_sample_free(gs_sample *sample) {
  for (int o = 0; o < GS_MAX_OPERANDS; o++) free(sample->copies[o]);
}
