/* Writing all of one batch's results from its spectrum. */
#pragma once

#include "kernels/cpu/eigh/power.h"

static bool write_results(const gs_batch *batch, const gs_spectrum *spectrum,
                          const gsyrk_eigh_results *to, void *memory, int64_t *overflows) {
  int64_t side = gs_side(batch->problem), used = gs_used_side(batch);
  int16_t places[GSYRK_MAX_EIGH_SIDE], order[GSYRK_MAX_EIGH_SIDE];
  matrix scratch = {memory, gs_row_stride(side)};
  writer w = {.batch = batch,
              .spectrum = spectrum,
              .to = to,
              .type = batch->problem->out_type,
              .side = side,
              .used = used,
              .places = places,
              .values = take_rows(&scratch, 1).values};
  find_places(batch, side, places);
  for (int64_t pair = 0; pair < side; pair++) /* adding 0 turns -0 into 0 */
    w.values[pair] =
        pair < used ? ((const real *)spectrum->values)[pair * spectrum->pair_step] + 0 : 0;
  find_order(w.values, side, order);
  for (int64_t at = 0; at < side; at++) scratch.values[at] = w.values[order[at]];
  write_rows(&w, scratch, 0, 1, side, to->values);
  if (to->vectors) write_vectors(&w, order + to->first_vector, to->vector_count, scratch);
  bool has_power = !to->power || write_power(&w, scratch);
  *overflows += w.overflows;
  return has_power;
}
