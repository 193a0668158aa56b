/* Collects the reference's rows into a whole matrix, for the checks that factorise or decompose it.
 */
#include "verify/matrix.h"

#include <math.h>
#include <stdlib.h>

gsyrk_status gs_exact_matrix_load(gs_reference *batch, gs_exact_matrix *matrix, gs_error *error) {
  bool inner = batch->p.form == GSYRK_INNER;
  int64_t side = inner ? batch->count : batch->side;
  *matrix = (gs_exact_matrix){.batch = batch,
                              .side = side,
                              .places = calloc((size_t)side + 1, sizeof *matrix->places),
                              .g = calloc((size_t)(side * side + side + 1), sizeof *matrix->g),
                              .finite = true};
  if (!matrix->places || !matrix->g) return GS_NO_MEMORY_TO_RECOMPUTE(error);
  matrix->scales = matrix->g + side * side;
  for (int64_t place = 0, row = 0; row < side; place++) {
    if (inner && !gs_is_present(batch, place)) continue;
    const gs_exact *elements = NULL;
    GS_TRY(gs_reference_row(batch, place, &elements, error));
    matrix->places[row] = place;
    matrix->scales[row] = batch->scales[place];
    for (int64_t column = 0; column <= row; column++) {
      gs_exact element = elements[matrix->places[column]];
      matrix->g[row * side + column] = matrix->g[column * side + row] = element;
      matrix->finite = matrix->finite && isfinite(element);
    }
    row++;
  }
  return GSYRK_OK;
}

void gs_exact_matrix_free(gs_exact_matrix *matrix) {
  free(matrix->places);
  free(matrix->g);
}

bool gs_is_computed(const gs_reference *batch, int64_t place) {
  return batch->p.form == GSYRK_INNER ? gs_is_present(batch, place) : batch->count > 0;
}

bool gs_has_its_zeros(const gs_reference *batch, const void *result, int64_t rows, bool square) {
  gsyrk_type type = batch->p.out_type;
  for (int64_t row = 0; result && row < rows; row++)
    for (int64_t place = 0; place < batch->side; place++) {
      gs_exact value = gs_value_at(result, type, row * batch->side + place);
      if (value != 0 && !gs_is_computed(batch, place)) return false;
      if (square && !isnan(value) && value != gs_value_at(result, type, place * batch->side + row))
        return false;
    }
  return true;
}
