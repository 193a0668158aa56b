#include "als/share.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "als/exact_sum.h"

enum { ROWS_AT_ONCE = 256 }; /* that a thread takes */

typedef struct splitter {
  const gs_als_settings *settings;
  const gs_als_ratings *all;
  gs_als_side side;
  bool held_out; /* which of the ratings it takes */
} splitter;

/* Counts the ratings that it takes of a row, and copies them unless the arrays are null. */
static int64_t take_row(const splitter *s, int64_t row, int32_t *indices, float *values) {
  const gs_als_ratings *all = s->all;
  int64_t count = 0, own = all->rows.begin + row;
  for (int64_t at = all->offsets[row]; at < all->offsets[row + 1]; at++) {
    int64_t other = all->indices[at];
    bool held_out = s->side == GS_USERS ? gs_als_is_held_out(s->settings, own, other)
                                        : gs_als_is_held_out(s->settings, other, own);
    if (held_out != s->held_out) continue;
    if (indices) {
      indices[count] = all->indices[at];
      values[count] = all->values[at];
    }
    count++;
  }
  return count;
}

/* The three arrays share one allocation, which grows once the offsets are known. */
static gsyrk_status split(const splitter *s, int threads, gs_als_ratings *part, void **memory,
                          gs_error *error) {
  int64_t rows = gs_als_row_count(s->all->rows);
  size_t offset_bytes = (size_t)(rows + 1) * sizeof(int64_t);
  int64_t *offsets = *memory = calloc(1, offset_bytes);
  if (offsets) {
#pragma omp parallel for num_threads(threads) schedule(dynamic, ROWS_AT_ONCE)
    for (int64_t row = 0; row < rows; row++) offsets[row + 1] = take_row(s, row, NULL, NULL);
    for (int64_t row = 0; row < rows; row++) offsets[row + 1] += offsets[row];
    offsets = realloc(offsets, offset_bytes + offsets[rows] * (sizeof(int32_t) + sizeof(float)));
  }
  if (!offsets) return GS_FAIL(error, GSYRK_NO_MEMORY, "no memory to hold out ratings");
  *memory = offsets;
  int32_t *indices = (int32_t *)(offsets + rows + 1);
  float *values = (float *)(indices + offsets[rows]);
#pragma omp parallel for num_threads(threads) schedule(dynamic, ROWS_AT_ONCE)
  for (int64_t row = 0; row < rows; row++)
    take_row(s, row, indices + offsets[row], values + offsets[row]);
  *part = (gs_als_ratings){s->all->rows, offsets, indices, values};
  return GSYRK_OK;
}

static gsyrk_status hold_out(const gs_als_settings *settings, const gs_als_ratings given[GS_SIDES],
                             int threads, gs_als_share *share, gs_error *error) {
  for (int side = 0; side < GS_SIDES; side++)
    GS_TRY(split(&(splitter){settings, &given[side], side, false}, threads, &share->training[side],
                 &share->owned[side], error));
  return split(&(splitter){settings, &given[GS_USERS], GS_USERS, true}, threads, &share->held_out,
               &share->owned[GS_SIDES], error);
}

static gsyrk_status check_finite(const gs_als_ratings *by_user, int threads, gs_error *error) {
  int64_t count = gs_als_rating_count(by_user), first = count, row = 0;
#pragma omp parallel for num_threads(threads) reduction(min : first)
  for (int64_t at = 0; at < count; at++)
    if (!isfinite(by_user->values[at]) && at < first) first = at;
  if (first == count) return GSYRK_OK;
  while (by_user->offsets[row + 1] <= first) row++;
  return GS_FAIL(error, GSYRK_INVALID,
                 "the rating in row %" PRId64 ", column %" PRId32
                 " is %s; it must be finite in f32",
                 by_user->rows.begin + row, by_user->indices[first],
                 isnan(by_user->values[first]) ? "NaN" : "infinite");
}

enum { SUM, SQUARES, MAGNITUDES, MOMENTS };

