/* What a model file records of its job besides the command line: the attributes `state`, `options`
 * and `inputs`, which are JSON. Nothing here is collective. */
#pragma once

#include <jansson.h>

#include "io/model/model.h"
#include "io/output/reader.h"

/* With the factors, this is all that later epochs depend on. */
typedef struct gs_training_state {
  int64_t wanted; /* the --epochs of the run that wrote the file */
  int64_t block;  /* as in gs_als_settings */
  gs_als_progress progress;
  gs_device_tag devices[GS_MAX_DEVICE_TAGS]; /* that have computed an epoch */
  int device_count;
} gs_training_state;

/* The attribute `state`, which the caller frees; null if memory runs out. */
char *gs_state_text(const gs_training_state *state);

/* The state of a model. One that no job wrote has reached the epochs that it wants. */
gs_training_state gs_state_of(const gs_model *model);

/* Adds a kind of device, unless it is there. */
void gs_state_add_device(gs_training_state *state, const char *tag);

/* The settings of the job that wrote a model, with its defaults filled in. */
gs_als_settings gs_settings_of(const gs_model *model);

/* Whether a model that a job wrote has all that --epochs `wanted` would give it. */
bool gs_model_is_trained(const gs_model *model, int64_t wanted);

/* Puts alpha and the ridges into the JSON of the options, or takes them out if the loss has no use
 * for them. Those that are NaN become null, which stands for "not known yet". */
void gs_options_set_numbers(json_t *options, const gs_als_settings *settings);

/* How one of the recorded inputs differs now, as in "has other values"; null if it does not. */
const char *gs_input_change(const json_t *before, const json_t *now);

/* Returns GS_OTHER_JOB, with a list of what differs, unless a model was trained with these options
 * and inputs. `inputs` is null if they are not known yet. */
gsyrk_status gs_model_compare(const gs_model *model, json_t *options, json_t *inputs,
                              gs_error *error);
