/* Turns a command line into the record that an output stores of its job, and that record back into
 * a shell command. */
#include "cli/record.h"

#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/console.h"
#include "io/text.h"

/* Returns null for an absent option. An option that sets the result does not record the name of its
 * array, so that the array may be renamed: the hashes compare its values. */
static json_t *recorded_value(const gs_option *option, const gs_value *value) {
  if (!value->present) return NULL;
  if (value->array)
    return option->effect == GS_SETS_RESULT ? json_string("an array") : gs_json_text(value->array);
  switch (option->kind) {
  case GS_FLAG: return json_true();
  case GS_CHOICES: return json_string(gs_chosen_words(option, value).text);
  case GS_INTEGER: return json_integer(value->integer);
  case GS_NUMBER: return json_real(value->number);
  case GS_RANGE:
    return json_pack("[II]", (json_int_t)value->range.start, (json_int_t)value->range.stop);
  default: return json_string(value->text);
  }
}

static char *recorded_options(const gs_settings *settings, gs_option_effect effect) {
  json_t *options = json_object();
  for (int o = 0; o < settings->options.count; o++) {
    const gs_option *option = settings->options.at[o];
    if (option->effect != effect) continue;
    json_t *value = recorded_value(option, &settings->values[o]);
    if (value) json_object_set_new(options, option->name, value);
  }
  char *text = json_dumps(options, 0);
  json_decref(options);
  return text;
}

static bool add_argument(gs_record *record, const char *prefix, const char *text) {
  if (asprintf(&record->arguments[record->argument_count], "%s%s", prefix, text) < 0) return false;
  record->argument_count++;
  return true;
}

static bool list_arguments(const gs_settings *settings, gs_record *record) {
  record->arguments = calloc(2 * GS_MAX_OPTIONS + 2, sizeof *record->arguments);
  bool listed = record->arguments && add_argument(record, "", settings->command) &&
                add_argument(record, settings->file[0] == '-' ? "./" : "", settings->file);
  for (int o = 0; listed && o < settings->options.count; o++) {
    const gs_option *option = settings->options.at[o];
    const gs_value *value = &settings->values[o];
    if (!value->given || option->effect == GS_THIS_RUN) continue;
    listed = add_argument(record, "--", option->name);
    if (listed && option->kind == GS_CHOICES)
      listed = add_argument(record, "", gs_chosen_words(option, value).text);
    else if (listed && option->kind != GS_FLAG)
      listed = add_argument(record, "", value->text);
  }
  return listed;
}

gsyrk_status gs_record_make(const gs_settings *settings, gs_record *record, gs_error *error) {
  *record = (gs_record){.version = GS_VERSION,
                        .command = settings->command,
                        .options = recorded_options(settings, GS_SETS_RESULT),
                        .reading = recorded_options(settings, GS_READS_INPUT),
                        .directory = getcwd(NULL, 0)};
  if (!record->directory) record->directory = strdup("/"); /* the working folder has been removed */
  if (record->options && record->reading && record->directory && list_arguments(settings, record))
    return GSYRK_OK;
  return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
}

void gs_record_free(gs_record *record) {
  for (int a = 0; a < record->argument_count; a++) free(record->arguments[a]);
  free(record->arguments);
  free((char *)record->options);
  free((char *)record->reading);
  free((char *)record->directory);
}

static bool is_printable(const char *word) {
  char *escaped = gs_escaped(word);
  bool printable = escaped && strcmp(escaped, word) == 0;
  free(escaped);
  return printable;
}

/* Quotes a word for the shell: not at all if it is plain, in '...' if it is printable, and else in
 * $'...' with escapes. */
static void put_word(FILE *line, const char *word) {
  static const char plain[] =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%";
  if (*word && !word[strspn(word, plain)]) {
    fprintf(line, " %s", word);
    return;
  }
  bool printable = is_printable(word);
  fputs(printable ? " '" : " $'", line);
  for (const char *c = word; *c; c++) {
    if (!printable && !strchr(plain, *c))
      fprintf(line, "\\x%02x", (unsigned char)*c);
    else if (*c == '\'')
      fputs("'\\''", line);
    else
      fputc(*c, line);
  }
  fputc('\'', line);
}

char *gs_absolute_path(const char *path) {
  char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
  char *absolute = NULL;
  if (asprintf(&absolute, "%s%s%s", folder ? folder : "", folder ? "/" : "", path) < 0)
    absolute = NULL;
  free(folder);
  return absolute;
}

char *gs_continuing_command(const gs_record *record, const char *output) {
  char *text = NULL;
  size_t length = 0;
  FILE *line = open_memstream(&text, &length);
  if (!line) return NULL;
  char *here = getcwd(NULL, 0);
  char *absolute = here && strcmp(here, record->directory) == 0 ? NULL : gs_absolute_path(output);
  if (absolute) {
    fputs("cd", line);
    put_word(line, record->directory);
    fputs(" && ", line);
  }
  fputs("gsyrk", line);
  for (int a = 0; a < record->argument_count; a++) put_word(line, record->arguments[a]);
  fputs(" -o", line);
  put_word(line, absolute ? absolute : output);
  fclose(line);
  free(absolute);
  free(here);
  return text;
}

gsyrk_status gs_show_how_to_continue(const gs_record *record, const char *output, bool running,
                                     gs_error *error) {
  char *command = gs_continuing_command(record, output);
  if (!command) return GS_FAIL(error, GSYRK_NO_MEMORY, "out of memory");
  gs_print_answer("%s, on any number of ranks:\n  %s\n",
                  running ? "If it stops, continue it" : "Continue it", command);
  gs_report_fields(json_pack("{so}", "continue", gs_json_text(command)));
  free(command);
  return GSYRK_OK;
}
