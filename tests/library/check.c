/* Compares the results of gram with the reference, and counts and prints the failures. */
#include "check.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "reference.h"

/* The failures that are printed for each test. Later failures are only counted. */
enum { MOST_PRINTED = 12 };

static tally counted;

tally take_tally(void) {
  tally taken = counted;
  counted = (tally){0};
  return taken;
}

void expect(bool holds, const trial *t, const char *format, ...) {
  counted.checks++;
  if (holds || counted.failures++ >= MOST_PRINTED) return;
  va_list arguments;
  va_start(arguments, format);
  printf("WRONG: ");
  vprintf(format, arguments);
  va_end(arguments);
  printf("\n");
  if (t) trial_print(t);
  fflush(stdout);
}

typedef struct element {
  const char *array;
  int64_t batch, row, column;
  double got, wanted, slack;
} element;

/* What the comparison of some batches found. */
typedef struct comparison {
  const gsyrk_problem *problem;
  int64_t wrong, wrong_batches, overflows;
  element first;
  const char *complaint;
} comparison;

static bool is_near(const gsyrk_problem *p, const element *e) {
  /* Around an infinite mean, the order of the operations decides between Inf and NaN. */
  if (!isfinite(e->wanted) && p->centering == GSYRK_CENTER_MEAN) return !isfinite(e->got);
  if (isnan(e->wanted)) return isnan(e->got);
  if (isinf(e->wanted)) return e->got == e->wanted;
  if (e->got == e->wanted || fabs(e->got - e->wanted) <= e->slack) return true;
  return p->out_type != gs_real_type(p) && e->got >= round_to(p->out_type, e->wanted - e->slack) &&
         e->got <= round_to(p->out_type, e->wanted + e->slack);
}

static void complain(comparison *found, const element *e, const char *complaint) {
  if (found->wrong++) return;
  found->first = *e;
  found->complaint = complaint;
}

static void compare_value(comparison *found, const char *values, int64_t at, bool defined,
                          element *e) {
  gsyrk_type type = found->problem->out_type;
  e->got = get_value(values, type, at);
  found->overflows += isinf(e->got) && isfinite(e->wanted);
  if (isnan(e->got) && is_unwritten(values, type, at))
    complain(found, e, "was never written");
  else if (defined ? !is_near(found->problem, e) : !isnan(e->got))
    complain(found, e, "is wrong");
}

/* The mirror image must hold the same bits, or NaN too. */
static void compare_image(comparison *found, const char *matrix, const element *lower) {
  gsyrk_type type = found->problem->out_type;
  int64_t at = lower->column * gs_side(found->problem) + lower->row;
  double got = get_value(matrix, type, at);
  found->overflows += isinf(got) && isfinite(lower->wanted);
  if (isnan(got) ? isnan(lower->got) && !is_unwritten(matrix, type, at)
                 : got == lower->got && signbit(got) == signbit(lower->got))
    return;
  element upper = {lower->array, lower->batch, lower->column, lower->row, got, lower->got, 0};
  complain(found, &upper, "differs from its mirror image");
}

static void compare_matrix(comparison *found, const char *matrix, const reference *wanted,
                           int64_t batch) {
  const gsyrk_problem *p = found->problem;
  element e = {.array = "gram", .batch = batch, .wanted = NAN};
  for (e.row = 0; e.row < gs_side(p); e.row++)
    for (e.column = 0; e.column <= e.row; e.column++) {
      int64_t packed_at = gs_triangle(e.row) + e.column;
      if (wanted->gram) {
        e.wanted = wanted->gram[packed_at];
        e.slack = wanted->tolerance * wanted->roots[e.row] * wanted->roots[e.column];
        if (e.row == e.column) e.slack += wanted->ridge_doubt;
      }
      compare_value(found, matrix, p->packed ? packed_at : e.row * gs_side(p) + e.column,
                    wanted->kind == DEFINED, &e);
      if (!p->packed && e.column < e.row) compare_image(found, matrix, &e);
    }
}

static void compare_rhs(comparison *found, const char *rhs, const reference *wanted,
                        int64_t batch) {
  element e = {.array = "rhs", .batch = batch, .wanted = wanted->kind == DEFINED ? 0 : NAN};
  for (; e.column < found->problem->dim; e.column++) {
    if (wanted->rhs) {
      e.wanted = wanted->rhs[e.column];
      e.slack = wanted->rhs_slack[e.column];
    }
    compare_value(found, rhs, e.column, wanted->kind == DEFINED, &e);
  }
}

static void merge(comparison *all, const comparison *one) {
  if (one->wrong && (!all->wrong || one->first.batch < all->first.batch)) {
    all->first = one->first;
    all->complaint = one->complaint;
  }
  all->wrong += one->wrong;
  all->wrong_batches += one->wrong > 0;
  all->overflows += one->overflows;
}

