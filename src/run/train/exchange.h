/* Sends each rating to the rank that has its row. Beforehand, each rank has a part: some of the
 * ratings, grouped into all of the matrix's rows. */
#pragma once

#include "als/ratings.h"
#include "run/train/rating_rows.h"

/* Finds the offsets that the rows have in all parts together. The caller frees them. */
gsyrk_status gs_total_offsets(const gs_rating_rows *part, int64_t **offsets, gs_error *error);

/* Replaces the part by all ratings of the rows ranges[rank]. In a row, those of a lower rank come
 * first. Free the rows even after a failure. */
gsyrk_status gs_exchange_ratings(gs_rating_rows *rows, const gs_als_range *ranges, gs_error *error);
