/* Finds q in the shapes of the response, [K] or [K, q], and of --apply, [L, s] or [L, q, s]. */
#include "io/problem/gram/sets.h"

#include <inttypes.h>

#include "io/array/message.h"
#include "kernels/problem.h"

gsyrk_status gs_gram_view_response(gs_gram_input *input, gs_error *error) {
  gsyrk_problem *p = &input->problem;
  gs_array *array = &input->set.arrays[GS_RESPONSE];
  const gs_shape *shape = &array->shape;
  bool is_matrix = shape->axes == 2 && shape->extent[0] == p->vectors;
  p->responses = is_matrix ? shape->extent[1] : 1;
  if (!gs_array_view(array, p->vectors, p->responses))
    return GS_REFUSE(error, array->name.label,
                     "has shape %s, but --response needs a row for each vector of the source: "
                     "[%" PRId64 "] or [%" PRId64 ", q]; %s",
                     gs_shape_text(shape).text, p->vectors, p->vectors,
                     shape->axes == 2 && shape->extent[1] == p->vectors
                         ? gs_transposition_advice(array)
                         : "for a value with each index, use --rhs");
  if (p->responses >= 1 && p->responses <= GSYRK_MAX_RESPONSES) return GSYRK_OK;
  return GS_REFUSE(error, array->name.label,
                   "has shape %s, but --response takes from 1 to %d columns; %s",
                   gs_shape_text(shape).text, GSYRK_MAX_RESPONSES,
                   p->responses ? "split them among jobs" : "save at least one");
}

/* The q of --apply's shape. MATLAB drops the axis of a single batch. */
static int64_t applied_rows(const gs_gram_input *input) {
  const gs_shape *shape = &input->set.arrays[GS_APPLY].shape;
  if (shape->axes == 3) return shape->extent[1];
  return shape->axes == 2 && input->problem.batches == 1 ? shape->extent[0] : 1;
}

static gsyrk_status refuse_apply(const gs_gram_input *input, gs_error *error) {
  const gsyrk_problem *p = &input->problem;
  const gs_array *array = &input->set.arrays[GS_APPLY];
  gs_text side = {"s"};
  if (gs_side(p) > 0) side = gs_number_text((long double)gs_side(p), GS_F64);
  return GS_REFUSE(error, array->name.label,
                   "has shape %s, but --apply needs one or more rows for each batch, as long as "
                   "the side of G: [%" PRId64 ", %s] or [%" PRId64 ", q, %s]; %s",
                   gs_shape_text(&array->shape).text, p->batches, side.text, p->batches, side.text,
                   array->shape.axes == 3 && array->shape.extent[1] == gs_side(p)
                       ? gs_transposition_advice(array)
                       : "save it in that shape");
}

gsyrk_status gs_gram_check_apply(const gs_gram_input *input, gs_error *error) {
  bool fits = input->set.arrays[GS_APPLY].line == gs_side(&input->problem);
  return fits || !gs_gram_input_has(input, GS_APPLY) ? GSYRK_OK : refuse_apply(input, error);
}

gsyrk_status gs_gram_view_apply(gs_gram_input *input, gs_error *error) {
  gs_array *array = &input->set.arrays[GS_APPLY];
  const gs_shape *shape = &array->shape;
  int64_t rows = applied_rows(input), line = gs_side(&input->problem);
  if (input->problem.form == GSYRK_INNER && gs_gram_input_has(input, GS_OFFSETS))
    line = shape->axes ? shape->extent[shape->axes - 1] : 1;
  bool fits = rows >= 1 && rows <= INT32_MAX &&
              gs_array_view_pages(array, input->problem.batches, rows, line);
  return fits ? GSYRK_OK : refuse_apply(input, error);
}

gs_gram_sets gs_gram_input_sets(const gs_gram_input *input, gs_gram_role role) {
  const gs_array *array = &input->set.arrays[role];
  int64_t count = role == GS_APPLY ? applied_rows(input) : input->problem.responses;
  if (count > 1) return (gs_gram_sets){count, true};
  if (role == GS_APPLY) return (gs_gram_sets){1, array->shape.axes == 3};
  /* MATLAB and Octave have no array of one axis, so their vectors stand for one. */
  bool is_vector = array->origin == GS_MATLAB || array->origin == GS_OCTAVE;
  return (gs_gram_sets){1, !is_vector && array->shape.axes == 2 &&
                               array->shape.extent[0] == input->problem.vectors};
}
