/* Turns the state of training into JSON and back, and compares a model's record with a job. */
#include "run/train/state.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "run/ranks/world.h"
#include "run/resume/job_record.h"

_Static_assert(sizeof(gs_als_progress) == 40, "the attribute `state` must hold every member");

/* JSON has no NaN and no infinity, so json_real refuses them, and they are left out. */
static double number_in(const json_t *object, const char *key) {
  const json_t *value = json_object_get(object, key);
  return json_is_number(value) ? json_number_value(value) : NAN;
}

static int64_t integer_in(const json_t *object, const char *key) {
  return json_integer_value(json_object_get(object, key));
}

char *gs_state_text(const gs_training_state *state) {
  const gs_als_progress *progress = &state->progress;
  json_t *devices = json_array();
  for (int d = 0; d < state->device_count; d++)
    json_array_append_new(devices, json_string(state->devices[d].text));
  json_t *object =
      json_pack("{sI sI sI so* so* so* so}", "epochs", (json_int_t)state->wanted, "block",
                (json_int_t)state->block, "best_epoch", (json_int_t)progress->best_epoch,
                "best_figure", json_real(progress->best_figure), "loss", json_real(progress->loss),
                "momentum", json_real(progress->momentum), "devices", devices);
  char *text = json_dumps(object, 0);
  json_decref(object);
  return text;
}

void gs_state_add_device(gs_training_state *state, const char *tag) {
  for (int d = 0; d < state->device_count; d++)
    if (strcmp(state->devices[d].text, tag) == 0) return;
  if (state->device_count < GS_MAX_DEVICE_TAGS)
    snprintf(state->devices[state->device_count++].text, sizeof(gs_device_tag), "%s", tag);
}

gs_training_state gs_state_of(const gs_model *model) {
  gs_training_state state = {.wanted = model->epochs, .progress.epochs = model->epochs};
  if (!model->state) return state;
  json_t *object = json_loads(model->state, 0, NULL), *devices = json_object_get(object, "devices");
  state.wanted = integer_in(object, "epochs");
  state.block = integer_in(object, "block");
  state.progress.best_epoch = integer_in(object, "best_epoch");
  state.progress.best_figure = number_in(object, "best_figure");
  state.progress.loss = number_in(object, "loss");
  state.progress.momentum = number_in(object, "momentum");
  for (size_t d = 0; json_is_string(json_array_get(devices, d)); d++)
    gs_state_add_device(&state, json_string_value(json_array_get(devices, d)));
  json_decref(object);
  return state;
}

static bool has_word(const json_t *options, const char *key, const char *word) {
  const char *value = json_string_value(json_object_get(options, key));
  return value && strcmp(value, word) == 0;
}

static double number_or_zero(const json_t *options, const char *key) {
  return json_number_value(json_object_get(options, key));
}

gs_als_settings gs_settings_of(const gs_model *model) {
  json_t *options = json_loads(model->record.options, 0, NULL);
  gs_als_settings settings = {.loss = has_word(options, "loss", "explicit") ? GSYRK_LOSS_EXPLICIT
                                      : has_word(options, "loss", "ials")   ? GSYRK_LOSS_IALS
                                                                            : GSYRK_LOSS_IMPLICIT,
                              .solver = has_word(options, "solver", "exact")   ? GS_SOLVER_EXACT
                                        : has_word(options, "solver", "block") ? GS_SOLVER_BLOCK
                                                                               : GS_SOLVER_AUTO,
                              .dim = integer_in(options, "dim"),
                              .block = gs_state_of(model).block,
                              .alpha = number_or_zero(options, "alpha"),
                              .ridge = number_or_zero(options, "ridge"),
                              .bias_ridge = number_or_zero(options, "bias-ridge"),
                              .holdout = number_or_zero(options, "holdout"),
                              .patience = integer_in(options, "patience"),
                              .seed = (uint64_t)integer_in(options, "seed")};
  json_decref(options);
  return settings;
}

bool gs_model_is_trained(const gs_model *model, int64_t wanted) {
  int64_t patience = gs_settings_of(model).patience;
  return model->epochs >= wanted || (patience && model->epochs - model->epoch >= patience);
}

static void set_number(json_t *options, const char *key, double number, bool is_used) {
  if (is_used)
    json_object_set_new(options, key, isnan(number) ? json_null() : json_real(number));
  else
    json_object_del(options, key);
}

void gs_options_set_numbers(json_t *options, const gs_als_settings *settings) {
  bool has_biases = settings->loss == GSYRK_LOSS_EXPLICIT;
  set_number(options, "ridge", settings->ridge, true);
  set_number(options, "alpha", settings->alpha, !has_biases);
  set_number(options, "bias-ridge", settings->bias_ridge, has_biases);
}

const char *gs_input_change(const json_t *before, const json_t *now) {
  if (!before || !now) return before ? "is now missing" : "is new";
  if (!json_equal(json_object_get(before, "shape"), json_object_get(now, "shape")))
    return "has another shape";
  return json_equal(json_object_get(before, "hash"), json_object_get(now, "hash"))
             ? NULL
             : "has other values";
}

static void compare_inputs(const char *stored, json_t *now, gs_error *differences) {
  json_t *before = json_loads(stored, 0, NULL), *names = json_copy(now), *unused = NULL;
  json_object_update(names, before);
  const char *name = NULL;
  json_object_foreach(names, name, unused) {
    const char *change = gs_input_change(json_object_get(before, name), json_object_get(now, name));
    if (change)
      gs_error_set(differences, "%s%s%s%s %s", differences->text, differences->text[0] ? "; " : "",
                   strchr(name, '_') ? "" : "--", gs_shown(name).text, change);
  }
  json_decref(names);
  json_decref(before);
}

gsyrk_status gs_model_compare(const gs_model *model, json_t *options, json_t *inputs,
                              gs_error *error) {
  if (!model->state)
    return GS_FAIL(error, GS_OTHER_JOB, "gsyrk als did not write it, but --init starts from it");
  gs_error differences = {""};
  char *wanted = json_dumps(options, 0);
  if (!wanted) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  gs_compare_options(model->record.options, wanted, &differences);
  free(wanted);
  if (inputs) compare_inputs(model->record.inputs, inputs, &differences);
  return differences.text[0] ? GS_FAIL(error, GS_OTHER_JOB, "%s", differences.text) : GSYRK_OK;
}
