/* Transposes, sorts, checks and hashes ratings in host memory. */
#include "run/train/rating_rows.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <xxhash.h>

#include "io/array/message.h"
#include "io/array/offsets.h"
#include "io/array/read.h"
#include "io/array/threads.h"
#include "kernels/problem.h"
#include "run/ranks/host_memory.h"

gsyrk_status gs_rating_rows_allocate(int64_t first, int64_t count, int64_t ratings,
                                     gs_rating_rows *rows, gs_error *error) {
  *rows = (gs_rating_rows){first, count, .offsets = calloc((size_t)count + 1, sizeof(int64_t))};
  if (!rows->offsets) return GS_OUT_OF_MEMORY(error);
  GS_TRY(
      gs_buffer_allocate(NULL, ratings * (int64_t)sizeof(int32_t), (void **)&rows->columns, error));
  return gs_buffer_allocate(NULL, ratings * (int64_t)sizeof(float), (void **)&rows->values, error);
}

void gs_rating_rows_free(gs_rating_rows *rows) {
  free(rows->offsets);
  gs_buffer_free(NULL, rows->columns);
  gs_buffer_free(NULL, rows->values);
  *rows = (gs_rating_rows){0};
}

int64_t gs_rating_rows_locate(const gs_rating_rows *rows, int64_t position) {
  return gs_list_of_entry(rows->offsets, rows->count, position);
}

static int64_t first_rating(const gs_rating_rows *rows, int share, int shares) {
  return gs_rating_count(rows) * share / shares;
}

int64_t gs_rating_rows_share_start(const gs_rating_rows *rows, int share, int shares) {
  return share ? gs_rating_rows_locate(rows, first_rating(rows, share, shares)) : 0;
}

static int shares_for(const gs_rating_rows *rows) {
  return gs_shares_for(gs_rating_count(rows) * (int64_t)sizeof(float));
}

/* A counting sort, in which each thread takes consecutive ratings. */
typedef struct transposition {
  const gs_rating_rows *from;
  const int32_t *row_numbers;
  gs_rating_rows *to;
  int64_t *cursors; /* [shares, to->count]: first counts, and then where the next rating goes */
} transposition;

static void count_columns(void *state, int share, int shares) {
  const transposition *t = state;
  const int32_t *columns = t->from->columns;
  int64_t *counts = t->cursors + share * t->to->count, first = t->to->first;
  int64_t end = first_rating(t->from, share + 1, shares);
  for (int64_t e = first_rating(t->from, share, shares); e < end; e++) counts[columns[e] - first]++;
}

static void place_cursors(const transposition *t, int shares) {
  int64_t place = 0;
  for (int64_t row = 0; row < t->to->count; row++) {
    for (int share = 0; share < shares; share++) {
      int64_t *cursor = &t->cursors[share * t->to->count + row], count = *cursor;
      *cursor = place;
      place += count;
    }
    t->to->offsets[row + 1] = place;
  }
}

static void scatter(void *state, int share, int shares) {
  const transposition *t = state;
  const gs_rating_rows from = *t->from, to = *t->to;
  const int32_t *row_numbers = t->row_numbers;
  int64_t *cursors = t->cursors + share * to.count;
  int64_t e = first_rating(&from, share, shares), end = first_rating(&from, share + 1, shares);
  for (int64_t row = gs_rating_rows_locate(&from, e); e < end; row++) {
    for (int64_t stop = gs_min(from.offsets[row + 1], end); e < stop; e++) {
      int64_t place = cursors[from.columns[e] - to.first]++;
      to.columns[place] = row_numbers ? row_numbers[e] : (int32_t)(from.first + row);
      to.values[place] = from.values[e];
    }
  }
}

gsyrk_status gs_rating_rows_transpose(const gs_rating_rows *rows, const int32_t *row_numbers,
                                      int64_t first, int64_t count, gs_rating_rows *result,
                                      gs_error *error) {
  int64_t ratings = gs_rating_count(rows);
  GS_TRY(gs_rating_rows_allocate(first, count, ratings, result, error));
  /* Each thread has a cursor for every new row. Together they take at most half as much memory as
   * the ratings. */
  int shares = (int)gs_min(shares_for(rows), gs_max(ratings / (2 * count + 1), 1));
  transposition t = {rows, row_numbers, result,
                     calloc((size_t)(shares * count) + 1, sizeof(int64_t))};
  if (!t.cursors) return GS_OUT_OF_MEMORY(error);
  gs_do_shares(shares, count_columns, &t);
  place_cursors(&t, shares);
  gs_do_shares(shares, scatter, &t);
  free(t.cursors);
  return GSYRK_OK;
}

