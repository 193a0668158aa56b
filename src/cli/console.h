/* All that the program prints. Only rank 0 speaks: messages on stderr, and reports on stdout. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

#include "io/output/reader.h"
#include "io/text.h"

void gs_console_open(bool speaks, bool json, bool quiet);

/* Reports `failure` unless that is null, and prints the JSON object if one was asked for. */
void gs_console_close(const char *failure);

/* A line of the summary, on stderr. */
void gs_summarise(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Text that is a command's whole answer, on stdout. With --json it is left out. */
void gs_answer(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Adds to the JSON object, and takes over the fields. */
void gs_report_fields(json_t *fields);

/* Reports and warns of what the ledger has summed up. */
void gs_report_totals(const gs_ledger_totals *totals);

/* A JSON string of any bytes. */
json_t *gs_json_text(const char *text);

gs_text gs_bytes_text(double bytes);
gs_text gs_datasets_text(const gs_dataset *datasets, int count);
