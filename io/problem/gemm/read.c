/* Reads and checks gemm's pages (matrices), and the indices that pick a page for each batch. */
#include <inttypes.h>
#include <math.h>

#include "core/types.h"
#include "io/array/convert.h"
#include "io/array/message.h"
#include "io/problem/gemm/state.h"
#include "kernels/problem.h"

int64_t gs_gemm_input_pages_per_read(const gs_gemm_input *input, gs_gemm_role role, int64_t bytes) {
  const gs_stack *stack = &input->stacks[role];
  return gs_array_rows_per_read(&input->set.arrays[role],
                                stack->page_values * gs_type_size(stack->type), bytes);
}

static gsyrk_status read_integers(const gs_array *array, gs_selection pages, gsyrk_type type,
                                  void *values, gs_error *error) {
  gs_bad_value bad;
  GS_TRY(gs_array_read_integers(array, pages, type, values, &bad, error));
  if (bad.at < 0) return GSYRK_OK;
  return GS_REFUSE(
      error, array->name.label, "page %" PRId64 " holds %.0Lf, %s",
      pages.first + bad.at / pages.stride, bad.value,
      gs_is_missing(&array->encoding.missing, bad.value)
          ? "netCDF's mark of an unwritten value or R's NA, which integers cannot express; "
            "write it, or add --out-type f64 for NaN"
          : "but integers are multiplied as i32, which cannot hold that; save it as f64");
}

gsyrk_status gs_gemm_input_read(gs_gemm_input *input, gs_gemm_role role, int64_t first,
                                int64_t count, void *values, int64_t stride, gs_error *error) {
  const gs_array *array = &input->set.arrays[role];
  gs_selection pages = {first, count, array->columns, stride};
  gsyrk_type type = input->stacks[role].type;
  gsyrk_status status = gs_is_float(type) ? gs_array_read_floats(array, pages, type, values, error)
                                          : read_integers(array, pages, type, values, error);
  if (first + count == array->rows) gs_array_free_chunks(array);
  return gs_array_set_end_read(&input->set, status, error);
}

static gsyrk_status refuse_index(const gs_gemm_input *input, gs_gemm_role role, int64_t batch,
                                 long double value, gs_error *error) {
  const gs_array *indices = &input->set.arrays[role];
  gs_index_rule rule = gs_gemm_index_rule(input, role);
  gs_error_set(error, "%s: batch %" PRId64 ": index %s ", indices->name.label, batch,
               gs_number_text(value, indices->encoding.stored).text);
  if (value != truncl(value)) {
    GS_APPEND(error->text, "is not a whole number; save whole numbers");
    return GSYRK_INVALID;
  }
  GS_APPEND(error->text, "is out of range: %s has %" PRId64 " pages, counted from %d. ",
            input->set.arrays[gs_picked_by(role)].name.label, rule.count, rule.index_base);
  if (gs_fits_other_base(&rule, value))
    GS_APPEND(error->text, "If the indices count from %d, pass --index-base %d", !rule.index_base,
              !rule.index_base);
  else
    GS_APPEND(error->text, "Correct it");
  return GSYRK_INVALID;
}

static gsyrk_status read_indices(gs_gemm_input *input, gs_gemm_role role, int64_t first,
                                 int64_t count, void *indices, gs_index_counts *counts,
                                 gs_error *error) {
  const gs_array *array = &input->set.arrays[role];
  gs_index_rule rule = gs_gemm_index_rule(input, role);
  gs_bad_value bad;
  GS_TRY(gs_array_read_indices(array, &rule, first, count, indices, counts, &bad, error));
  if (bad.at >= 0) return refuse_index(input, role, first + bad.at, bad.value, error);
  gs_stored type = rule.type == GSYRK_I32 ? GS_I32 : GS_I64;
  for (int64_t at = 0; counts->padding && at < count; at++)
    if (gs_stored_value(type, indices, at) < 0)
      return GS_REFUSE(error, array->name.label,
                       "batch %" PRId64
                       ": the index is missing (a _FillValue or NA); give every batch a page",
                       first + at);
  return GSYRK_OK;
}

gsyrk_status gs_gemm_input_read_indices(gs_gemm_input *input, gs_gemm_role role, int64_t first,
                                        int64_t count, void *indices, gs_index_counts *counts,
                                        gs_error *error) {
  return gs_array_set_end_read(
      &input->set, read_indices(input, role, first, count, indices, counts, error), error);
}
