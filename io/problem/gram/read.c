/* Reads and checks the arrays that come in blocks: offsets, indices, and the values that go with
 * them. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "io/array/message.h"
#include "io/array/offsets.h"
#include "io/problem/gram/state.h"
#include "kernels/problem.h"

static gsyrk_status read_offsets(gs_gram_input *input, int64_t first, int64_t batches,
                                 int64_t *offsets, gs_error *error) {
  const gs_array *arrays = input->set.arrays;
  return gs_array_read_offsets(&arrays[GS_OFFSETS], &arrays[GS_INDICES], first, batches, offsets,
                               error);
}

gsyrk_status gs_gram_input_read_offsets(gs_gram_input *input, int64_t first, int64_t batches,
                                        int64_t *offsets, gs_error *error) {
  return gs_array_set_end_read(&input->set, read_offsets(input, first, batches, offsets, error),
                               error);
}

static int64_t part_bytes(const gs_gram_input *input, gs_gram_role role, const gs_block *block) {
  const gsyrk_problem *p = &input->problem;
  int64_t real = gs_type_size(gs_real_type(p));
  switch (role) {
  case GS_OFFSETS: return (block->batches + 1) * gs_type_size(GSYRK_I64);
  case GS_INDICES: return block->entries * gs_type_size(p->index_type);
  case GS_CENTERS: return block->batches * p->dim * gs_type_size(p->center_type);
  case GS_RIDGES: return block->batches * real;
  case GS_APPLY: return block->batches * input->set.arrays[role].columns * real;
  default: return block->entries * real;
  }
}

void gs_gram_input_lay_out(const gs_gram_input *input, gs_block *block) {
  block->bytes = 0;
  for (gs_gram_role role = GS_OFFSETS; role < GS_GRAM_ROLES; role++)
    if (gs_gram_input_has(input, role))
      gs_block_append(block, role, part_bytes(input, role, block));
}

static void explain_range(const gs_gram_input *input, long double value, gs_error *error) {
  const gs_index_rule *rule = &input->rule;
  const gs_array *source = &input->set.arrays[GS_SOURCE];
  gs_text shown = gs_number_text(value, GS_F64);
  GS_APPEND(error->text, "is out of range: %s has %" PRId64 " vectors, counted from %d. ",
            source->name.label, rule->count, rule->index_base);
  if (value >= rule->count + rule->index_base && value < source->columns + rule->index_base)
    GS_APPEND(error->text, "With shape %s the source %s. ", gs_shape_text(&source->shape).text,
              gs_transposed_source_advice(input).text);
  if (gs_fits_other_base(rule, value) && !gs_gram_input_is_sparse(input))
    GS_APPEND(error->text, "If the indices count from %d, pass --index-base %d. ",
              !rule->index_base, !rule->index_base);
  if (value == UINT64_MAX) shown = (gs_text){"-1"};
  if (fabsl(value) <= INT64_MAX || value == UINT64_MAX)
    GS_APPEND(error->text, "If it means \"no entry\", pass --pad %s", shown.text);
  else
    GS_APPEND(error->text, "Correct it");
}

/* `offsets` count from the start of the block, and are null unless the lists are ragged. */
static gsyrk_status refuse_index(const gs_gram_input *input, int64_t first, const int64_t *offsets,
                                 gs_bad_value bad, gs_error *error) {
  const gs_array *indices = &input->set.arrays[GS_INDICES];
  int64_t batch = offsets ? 0 : bad.at / indices->columns;
  while (offsets && offsets[batch + 1] <= bad.at) batch++;
  int64_t position = bad.at - (offsets ? offsets[batch] : batch * indices->columns);
  gs_error_set(error, "%s: batch %" PRId64 ", position %" PRId64 ": index %s ", indices->name.label,
               first + batch, position, gs_number_text(bad.value, indices->encoding.stored).text);
  if (bad.value == truncl(bad.value))
    explain_range(input, bad.value, error);
  else
    GS_APPEND(error->text, "is not a whole number; save whole numbers, with %s for \"no entry\"",
              gs_number_text(input->rule.pad, GS_F64).text);
  return GSYRK_INVALID;
}

