/* A rank's ratings of one side, cut into pieces of consecutive rows. One call of a step takes a
 * piece, which bounds its scratch memory and lets its results travel while the next is computed.
 * The pieces are resident on the device, or are uploaded each time that they are used. */
#pragma once

#include "als/device.h"
#include "als/ratings.h"

/* A piece's arrays on the device. Its offsets count from 0. */
typedef struct gs_piece_arrays {
  int64_t *offsets;
  int32_t *indices;
  float *values;
} gs_piece_arrays;

typedef struct gs_als_piece {
  gs_als_range rows;
  int64_t entries, longest;
  gs_piece_arrays arrays;
} gs_als_piece;

typedef struct gs_als_pieces {
  const gs_als_ratings *ratings;
  int64_t count;
  gs_als_piece *list;
  int64_t *offsets; /* on the host: each piece's own, one after the other */
  bool streamed;
  void *memory; /* on the device: all the pieces, or room for two */
} gs_als_pieces;

/* Cuts the ratings into pieces of about equal cost, in place of any earlier cut. `pieces` must be
   zero at first, and be freed even after a failure. */
gsyrk_status gs_als_cut(const gs_als_settings *settings, const gs_als_ratings *ratings,
                        int64_t count, gs_als_pieces *pieces, gs_error *error);

/* The bytes of a GPU that the pieces take, and taking them. The CPU uses the ratings in place. */
int64_t gs_als_pieces_bytes(const gs_als_pieces *pieces, bool streamed);
gsyrk_status gs_als_place(const gs_als_device *device, gs_als_pieces *pieces, bool streamed);

/* Gives a piece with its arrays on the device. Take the pieces in order, from the first.
   A streamed one is uploaded while the work on the one before it goes on. */
gsyrk_status gs_als_fetch(const gs_als_device *device, const gs_als_pieces *pieces, int64_t number,
                          const gs_als_piece **piece);

void gs_als_pieces_free(const gs_als_device *device, gs_als_pieces *pieces);
