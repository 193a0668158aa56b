/* Command lines. One that is taken must survive being recorded in an output and parsed again. */
#include <string.h>

#include "cli/parse.h"
#include "cli/record.h"
#include "tests/fuzz/fuzz.h"

enum { MOST_WORDS = 24, WORD_BYTES = 64 };

static void add_piece(choices *from, char *word) {
  static const char *const pieces[] = {"",         "0",       "1",
                                       "-1",       "2.5",     "1e999",
                                       "nan",      "inf",     "9223372036854775807",
                                       ":",        "=",       "-",
                                       "--",       "-o",      "-h",
                                       "K",        "GiB",     "mean",
                                       "n-1",      "inner",   "cuda",
                                       "f16",      "'",       "a.h5",
                                       ".partial", "\x1b[2J", ",",
                                       "count",    "largest:"};
  char *end = word + strlen(word);
  size_t room = WORD_BYTES - (size_t)(end - word);
  if (choose(from, 4))
    snprintf(end, room, "%s", pieces[choose(from, COUNT(pieces))]);
  else
    snprintf(end, room, "%c", (int)choose(from, 256));
}

static const gs_command *choose_command(choices *from) {
  size_t count = 1;
  while (gs_commands()[count].name) count++;
  return &gs_commands()[choose(from, count)];
}

static const gs_option *choose_option(choices *from) {
  const gs_option_list *options = &choose_command(from)->options;
  return options->at[choose(from, (size_t)options->count)];
}

static void choose_word(choices *from, char *word) {
  size_t kind = choose(from, 16);
  if (kind < 8)
    snprintf(word, WORD_BYTES, "--%s", choose_option(from)->name);
  else
    add_piece(from, word);
  for (bool more = kind % 8 == 0; more; more = choose(from, 2)) add_piece(from, word);
}

static void check_record(const gs_settings *settings) {
  gs_error error = {""};
  gs_record first, second;
  gs_settings again;
  ENSURE(gs_record_make(settings, &first, &error) == GSYRK_OK);
  ENSURE(gs_parse(first.argument_count, first.arguments, &again, &error) == GSYRK_OK);
  ENSURE(gs_record_make(&again, &second, &error) == GSYRK_OK);
  ENSURE(strcmp(first.options, second.options) == 0 && strcmp(first.reading, second.reading) == 0);
  char *command = gs_continuing_command(&first, "out.h5");
  ENSURE(command && !strpbrk(command, "\n\x1b"));
  free(command);
  gs_record_free(&second);
  gs_record_free(&first);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  choices from = {data, data + size};
  char words[MOST_WORDS][WORD_BYTES] = {"", "in.h5"};
  snprintf(words[0], WORD_BYTES, "%s", choose_command(&from)->name);
  int count = choose(&from, 8) ? 2 : (int)choose(&from, 2);
  for (; count < MOST_WORDS && has_more(&from); count++) choose_word(&from, words[count]);
  char *arguments[MOST_WORDS + 1] = {0};
  for (int w = 0; w < count; w++) arguments[w] = words[w];

  gs_error error = {""};
  gs_settings settings;
  if (!passed(gs_parse(count, arguments, &settings, &error), &error)) return 0;
  gs_interval batches = gs_batches_of(&settings);
  ENSURE(batches.start >= 0 && batches.start <= batches.stop);
  if (gs_operation_named(settings.command)) check_record(&settings);
  return 0;
}