static gsyrk_status read_ridges(const gs_gram_input *input, int64_t first, int64_t batches,
                                char *ridges, gs_error *error) {
  const gs_array *array = &input->set.arrays[GS_RIDGES];
  gsyrk_type real = gs_real_type(&input->problem);
  if (array->rows != 1)
    return gs_array_read_floats(array, gs_whole_rows(array, first, batches), real, ridges, error);
  GS_TRY(gs_array_read_floats(array, gs_whole_rows(array, 0, gs_min(batches, 1)), real, ridges,
                              error));
  for (int64_t at = 1; at < batches; at++)
    memcpy(ridges + at * gs_type_size(real), ridges, (size_t)gs_type_size(real));
  return GSYRK_OK;
}

/* A block's rows in the arrays that are shaped like the indices. Those have a row for each batch,
 * or if the lists are ragged, for each entry. */
typedef struct list_rows {
  int64_t first, rows;
} list_rows;

static gsyrk_status read_optional_parts(const gs_gram_input *input, const gs_block *block,
                                        list_rows lists, char *buffer, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  for (gs_gram_role role = GS_WEIGHTS; role <= GS_RHS; role++) {
    const gs_array *array = &input->set.arrays[role];
    if (gs_gram_input_has(input, role))
      GS_TRY(gs_array_read_floats(array, gs_whole_rows(array, lists.first, lists.rows),
                                  gs_real_type(p), buffer + block->start[role], error));
  }
  if (gs_gram_input_has(input, GS_CENTERS))
    GS_TRY(gs_array_read_floats(&input->set.arrays[GS_CENTERS],
                                (gs_selection){block->first, block->batches, p->dim, p->dim},
                                p->center_type, buffer + block->start[GS_CENTERS], error));
  if (!gs_gram_input_has(input, GS_RIDGES)) return GSYRK_OK;
  return read_ridges(input, block->first, block->batches, buffer + block->start[GS_RIDGES], error);
}

static gsyrk_status read_block(gs_gram_input *input, const gs_block *block, char *buffer,
                               gs_index_counts *counts, gs_error *error) {
  const gs_array *indices = &input->set.arrays[GS_INDICES];
  int64_t *offsets = NULL;
  list_rows lists = {block->first, block->batches};
  if (gs_gram_input_has(input, GS_OFFSETS)) {
    offsets = (int64_t *)(buffer + block->start[GS_OFFSETS]);
    GS_TRY(read_offsets(input, block->first, block->batches, offsets, error));
    lists = (list_rows){offsets[0], offsets[block->batches] - offsets[0]};
    if (lists.rows != block->entries)
      return GS_FAIL(error, GSYRK_FAILED,
                     "the offsets changed while the job ran, near batch %" PRId64, block->first);
    for (int64_t at = 0; at <= block->batches; at++) offsets[at] -= lists.first;
  }
  gs_bad_value bad;
  GS_TRY(gs_array_read_indices(indices, &input->rule, lists.first, lists.rows,
                               buffer + block->start[GS_INDICES], counts, &bad, error));
  if (bad.at >= 0) return refuse_index(input, block->first, offsets, bad, error);
  return read_optional_parts(input, block, lists, buffer, error);
}

gsyrk_status gs_gram_input_read_block(gs_gram_input *input, const gs_block *block, void *buffer,
                                      gs_index_counts *counts, gs_error *error) {
  return gs_array_set_end_read(&input->set, read_block(input, block, buffer, counts, error), error);
}

gsyrk_problem gs_gram_input_block_problem(const gs_gram_input *input, const gs_block *block,
                                          const void *buffer) {
  const void *at[GS_GRAM_ROLES] = {0};
  for (gs_gram_role role = GS_OFFSETS; role < GS_GRAM_ROLES; role++)
    if (gs_gram_input_has(input, role)) at[role] = (const char *)buffer + block->start[role];
  gsyrk_problem problem = input->problem;
  problem.batches = block->batches;
  problem.entries = block->entries;
  problem.offsets = at[GS_OFFSETS];
  problem.indices = at[GS_INDICES];
  problem.weights = at[GS_WEIGHTS];
  problem.rhs = at[GS_RHS];
  problem.centers = at[GS_CENTERS];
  problem.ridges = at[GS_RIDGES];
  return problem;
}
