/* Sizes that are refused from shapes alone, before anything is allocated. They are multiplied as
 * doubles, which cannot overflow. */
#include <inttypes.h>
#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "io/input/refuse.h"
#include "io/input/state.h"
#include "kernels/problem.h"

#define GIB 0x1p30
#define LARGEST_OUTPUT_BYTES 0x1p62

/* One is being read, one computed and one written. */
enum { BATCHES_IN_MEMORY = 3 };

static double memory_bytes(const gs_input *input) {
  if (input->options.memory) return (double)input->options.memory;
  struct rlimit cap;
  getrlimit(RLIMIT_AS, &cap);
  return fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
              (double)cap.rlim_cur);
}

static gsyrk_status check_side(const gs_input *input, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  int64_t limit = input->options.max_side ? input->options.max_side : GSYRK_MAX_GRAM_SIDE;
  if (gs_side(p) <= limit) return GSYRK_OK;
  if (p->form == GSYRK_INNER)
    return GS_REFUSE(error, input->arrays[GS_INDICES].place.label,
                     "lists of %" PRId64
                     " entries give inner matrices of that side, past the limit of %" PRId64
                     "; use shorter lists or --form outer",
                     p->length, limit);
  return GS_REFUSE(error, input->arrays[GS_SOURCE].place.label,
                   "vectors of length %" PRId64
                   " give matrices of that side, past the limit of %" PRId64
                   "; use --dim or --form inner%s",
                   p->dim, limit, p->vectors <= limit ? ", unless the source " GS_TRANSPOSED : "");
}

static gsyrk_status check_memory(const gs_input *input, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  double memory = memory_bytes(input);
  double source = (double)p->vectors * (double)p->dim * (double)gs_type_size(p->source_type);
  if (source > memory)
    return GS_REFUSE(
        error, input->arrays[GS_SOURCE].place.label,
        "needs %.4g GiB, past the limit of the node's memory, %.4g GiB; use a larger node, "
        "a smaller type or --dim",
        source / GIB, memory / GIB);
  double lists = BATCHES_IN_MEMORY * (double)gs_input_layout(input, 1, p->length).bytes;
  if (p->batches > 0 && lists > memory)
    return GS_REFUSE(error, input->arrays[GS_INDICES].place.label,
                     "lists of %" PRId64
                     " entries need %.4g GiB, past the limit of the node's memory, "
                     "%.4g GiB; split them",
                     p->length, lists / GIB, memory / GIB);
  return GSYRK_OK;
}

gsyrk_status gs_input_check_limits(const gs_input *input, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  GS_TRY(check_side(input, error));
  GS_TRY(check_memory(input, error));
  double output = (double)p->batches * (double)(gs_matrix_values(p) * gs_type_size(p->out_type));
  if (output > LARGEST_OUTPUT_BYTES)
    return GS_REFUSE(error, input->arrays[GS_INDICES].place.label,
                     "%" PRId64
                     " batches give %.3g bytes of output, past the limit of 2^62; check its shape",
                     p->batches, output);
  return GSYRK_OK;
}

gsyrk_status gs_input_set_longest(gs_input *input, int64_t longest, gs_error *error) {
  if (gs_input_has(input, GS_OFFSETS)) input->problem.length = longest;
  return gs_input_check_limits(input, error);
}
