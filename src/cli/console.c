/* Prints the program's messages and summary, and collects the report of --json. */
#include "cli/console.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/progress.h"
#include "core/error.h"
#include "core/types.h"
#include "run/ranks/messages.h"

static struct {
  bool is_root, json, quiet;
  json_t *fields;
  json_t *messages; /* an array of texts for each gs_message_kind */
} console;

static const struct {
  const char *label, *key;
} kinds[] = {[GS_READING] = {"input", "input"},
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

json_t *gs_json_numbers(const double *numbers, int64_t count) {
  json_t *array = json_array();
  for (int64_t at = 0; at < count; at++)
    json_array_append_new(array, isfinite(numbers[at]) ? json_real(numbers[at]) : json_null());
  return array;
}

/* The line goes out in one write, so that a launcher cannot mix it with other lines. */
static void print_message(const char *label, const char *text) {
  gs_progress_hide();
  fprintf(stderr, "gsyrk: %s%s%s\n", label, *label ? ": " : "", text);
}

static bool add_if_new(json_t *texts, json_t *text) {
  for (size_t t = 0; t < json_array_size(texts); t++) {
    if (!json_equal(json_array_get(texts, t), text)) continue;
    json_decref(text);
    return false;
  }
  json_array_append_new(texts, text);
  return true;
}

static void show_message(gs_message_kind kind, const char *text) {
  bool is_new = add_if_new(json_object_get(console.messages, kinds[kind].key), gs_json_text(text));
  if (is_new && (kind == GS_WARNING || !console.quiet)) print_message(kinds[kind].label, text);
}

static void show_progress(const char *activity, const char *unit, int64_t done, int64_t total) {
  if (!console.quiet) gs_progress_show(activity, unit, done, total);
}

void gs_console_open(bool is_root, bool json, bool quiet) {
  static const gs_message_handler handler = {show_message, show_progress};
  console.is_root = is_root;
  console.json = json;
  console.quiet = quiet;
  console.fields = json_object();
  console.messages = json_object();
  for (size_t t = 0; t < sizeof kinds / sizeof *kinds; t++)
    json_object_set_new(console.messages, kinds[t].key, json_array());
  if (is_root) gs_set_message_handler(&handler);
}

void gs_console_close(const char *failure) {
  gs_progress_hide();
  if (failure && console.is_root) print_message("error", failure);
  if (failure) json_object_set_new(console.fields, "error", gs_json_text(failure));
  json_object_set_new(console.fields, "messages", console.messages);
  if (console.json && console.is_root) {
    json_dumpf(console.fields, stdout, JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    printf("\n");
  }
  fflush(stdout);
  json_decref(console.fields);
}

void gs_print_summary(const char *format, ...) {
  if (!console.is_root || console.quiet) return;
  char text[sizeof(gs_error)];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  print_message("", text);
}

void gs_print_answer(const char *format, ...) {
  if (!console.is_root || console.json) return;
  gs_progress_hide();
  va_list arguments;
  va_start(arguments, format);
  vprintf(format, arguments);
  va_end(arguments);
  fflush(stdout);
}

void gs_report_fields(json_t *fields) { json_object_update_new(console.fields, fields); }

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
    gs_error_set(&list, "%s%s/%s ", list.text,
                 d == datasets              ? ""
                 : d + 1 < datasets + count ? ", "
                                            : " and ",
                 d->name);
    for (int axis = 0; axis < d->rank; axis++)
      gs_error_set(&list, "%s%s%" PRId64, list.text, axis ? ", " : "[", d->shape[axis]);
    gs_error_set(&list, "%s] %s", list.text, gs_type_name(d->type));
  }
  return gs_shown(list.text);
}
