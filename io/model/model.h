/* The model file that gsyrk als writes, as docs/output-format.md defines it. One process reads or
 * writes it. */
#pragma once

#include "als/trainer.h"
#include "io/output/format.h"
#include "io/text.h"

/* What is recorded after each epoch. */
typedef enum gs_figure { GS_LOSS, GS_RECALL, GS_NDCG, GS_RMSE, GS_FIGURES } gs_figure;

/* All of a model but its factors, biases and ids. */
typedef struct gs_model {
  gs_record record;  /* only the version, command and options, unless a job wrote the file */
  const char *state; /* JSON, from which a job continues; null unless a job wrote the file */
  int64_t epochs;    /* that are finished. With none, the file has no factors */
  int64_t epoch;     /* whose factors are the result */
  double *figures[GS_FIGURES]; /* [epochs] each, or null */
  double *popularity;          /* [items]; a reader leaves it null */
  double mean;                 /* NaN without biases */
} gs_model;

/* The dataset with the share of the users who have rated each item. */
#define GS_POPULARITY_NAME "popularity"

/* The name of a figure's dataset. */
const char *gs_figure_name(gs_figure figure);

/* Which copy of the factors is the result: /users, /items and their biases. */
static inline gs_als_copy gs_result_copy(const gs_als_settings *settings) {
  return settings->patience ? GS_BEST : GS_LATEST;
}

enum { GS_MAX_COPY_ARRAYS = 2 * GS_SIDES };

/* Lists the arrays that a run has of one copy of the model, and returns their count. */
int gs_arrays_of_copy(const gs_als_settings *settings, gs_als_copy copy,
                      gs_als_array arrays[GS_MAX_COPY_ARRAYS]);

/* The size of all the arrays that a job writes. */
int64_t gs_model_bytes(const gs_als_settings *settings, const int64_t rows[GS_SIDES]);

/* Supplies some rows of an array, without gaps. */
typedef gsyrk_status gs_row_supplier(void *state, gs_als_array array, gs_als_range rows,
                                     float *values, gs_error *error);

/* The name of an array's dataset, such as "users" or "gsyrk/earlier_item_bias". */
gs_text gs_model_array_name(gs_als_copy result, gs_als_array array);

/* The attribute `checksum` of /gsyrk. */
uint64_t gs_model_checksum(const gs_model *model);
