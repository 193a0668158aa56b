/* An operation is a command that computes an output from an input, such as gram. Each is defined in
 * a file of its own in this folder, and listed in operation.c. */
#pragma once

#include "io/output/reader.h"
#include "ops/options.h"
#include "verify/sample.h"

enum { GS_MAX_OPTION_TABLES = 4 };

typedef struct gs_operation {
  const char *name;
  const char *help; /* one sentence */
  /* Its options, beside those of every job, in the order of --help. Each table ends with {0}. */
  const gs_option *options[GS_MAX_OPTION_TABLES];

  /* Opens the inputs as a job, and fills in the defaults that depend on them. Not collective.
   * Null for als, which makes many passes and writes a model: see src/run/train. */
  gsyrk_status (*open)(gs_settings *settings, gs_job **job, gs_error *error);
  gs_sample_check *check_sample;
  /* Optional: warns of the batches in an output that have no result, with causes and remedies. */
  void (*warn_of_failures)(const gs_ledger_totals *totals, const gs_record *record);
} gs_operation;

/* All operations, in the order of --help. The list ends with null. */
extern const gs_operation *const gs_operations[];

/* The operation of this name, or null. */
const gs_operation *gs_operation_named(const char *name);
