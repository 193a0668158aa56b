/* Ratings in the host's memory, and how their rows are divided among ranks. */
#pragma once

#include "als/settings.h"

/* The rows of one side from `begin` up to `end`. */
typedef struct gs_als_range {
  int64_t begin, end;
} gs_als_range;

/* The ratings of some rows of one side. A row's indices ascend, and none repeats. */
typedef struct gs_als_ratings {
  gs_als_range rows;
  const int64_t *offsets; /* one more than there are rows, from 0 */
  const int32_t *indices; /* rows of the other side */
  const float *values;
} gs_als_ratings;

/* Cuts `rows` rows into `parts` consecutive ranges, some perhaps empty, that take about the same
   time in a half step. `offsets` is [rows + 1]. Only dim, solver and block are read of settings. */
void gs_als_partition(const gs_als_settings *settings, const int64_t *offsets, int64_t rows,
                      int64_t parts, gs_als_range *ranges);

/* About the multiply-adds that a half step spends on so many rows with so many ratings in all. */
double gs_als_cost(const gs_als_settings *settings, int64_t rows, int64_t ratings);

static inline int64_t gs_als_row_count(gs_als_range rows) { return rows.end - rows.begin; }

static inline int64_t gs_als_rating_count(const gs_als_ratings *ratings) {
  return ratings->offsets[gs_als_row_count(ratings->rows)];
}
