#include "run/record.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "io/text.h"
#include "run/world.h"

static json_t *describe(const gs_array_identity *array, bool hashed, uint64_t hash) {
  json_t *shape = json_array();
  for (int axis = 0; axis < array->rank; axis++)
    json_array_append_new(shape, json_integer(array->shape[axis]));
  return json_pack("{ss ss ss so so*}", "file", array->file, "dataset", array->dataset, "type",
                   array->type, "shape", shape, "hash",
                   hashed ? json_sprintf("%016" PRIx64, hash) : NULL);
}

static json_t *describe_inputs(const gs_job *job, const gs_fingerprint *print) {
  json_t *inputs = json_object();
  for (int o = 0; o < job->operand_count; o++)
    json_object_set_new(inputs, job->operands[o].name,
                        describe(job->operands[o].array, print->has_operands, print->operands[o]));
  for (const gs_part *part = job->parts; part < job->parts + GS_MAX_PARTS; part++)
    if (part->array)
      json_object_set_new(inputs, part->name,
                          describe(part->array, print->has_parts && !part->streamed,
                                   print->parts[part - job->parts]));
  return inputs;
}

char *gs_record_inputs(const gs_job *job, const gs_fingerprint *print) {
  json_t *inputs = describe_inputs(job, print);
  char *text = json_dumps(inputs, 0);
  json_decref(inputs);
  return text;
}

#define ADD(list, format, ...)                                                                     \
  gs_error_set(list, "%s%s" format, (list)->text, (list)->text[0] ? "; " : "", __VA_ARGS__)

static gs_text shown_value(const json_t *value) {
  if (json_is_string(value)) return gs_shown(json_string_value(value));
  if (json_is_true(value)) return gs_shown("given");
  char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
  gs_text shown = gs_shown(text ? text : "not given");
  free(text);
  return shown;
}

static void compare_value(const char *prefix, const char *name, const json_t *was,
                          const json_t *now, gs_error *list) {
  if ((was || now) && !json_equal(was, now))
    ADD(list, "%s%s was %s and is now %s", prefix, gs_shown(name).text, shown_value(was).text,
        shown_value(now).text);
}

static void compare_options(const char *stored, const char *wanted, gs_error *list) {
  json_t *was = json_loads(stored, 0, NULL);
  json_t *now = json_loads(wanted, 0, NULL);
  json_t *names = json_copy(now);
  json_object_update(names, was);
  const char *name = NULL;
  json_t *unused = NULL;
  json_object_foreach(names, name, unused)
      compare_value("--", name, json_object_get(was, name), json_object_get(now, name), list);
  json_decref(names);
  json_decref(now);
  json_decref(was);
}

/* The extents other than 1. */
static json_t *squeezed(const json_t *input) {
  json_t *extents = json_array(), *extent = NULL;
  size_t axis = 0;
  json_array_foreach(json_object_get(input, "shape"), axis, extent) {
    if (json_integer_value(extent) != 1) json_array_append(extents, extent);
  }
  return extents;
}

static bool is_reshaped(const json_t *was, const json_t *now) {
  json_t *before = squeezed(was), *after = squeezed(now);
  bool reshaped = !json_equal(before, after);
  json_decref(before);
  json_decref(after);
  return reshaped;
}

/* How an array is stored makes no difference by itself, but may explain one. */
static void compare_input(const gs_job *job, const char *name, const json_t *was, const json_t *now,
                          gs_error *list, gs_error *hints) {
  if (!was || !now) {
    gs_error opening;
    gs_error_set(&opening, "--%s was ", gs_shown(name).text);
    if (!strstr(list->text, opening.text)) /* an option that may be a number has said so already */
      ADD(list, "%s%s", opening.text, was ? "an array" : "not an array");
    return;
  }
  const json_t *hash = json_object_get(now, "hash");
  if (hash && !json_equal(json_object_get(was, "hash"), hash))
    ADD(list, "the values of --%s differ", name);
  compare_value("the type of --", name, json_object_get(was, "type"), json_object_get(now, "type"),
                hints);
  compare_value("the shape of --", name, json_object_get(was, "shape"),
                json_object_get(now, "shape"),
                job->shapes_count && is_reshaped(was, now) ? list : hints);
}

static void compare_inputs(const char *stored, const gs_job *job, const gs_fingerprint *print,
                           gs_error *list, gs_error *hints) {
  json_t *was = json_loads(stored, 0, NULL);
  json_t *now = describe_inputs(job, print);
  const char *name = NULL;
  json_t *array = NULL;
  json_object_foreach(now, name, array)
      compare_input(job, name, json_object_get(was, name), array, list, hints);
  json_object_foreach(was, name, array) {
    if (!json_object_get(now, name)) compare_input(job, name, array, NULL, list, hints);
  }
  for (int p = 0; p < GS_MAX_PARTS; p++)
    if (print->streamed_differs[p]) ADD(list, "the values of --%s differ", job->parts[p].name);
  json_decref(now);
  json_decref(was);
}

/* A MAT-file stores [L] as [L, 1]. */
static int64_t extent_of(const gs_dataset *dataset, int axis) {
  return axis < dataset->rank ? dataset->shape[axis] : 1;
}

static bool same_datasets(const gs_contents *stored, const gs_job *job) {
  bool same = stored->dataset_count == job->dataset_count;
  for (int d = 0; same && d < job->dataset_count; d++) {
    const gs_dataset *was = &stored->datasets[d];
    const gs_dataset *now = &job->datasets[d];
    same = strcmp(was->name, now->name) == 0 && was->type == now->type;
    for (int axis = 0; axis < 3; axis++)
      same = same && extent_of(was, axis) == extent_of(now, axis);
  }
  return same;
}

gsyrk_status gs_record_compare(const gs_contents *stored, const gs_record *wanted,
                               const gs_job *job, const gs_fingerprint *print, gs_error *error) {
  const gs_record *record = &stored->record;
  if (strcmp(record->command, wanted->command) != 0)
    return GS_FAIL(error, GS_OTHER_JOB, "the command was %s", gs_shown(record->command).text);
  gs_error list = {""};
  gs_error hints = {""};
  compare_options(record->options, wanted->options, &list);
  compare_inputs(record->inputs, job, print, &list, &hints);
  compare_options(record->reading, wanted->reading, &hints);
  if (!list.text[0] && !same_datasets(stored, job))
    ADD(&list, "the lists of --%s give results of another shape",
        job->offsets == GS_NO_PART ? "indices" : job->parts[job->offsets].name);
  if (!list.text[0]) return GSYRK_OK;
  return GS_FAIL(error, GS_OTHER_JOB, "%s%s%s", list.text, hints.text[0] ? "; " : "", hints.text);
}
