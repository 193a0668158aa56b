/* Reads the arrays that all batches share: the source, which is the table of vectors, the response,
 * and the base, a symmetric matrix that is added to each result. */
#include <inttypes.h>
#include <math.h>

#include "core/rules.h"
#include "io/array/message.h"
#include "io/problem/gram/state.h"
#include "kernels/problem.h"

int64_t gs_gram_input_rows_per_read(const gs_gram_input *input, gs_gram_role role, int64_t bytes) {
  const gsyrk_problem *p = &input->problem;
  int64_t row_bytes = role == GS_SOURCE ? gs_max(p->dim, 1) * gs_type_size(p->source_type)
                                        : p->responses * gs_type_size(gs_real_type(p));
  return gs_array_rows_per_read(&input->set.arrays[role], row_bytes, bytes);
}

gsyrk_status gs_gram_input_read_rows(gs_gram_input *input, gs_gram_role role, int64_t first,
                                     int64_t count, void *values, gs_error *error) {
  const gs_array *array = &input->set.arrays[role];
  gsyrk_status status = gs_array_read_floats(array, gs_whole_rows(array, first, count),
                                             gs_real_type(&input->problem), values, error);
  if (first + count == array->rows) gs_array_free_chunks(array);
  return gs_array_set_end_read(&input->set, status, error);
}

static gsyrk_status read_source(gs_gram_input *input, int64_t first, int64_t count, void *vectors,
                                int64_t stride, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  const gs_array *source = &input->set.arrays[GS_SOURCE];
  GS_TRY(gs_array_read_floats(source, (gs_selection){first, count, p->dim, stride}, p->source_type,
                              vectors, error));
  if (first + count == p->vectors) gs_array_free_chunks(source);
  return GSYRK_OK;
}

gsyrk_status gs_gram_input_read_source(gs_gram_input *input, int64_t first, int64_t count,
                                       void *vectors, int64_t stride, gs_error *error) {
  return gs_array_set_end_read(&input->set,
                               read_source(input, first, count, vectors, stride, error), error);
}

static double get(const void *values, gsyrk_type type, int64_t at) {
  return type == GSYRK_F64 ? ((const double *)values)[at] : ((const float *)values)[at];
}

static void set(void *values, gsyrk_type type, int64_t at, double value) {
  if (type == GSYRK_F64)
    ((double *)values)[at] = value;
  else
    ((float *)values)[at] = (float)value;
}

static gsyrk_status check_symmetry(const gs_array *array, gsyrk_type real, const void *base,
                                   gs_error *error) {
  gs_stored stored = array->encoding.stored, shown = real == GSYRK_F32 ? GS_F32 : GS_F64;
  gsyrk_type given_as = gs_stored_is_float(stored) ? gs_encoding_of(stored).float_type : GSYRK_I64;
  gs_asymmetry pair;
  if (!gs_find_asymmetry((gs_base_values){base, real, array->rows, given_as}, real, &pair))
    return GSYRK_OK;
  return GS_REFUSE(error, array->name.label,
                   "is not symmetric: [%" PRId64 ", %" PRId64 "] is %s, but [%" PRId64 ", %" PRId64
                   "] is %s; if that is noise, save (B + B.T) / 2",
                   pair.row, pair.column, gs_number_text(pair.lower, shown).text, pair.column,
                   pair.row, gs_number_text(pair.upper, shown).text);
}

/* Replaces mirrored values by their mean, so that a transposed base gives the same results. */
static void symmetrise(void *base, gsyrk_type real, int64_t side) {
  for (int64_t j = 0; j < side; j++) {
    for (int64_t k = 0; k < j; k++) {
      double lower = get(base, real, j * side + k), upper = get(base, real, k * side + j);
      if (lower == upper || isnan(lower)) continue;
      set(base, real, j * side + k, lower / 2 + upper / 2);
      set(base, real, k * side + j, lower / 2 + upper / 2);
    }
  }
}

static gsyrk_status read_base(gs_gram_input *input, void *base, gs_error *error) {
  const gs_array *array = &input->set.arrays[GS_BASE];
  gsyrk_type real = gs_real_type(&input->problem);
  GS_TRY(gs_array_read_floats(array, gs_whole_rows(array, 0, array->rows), real, base, error));
  gs_array_free_chunks(array);
  GS_TRY(check_symmetry(array, real, base, error));
  symmetrise(base, real, array->rows);
  return GSYRK_OK;
}

gsyrk_status gs_gram_input_read_base(gs_gram_input *input, void *base, gs_error *error) {
  return gs_array_set_end_read(&input->set, read_base(input, base, error), error);
}
