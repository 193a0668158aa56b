/* The one table of options, which feeds the parser, --help and the job's record. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Bits, so that an option can name the commands that take it. */
enum {
  GS_GRAM = 1,
  GS_STATUS = 2,
  GS_VERIFY = 4,
  GS_DEVICES = 8,
  GS_SOLVE = 16,
  GS_GEMM = 32,
  GS_LISTS = GS_GRAM | GS_SOLVE,
  GS_JOBS = GS_LISTS | GS_GEMM,
  GS_EVERY_COMMAND = GS_JOBS | GS_STATUS | GS_VERIFY | GS_DEVICES
};

typedef enum gs_option_id {
  GS_OPT_OUTPUT,
  GS_OPT_SOURCE,
  GS_OPT_DIM,
  GS_OPT_INDICES,
  GS_OPT_OFFSETS,
  GS_OPT_A,
  GS_OPT_B,
  GS_OPT_C,
  GS_OPT_A_INDICES,
  GS_OPT_B_INDICES,
  GS_OPT_INDEX_BASE,
  GS_OPT_PAD,
  GS_OPT_FORM,
  GS_OPT_WEIGHTS,
  GS_OPT_CENTER,
  GS_OPT_DIVIDE,
  GS_OPT_BASE,
  GS_OPT_RIDGE,
  GS_OPT_RIDGE_TRACE,
  GS_OPT_RHS,
  GS_OPT_PACKED,
  GS_OPT_ORDER,
  GS_OPT_TRANS_A,
  GS_OPT_TRANS_B,
  GS_OPT_ALPHA,
  GS_OPT_BETA,
  GS_OPT_OUT_TYPE,
  GS_OPT_DEVICE,
  GS_OPT_KERNEL,
  GS_OPT_THREADS,
  GS_OPT_DEVICE_MEMORY,
  GS_OPT_BATCHES,
  GS_OPT_TIME_LIMIT,
  GS_OPT_TIMEOUT,
  GS_OPT_FORCE,
  GS_OPT_DRY_RUN,
  GS_OPT_RANKS,
  GS_OPT_SAMPLE,
  GS_OPT_INPUT,
  GS_OPT_REPAIR,
  GS_OPT_JSON,
  GS_OPT_QUIET,
  GS_OPT_HELP,
  GS_OPTION_COUNT
} gs_option_id;

typedef enum gs_option_kind {
  GS_FLAG,
  GS_NAME,    /* of a file or an array */
  GS_CHOICE,  /* one of the words of `argument` */
  GS_INTEGER, /* from `least` to `most` */
  GS_NUMBER,
  GS_SECONDS, /* `least` or more */
  GS_SIZE,
  GS_RANGE
} gs_option_kind;

/* What an output remembers of an option. Each level includes those above it. */
typedef enum gs_option_effect {
  GS_THIS_RUN,    /* nothing */
  GS_REPEATED,    /* it is part of the command that continues the job */
  GS_READS_INPUT, /* it is in the attribute `reading`: only the values that it leads to count */
  GS_SETS_RESULT  /* it is in the attribute `options`: another value makes another job */
} gs_option_effect;

typedef struct gs_option {
  const char *name;
  unsigned commands;
  gs_option_effect effect;
  gs_option_kind kind;
  const char *argument; /* if it ends in "|ARRAY", whatever else is given names an array */
  const char *preset;   /* the default, as it would be typed */
  const char *help;
  int64_t least, most;
  char letter;
  const char *heading; /* of the section of --help that it begins */
} gs_option;

extern const gs_option gs_options[GS_OPTION_COUNT];
