/* The program's output. Only rank 0 prints: messages go to stderr, and reports to stdout. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "io/output/format.h"
#include "io/text.h"

/* Begins to show the job's messages and progress, and to collect the JSON report. */
void gs_console_open(bool is_root, bool json, bool quiet);

/* Reports `failure` unless that is null, and prints the JSON report if --json was given. */
void gs_console_close(const char *failure);

/* Prints a line of the summary on stderr, unless --quiet was given. */
void gs_print_summary(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Prints what a command such as status was asked for on stdout, unless --json was given. */
void gs_print_answer(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Adds the members of a JSON object to the report, and frees the object. */
void gs_report_fields(json_t *fields);

/* Makes a JSON string of any bytes. Text that is not valid UTF-8 is escaped. */
json_t *gs_json_text(const char *text);

/* Makes a JSON array of numbers, with null for any that is not finite. */
json_t *gs_json_numbers(const double *numbers, int64_t count);

/* Formats a size, as "1.5 GB". */
gs_text gs_bytes_text(double bytes);

/* Formats datasets, as "/gram [100, 8, 8] f32 and /rhs [100, 8] f32". */
gs_text gs_datasets_text(const gs_dataset *datasets, int count);
