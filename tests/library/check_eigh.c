/* Compares the results of eigh with the reference's G. */
#include "check_eigh.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#include "spectrum.h"

/* Past this side only every SAMPLE_STEP-th vector is multiplied by G, and by all the others. */
enum { LARGEST_WHOLLY_CHECKED = 200, SAMPLE_STEP = 13 };

typedef struct judge {
  const trial *t;
  const gsyrk_problem *p;
  const outcome *result;
  int64_t batch, side;
  reference known;
  double *gram; /* both triangles */
  double norm;  /* G's, or at least its largest diagonal element taken with magnitudes */
  double e;     /* the promised bound, relative to the norm */
  double slack; /* of an eigenvalue */
  finding found;
} judge;

static void require(judge *j, const char *array, const char *complaint, double error,
                    double slack) {
  if (error <= slack || j->found.complaint) return;
  j->found.array = array;
  j->found.complaint = complaint;
  j->found.error = error;
  j->found.slack = slack;
}

static void insist(judge *j, bool holds, const char *array, const char *complaint) {
  require(j, array, complaint, !holds, 0);
}

static const char *written(const judge *j, int output) {
  return j->result->outputs[output] + j->batch * output_bytes(j->p, j->t->how, output);
}

/* Decodes the batch's part of an output. */
static double *read_output(judge *j, int output, const char *array, bool flagged) {
  gsyrk_type type = j->p->out_type;
  int64_t count = gs_max(output_bytes(j->p, j->t->how, output), 0) / gs_type_size(type);
  double *values = allocate(count, sizeof *values);
  const char *from = count ? written(j, output) : NULL;
  for (int64_t at = 0; at < count; at++) {
    values[at] = get_value(from, type, at);
    if (isinf(values[at])) j->found.overflows++;
    if (isnan(values[at]))
      insist(j, !is_unwritten(from, type, at), array, "has a value that was never written");
    else if (flagged)
      insist(j, false, array, "is flagged, but not NaN throughout");
  }
  return values;
}

static double largest_real(const judge *j) {
  return gs_real_type(j->p) == GSYRK_F64 ? DBL_MAX : FLT_MAX;
}

static void check_values(judge *j, const spectrum *s, const double *values) {
  for (int64_t at = 0; at < j->side; at++) {
    double got = values[at], slack = j->slack + rounding_step(j->p, got);
    insist(j, at == 0 || values[at - 1] <= got, "values", "are not ascending");
    if (!isfinite(got) || !is_eigenvalue_within(s, at, got - slack, got + slack))
      require(j, "values", "are wrong", error_before_rounding(j->p, got, eigenvalue(s, at)),
              j->slack);
  }
}

static void check_sign_and_padding(judge *j, const double *v, double value) {
  int64_t largest = 0, in_padding = 0, nonzero = 0;
  for (int64_t at = 0; at < j->side; at++) {
    if (fabs(v[at]) > fabs(v[largest])) largest = at;
    nonzero += v[at] != 0;
    in_padding += v[at] != 0 && is_padding_row(j->p, j->batch, at);
  }
  insist(j, v[largest] > 0, "vectors", "have a largest component that is not positive");
  insist(j, !in_padding || (nonzero == 1 && v[largest] == 1 && value == 0), "vectors",
         "mix padding with other rows");
}

static double residual_of(const judge *j, const double *v, double value) {
  double squares = 0;
  for (int64_t row = 0; row < j->side; row++) {
    double residual = wide_dot(j->gram + row * j->side, v, j->side) - value * v[row];
    if (residual != 0) squares += residual / j->norm * (residual / j->norm);
  }
  return sqrt(squares) * j->norm;
}

static void check_vectors(judge *j, const double *values, const double *columns) {
  int64_t side = j->side, count = vectors_asked(j->p, j->t->how.asks);
  double *vectors = allocate(count * side, sizeof *vectors);
  for (int64_t at = 0; at < count * side; at++)
    vectors[at % count * side + at / count] = columns[at];
  /* How far the output's rounding may have moved a vector. */
  double moved = output_rounding(j->p) + rounding_step(j->p, 0) * sqrt((double)side);
  bool all = side <= LARGEST_WHOLLY_CHECKED || count < SAMPLE_STEP;
  for (int64_t k = 0; k < count; k++) {
    const double *v = vectors + k * side;
    double value = values[j->t->how.asks.first_vector + k];
    bool sampled = all || k % SAMPLE_STEP == 0 || k == count - 1;
    check_sign_and_padding(j, v, value);
    if (sampled && isfinite(value))
      require(j, "vectors", "leave a residual", residual_of(j, v, value),
              j->slack + 2 * moved * j->norm + rounding_step(j->p, value));
    for (int64_t other = sampled && !all ? 0 : k; other < (sampled ? count : k + 1); other++)
      require(j, "vectors", "are not orthonormal",
              fabs(wide_dot(v, vectors + other * side, side) - (other == k)),
              j->e + moved * (2 + moved));
  }
  free(vectors);
}