static comparison compare(const trial *t, const outcome *result) {
  const gsyrk_problem *p = &t->problem;
  int64_t size = gs_type_size(p->out_type), kept = p->batches - t->how.first_kept;
  double *source = decode_source(p);
  comparison all = {.problem = p};
#pragma omp parallel
#pragma omp single
#pragma omp taskloop num_tasks(64)
  for (int64_t at = 0; at < kept; at++) {
    int64_t batch = t->how.first_kept + at;
    reference wanted = reference_of(p, source, batch);
    comparison one = {.problem = p};
    compare_matrix(&one, result->gram + at * gs_matrix_values(p) * size, &wanted, batch);
    if (result->rhs && wanted.kind != NO_DIVISOR)
      compare_rhs(&one, result->rhs + at * p->dim * size, &wanted, batch);
    reference_free(&wanted);
    if (one.wrong || one.overflows) {
#pragma omp critical
      merge(&all, &one);
    }
  }
  free(source);
  return all;
}

/* Whether the message tells one of this batch's faults, with the right numbers. */
static bool names_fault(const gsyrk_problem *p, int64_t batch, const reference *list,
                        const char *message) {
  char text[200];
  if (list->kind == BAD_OFFSETS) {
    snprintf(text, sizeof text, "batch %" PRId64 " runs from %" PRId64 " to %" PRId64 ",", batch,
             list->begin, list->end);
    return strstr(message, text);
  }
  for (int64_t entry = list->begin; entry < list->end; entry++) {
    if (!is_bad_index(p, get_index(p, entry))) continue;
    snprintf(text, sizeof text, "batch %" PRId64 ", position %" PRId64 ": %" PRId64 " ", batch,
             entry - list->begin, get_index(p, entry));
    if (strstr(message, text)) return true;
  }
  return false;
}

bool check_report(const trial *t, const outcome *result) {
  if (result->status != GSYRK_OK && result->status != GSYRK_BAD_INDEX) {
    expect(false, t, "status %d: %s", result->status, result->message.text);
    return false;
  }
  expect(result->guards_intact, t, "bytes outside an output were written");
  const gsyrk_problem *p = &t->problem;
  int64_t faults = 0, undefined_means = 0;
  bool named = false, promised = true, of_means = t->how.asks.mean || t->how.asks.count;
  for (int64_t batch = 0; batch < p->batches && (of_means || gs_side(p) > 0); batch++) {
    reference list = reference_list(p, batch);
    undefined_means += !of_means && (list.kind == UNDEFINED_MEAN || list.kind == NO_DIVISOR)
                           ? 1 + t->how.repeats
                           : 0;
    if (list.kind != BAD_INDEX && list.kind != BAD_OFFSETS) continue;
    faults++;
    if (list.kind == BAD_OFFSETS && target_config()->device == GSYRK_CUDA) promised = false;
    named = named || names_fault(p, batch, &list, result->message.text);
  }
  expect(faults ? result->status == GSYRK_BAD_INDEX && named : result->status == GSYRK_OK, t,
         "%" PRId64 " batches are bad; the status is %d, \"%s\"", faults, result->status,
         result->message.text);
  expect(!promised || result->counts.undefined_means == undefined_means, t,
         "%" PRId64 " undefined means were counted, not %" PRId64, result->counts.undefined_means,
         undefined_means);
  return promised;
}

void check_outcome(const trial *t, const outcome *result) {
  if (!check_report(t, result)) return;
  comparison found = compare(t, result);
  const element *e = &found.first;
  if (found.wrong) {
    reference list = reference_list(&t->problem, e->batch);
    expect(false, t,
           "%s[%" PRId64 "][%" PRId64 ", %" PRId64
           "] %s: got %.17g, wanted %.17g within %.3g (its list has %" PRId64 " entries; %" PRId64
           " values in %" PRId64 " batches are wrong)",
           e->array, e->batch, e->row, e->column, found.complaint, e->got, e->wanted, e->slack,
           list.end - list.begin, found.wrong, found.wrong_batches);
    return;
  }
  int64_t overflows = found.overflows * (1 + t->how.repeats);
  expect(result->counts.overflows == overflows, t,
         "%" PRId64 " overflows were counted, not %" PRId64, result->counts.overflows, overflows);
}

gsyrk_counts check_trial(trial *t) {
  outcome result = target_run(&t->problem, t->how);
  check_outcome(t, &result);
  outcome_free(&result);
  trial_free(t);
  return result.counts;
}

void check_recipe(recipe wanted) {
  trial t = trial_make(wanted);
  check_trial(&t);
}
