/* Training a model by ALS, on one device or on one for each of several ranks.
 *
 *     gs_als_open                                  then, for a given start or a checkpoint:
 *     gs_als_write, gs_als_resume
 *     gs_als_epoch ...                             and after any of them, for a checkpoint:
 *     gs_als_progress_of, gs_als_read
 *     gs_als_close
 *
 * Every rank has all the factors on its device, and solves for its own share of each side's rows.
 * The factors, the losses and the held-out figures have the same bits however the rows are shared.
 * Only gs_als_open and gs_als_epoch are collective. One thread makes all of a trainer's calls, and
 * gs_als_open makes the trainer's GPU its current one.
 */
#pragma once

#include "als/team.h"

typedef struct gs_als_trainer gs_als_trainer;

typedef struct gs_als_job {
  gs_als_settings settings;
  gsyrk_config config;    /* the device, and the CPU's threads */
  int64_t rows[GS_SIDES]; /* of the whole matrix, each at most INT32_MAX */
  /* This rank's rows of each side, held-out ratings included. The ranks' ranges follow one another
     in rank order. The arrays must last until gs_als_close. */
  gs_als_ratings share[GS_SIDES];
  /* How many bytes of a GPU to use; 0 is all that are free. Ratings that do not fit beside the
     factors are streamed from the host in each half step. */
  int64_t memory;
  gs_als_team team;
} gs_als_job;

/* The bytes of a device that a job needs whatever its ratings are, on any number of ranks. */
int64_t gs_als_least_bytes(const gs_als_settings *settings, const int64_t rows[GS_SIDES]);

/* Checks the job, holds out ratings, fills in the defaults, uploads the share and makes the seeded
   start. A rating that is not finite is GSYRK_INVALID, by its row and column from 0; a GPU that is
   too small is GSYRK_NO_MEMORY. After a failure *trainer is null. */
gsyrk_status gs_als_open(const gs_als_job *job, gs_als_trainer **trainer, gs_error *error);

/* Accepts null. */
void gs_als_close(gs_als_trainer *trainer);

/* What gs_als_open found and chose. */
typedef struct gs_als_setup {
  gs_als_settings settings; /* with every default filled in */
  gs_als_facts facts;       /* the explicit loss's mean is facts.mean */
  bool streams;             /* this rank's ratings stay on the host */
  int64_t device_bytes;     /* about the most that this rank uses */
} gs_als_setup;

const gs_als_setup *gs_als_setup_of(const gs_als_trainer *trainer);

/* With the arrays for which gs_als_is_state holds, this is all that later epochs depend on. */
typedef struct gs_als_progress {
  int64_t epochs;     /* how many are complete */
  int64_t best_epoch; /* with a holdout, the first one with the best figure, from 1; else 0 */
  double best_figure; /* its recall, or its RMSE */
  double loss;        /* after the last epoch */
  double momentum;    /* of the next epoch's start */
} gs_als_progress;

const gs_als_progress *gs_als_progress_of(const gs_als_trainer *trainer);

/* Whether `patience` epochs have passed since the best one. */
bool gs_als_is_out_of_patience(const gs_als_trainer *trainer);

typedef enum gs_als_outcome {
  GS_EPOCH_DONE,
  GS_EPOCH_STOPPED, /* should_stop said so */
  GS_EPOCH_UNSOLVED /* a solve failed; `error` names the row and a remedy */
} gs_als_outcome;

/* The same on all ranks. Only the outcome is set unless the epoch was done. */
typedef struct gs_als_report {
  gs_als_outcome outcome;
  double loss;
  double recall, ndcg, rmse; /* on the held-out ratings; NaN without any, or for another loss */
} gs_als_report;

/* Solves the users and then the items, and waits for that. An epoch that is stopped or unsolved
   returns GSYRK_OK, and leaves the state as it was. After a failure, only close the trainer. */
gsyrk_status gs_als_epoch(gs_als_trainer *trainer, gs_als_report *report, gs_error *error);

/* The model after the last complete epoch; the items of the one before that, in the same scale and
   axes; and the model after the best epoch.
   The result of a run is the best if there is patience, and else the latest. */
typedef enum gs_als_copy { GS_LATEST, GS_EARLIER, GS_BEST, GS_COPIES } gs_als_copy;

/* One array of a model: a side's factors, [rows, dim], or its biases, [rows]. */
typedef struct gs_als_array {
  gs_als_copy copy;
  gs_als_side side;
  bool biases;
} gs_als_array;

/* Whether a run with these settings has the array, and a checkpoint must hold it. The answer does
   not depend on the defaults. */
bool gs_als_is_state(const gs_als_settings *settings, gs_als_array array);

/* Copy rows of such an array to or from any host memory, where they have no gaps, and wait. All
   ranks must write the same values. For a given start, write rows of the latest copy before the
   first epoch. */
gsyrk_status gs_als_read(gs_als_trainer *trainer, gs_als_array array, gs_als_range rows, float *to,
                         gs_error *error);
gsyrk_status gs_als_write(gs_als_trainer *trainer, gs_als_array array, gs_als_range rows,
                          const float *from, gs_error *error);

/* Continues from a checkpoint, whose arrays are written before or after this. */
void gs_als_resume(gs_als_trainer *trainer, const gs_als_progress *progress);
