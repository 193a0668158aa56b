/* Refuses a job on lists that is too large for the library or for the node's memory. Sizes are
 * multiplied as doubles, which cannot overflow. */
#include "io/problem/gram/limits.h"

#include <inttypes.h>

#include "io/array/message.h"
#include "io/problem/gram/sets.h"
#include "io/problem/limits.h"
#include "kernels/problem.h"

static gsyrk_status check_side(const gs_gram_input *input, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  int64_t limit = input->options.max_side ? input->options.max_side : GSYRK_MAX_GRAM_SIDE;
  if (gs_side(p) <= limit) return GSYRK_OK;
  if (p->form == GSYRK_INNER)
    return GS_REFUSE(error, input->set.arrays[GS_INDICES].name.label,
                     "lists of %" PRId64
                     " entries give inner matrices of that side, past the limit of %" PRId64
                     "; use shorter lists or --form outer",
                     p->length, limit);
  bool fits_transposed = p->vectors <= limit;
  return GS_REFUSE(error, input->set.arrays[GS_SOURCE].name.label,
                   "vectors of length %" PRId64
                   " give matrices of that side, past the limit of %" PRId64
                   "; use --dim or --form inner%s%s",
                   p->dim, limit, fits_transposed ? ", unless the source " : "",
                   fits_transposed ? gs_transposed_source_advice(input).text : "");
}

static gsyrk_status check_memory(const gs_gram_input *input, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  double memory = input->options.memory ? (double)input->options.memory : gs_node_memory();
  double source = (double)p->vectors * (double)p->dim * (double)gs_type_size(p->source_type);
  if (source > memory)
    return GS_REFUSE(
        error, input->set.arrays[GS_SOURCE].name.label,
        "needs %.4g GiB, past the limit of the node's memory, %.4g GiB; use a larger node, "
        "a smaller type or --dim",
        source / GS_GIB, memory / GS_GIB);
  const gs_array *response = &input->set.arrays[GS_RESPONSE];
  double responses = (double)response->shape.values * (double)gs_type_size(gs_real_type(p));
  if (source + responses > memory)
    return GS_REFUSE(error, response->name.label,
                     "needs %.4g GiB with the source, past the limit of the node's memory, %.4g "
                     "GiB; use a larger node, or fewer columns in each job",
                     (source + responses) / GS_GIB, memory / GS_GIB);
  double applied = GS_BATCHES_IN_MEMORY * 2 * (double)input->set.arrays[GS_APPLY].columns *
                   (double)gs_type_size(gs_real_type(p));
  if (p->batches > 0 && applied > memory)
    return GS_REFUSE(error, input->set.arrays[GS_APPLY].name.label,
                     "its rows and their results need %.4g GiB, past the limit of the node's "
                     "memory, %.4g GiB; use fewer rows in each job",
                     applied / GS_GIB, memory / GS_GIB);
  gs_block longest = {.batches = 1, .entries = p->length};
  gs_gram_input_lay_out(input, &longest);
  double lists = GS_BATCHES_IN_MEMORY * (double)longest.bytes;
  if (p->batches > 0 && lists > memory)
    return GS_REFUSE(error, input->set.arrays[GS_INDICES].name.label,
                     "lists of %" PRId64
                     " entries need %.4g GiB, past the limit of the node's memory, "
                     "%.4g GiB; split them",
                     p->length, lists / GS_GIB, memory / GS_GIB);
  return GSYRK_OK;
}

gsyrk_status gs_gram_check_limits(const gs_gram_input *input, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  GS_TRY(check_side(input, error));
  GS_TRY(check_memory(input, error));
  int64_t bytes = gs_matrix_values(p) * gs_type_size(p->out_type);
  /* With ragged lists, `bytes` may be 0 only because their length is not known yet. Their number
   * needs no limit, since the file holds an offset for each. */
  if (bytes == 0 && gs_gram_input_has(input, GS_OFFSETS)) return GSYRK_OK;
  return gs_check_output_bytes(input->set.arrays[GS_INDICES].name.label, p->batches, bytes, error);
}

gsyrk_status gs_gram_input_set_longest(gs_gram_input *input, int64_t longest, gs_error *error) {
  if (gs_gram_input_has(input, GS_OFFSETS)) input->problem.length = longest;
  GS_TRY(gs_gram_check_limits(input, error));
  return gs_gram_check_apply(input, error);
}
