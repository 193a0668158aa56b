#pragma once

#include "cpu/common/batch.h"
#include "kernels/cpu/solve/kernels.h"

/* Writes the results of one batch whose solve is not plain. `x` is scratch of GS_RESPONSE_ROWS
   rows, and `system` of gs_system_rows. Returns false if the batch must be flagged, and has then
   counted it if it is not finite. */
bool gs_solve_further(const gs_solve_kernels *kernels, const gs_open_batch *open,
                      const gsyrk_solve_results *to, void *x, void *system);
