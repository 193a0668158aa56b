#include "cli/console.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "core/descriptor.h"
#include "run/events.h"

static struct {
  bool speaks, json, quiet;
  json_t *fields;
  json_t *heard; /* an array of texts for each topic */
} console;

static const struct {
  const char *label, *key;
} topics[] = {[GS_READING] = {"input", "input"},
              [GS_DEVICE] = {"device", "placement"},
              [GS_NOTE] = {"note", "notes"},
              [GS_WARNING] = {"warning", "warnings"}};

json_t *gs_json_text(const char *text) {
  json_t *string = json_string(text);
  if (string) return string;
  char *escaped = gs_escaped(text);
  string = json_string(escaped);
  free(escaped);
  return string;
}

/* In one write, so that a launcher cannot mix it with other lines. */
static void print_message(const char *label, const char *text) {
  gs_progress_hide();
  fprintf(stderr, "gsyrk: %s%s%s\n", label, *label ? ": " : "", text);
}

static bool remember(json_t *texts, json_t *text) {
  for (size_t t = 0; t < json_array_size(texts); t++) {
    if (!json_equal(json_array_get(texts, t), text)) continue;
    json_decref(text);
    return false;
  }
  json_array_append_new(texts, text);
  return true;
}

static void hear(gs_topic topic, const char *text) {
  bool is_new = remember(json_object_get(console.heard, topics[topic].key), gs_json_text(text));
  if (is_new && (topic == GS_WARNING || !console.quiet)) print_message(topics[topic].label, text);
}

static void hear_progress(const char *activity, const char *unit, int64_t done, int64_t total) {
  if (!console.quiet) gs_progress_show(activity, unit, done, total);
}

void gs_console_open(bool speaks, bool json, bool quiet) {
  static const gs_listener listener = {hear, hear_progress};
  console.speaks = speaks;
  console.json = json;
  console.quiet = quiet;
  console.fields = json_object();
  console.heard = json_object();
  for (size_t t = 0; t < sizeof topics / sizeof *topics; t++)
    json_object_set_new(console.heard, topics[t].key, json_array());
  if (speaks) gs_listen(&listener);
}

void gs_console_close(const char *failure) {
  gs_progress_hide();
  if (failure && console.speaks) print_message("error", failure);
  if (failure) json_object_set_new(console.fields, "error", gs_json_text(failure));
  json_object_set_new(console.fields, "messages", console.heard);
  if (console.json && console.speaks) {
    json_dumpf(console.fields, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    printf("\n");
  }
  fflush(stdout);
  json_decref(console.fields);
}

void gs_summarise(const char *format, ...) {
  if (!console.speaks || console.quiet) return;
  char text[sizeof(gs_error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  print_message("", text);
}

void gs_answer(const char *format, ...) {
  if (!console.speaks || console.json) return;
  gs_progress_hide();
  va_list arguments;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
  fflush(stdout);
}

void gs_report_fields(json_t *fields) { json_object_update_new(console.fields, fields); }

void gs_report_totals(const gs_ledger_totals *totals) {
  const gs_warnings *found = &totals->warnings;
  json_t *devices = json_array();
  gs_error names = {""};
  for (int d = 0; d < totals->device_count; d++) {
    json_array_append_new(devices, gs_json_text(totals->devices[d].text));
    gs_error_set(&names, "%s%s%s", names.text, d ? " and " : "",
                 gs_shown(totals->devices[d].text).text);
  }
  gs_report_fields(json_pack("{sI sI sI sI so}", "done", (json_int_t)totals->batches, "failed",
                             (json_int_t)found->failed, "overflows", (json_int_t)found->overflows,
                             "undefined_means", (json_int_t)found->undefined_means, "computed_on",
                             devices));
  if (totals->device_count > 1)
    gs_say(GS_NOTE, "blocks were computed on %s, whose last bits may differ", names.text);
  if (found->overflows)
    gs_say(GS_WARNING, "%" PRId64 " value%s the output type and became Inf; see --out-type",
           found->overflows, found->overflows == 1 ? " overflowed" : "s overflowed");
  if (found->undefined_means)
    gs_say(GS_WARNING, "%" PRId64 " batch%s NaN: weights that sum to 0 give no mean",
           found->undefined_means, found->undefined_means == 1 ? " is" : "es are");
  if (found->failed)
    gs_say(GS_WARNING,
           "%" PRId64
           " batch%s not positive definite, or not finite: /info is not 0 there, and the "
           "solution is NaN; see --ridge",
           found->failed, found->failed == 1 ? " is" : "es are");
}

gs_text gs_bytes_text(double bytes) {
  static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < sizeof units / sizeof *units; unit++) bytes /= 1000;
  gs_text shown;
  snprintf(shown.text, sizeof shown.text, "%.3g %s", bytes, units[unit]);
  return shown;
}

gs_text gs_datasets_text(const gs_dataset *datasets, int count) {
  gs_error list = {""};
  for (const gs_dataset *d = datasets; d < datasets + count; d++) {
    gs_error_set(&list, "%s%s/%s ", list.text, d == datasets ? "" : " and ", d->name);
    for (int axis = 0; axis < d->rank; axis++)
      gs_error_set(&list, "%s%s%" PRId64, list.text, axis ? ", " : "[", d->shape[axis]);
    gs_error_set(&list, "%s] %s", list.text, gs_type_name(d->type));
  }
  return gs_shown(list.text);
}
