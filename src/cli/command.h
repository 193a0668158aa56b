/* The commands, and a command line once it is parsed. */
#pragma once

#include "cli/options.h"
#include "run/plan.h"

enum { GS_EXIT_DONE = 0, GS_EXIT_FAILED = 1, GS_EXIT_REFUSED = 2, GS_EXIT_UNFINISHED = 75 };

typedef struct gs_value {
  bool given;        /* on the command line */
  bool present;      /* given, preset, or filled in from the input */
  const char *text;  /* as typed */
  const char *array; /* the same, if it names a file or an array */
  int64_t integer;   /* also a size, or a choice's place among its words */
  double number;
  gs_slice range;
} gs_value;

typedef struct gs_command gs_command;

typedef struct gs_settings {
  const gs_command *command;
  const char *file; /* INPUT or OUTPUT */
  gs_value value[GS_OPTION_COUNT];
} gs_settings;

struct gs_command {
  const char *name;
  unsigned bit;
  const char *file; /* what its one argument is called, if it takes one */
  const char *help;
  bool needs_mpi;
  /* On every rank. GS_STOPPED is "not finished". */
  gsyrk_status (*run)(gs_settings *settings, gs_error *error);
  /* For jobs. Local: opens the inputs, and fills in the defaults that depend on them. */
  gsyrk_status (*open)(gs_settings *settings, gs_job **job, gs_error *error);
};

/* Ends with a null name. */
extern const gs_command gs_commands[];

gsyrk_status gs_job_command(gs_settings *settings, gs_error *error);
gsyrk_status gs_status_command(gs_settings *settings, gs_error *error);
gsyrk_status gs_verify_command(gs_settings *settings, gs_error *error);
gsyrk_status gs_devices_command(gs_settings *settings, gs_error *error);

gsyrk_status gs_gram_command_open(gs_settings *settings, gs_job **job, gs_error *error);
gsyrk_status gs_gemm_command_open(gs_settings *settings, gs_job **job, gs_error *error);