typedef struct order_check {
  const gs_rating_rows *rows;
  atomic_bool descends, repeats;
} order_check;

static void check_order(void *state, int share, int shares) {
  order_check *check = state;
  const gs_rating_rows rows = *check->rows;
  int descends = 0, repeats = 0;
  int64_t end = gs_rating_rows_share_start(&rows, share + 1, shares);
  for (int64_t row = gs_rating_rows_share_start(&rows, share, shares); row < end; row++) {
    for (int64_t e = rows.offsets[row] + 1; e < rows.offsets[row + 1]; e++) {
      descends |= rows.columns[e] < rows.columns[e - 1];
      repeats |= rows.columns[e] == rows.columns[e - 1];
    }
  }
  if (descends) check->descends = true;
  if (repeats) check->repeats = true;
}

/* Transposing twice is a stable sort of every row. */
static gsyrk_status sort_rows(gs_rating_rows *rows, int64_t columns, gs_error *error) {
  int64_t first = rows->first, count = rows->count;
  gs_rating_rows transposed;
  gsyrk_status status = gs_rating_rows_transpose(rows, NULL, 0, columns, &transposed, error);
  gs_rating_rows_free(rows);
  if (status == GSYRK_OK)
    status = gs_rating_rows_transpose(&transposed, NULL, first, count, rows, error);
  gs_rating_rows_free(&transposed);
  return status;
}

static void sum_repeats(gs_rating_rows *rows) {
  for (int64_t row = 0, e = 0, kept = 0; row < rows->count; row++) {
    for (int64_t end = rows->offsets[row + 1]; e < end; kept++) {
      int32_t column = rows->columns[e];
      double sum = rows->values[e++];
      while (e < end && rows->columns[e] == column) sum += rows->values[e++];
      rows->columns[kept] = column;
      rows->values[kept] = (float)sum;
    }
    rows->offsets[row + 1] = kept;
  }
}

gsyrk_status gs_rating_rows_normalise(gs_rating_rows *rows, int64_t columns, int64_t *repeats,
                                      gs_error *error) {
  int64_t before = gs_rating_count(rows);
  order_check check = {.rows = rows};
  gs_do_shares(shares_for(rows), check_order, &check);
  if (check.descends) {
    GS_TRY(sort_rows(rows, columns, error));
    gs_do_shares(shares_for(rows), check_order, &check);
  }
  if (check.repeats) sum_repeats(rows);
  *repeats = before - gs_rating_count(rows);
  return GSYRK_OK;
}

typedef struct value_check {
  const gs_rating_rows *rows;
  gs_bad_value first;
} value_check;

static void check_values(void *state, int share, int shares) {
  value_check *check = state;
  const float *values = check->rows->values;
  int64_t e = first_rating(check->rows, share, shares);
  int64_t end = first_rating(check->rows, share + 1, shares);
  while (e < end && isfinite(values[e])) e++;
  if (e < end) gs_keep_first_bad(&check->first, (gs_bad_value){.at = e});
}

int64_t gs_rating_rows_find_nonfinite(const gs_rating_rows *rows) {
  value_check check = {rows, {.at = -1}};
  gs_do_shares(shares_for(rows), check_values, &check);
  return check.first.at;
}

typedef struct hashing {
  const gs_rating_rows *rows;
  _Atomic uint64_t sum;
} hashing;

static void hash_rows(void *state, int share, int shares) {
  hashing *h = state;
  const gs_rating_rows *rows = h->rows;
  uint64_t sum = 0;
  int64_t end = gs_rating_rows_share_start(rows, share + 1, shares);
  for (int64_t row = gs_rating_rows_share_start(rows, share, shares); row < end; row++) {
    int64_t at = rows->offsets[row];
    size_t bytes = (size_t)(rows->offsets[row + 1] - at) * sizeof(float);
    if (bytes == 0) continue;
    uint64_t hash = XXH3_64bits_withSeed(rows->columns + at, bytes, (uint64_t)(rows->first + row));
    sum += XXH3_64bits_withSeed(rows->values + at, bytes, hash);
  }
  h->sum += sum;
}

uint64_t gs_rating_rows_hash(const gs_rating_rows *rows) {
  hashing h = {.rows = rows};
  gs_do_shares(shares_for(rows), hash_rows, &h);
  return h.sum;
}
