/* The inputs of training: the ratings, their ids, and the model of --init. */
#pragma once

#include <jansson.h>

#include "als/trainer.h"
#include "io/model/factors.h"
#include "run/train/shares.h"

/* What --init gives one side. */
typedef struct gs_given_start {
  float *values[2]; /* all of that model's factors, and its biases or null */
  int64_t *places;  /* for each row of the ratings, its row in that model, or -1 */
} gs_given_start;

typedef struct gs_training_inputs {
  gs_ratings_input ratings;
  gs_factors_input init; /* its set has no input without --init */

  /* Set by gs_training_inputs_read. Only rank 0 has those after the shares. */
  gs_shares shares;
  gs_ids ids[GS_SIDES];
  gs_given_start start[GS_SIDES];
  json_t *record; /* the attribute `inputs` */
} gs_training_inputs;

/* Opens the files, and reads their shapes. `ratings` and `init` are the options' arguments, or
 * null. Close the inputs even after a failure. */
gsyrk_status gs_training_inputs_open(const char *input, const char *ratings, const char *init,
                                     gs_training_inputs *inputs, gs_error *error);

/* Refuses an output path that names one of the files. Not collective. */
gsyrk_status gs_training_inputs_check_output(const gs_training_inputs *inputs, const char *path,
                                             gs_error *error);

/* Reads all values, says how, and closes the files, which may change from then on. */
gsyrk_status gs_training_inputs_read(gs_training_inputs *inputs, const gs_als_settings *settings,
                                     gs_error *error);

/* Replaces the trainer's start by that of --init, in the rows that it has. */
gsyrk_status gs_training_inputs_start(const gs_training_inputs *inputs, gs_als_trainer *trainer,
                                      gs_error *error);

void gs_training_inputs_close(gs_training_inputs *inputs);
