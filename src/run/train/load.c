/* Broadcasts factors from rank 0 in pieces, and writes them into the trainers. */
#include "run/train/load.h"

#include <stdlib.h>

#include "kernels/problem.h"
#include "run/ranks/world.h"

enum { PIECE_VALUES = 2 << 20 };

static gsyrk_status load_array(gs_als_trainer *trainer, gs_als_array array, gs_row_supplier *supply,
                               void *state, float *values, gs_error *error) {
  const gs_als_setup *setup = gs_als_setup_of(trainer);
  int64_t columns = array.biases ? 1 : setup->settings.dim, end = setup->facts.rows[array.side];
  for (gs_als_range rows = {0, 0}; rows.begin < end; rows.begin = rows.end) {
    rows.end = gs_min(rows.begin + PIECE_VALUES / columns, end);
    GS_TRY(
        gs_agree(gs_world.rank == 0 ? supply(state, array, rows, values, error) : GSYRK_OK, error));
    gs_broadcast(values, (rows.end - rows.begin) * columns * (int64_t)sizeof *values,
                 MPI_COMM_WORLD);
    GS_TRY(gs_agree(gs_als_write(trainer, array, rows, values, error), error));
  }
  return GSYRK_OK;
}

gsyrk_status gs_load_copy(gs_als_trainer *trainer, gs_als_copy copy, gs_row_supplier *supply,
                          void *state, gs_error *error) {
  float *values = gs_allocate_all(PIECE_VALUES, sizeof *values, error);
  if (!values) return GSYRK_NO_MEMORY;
  gs_als_array arrays[GS_MAX_COPY_ARRAYS];
  int count = gs_arrays_of_copy(&gs_als_setup_of(trainer)->settings, copy, arrays);
  gsyrk_status status = GSYRK_OK;
  for (int a = 0; a < count && status == GSYRK_OK; a++)
    status = load_array(trainer, arrays[a], supply, state, values, error);
  free(values);
  return status;
}
