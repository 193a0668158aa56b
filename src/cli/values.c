#include "cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/text.h"

#define OR_ARRAY "|ARRAY"

/* Where the integer ends, or null. */
static const char *scan_integer(const char *text, int64_t *integer) {
  char *end = NULL;
  errno = 0;
  *integer = strtoll(text, &end, 10);
  return end == text || errno ? NULL : end;
}

static const char *scan_number(const char *text, double *number) {
  char *end = NULL;
  *number = strtod(text, &end);
  return end == text ? NULL : end;
}

static bool is_all(const char *end) { return end && !*end; }

static bool read_choice(const char *words, const char *text, int64_t *place) {
  for (*place = 0; *words && strcmp(words, "ARRAY") != 0; ++*place) {
    size_t length = strcspn(words, "|");
    if (length == strlen(text) && strncmp(words, text, length) == 0) return true;
    words += length + (words[length] == '|');
  }
  return false;
}

static bool read_size(const char *text, int64_t *bytes) {
  static const char units[] = "KMGT";
  double size = 0;
  const char *end = scan_number(text, &size);
  if (!end) return false;
  const char *unit = *end ? strchr(units, toupper((unsigned char)*end)) : NULL;
  if (unit) {
    size = ldexp(size, 10 * (int)(unit - units + 1));
    end += end[1] == 'i' ? 2 : 1;
  }
  if (!(size >= 1 && size < 0x1p62) || (*end && strcasecmp(end, "B") != 0)) return false;
  *bytes = (int64_t)size;
  return true;
}

/* As in a Python slice, either end may be left out. */
static bool read_range(const char *text, gs_slice *range) {
  *range = GS_ALL_BATCHES;
  const char *colon = *text == ':' ? text : scan_integer(text, &range->start);
  if (!colon || *colon != ':') return false;
  if (colon[1] && !is_all(scan_integer(colon + 1, &range->stop))) return false;
  return range->start >= 0 && range->start <= range->stop;
}

static bool read_value(const gs_option *option, const char *text, gs_value *value) {
  switch (option->kind) {
  case GS_FLAG: return true;
  case GS_NAME: value->array = text; return *text;
  case GS_CHOICE: return read_choice(option->argument, text, &value->integer);
  case GS_INTEGER:
    return is_all(scan_integer(text, &value->integer)) && value->integer >= option->least &&
           value->integer <= option->most;
  case GS_NUMBER: return is_all(scan_number(text, &value->number)) && isfinite(value->number);
  case GS_SECONDS:
    return is_all(scan_number(text, &value->number)) && value->number >= (double)option->least;
  case GS_SIZE: return read_size(text, &value->integer);
  case GS_RANGE: return read_range(text, &value->range);
  }
  return false;
}

static void say_what_fits(const gs_option *option, gs_error *fits) {
  static const char *const kinds[] = {[GS_NAME] = "a name",
                                      [GS_INTEGER] = "a whole number of 64 bits",
                                      [GS_NUMBER] = "a finite number",
                                      [GS_SIZE] = "a size such as 512M or 20G",
                                      [GS_RANGE] = "START:STOP, from 0 and rising"};
  if (option->kind == GS_CHOICE)
    gs_error_set(fits, "%s", option->argument);
  else if (option->kind == GS_SECONDS)
    gs_error_set(fits, "a number of seconds, %" PRId64 " or more", option->least);
  else if (option->kind == GS_INTEGER && option->most < INT64_MAX)
    gs_error_set(fits, "a whole number from %" PRId64 " to %" PRId64, option->least, option->most);
  else if (option->kind == GS_INTEGER && option->least > INT64_MIN)
    gs_error_set(fits, "a whole number, %" PRId64 " or more", option->least);
  else
    gs_error_set(fits, "%s", kinds[option->kind]);
}

gsyrk_status gs_value_parse(const gs_option *option, const char *text, gs_value *value,
                            gs_error *error) {
  *value = (gs_value){.present = true, .text = text};
  if (read_value(option, text, value)) return GSYRK_OK;
  bool is_number = option->kind == GS_NUMBER && is_all(scan_number(text, &(double){0}));
  if (strstr(option->argument, OR_ARRAY) && *text && !is_number) {
    *value = (gs_value){.present = true, .text = text, .array = text};
    return GSYRK_OK;
  }
  say_what_fits(option, error);
  return GS_FAIL(error, GSYRK_INVALID, "--%s takes %s, not '%s'", option->name, error->text,
                 gs_shown(text).text);
}
