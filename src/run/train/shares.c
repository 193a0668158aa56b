/* Reads a slice of the ratings on each rank, and regroups the slices into shares. */
#include "run/train/shares.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/array/message.h"
#include "kernels/problem.h"
#include "run/ranks/host_memory.h"
#include "run/ranks/messages.h"
#include "run/ranks/phase.h"
#include "run/ranks/signals.h"
#include "run/train/exchange.h"

enum { RATINGS_AT_ONCE = 1 << 23, MAX_READINGS = 3 };

/* Consecutive stored entries. Those of CSR or CSC are grouped as in the file. Those of COO are one
 * row of `rows`, with their users as columns and their items in `items`. */
typedef struct slice {
  int64_t first;
  gs_als_side side; /* of the rows */
  gs_rating_rows rows;
  int32_t *items;
} slice;

static gsyrk_status begin_slice(gs_ratings_input *input, slice *s, gs_error *error) {
  s->first = gs_even_share_start(input->stored.count, gs_world.rank);
  int64_t count = gs_even_share_start(input->stored.count, gs_world.rank + 1) - s->first;
  if (input->matrix.layout == GS_COO) {
    s->side = GS_ITEMS;
    GS_TRY(gs_rating_rows_allocate(0, 1, count, &s->rows, error));
    s->rows.offsets[1] = count;
    return gs_buffer_allocate(NULL, count * (int64_t)sizeof *s->items, (void **)&s->items, error);
  }
  s->side = gs_sparse_is_stored_by_lists(&input->matrix) ? GS_USERS : GS_ITEMS;
  GS_TRY(gs_rating_rows_allocate(0, input->counts[s->side], count, &s->rows, error));
  int64_t *offsets = s->rows.offsets;
  GS_TRY(gs_ratings_read_offsets(input, offsets, error));
  for (int64_t row = 0; row <= s->rows.count; row++)
    offsets[row] = gs_min(gs_max(offsets[row] - s->first, 0), count);
  return GSYRK_OK;
}

/* `summed` says that the rating is the sum of a repeated pair's. */
static gsyrk_status check_finite(const gs_ratings_input *input, const slice *s, bool summed,
                                 gs_error *error) {
  int64_t at = gs_rating_rows_find_nonfinite(&s->rows);
  if (at < 0) return GSYRK_OK;
  int64_t place[2] = {0};
  place[gs_ratings_axis(input, s->side)] =
      s->items ? s->items[at] : s->rows.first + gs_rating_rows_locate(&s->rows, at);
  place[gs_ratings_axis(input, !s->side)] = s->rows.columns[at];
  bool is_wide = input->set.arrays[GS_RATING_VALUES].encoding.float_type == GSYRK_F64;
  return GS_REFUSE(error, input->matrix.name.label,
                   "row %" PRId64 ", column %" PRId64 ": the %s is %s; correct it, or remove it",
                   place[0], place[1], summed ? "sum of the ratings" : "rating",
                   isnan(s->rows.values[at]) ? "NaN"
                   : summed                  ? "too large for f32"
                   : is_wide                 ? "infinite, or too large for f32"
                                             : "infinite");
}

static gsyrk_status fill_slice(gs_ratings_input *input, slice *s, gs_error *error) {
  GS_TRY(begin_slice(input, s, error));
  int64_t total = gs_rating_count(&s->rows);
  for (int64_t done = 0; done < total; done += RATINGS_AT_ONCE) {
    if (!gs_phase_poll()) return GSYRK_OK;
    int64_t count = gs_min(RATINGS_AT_ONCE, total - done);
    int32_t *indices[2] = {0};
    indices[gs_ratings_axis(input, s->side)] = s->items ? s->items + done : NULL;
    indices[gs_ratings_axis(input, !s->side)] = s->rows.columns + done;
    GS_TRY(gs_ratings_read(input, s->first + done, count, indices, s->rows.values + done, error));
    gs_phase_advance(count);
  }
  for (int role = 0; role < GS_RATING_ROLES && gs_world.rank == gs_world.ranks - 1; role++)
    GS_TRY(gs_array_set_check_whole(&input->set, &input->set.arrays[role].info, error));
  return check_finite(input, s, false, error);
}

static void free_slice(slice *s) {
  gs_rating_rows_free(&s->rows);
  gs_buffer_free(NULL, s->items);
  s->items = NULL;
}

/* A file whose times change meanwhile may have been written from another machine, so it is read
 * again. */
static gsyrk_status read_slice(gs_ratings_input *input, slice *s, gs_error *error) {
  gs_file_set *files = &input->set.files;
  for (int reading = 0; reading < MAX_READINGS; reading++) {
    gs_phase_begin("reading", "ratings", 0, input->stored.count);
    GS_TRY(gs_phase_end(fill_slice(input, s, error), error));
    GS_TRY(gs_agree(gs_file_set_check(files, error), error));
    if (!gs_allreduce_max(files->touched)) return GSYRK_OK;
    files->touched = false;
    gs_array_set_drop_caches(&input->set);
    free_slice(s);
  }
  return GS_FAIL(error, GSYRK_FAILED, "%s keeps changing while it is read",
                 input->matrix.name.shown_file.text);
}

