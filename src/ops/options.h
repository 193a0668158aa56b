/* Command-line options. One row describes an option to the parser, --help, the man page and the
 * output's record, and says which field its value goes into. */
#pragma once

#include "io/text.h"
#include "run/pass/plan.h"

typedef enum gs_option_kind {
  GS_FLAG,
  GS_NAME,    /* of a file or an array */
  GS_CHOICE,  /* one of the words of `argument`; its value is the word's position, from 0 */
  GS_CHOICES, /* some of the words of `argument`, between commas; its value has a bit for each */
  GS_TEXT,    /* any text that `accepts` passes */
  GS_INTEGER, /* from `min` to `max` */
  GS_NUMBER,
  GS_SECONDS, /* `min` or more */
  GS_SIZE,
  GS_RANGE
} gs_option_kind;

/* What an output records of an option. Each level includes those before it. */
typedef enum gs_option_effect {
  GS_THIS_RUN,    /* nothing */
  GS_REPEATED,    /* it is part of the command that continues the job */
  GS_READS_INPUT, /* it is in the attribute `reading`; only the values that are read must match */
  GS_SETS_RESULT  /* it is in the attribute `options`; another value makes another job */
} gs_option_effect;

/* A member of the struct that gs_settings_store fills in. A size of 0 means none. */
typedef struct gs_field {
  size_t offset, size;
} gs_field;

#define GS_FIELD(type, member)                                                                     \
  { offsetof(type, member), sizeof(__typeof__(((type *)0)->member)) }

typedef struct gs_option {
  const char *name;
  gs_option_effect effect;
  gs_option_kind kind;
  const char *argument;     /* for --help; if it ends in "|ARRAY", any other text names an array */
  const char *default_text; /* the default, as it would be typed */
  const char *help;
  int64_t min, max;
  bool (*accepts)(const char *text);
  char letter;
  const char *heading; /* of the section of --help that begins with this option */
  /* Where gs_settings_store puts its value, the name of its array, and whether it was given. */
  gs_field value_to, array_to, given_to;
} gs_option;

typedef struct gs_value {
  bool given;        /* on the command line */
  bool present;      /* given, a default, or filled in from the input */
  const char *text;  /* as typed */
  const char *array; /* the same, if it names a file or an array */
  int64_t integer;   /* also of a size or a choice */
  double number;
  gs_interval range;
} gs_value;

enum { GS_MAX_OPTIONS = 128 };

typedef struct gs_option_list {
  const gs_option *at[GS_MAX_OPTIONS];
  int count;
} gs_option_list;

/* A parsed command line. */
typedef struct gs_settings {
  const char *command;
  const char *file; /* its one argument: INPUT or OUTPUT */
  gs_option_list options;
  gs_value values[GS_MAX_OPTIONS]; /* one for each option */
} gs_settings;

/* Checks and converts the text of one option's value. */
gsyrk_status gs_value_parse(const gs_option *option, const char *text, gs_value *value,
                            gs_error *error);

/* The words of a GS_CHOICES value, in the order of the option's own. */
gs_text gs_chosen_words(const gs_option *option, const gs_value *value);

/* The value of the option of this name. It is all zero if the command has no such option. */
const gs_value *gs_setting(const gs_settings *settings, const char *name);

/* Marks an option of the command as present, and returns its value to be set. A default that
 * depends on the input is filled in like this, so that the record is the same whether or not it was
 * typed. */
gs_value *gs_settings_fill_in(gs_settings *settings, const char *name);

/* Copies each option's value into the fields of `target` that its row names. */
void gs_settings_store(const gs_settings *settings, void *target);

/* What several operations share. */

#define GS_INPUT_HEADING                                                                           \
  "Input (an ARRAY is a dataset of INPUT, x.npy, or other.h5:/dataset; ARRAY.T transposes)"

/* The start of the row for --index-base. */
#define GS_INDEX_BASE_OPTION                                                                       \
  "index-base", GS_READS_INPUT, GS_CHOICE, "0|1",                                                  \
      .help = "what the indices count from [0, or as their file says]"

/* The start of the row for --conventions. */
#define GS_CONVENTIONS_OPTION                                                                      \
  "conventions", GS_READS_INPUT, GS_INTEGER, "N",                                                  \
      .default_text = "2", .min = 1, .max = GS_LATEST_CONVENTIONS,                                 \
      .help = "1 reads as release 0.1 did; an output keeps its own"

/* A table that holds only --out-type. */
extern const gs_option gs_out_type_option[];

/* The type that --out-type names, or GSYRK_DEFAULT_TYPE if it was not given. */
gsyrk_type gs_out_type(const gs_settings *settings);
