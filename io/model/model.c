/* The names in a model file, and the checksum of its attributes. */
#include "io/model/model.h"

#include <stdio.h>
#include <string.h>
#include <xxhash.h>

const char *gs_figure_name(gs_figure figure) {
  static const char *const names[GS_FIGURES] = {"loss", "recall", "ndcg", "rmse"};
  return names[figure];
}

int gs_arrays_of_copy(const gs_als_settings *settings, gs_als_copy copy,
                      gs_als_array arrays[GS_MAX_COPY_ARRAYS]) {
  int count = 0;
  for (int a = 0; a < GS_MAX_COPY_ARRAYS; a++) {
    arrays[count] = (gs_als_array){copy, a % GS_SIDES, a / GS_SIDES};
    count += gs_als_is_state(settings, arrays[count]) && (copy != GS_BEST || settings->patience);
  }
  return count;
}

int64_t gs_model_bytes(const gs_als_settings *settings, const int64_t rows[GS_SIDES]) {
  int64_t values = 0;
  for (gs_als_copy copy = 0; copy < GS_COPIES; copy++) {
    gs_als_array arrays[GS_MAX_COPY_ARRAYS];
    for (int a = gs_arrays_of_copy(settings, copy, arrays) - 1; a >= 0; a--)
      values += rows[arrays[a].side] * (arrays[a].biases ? 1 : settings->dim);
  }
  return values * (int64_t)sizeof(float) + rows[GS_ITEMS] * (int64_t)sizeof(double);
}

gs_text gs_model_array_name(gs_als_copy result, gs_als_array array) {
  static const char *const names[GS_SIDES][2] = {{"users", "user_bias"}, {"items", "item_bias"}};
  static const char *const prefixes[GS_COPIES] = {
      [GS_LATEST] = GS_JOB_GROUP "/latest_", [GS_EARLIER] = GS_JOB_GROUP "/earlier_"};
  gs_text name;
  snprintf(name.text, sizeof name.text, "%s%s", array.copy == result ? "" : prefixes[array.copy],
           names[array.side][array.biases]);
  return name;
}

uint64_t gs_model_checksum(const gs_model *model) {
  uint64_t hash = gs_record_checksum(&model->record, XXH3_64bits(&model->epoch, sizeof(int64_t)));
  return XXH3_64bits_withSeed(model->state, strlen(model->state), hash);
}