/* Reads this rank's slice, and groups it by user. */
static gsyrk_status read_part(gs_ratings_input *input, gs_rating_rows *part, gs_error *error) {
  slice s = {0};
  gsyrk_status status = read_slice(input, &s, error);
  if (status == GSYRK_OK && s.side == GS_USERS) {
    *part = s.rows;
    return GSYRK_OK;
  }
  if (status == GSYRK_OK)
    status = gs_agree(
        gs_rating_rows_transpose(&s.rows, s.items, 0, input->counts[GS_USERS], part, error), error);
  free_slice(&s);
  return status;
}

/* Divides the rows among the ranks, and turns a part into a share. */
static gsyrk_status distribute(const gs_als_settings *settings, gs_rating_rows *rows,
                               gs_error *error) {
  GS_TRY(gs_agree(gs_stop_was_requested() ? GS_STOPPED : GSYRK_OK, error));
  gs_als_range *ranges = gs_allocate_all(gs_world.ranks, sizeof *ranges, error);
  if (!ranges) return GSYRK_NO_MEMORY;
  int64_t *offsets = NULL;
  gsyrk_status status = gs_total_offsets(rows, &offsets, error);
  if (status == GSYRK_OK) gs_als_partition(settings, offsets, rows->count, gs_world.ranks, ranges);
  free(offsets);
  if (status == GSYRK_OK) status = gs_exchange_ratings(rows, ranges, error);
  free(ranges);
  return status;
}

static gsyrk_status normalise(const gs_ratings_input *input, gs_shares *shares, gs_error *error) {
  gs_rating_rows *rows = &shares->rows[GS_USERS];
  GS_TRY(gs_rating_rows_normalise(rows, input->counts[GS_ITEMS], &shares->repeats, error));
  if (shares->repeats == 0) return GSYRK_OK;
  return check_finite(input, &(slice){.side = GS_USERS, .rows = *rows}, true, error);
}

static gsyrk_status group_by_item(const gs_ratings_input *input, const gs_rating_rows *by_user,
                                  gs_rating_rows *part, gs_error *error) {
  return gs_agree(gs_rating_rows_transpose(by_user, NULL, 0, input->counts[GS_ITEMS], part, error),
                  error);
}

gsyrk_status gs_shares_read(gs_ratings_input *input, const gs_als_settings *settings,
                            gs_shares *shares, gs_error *error) {
  *shares = (gs_shares){0};
  gs_rating_rows *by_user = &shares->rows[GS_USERS], *by_item = &shares->rows[GS_ITEMS];
  GS_TRY(read_part(input, by_user, error));
  GS_TRY(distribute(settings, by_user, error));
  GS_TRY(gs_agree(normalise(input, shares, error), error));
  shares->hash = gs_rating_rows_hash(by_user);
  gs_allreduce(&shares->hash, 1, MPI_UINT64_T, MPI_SUM);
  gs_allreduce(&shares->repeats, 1, MPI_INT64_T, MPI_SUM);
  shares->ratings = input->stored.count - shares->repeats;
  GS_TRY(group_by_item(input, by_user, by_item, error));
  return distribute(settings, by_item, error);
}

void gs_shares_free(gs_shares *shares) {
  for (gs_als_side side = 0; side < GS_SIDES; side++) gs_rating_rows_free(&shares->rows[side]);
}

/* Adds to offsets[side][row + 1] how many of this rank's entries each row has. */
static gsyrk_status count_my_ratings(gs_ratings_input *input, int64_t *offsets[GS_SIDES],
                                     int32_t *indices, gs_error *error) {
  int64_t end = gs_even_share_start(input->stored.count, gs_world.rank + 1);
  gs_coordinate_cursor cursors[GS_SIDES];
  for (gs_als_side side = 0; side < GS_SIDES; side++)
    cursors[side] = (gs_coordinate_cursor){
        gs_ratings_axis(input, side), gs_even_share_start(input->stored.count, gs_world.rank), 0};
  while (cursors[GS_USERS].entry < end && gs_phase_poll()) {
    int64_t count = gs_min(RATINGS_AT_ONCE, end - cursors[GS_USERS].entry);
    for (gs_als_side side = 0; side < GS_SIDES; side++) {
      GS_TRY(gs_sparse_entries_read(&input->stored, &cursors[side], count, indices, error));
      for (int64_t e = 0; e < count; e++) offsets[side][indices[e] + 1]++;
    }
    gs_phase_advance(count);
  }
  return GSYRK_OK;
}

gsyrk_status gs_count_ratings(gs_ratings_input *input, int64_t *offsets[GS_SIDES],
                              gs_error *error) {
  for (gs_als_side side = 0; side < GS_SIDES; side++) {
    offsets[side] = gs_allocate_all(input->counts[side] + 1, sizeof(int64_t), error);
    if (!offsets[side]) return GSYRK_NO_MEMORY;
  }
  int32_t *indices = gs_allocate_all(RATINGS_AT_ONCE, sizeof *indices, error);
  if (!indices) return GSYRK_NO_MEMORY;
  gs_phase_begin("counting", "ratings", 0, input->stored.count);
  gsyrk_status status = gs_phase_end(count_my_ratings(input, offsets, indices, error), error);
  free(indices);
  for (gs_als_side side = 0; side < GS_SIDES && status == GSYRK_OK; side++) {
    for (int64_t row = 0; row < input->counts[side]; row++)
      offsets[side][row + 1] += offsets[side][row];
    gs_allreduce(offsets[side], input->counts[side] + 1, MPI_INT64_T, MPI_SUM);
  }
  return status;
}
