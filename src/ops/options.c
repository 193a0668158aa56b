/* Parses the values of command-line options, and stores them in the fields that their rows name. */
#include "ops/options.h"

#include <assert.h>
#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/array/message.h"

#define OR_ARRAY "|ARRAY"

/* These two return where the number ends, or null if the text does not begin with one. */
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

static bool is_end(const char *end) { return end && !*end; }

static size_t word_length(const char *words) { return strcspn(words, "|,"); }

static const char *next_word(const char *words) {
  words += word_length(words);
  return *words ? words + 1 : words;
}

/* Looks for the first `length` characters of the text among the words. */
static bool read_choice(const char *words, const char *text, size_t length, int64_t *place) {
  for (*place = 0; *words && strcmp(words, "ARRAY") != 0; ++*place, words = next_word(words))
    if (word_length(words) == length && strncmp(words, text, length) == 0) return true;
  return false;
}

static bool read_choices(const char *words, const char *text, int64_t *bits) {
  do {
    size_t length = strcspn(text, ",");
    int64_t place = 0;
    if (!read_choice(words, text, length, &place)) return false;
    *bits |= INT64_C(1) << place;
    text += length;
  } while (*text++);
  return true;
}

gs_text gs_chosen_words(const gs_option *option, const gs_value *value) {
  gs_text chosen = {""};
  const char *words = option->argument;
  for (int place = 0; *words; place++, words = next_word(words))
    if (value->integer >> place & 1)
      GS_APPEND(chosen.text, "%s%.*s", chosen.text[0] ? "," : "", (int)word_length(words), words);
  return chosen;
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
static bool read_range(const char *text, gs_interval *range) {
  *range = GS_ALL_BATCHES;
  const char *colon = *text == ':' ? text : scan_integer(text, &range->start);
  if (!colon || *colon != ':') return false;
  if (colon[1] && !is_end(scan_integer(colon + 1, &range->stop))) return false;
  return range->start >= 0 && range->start <= range->stop;
}

static bool read_value(const gs_option *option, const char *text, gs_value *value) {
  switch (option->kind) {
  case GS_FLAG: return true;
  case GS_NAME: value->array = text; return *text;
  case GS_CHOICE: return read_choice(option->argument, text, strlen(text), &value->integer);
  case GS_CHOICES: return read_choices(option->argument, text, &value->integer);
  case GS_TEXT: return option->accepts(text);
  case GS_INTEGER:
    return is_end(scan_integer(text, &value->integer)) && value->integer >= option->min &&
           value->integer <= option->max;
  case GS_NUMBER: return is_end(scan_number(text, &value->number)) && isfinite(value->number);
  case GS_SECONDS:
    return is_end(scan_number(text, &value->number)) && value->number >= (double)option->min;
  case GS_SIZE: return read_size(text, &value->integer);
  case GS_RANGE: return read_range(text, &value->range);
  }
  return false;
}

static void describe_valid_values(const gs_option *option, gs_error *valid) {
  static const char *const kinds[] = {[GS_NAME] = "a name",
                                      [GS_INTEGER] = "a whole number of 64 bits",
                                      [GS_NUMBER] = "a finite number",
                                      [GS_SIZE] = "a size such as 512M or 20G",
                                      [GS_RANGE] = "START:STOP, from 0 and rising"};
  if (option->kind == GS_CHOICE || option->kind == GS_TEXT)
    gs_error_set(valid, "%s", option->argument);
  else if (option->kind == GS_CHOICES)
    gs_error_set(valid, "any of %s", option->argument);
  else if (option->kind == GS_SECONDS)
    gs_error_set(valid, "a number of seconds, %" PRId64 " or more", option->min);
  else if (option->kind == GS_INTEGER && option->max < INT64_MAX)
    gs_error_set(valid, "a whole number from %" PRId64 " to %" PRId64, option->min, option->max);
  else if (option->kind == GS_INTEGER && option->min > INT64_MIN)
    gs_error_set(valid, "a whole number, %" PRId64 " or more", option->min);
  else
    gs_error_set(valid, "%s", kinds[option->kind]);
}

gsyrk_status gs_value_parse(const gs_option *option, const char *text, gs_value *value,
                            gs_error *error) {
  *value = (gs_value){.present = true, .text = text};
  if (read_value(option, text, value)) return GSYRK_OK;
  bool is_number = option->kind == GS_NUMBER && is_end(scan_number(text, &(double){0}));
  if (strstr(option->argument, OR_ARRAY) && *text && !is_number) {
    *value = (gs_value){.present = true, .text = text, .array = text};
    return GSYRK_OK;
  }
  describe_valid_values(option, error);
  return GS_FAIL(error, GSYRK_INVALID, "--%s takes %s, not '%s'", option->name, error->text,
                 gs_shown(text).text);
}

static int position_of(const gs_settings *settings, const char *name) {
  for (int o = 0; o < settings->options.count; o++)
    if (strcmp(settings->options.at[o]->name, name) == 0) return o;
  return -1;
}

const gs_value *gs_setting(const gs_settings *settings, const char *name) {
  static const gs_value absent;
  int o = position_of(settings, name);
  return o < 0 ? &absent : &settings->values[o];
}

gs_value *gs_settings_fill_in(gs_settings *settings, const char *name) {
  int o = position_of(settings, name);
  assert(o >= 0);
  settings->values[o].present = true;
  return &settings->values[o];
}

/* The field is a bool, an enum, an int32_t or an int64_t. */
static void store_integer(char *target, gs_field field, int64_t value) {
  void *place = target + field.offset;
  if (field.size == sizeof(bool)) *(bool *)place = value;
  if (field.size == sizeof(int32_t)) *(int32_t *)place = (int32_t)value;
  if (field.size == sizeof(int64_t)) *(int64_t *)place = value;
}

void gs_settings_store(const gs_settings *settings, void *target) {
  char *bytes = target;
  for (int o = 0; o < settings->options.count; o++) {
    const gs_option *option = settings->options.at[o];
    const gs_value *value = &settings->values[o];
    store_integer(bytes, option->given_to, value->given);
    memcpy(bytes + option->array_to.offset, &value->array, option->array_to.size);
    if (option->kind == GS_NUMBER || option->kind == GS_SECONDS)
      memcpy(bytes + option->value_to.offset, &value->number, option->value_to.size);
    else
      store_integer(bytes, option->value_to,
                    option->kind == GS_FLAG ? value->given : value->integer);
  }
}

const gs_option gs_out_type_option[] = {
    {"out-type", GS_SETS_RESULT, GS_CHOICE, "f16|bf16|f32|f64",
     .help = "[f64 for f64 input, else f32]"},
    {0},
};

gsyrk_type gs_out_type(const gs_settings *settings) {
  const gs_value *type = gs_setting(settings, "out-type");
  return type->given ? (gsyrk_type)(GSYRK_F16 + type->integer) : GSYRK_DEFAULT_TYPE;
}
