/* Describes a job's inputs as JSON for the output to store, and lists how a stored job differs from
 * the present one. */
#include "run/resume/job_record.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "io/text.h"
#include "run/ranks/world.h"
#include "run/resume/conventions.h"

static json_t *describe(const gs_array_info *array, bool hashed, uint64_t hash) {
  json_t *shape = json_array();
  for (int axis = 0; axis < array->axes; axis++)
    json_array_append_new(shape, json_integer(array->shape[axis]));
  return json_pack("{ss ss ss so so*}", "file", array->file, "dataset", array->dataset, "type",
                   array->type, "shape", shape, "hash",
                   hashed ? json_sprintf("%016" PRIx64, hash) : NULL);
}

static json_t *describe_inputs(const gs_job *job, const gs_input_hashes *hashes) {
  json_t *inputs = json_object();
  for (int o = 0; o < job->operand_count; o++)
    json_object_set_new(
        inputs, job->operands[o].name,
        describe(job->operands[o].array, hashes->has_operands, hashes->operands[o]));
  for (const gs_job_part *part = job->parts; part < job->parts + GS_MAX_PARTS; part++)
    if (part->array)
      json_object_set_new(inputs, part->name,
                          describe(part->array, hashes->has_parts && !part->streamed,
                                   hashes->parts[part - job->parts]));
  for (const gs_copied_input *c = job->copied; c < job->copied + GS_MAX_COPIED; c++)
    if (c->name)
      json_object_set_new(inputs, c->name,
                          json_pack("{so}", "hash", json_sprintf("%016" PRIx64, c->hash)));
  return inputs;
}

char *gs_record_inputs(const gs_job *job, const gs_input_hashes *hashes) {
  json_t *inputs = describe_inputs(job, hashes);
  char *text = json_dumps(inputs, 0);
  json_decref(inputs);
  return text;
}

/* Adds an item to a text whose items are separated by semicolons. */
#define APPEND(differences, format, ...)                                                           \
  gs_error_set(differences, "%s%s" format, (differences)->text,                                    \
               (differences)->text[0] ? "; " : "", __VA_ARGS__)

static gs_text shown_value(const json_t *value) {
  if (json_is_string(value)) return gs_shown(json_string_value(value));
  if (json_is_true(value)) return gs_shown("given");
  char *text = json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
  gs_text shown = gs_shown(text ? text : "not given");
  free(text);
  return shown;
}

static void compare_value(const char *prefix, const char *name, const json_t *before,
                          const json_t *now, gs_error *differences) {
  if ((before || now) && !json_is_null(now) && !json_equal(before, now))
    APPEND(differences, "%s%s was %s and is now %s", prefix, gs_shown(name).text,
           shown_value(before).text, shown_value(now).text);
}

void gs_compare_options(const char *stored, const char *wanted, gs_error *differences) {
  json_t *before = json_loads(stored, 0, NULL);
  json_t *now = json_loads(wanted, 0, NULL);
  json_t *names = json_copy(now);
  json_object_update(names, before);
  const char *name = NULL;
  json_t *unused = NULL;
  json_object_foreach(names, name, unused) compare_value("--", name, json_object_get(before, name),
                                                         json_object_get(now, name), differences);
  json_decref(names);
  json_decref(now);
  json_decref(before);
}

/* An input's shape without its extents of 1. */
static json_t *squeezed(const json_t *input) {
  json_t *extents = json_array(), *extent = NULL;
  size_t axis = 0;
  json_array_foreach(json_object_get(input, "shape"), axis, extent) {
    if (json_integer_value(extent) != 1) json_array_append(extents, extent);
  }
  return extents;
}

static bool is_reshaped(const json_t *before, const json_t *now) {
  json_t *old_shape = squeezed(before), *new_shape = squeezed(now);
  bool reshaped = !json_equal(old_shape, new_shape);
  json_decref(old_shape);
  json_decref(new_shape);
  return reshaped;
}

/* Another stored type or shape does not make another job. It goes into `hints`, which are shown
 * only if something does differ, since it may be the cause. */
