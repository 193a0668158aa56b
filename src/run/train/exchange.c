/* The all-to-all by which each rank gets the ratings of its own rows. */
#include "run/train/exchange.h"

#include <stdlib.h>
#include <string.h>

#include "io/array/threads.h"
#include "kernels/problem.h"
#include "run/ranks/world.h"

enum { EXCHANGE_TAG = 20 };

gsyrk_status gs_total_offsets(const gs_rating_rows *part, int64_t **offsets, gs_error *error) {
  int64_t count = part->count + 1;
  int64_t *sums = *offsets = gs_allocate_all(count, sizeof *sums, error);
  if (!sums) return GSYRK_NO_MEMORY;
  memcpy(sums, part->offsets, (size_t)count * sizeof *sums);
  gs_allreduce(sums, count, MPI_INT64_T, MPI_SUM);
  return GSYRK_OK;
}

/* Sends to one rank while it receives from another, in messages that MPI can count. */
static void send_and_receive(const void *out, int64_t out_bytes, int to, void *in, int64_t in_bytes,
                             int from) {
  for (int64_t at = 0; at < gs_max(out_bytes, in_bytes); at += GS_LARGEST_MESSAGE) {
    int64_t sent = gs_min(at, out_bytes), received = gs_min(at, in_bytes);
    MPI_Sendrecv((const char *)out + sent, (int)gs_min(out_bytes - sent, GS_LARGEST_MESSAGE),
                 MPI_BYTE, at < out_bytes ? to : MPI_PROC_NULL, EXCHANGE_TAG, (char *)in + received,
                 (int)gs_min(in_bytes - received, GS_LARGEST_MESSAGE), MPI_BYTE,
                 at < in_bytes ? from : MPI_PROC_NULL, EXCHANGE_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
  }
}

/* What has arrived: this rank's rows as rank 0 had them, then as rank 1 had them, and so on. */
typedef struct arrivals {
  gs_rating_rows all;
  int64_t *firsts; /* [ranks + 1]: the position of each rank's first rating */
  gs_rating_rows *merged;
} arrivals;

static gsyrk_status allocate_arrivals(const gs_rating_rows *part, const gs_als_range *ranges,
                                      arrivals *in, gs_error *error) {
  int ranks = gs_world.ranks;
  int64_t *firsts = in->firsts = gs_allocate_all(ranks + 1, sizeof *firsts, error);
  if (!firsts) return GSYRK_NO_MEMORY;
  for (int rank = 0; rank < ranks; rank++)
    firsts[rank + 1] = part->offsets[ranges[rank].end] - part->offsets[ranges[rank].begin];
  MPI_Alltoall(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, firsts + 1, 1, MPI_INT64_T, MPI_COMM_WORLD);
  for (int rank = 0; rank < ranks; rank++) firsts[rank + 1] += firsts[rank];
  int64_t rows = ranges[gs_world.rank].end - ranges[gs_world.rank].begin;
  return gs_agree(gs_rating_rows_allocate(0, ranks * rows, firsts[ranks], &in->all, error), error);
}

static void transfer(const gs_rating_rows *part, const gs_als_range *ranges, const arrivals *in) {
  const int64_t offset_bytes = sizeof(int64_t), value_bytes = sizeof(float);
  int ranks = gs_world.ranks;
  int64_t rows = in->all.count / ranks;
  for (int distance = 0; distance < ranks; distance++) {
    int to = (gs_world.rank + distance) % ranks, from = (gs_world.rank + ranks - distance) % ranks;
    int64_t *ends = in->all.offsets + from * rows + 1;
    send_and_receive(part->offsets + ranges[to].begin + 1,
                     (ranges[to].end - ranges[to].begin) * offset_bytes, to, ends,
                     rows * offset_bytes, from);
    int64_t shift = rows ? in->firsts[from + 1] - ends[rows - 1] : 0;
    for (int64_t row = 0; row < rows; row++) ends[row] += shift;

    int64_t out = part->offsets[ranges[to].begin], at = in->firsts[from];
    int64_t out_bytes = (part->offsets[ranges[to].end] - out) * value_bytes;
    int64_t in_bytes = (in->firsts[from + 1] - at) * value_bytes;
    send_and_receive(part->columns + out, out_bytes, to, in->all.columns + at, in_bytes, from);
    send_and_receive(part->values + out, out_bytes, to, in->all.values + at, in_bytes, from);
  }
}

static void merge_rows(void *state, int share, int shares) {
  const arrivals *in = state;
  const gs_rating_rows *all = &in->all, *merged = in->merged;
  int64_t end = gs_rating_rows_share_start(merged, share + 1, shares);
  for (int64_t row = gs_rating_rows_share_start(merged, share, shares); row < end; row++) {
    int64_t place = merged->offsets[row];
    for (int64_t part = row; part < all->count; part += merged->count) {
      int64_t at = all->offsets[part], length = all->offsets[part + 1] - at;
      memcpy(merged->columns + place, all->columns + at, (size_t)length * sizeof(int32_t));
      memcpy(merged->values + place, all->values + at, (size_t)length * sizeof(float));
      place += length;
    }
  }
}

static gsyrk_status merge(arrivals *in, int64_t first, gs_error *error) {
  const gs_rating_rows *all = &in->all;
  int64_t rows = all->count / gs_world.ranks, ratings = gs_rating_count(all);
  GS_TRY(gs_rating_rows_allocate(first, rows, ratings, in->merged, error));
  int64_t *offsets = in->merged->offsets;
  for (int64_t row = 0; row < rows; row++) {
    offsets[row + 1] = offsets[row];
    for (int64_t part = row; part < all->count; part += rows)
      offsets[row + 1] += all->offsets[part + 1] - all->offsets[part];
  }
  gs_do_shares(gs_shares_for(ratings * (int64_t)sizeof(float)), merge_rows, in);
  return GSYRK_OK;
}

gsyrk_status gs_exchange_ratings(gs_rating_rows *rows, const gs_als_range *ranges,
                                 gs_error *error) {
  if (gs_world.ranks == 1) return GSYRK_OK;
  arrivals in = {.merged = rows};
  gsyrk_status status = allocate_arrivals(rows, ranges, &in, error);
  if (status == GSYRK_OK) {
    transfer(rows, ranges, &in);
    gs_rating_rows_free(rows);
    status = gs_agree(merge(&in, ranges[gs_world.rank].begin, error), error);
  }
  gs_rating_rows_free(&in.all);
  free(in.firsts);
  return status;
}
