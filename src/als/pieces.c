#include "als/pieces.h"

#include <stdlib.h>

enum { PIECE_ARRAYS = 3, SLOTS = 2 };

/* Where a piece's first rating is among those on the host, and where its own offsets are. */
static int64_t first_entry(const gs_als_pieces *pieces, const gs_als_piece *piece) {
  return pieces->ratings->offsets[piece->rows.begin - pieces->ratings->rows.begin];
}

static int64_t *own_offsets(const gs_als_pieces *pieces, const gs_als_piece *piece) {
  return pieces->offsets + (piece->rows.begin - pieces->ratings->rows.begin) +
         (piece - pieces->list);
}

gsyrk_status gs_als_cut(const gs_als_settings *settings, const gs_als_ratings *ratings,
                        int64_t count, gs_als_pieces *pieces, gs_error *error) {
  int64_t rows = gs_als_row_count(ratings->rows), first = ratings->rows.begin;
  free(pieces->list);
  free(pieces->offsets);
  pieces->ratings = ratings;
  pieces->count = count;
  pieces->list = calloc(count, sizeof *pieces->list);
  pieces->offsets = calloc(rows + count, sizeof *pieces->offsets);
  gs_als_range *ranges = calloc(count, sizeof *ranges);
  bool allocated = pieces->list && pieces->offsets && ranges;
  if (allocated) gs_als_partition(settings, ratings->offsets, rows, count, ranges);
  for (int64_t number = 0; allocated && number < count; number++) {
    gs_als_piece *piece = &pieces->list[number];
    piece->rows = (gs_als_range){first + ranges[number].begin, first + ranges[number].end};
    const int64_t *given = ratings->offsets + ranges[number].begin;
    int64_t *own = own_offsets(pieces, piece);
    for (int64_t row = 1; row <= gs_als_row_count(piece->rows); row++) {
      piece->entries = own[row] = given[row] - given[0];
      piece->longest = gs_max(piece->longest, given[row] - given[row - 1]);
    }
  }
  free(ranges);
  return allocated ? GSYRK_OK
                   : GS_FAIL(error, GSYRK_NO_MEMORY, "no memory for the ratings' offsets");
}

static void list_arrays(gs_als_piece *piece, gs_scratch_array arrays[PIECE_ARRAYS]) {
  gs_piece_arrays *a = &piece->arrays;
  int64_t offsets = gs_als_row_count(piece->rows) + 1;
  arrays[0] = (gs_scratch_array){&a->offsets, offsets * (int64_t)sizeof *a->offsets};
  arrays[1] = (gs_scratch_array){&a->indices, piece->entries * (int64_t)sizeof *a->indices};
  arrays[2] = (gs_scratch_array){&a->values, piece->entries * (int64_t)sizeof *a->values};
}

static int64_t bytes_of(gs_als_piece piece) {
  gs_scratch_array arrays[PIECE_ARRAYS];
  list_arrays(&piece, arrays);
  return gs_als_bytes_of(arrays, PIECE_ARRAYS);
}

int64_t gs_als_pieces_bytes(const gs_als_pieces *pieces, bool streamed) {
  int64_t total = 0, largest = 0;
  for (int64_t number = 0; number < pieces->count; number++) {
    total += bytes_of(pieces->list[number]);
    largest = gs_max(largest, bytes_of(pieces->list[number]));
  }
  return streamed ? SLOTS * largest : total;
}

static gs_piece_arrays on_host(const gs_als_pieces *pieces, const gs_als_piece *piece) {
  int64_t first = first_entry(pieces, piece);
  return (gs_piece_arrays){own_offsets(pieces, piece),
                           (void *)gs_element_at(pieces->ratings->indices, first, GSYRK_I32),
                           (void *)gs_element_at(pieces->ratings->values, first, GSYRK_F32)};
}

static gsyrk_status upload(const gs_als_device *device, const gs_als_pieces *pieces,
                           gs_als_piece *piece) {
  gs_piece_arrays from = on_host(pieces, piece), to = piece->arrays;
  gs_scratch_array arrays[PIECE_ARRAYS];
  list_arrays(piece, arrays);
  GS_TRY(gs_als_upload(device, to.offsets, from.offsets, gs_plain_bytes(arrays[0].bytes)));
  GS_TRY(gs_als_upload(device, to.indices, from.indices, gs_plain_bytes(arrays[1].bytes)));
  return gs_als_upload(device, to.values, from.values, gs_plain_bytes(arrays[2].bytes));
}

gsyrk_status gs_als_place(const gs_als_device *device, gs_als_pieces *pieces, bool streamed) {
  if (!device->gpu) {
    for (int64_t number = 0; number < pieces->count; number++)
      pieces->list[number].arrays = on_host(pieces, &pieces->list[number]);
    return GSYRK_OK;
  }
  pieces->streamed = streamed;
  char *memory;
  int64_t bytes = gs_als_pieces_bytes(pieces, streamed);
  GS_TRY(gs_als_device_allocate(device, &(gs_scratch_array){&memory, bytes}, 1, &pieces->memory));
  for (int64_t number = 0, used = 0; number < pieces->count; number++) {
    gs_als_piece *piece = &pieces->list[number];
    gs_scratch_array arrays[PIECE_ARRAYS];
    list_arrays(piece, arrays);
    gs_als_lay_out(arrays, PIECE_ARRAYS,
                   memory + (streamed ? number % SLOTS * bytes / SLOTS : used));
    used += bytes_of(*piece);
    if (!streamed) GS_TRY(upload(device, pieces, piece));
  }
  return GSYRK_OK;
}

/* The wait after each upload ends the work on the piece before, whose slot the next one takes. */
gsyrk_status gs_als_fetch(const gs_als_device *device, const gs_als_pieces *pieces, int64_t number,
                          const gs_als_piece **piece) {
  *piece = &pieces->list[number];
  if (!pieces->streamed) return GSYRK_OK;
  if (number == 0) GS_TRY(gs_als_device_wait(device));
  GS_TRY(upload(device, pieces, &pieces->list[number]));
  return gs_als_device_wait(device);
}

void gs_als_pieces_free(const gs_als_device *device, gs_als_pieces *pieces) {
  gs_als_device_free(device, pieces->memory);
  free(pieces->list);
  free(pieces->offsets);
}