static void compare_input(const gs_job *job, const char *name, const json_t *before,
                          const json_t *now, gs_error *differences, gs_error *hints) {
  if (!before || !now) {
    gs_error opening;
    gs_error_set(&opening, "--%s was ", gs_shown(name).text);
    if (!strstr(differences->text, opening.text)) /* unless gs_compare_options has reported it */
      APPEND(differences, "%s%s", opening.text, before ? "an array" : "not an array");
    return;
  }
  const json_t *hash = json_object_get(now, "hash");
  if (hash && !json_equal(json_object_get(before, "hash"), hash))
    APPEND(differences, "the values of --%s differ", name);
  compare_value("the type of --", name, json_object_get(before, "type"),
                json_object_get(now, "type"), hints);
  compare_value("the shape of --", name, json_object_get(before, "shape"),
                json_object_get(now, "shape"),
                job->shapes_matter && is_reshaped(before, now) ? differences : hints);
}

static void compare_inputs(const char *stored, const gs_job *job, const gs_input_hashes *hashes,
                           gs_error *differences, gs_error *hints) {
  json_t *before = json_loads(stored, 0, NULL);
  json_t *now = describe_inputs(job, hashes);
  const char *name = NULL;
  json_t *array = NULL;
  json_object_foreach(now, name, array)
      compare_input(job, name, json_object_get(before, name), array, differences, hints);
  json_object_foreach(before, name, array) {
    if (!json_object_get(now, name)) compare_input(job, name, array, NULL, differences, hints);
  }
  for (int p = 0; p < GS_MAX_PARTS; p++)
    if (hashes->streamed_differs[p])
      APPEND(differences, "the values of --%s differ", job->parts[p].name);
  json_decref(now);
  json_decref(before);
}

/* A MAT-file stores [L] as [L, 1]. */
static int64_t extent_of(const gs_dataset *dataset, int axis) {
  return axis < dataset->rank ? dataset->shape[axis] : 1;
}

static bool same_datasets(const gs_contents *stored, const gs_job *job) {
  bool same = stored->dataset_count == job->dataset_count;
  for (int d = 0; same && d < job->dataset_count; d++) {
    const gs_dataset *before = &stored->datasets[d];
    const gs_dataset *now = &job->datasets[d];
    same = strcmp(before->name, now->name) == 0 && before->type == now->type;
    for (int axis = 0; axis < 3; axis++)
      same = same && extent_of(before, axis) == extent_of(now, axis);
  }
  return same;
}

/* No hash covers the streamed inputs of unfinished blocks, so those could be read under other
 * conventions unnoticed. */
static bool mixes_conventions(const gs_record *stored, const gs_record *wanted, const gs_job *job) {
  int64_t before = gs_recorded_conventions(stored), now = gs_recorded_conventions(wanted);
  return before != now && gs_has_streamed_parts(job) &&
         job->inputs->files.conventions.newest_used > gs_min(before, now);
}

gsyrk_status gs_record_compare(const gs_contents *stored, const gs_record *wanted,
                               const gs_job *job, const gs_input_hashes *hashes, gs_error *error) {
  const gs_record *record = &stored->record;
  if (strcmp(record->command, wanted->command) != 0)
    return GS_FAIL(error, GS_OTHER_JOB, "the command was %s", gs_shown(record->command).text);
  gs_error differences = {""};
  gs_error hints = {""};
  gs_compare_options(record->options, wanted->options, &differences);
  compare_inputs(record->inputs, job, hashes, &differences, &hints);
  gs_compare_options(record->reading, wanted->reading, &hints);
  if (!differences.text[0] && !same_datasets(stored, job))
    APPEND(&differences, "the lists of --%s give results of another shape",
           job->offsets == GS_NO_PART ? "indices" : job->parts[job->offsets].name);
  if (!differences.text[0] && mixes_conventions(record, wanted, job))
    APPEND(&differences, "%s", "it reads its inputs under other --conventions");
  if (!differences.text[0]) return GSYRK_OK;
  return GS_FAIL(error, GS_OTHER_JOB, "%s%s%s", differences.text, hints.text[0] ? "; " : "",
                 hints.text);
}
