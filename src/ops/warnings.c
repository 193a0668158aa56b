/* Words the warnings about batches that have no result. The ledger holds only counts, so the
 * recorded options narrow down the cause and the remedy. */
#include "ops/warnings.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <string.h>

#include "run/ranks/messages.h"

/* What the warnings need to know of a job's options. */
typedef struct recorded_job {
  bool divides_by_sum, less_one, solves;
  double exponent;       /* of --power; 0 without it */
  gs_error ridge_advice; /* what to do about matrices that are not positive definite */
} recorded_job;

static gs_error ridge_advice(const gs_record *record, const json_t *options) {
  static const char *const names[] = {"ridge", "ridge-trace"};
  gs_error advice = {""};
  bool f32 = record->arithmetic && strcmp(record->arithmetic, "f32") == 0;
  for (size_t n = 0; f32 && n < sizeof names / sizeof *names; n++) {
    double value = json_number_value(json_object_get(options, names[n]));
    if (value != 0 && (float)value == 0)
      gs_error_set(&advice, "%s--%s %g rounds to 0 in f32; ", advice.text, names[n], value);
  }
  gs_error_set(&advice, "%s%s", advice.text,
               advice.text[0] ? "give a larger value, or --out-type f64 for f64 arithmetic"
                              : "see --ridge");
  return advice;
}

static recorded_job read_job(const gs_record *record) {
  json_t *options = json_loads(record->options, 0, NULL);
  json_t *reading = json_loads(record->reading, 0, NULL);
  const char *divide = json_string_value(json_object_get(options, "divide"));
  recorded_job job = {.divides_by_sum = divide && strncmp(divide, "sum", 3) == 0,
                      .less_one = divide && strcmp(divide, "sum-1") == 0,
                      .solves =
                          json_object_get(options, "rhs") || json_object_get(reading, "response"),
                      .exponent = json_number_value(json_object_get(options, "power")),
                      .ridge_advice = ridge_advice(record, options)};
  json_decref(reading);
  json_decref(options);
  return job;
}

static const char *batches_are(int64_t count) { return count == 1 ? "batch is" : "batches are"; }

void gs_warn_of_gram(const gs_ledger_totals *totals, const gs_record *record) {
  int64_t count = totals->warnings.undefined_means;
  if (!count) return;
  recorded_job job = read_job(record);
  gs_say(GS_WARNING, "%" PRId64 " %s NaN: %s", count, batches_are(count),
         job.less_one
             ? "--divide sum-1 needs weights that sum to more than 1, or without --weights "
               "two entries; unless the weights are counts, use --divide sum"
         : job.divides_by_sum ? "--divide sum needs weights that sum to more than 0; check "
                                "--weights, or use --divide n"
                              : "weights that sum to 0 give no mean");
}

/* Warns of the causes that the ledger counts, and returns how many flagged batches remain. */
static int64_t warn_of_counted_causes(const gs_ledger_totals *totals, const gs_record *record,
                                      const char *flagged) {
  const gs_warnings *found = &totals->warnings;
  gs_warn_of_gram(totals, record);
  if (found->nonfinite)
    gs_say(GS_WARNING,
           "%" PRId64 " %s not finite: %s. An input holds NaN or Inf, or the arithmetic overflowed",
           found->nonfinite, batches_are(found->nonfinite), flagged);
  return found->failed - found->nonfinite - found->undefined_means;
}

void gs_warn_of_solve(const gs_ledger_totals *totals, const gs_record *record) {
  const char *flagged = "/info is not 0 there, and the solution is NaN";
  int64_t rest = warn_of_counted_causes(totals, record, flagged);
  if (rest <= 0) return;
  recorded_job job = read_job(record);
  if (totals->format == 1)
    gs_say(GS_WARNING,
           "%" PRId64 " %s not positive definite, or not finite: %s. A file of format 1 does not "
           "record which: look for NaN or Inf in the inputs, and else %s",
           rest, batches_are(rest), flagged, job.ridge_advice.text);
  else
    gs_say(GS_WARNING, "%" PRId64 " %s not positive definite: %s; %s", rest, batches_are(rest),
           flagged, job.ridge_advice.text);
}

/* Why G may have no such power. */
static const char *power_cause(double exponent) {
  if (exponent < 0) return "G is not positive definite beyond rounding, or its power overflows";
  if (exponent != floor(exponent)) return "G has a negative eigenvalue, or its power overflows";
  return "G's power overflows";
}

void gs_warn_of_eigh(const gs_ledger_totals *totals, const gs_record *record) {
  recorded_job job = read_job(record);
  int64_t rest = warn_of_counted_causes(
      totals, record,
      job.solves ? "/info is 1 there and all results are NaN, or only the solution if it is 4 or 6"
                 : "/info is 1 there, and the results are NaN");
  if (rest <= 0) return;
  if (job.exponent == 0 && !job.solves) {
    gs_say(GS_WARNING,
           "%" PRId64 " %s NaN, with /info 1: the iteration did not converge; try --out-type f64, "
           "or another --device",
           rest, batches_are(rest));
    return;
  }
  gs_error causes = {""};
  if (job.exponent != 0)
    gs_error_set(&causes, "where /info is 2%s, /power is NaN because %s; ",
                 job.solves ? " or 6" : "", power_cause(job.exponent));
  if (job.solves)
    gs_error_set(&causes,
                 "%swhere /info is 4%s, /solution is NaN because G is not positive definite; ",
                 causes.text, job.exponent != 0 ? " or 6" : "");
  bool ridge_helps = job.solves || job.exponent < 0 || job.exponent != floor(job.exponent);
  gs_say(GS_WARNING,
         "%" PRId64 " %s flagged: %s%s. Their eigenvalues and vectors are valid, unless /info is 1",
         rest, batches_are(rest), causes.text,
         ridge_helps ? job.ridge_advice.text : "scale G down with --divide, or use --out-type f64");
}