/* G without the padding, decomposed. */
typedef struct pairs {
  int64_t count, *places;
  double *matrix; /* diagonal */
  double *vectors;
} pairs;

static pairs pairs_of(const judge *j) {
  pairs found = {.places = allocate(j->side, sizeof(int64_t)),
                 .matrix = allocate(j->side * j->side, sizeof(double))};
  for (int64_t row = 0; j->known.count && row < j->side; row++)
    if (!is_padding_row(j->p, j->batch, row)) found.places[found.count++] = row;
  for (int64_t row = 0; row < found.count; row++)
    for (int64_t at = 0; at < found.count; at++)
      found.matrix[row * found.count + at] =
          j->gram[found.places[row] * j->side + found.places[at]];
  found.vectors = diagonalize(found.matrix, found.count);
  return found;
}

static double value_of(const pairs *known, int64_t k) {
  return known->matrix[k * (known->count + 1)];
}

static double raised(double value, double exponent) {
  return pow(exponent == floor(exponent) && exponent >= 0 ? value : fmax(value, 0), exponent);
}

/* The margin is half of what counts as rounding, so that a singular G must have a square root. */
static expectation expect_power(const judge *j, const pairs *known) {
  double exponent = j->t->how.asks.exponent, rounding = gs_pivot_floor(gs_real_type(j->p));
  double least = INFINITY, largest = 0, largest_power = 0, root = sqrt((double)j->side);
  for (int64_t k = 0; k < known->count; k++) {
    least = fmin(least, value_of(known, k));
    largest = fmax(largest, fabs(value_of(known, k)));
    largest_power = fmax(largest_power, fabs(raised(value_of(known, k), exponent)));
  }
  if (known->count == 0) return MUST_SOLVE;
  if (exponent < 0 && lacks_entries(j->p, &j->known, j->batch)) return MUST_FLAG;
  double limit = exponent < 0                  ? rounding * largest
                 : exponent == floor(exponent) ? -INFINITY
                                               : -rounding * root * largest;
  double margin = rounding * root * j->norm / 2 + j->known.ridge_doubt;
  if (least + margin < limit) return MUST_FLAG;
  if (least - margin < limit) return MAY_FLAG;
  return largest_power > largest_real(j) ? MUST_FLAG : MUST_SOLVE;
}

/* An element may be off by as much as an eigenvalue's error moves its power, and by what the
   vectors lack of being orthonormal. */
static double slack_of_power(const judge *j, const pairs *known) {
  double exponent = j->t->how.asks.exponent, slack = 0;
  for (int64_t k = 0; k < known->count; k++) {
    double value = value_of(known, k), power = raised(value, exponent);
    double moved = fmax(fabs(raised(value + j->slack, exponent) - power),
                        fabs(raised(value - j->slack, exponent) - power));
    slack = fmax(slack, isfinite(power) ? moved + 2 * j->e * fabs(power) : INFINITY);
  }
  return slack;
}

static double element_of_x(const judge *j, int64_t row, int64_t column) {
  int64_t rows = j->t->how.asks.apply_rows;
  if (!rows) return row == column;
  return get_value(j->t->how.apply, gs_real_type(j->p), (j->batch * rows + row) * j->side + column);
}

static void check_power_row(judge *j, const pairs *known, int64_t row, const double *got,
                            double slack) {
  int64_t count = known->count;
  double *x = allocate(2 * j->side, sizeof *x), *wanted = x + j->side;
  for (int64_t at = 0; at < count; at++) x[at] = element_of_x(j, row, known->places[at]);
  for (int64_t k = 0; k < count; k++) {
    const double *v = known->vectors + k * count;
    double along = wide_dot(x, v, count) * raised(value_of(known, k), j->t->how.asks.exponent);
    for (int64_t at = 0; at < count; at++) wanted[known->places[at]] += along * v[at];
  }
  double length = sqrt(wide_dot(x, x, count));
  for (int64_t at = 0; at < j->side; at++)
    if (length == 0 || is_padding_row(j->p, j->batch, at))
      insist(j, got[at] == 0, "power", "is not 0 where there is no entry");
    else if (isnan(length))
      insist(j, isnan(got[at]), "power", "has lost a NaN of X");
    else if (isfinite(slack))
      require(j, "power", "is wrong", error_before_rounding(j->p, got[at], wanted[at]),
              slack * length);
    else
      insist(j, !isnan(got[at]), "power", "holds NaN, but has no flag");
  free(x);
}

static void check_power(judge *j, bool flagged) {
  pairs known = pairs_of(j);
  double *power = read_output(j, POWER, "power", flagged), slack = slack_of_power(j, &known);
  j->found.expected = expect_power(j, &known);
  insist(j, j->found.expected != (flagged ? MUST_SOLVE : MUST_FLAG), "power",
         flagged ? "is flagged, but clearly exists" : "should be flagged");
  for (int64_t row = 0; !flagged && row < power_rows(j->p, j->t->how.asks); row++)
    check_power_row(j, &known, row, power + row * j->side, slack);
  if (!flagged && !j->t->how.apply)
    insist(j, is_symmetric(written(j, POWER), j->p->out_type, j->side), "power",
           "is not exactly symmetric");
  free(power);
  free(known.places);
  free(known.matrix);
  free(known.vectors);
}

