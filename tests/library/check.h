/* Runs trials and judges them. A failure is printed and counted, and the test goes on. */
#pragma once

#include "trial.h"

/* Compares every value, the status, the message and the counts with the reference. */
void check_outcome(const trial *t, const outcome *result);

/* The status, the message and the guards alone. Returns whether the values are promised too: after
   bad offsets a GPU owes only the report. */
bool check_report(const trial *t, const outcome *result);

/* Runs the trial, checks the outcome and frees both. Returns the counts. */
gsyrk_counts check_trial(trial *t);
void check_recipe(recipe wanted);

/* Counts a failure unless `holds`. The trial may be null. */
void expect(bool holds, const trial *t, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

typedef struct tally {
  int64_t checks, failures;
} tally;

/* What has been counted since the last call. */
tally take_tally(void);