/* What the ranks add up. */
typedef struct totals {
  gs_exact_sum moments[MOMENTS], squared_counts[GS_SIDES];
  int64_t rated_rows[GS_SIDES], ratings, held_out;
} totals;

/* Each row is summed in its own order, and the rows exactly. */
static void add_moments(const gs_als_ratings *r, int threads, gs_exact_sum moments[MOMENTS]) {
  int64_t rows = gs_als_row_count(r->rows);
#pragma omp parallel for num_threads(threads) schedule(dynamic)
  for (int64_t first = 0; first < rows; first += ROWS_AT_ONCE) {
    double sums[MOMENTS][ROWS_AT_ONCE] = {0};
    for (int64_t k = 0; k < ROWS_AT_ONCE && first + k < rows; k++)
      for (int64_t at = r->offsets[first + k]; at < r->offsets[first + k + 1]; at++) {
        double value = r->values[at];
        sums[SUM][k] += value;
        sums[SQUARES][k] += value * value;
        sums[MAGNITUDES][k] += fabs(value);
      }
#pragma omp critical
    for (int moment = 0; moment < MOMENTS; moment++)
      gs_exact_add(&moments[moment], sums[moment], ROWS_AT_ONCE);
  }
}

static void count(const gs_als_share *share, int threads, totals *t) {
  for (int side = 0; side < GS_SIDES; side++) {
    const gs_als_ratings *r = &share->training[side];
    for (int64_t row = 0; row < gs_als_row_count(r->rows); row++) {
      double length = (double)(r->offsets[row + 1] - r->offsets[row]);
      t->rated_rows[side] += length > 0;
      gs_exact_add(&t->squared_counts[side], &(double){length * length}, 1);
    }
  }
  t->ratings = gs_als_rating_count(&share->training[GS_USERS]);
  if (share->held_out.offsets) t->held_out = gs_als_rating_count(&share->held_out);
  add_moments(&share->training[GS_USERS], threads, t->moments);
}

gsyrk_status gs_als_share_open(const gs_als_settings *settings, const gs_als_team *team,
                               const gs_als_ratings given[GS_SIDES], int threads,
                               gs_als_share *share, gs_als_facts *facts, gs_error *error) {
  *share = (gs_als_share){.training = {given[GS_USERS], given[GS_ITEMS]}};
  gsyrk_status status = check_finite(&given[GS_USERS], threads, error);
  if (status == GSYRK_OK && settings->holdout > 0)
    status = hold_out(settings, given, threads, share, error);
  totals t = {0};
  if (status == GSYRK_OK) count(share, threads, &t);
  GS_TRY(gs_als_team_sum(team, status, &t, sizeof t, error));

  for (int side = 0; side < GS_SIDES; side++) {
    facts->rated_rows[side] = t.rated_rows[side];
    facts->squared_counts[side] = gs_exact_value(&t.squared_counts[side]);
  }
  facts->ratings = t.ratings;
  facts->held_out = t.held_out;
  if (t.ratings == 0)
    return GS_FAIL(error, GSYRK_INVALID, "there are no ratings to train on%s",
                   t.held_out ? ", since all are held out" : "");
  if (settings->patience && t.held_out == 0)
    return GS_FAIL(error, GSYRK_INVALID,
                   "no rating is held out, so patience cannot judge epochs; raise the holdout");
  double ratings = (double)t.ratings, mean = gs_exact_value(&t.moments[SUM]) / ratings;
  facts->mean = mean;
  facts->deviation = sqrt(fmax(gs_exact_value(&t.moments[SQUARES]) / ratings - mean * mean, 0));
  facts->mean_magnitude = gs_exact_value(&t.moments[MAGNITUDES]) / ratings;
  return GSYRK_OK;
}

void gs_als_share_free(gs_als_share *share) {
  for (size_t at = 0; at < sizeof share->owned / sizeof *share->owned; at++) free(share->owned[at]);
}