/* Returns whether G is finite in the arithmetic's type. */
static bool unpack_gram(judge *j) {
  bool finite = true;
  j->gram = allocate(j->side * j->side, sizeof *j->gram);
  for (int64_t row = 0; row < j->side; row++) {
    j->norm = fmax(j->norm, j->known.roots[row] * j->known.roots[row]);
    for (int64_t at = 0; at <= row; at++) {
      double value = j->known.gram[gs_triangle(row) + at];
      j->gram[row * j->side + at] = j->gram[at * j->side + row] = value;
      finite &= fabs(value) <= largest_real(j);
    }
  }
  return finite;
}

static void check_failure(judge *j) {
  insist(j, j->result->info[j->batch] == GSYRK_NO_EIGENVALUES, "info",
         "should tell of no eigenvalues");
  free(read_output(j, VALUES, "values", true));
  free(read_output(j, VECTORS, "vectors", true));
  free(read_output(j, POWER, "power", true));
  free(read_output(j, FIRST_OUTPUT, "solution", true));
  j->found.expected = MUST_FLAG;
  j->found.maybe_nonfinite = j->known.kind == DEFINED;
  /* The solve, which comes first, may have flagged the batch by its count. */
  j->found.surely_nonfinite =
      j->found.maybe_nonfinite && !(j->t->how.solves && lacks_entries(j->p, &j->known, j->batch));
}

static void check_success(judge *j, const spectrum *s, const double *source) {
  call_mode how = j->t->how;
  int32_t info = j->result->info[j->batch];
  if (how.solves)
    j->found = judge_solution(j->t, source, j->result, j->batch, info & GSYRK_NO_SOLUTION);
  int32_t possible = how.asks.power * GSYRK_NO_POWER + how.solves * GSYRK_NO_SOLUTION;
  insist(j, !(info & ~possible), "info", "has a flag with no cause");
  j->e = j->known.tolerance * sqrt((double)j->side);
  j->slack = j->e * j->norm + j->known.ridge_doubt;
  double *values = read_output(j, VALUES, "values", false);
  double *vectors = read_output(j, VECTORS, "vectors", false);
  check_values(j, s, values);
  check_vectors(j, values, vectors);
  if (how.asks.power) check_power(j, info & GSYRK_NO_POWER);
  free(values);
  free(vectors);
}

static finding judge_batch(const trial *t, const double *source, const outcome *result,
                           int64_t batch) {
  const gsyrk_problem *p = &t->problem;
  judge j = {.t = t, .p = p, .result = result, .batch = batch, .side = gs_side(p)};
  if (j.side == 0) {
    insist(&j, result->info[batch] == 0, "info", "has a flag with no cause");
    return j.found;
  }
  j.known = reference_of(p, source, batch);
  spectrum s = {0};
  if (j.known.kind == DEFINED && unpack_gram(&j)) {
    s = spectrum_of(j.gram, j.side);
    j.norm = fmax(j.norm, fmax(-eigenvalue(&s, 0), eigenvalue(&s, j.side - 1)));
  }
  if (s.side && j.norm <= largest_real(&j))
    check_success(&j, &s, source);
  else
    check_failure(&j);
  spectrum_free(&s);
  reference_free(&j.known);
  free(j.gram);
  return j.found;
}

void check_spectra(const trial *t, const outcome *result) {
  if (!check_report(t, result)) return;
  finding *found = allocate(t->problem.batches, sizeof *found);
  double *source = decode_source(&t->problem);
#pragma omp parallel
#pragma omp single
#pragma omp taskloop num_tasks(64)
  for (int64_t batch = 0; batch < t->problem.batches; batch++)
    found[batch] = judge_batch(t, source, result, batch);
  check_findings(t, result, found);
  free(source);
  free(found);
}

gsyrk_counts check_eigh(trial *t) {
  outcome result = target_run(&t->problem, t->how);
  check_spectra(t, &result);
  outcome_free(&result);
  trial_free(t);
  return result.counts;
}

gsyrk_counts check_eigh_recipe(recipe wanted) {
  trial t = trial_make(wanted);
  return check_eigh(&t);
}

recipe with_vectors(recipe r, int64_t choice) {
  int64_t side = r.form == GSYRK_INNER ? r.length : r.dim;
  rng random = {r.seed};
  choice %= VECTOR_CHOICES;
  r = decomposing(r);
  r.asks.vectors = choice != NO_VECTORS;
  r.asks.first_vector = choice == LARGEST_VECTOR ? side - 1
                        : choice == SOME_VECTORS ? random_below(&random, side)
                                                 : 0;
  r.asks.vector_count = choice == SOME_VECTORS
                            ? random_below(&random, side - r.asks.first_vector + 1)
                            : choice >= SMALLEST_VECTOR;
  return r;
}
