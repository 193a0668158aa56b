/* Reads the source, the lists and the options that gsyrk_gram, gsyrk_solve and gsyrk_eigh share.
 *
 * MATLAB's M-by-K source and n-by-L indices are the library's [K, M] and [L, n], byte for byte.
 */
#include "problem.h"

#include <stdio.h>
#include <string.h>

#include "core/rules.h"

enum {
  FORM,
  WEIGHTS,
  CENTER,
  DIVIDE,
  BASE,
  RIDGE,
  RIDGE_TRACE,
  RHS,
  PAD,
  ALSO,
  OUTPUT_TYPE,
  THREADS,
  SHARED_OPTIONS
};
static const char *const shared_names[SHARED_OPTIONS] = {
    "Form",       "Weights", "Center", "Divide", "Base",       "Ridge",
    "RidgeTrace", "Rhs",     "Pad",    "Also",   "OutputType", "Threads"};

static void require_size(const mxArray *array, const char *name, int64_t rows, int64_t columns) {
  GS_MEX_REQUIRE(mxGetNumberOfDimensions(array) == 2 && (int64_t)mxGetM(array) == rows &&
                     (int64_t)mxGetN(array) == columns,
                 "%s is %s, but must be %lldx%lld", name, gs_mex_size(array), (long long)rows,
                 (long long)columns);
}

/* MATLAB leaves a cell that was never set null. */
static int64_t length_of(const mxArray *cells, int64_t batch) {
  const mxArray *list = mxGetCell(cells, batch);
  return list ? (int64_t)mxGetNumberOfElements(list) : 0;
}

static void read_lists(gsyrk_problem *p, const mxArray *lists, double pad) {
  bool ragged = mxIsCell(lists);
  GS_MEX_REQUIRE(ragged || mxGetNumberOfDimensions(lists) == 2,
                 "indices is %s, but must be a matrix with one list in each column",
                 gs_mex_size(lists));
  p->batches = (int64_t)(ragged ? mxGetNumberOfElements(lists) : mxGetN(lists));
  if (!ragged) {
    gs_mex_float_type(lists, "indices");
    p->length = (int64_t)mxGetM(lists);
    int64_t *indices = mxCalloc(mxGetNumberOfElements(lists) + 1, sizeof *indices);
    gs_mex_indices(lists, "indices", p->vectors, &pad, indices);
    p->indices = indices;
    return;
  }
  int64_t *offsets = mxCalloc(p->batches + 1, sizeof *offsets);
  for (int64_t batch = 0; batch < p->batches; batch++) {
    offsets[batch + 1] = p->entries += length_of(lists, batch);
    p->length = gs_max(p->length, length_of(lists, batch));
  }
  int64_t *indices = mxCalloc(p->entries + 1, sizeof *indices);
  for (int64_t batch = 0; batch < p->batches; batch++) {
    char name[32];
    snprintf(name, sizeof name, "indices{%lld}", (long long)batch + 1);
    if (length_of(lists, batch))
      gs_mex_indices(mxGetCell(lists, batch), name, p->vectors, &pad, indices + offsets[batch]);
  }
  p->offsets = offsets;
  p->indices = indices;
}

/* One real for each entry of the lists. */
static const void *read_like_lists(const gsyrk_problem *p, const mxArray *array, const char *name) {
  gsyrk_type real = gs_real_type(p);
  if (!p->offsets) {
    require_size(array, name, p->length, p->batches);
    return gs_mex_values(array, name, real);
  }
  GS_MEX_REQUIRE(mxIsCell(array) && (int64_t)mxGetNumberOfElements(array) == p->batches,
                 "%s must be a cell array of %lld lists, like indices", name,
                 (long long)p->batches);
  int64_t size = gs_type_size(real);
  char *values = mxCalloc(p->entries + 1, size);
  for (int64_t batch = 0; batch < p->batches; batch++) {
    int64_t length = p->offsets[batch + 1] - p->offsets[batch];
    GS_MEX_REQUIRE(length_of(array, batch) == length,
                   "%s{%lld} has %lld values, but its list has %lld", name, (long long)batch + 1,
                   (long long)length_of(array, batch), (long long)length);
    if (length)
      memcpy(values + p->offsets[batch] * size, gs_mex_values(mxGetCell(array, batch), name, real),
             length * size);
  }
  return values;
}

static void read_center(gsyrk_problem *p, const mxArray *center) {
  if (gs_mex_is_text(center)) {
    gs_mex_choice(center, "Center, if it is no matrix,", (const char *[]){"mean", NULL});
    p->centering = GSYRK_CENTER_MEAN;
    return;
  }
  p->centering = GSYRK_CENTER_GIVEN;
  p->center_type = gs_mex_float_type(center, "Center");
  require_size(center, "Center", p->dim, p->batches);
  p->centers = gs_mex_values(center, "Center", p->center_type);
}

static void read_base(gsyrk_problem *p, const mxArray *base) {
  require_size(base, "Base", p->dim, p->dim);
  gs_base_values values = {gs_mex_values(base, "Base", GSYRK_F64), GSYRK_F64, p->dim,
                           mxIsSingle(base) ? GSYRK_F32 : GSYRK_F64};
  gs_asymmetry pair;
  if (gs_find_asymmetry(values, gs_real_type(p), &pair)) {
    /* MATLAB counts from 1, and its rows are the library's columns. */
    long long row = pair.column + 1, column = pair.row + 1;
    GS_MEX_REQUIRE(false,
                   "Base is not symmetric: (%lld,%lld) is %.16g, but (%lld,%lld) is %.16g; if "
                   "that is noise, pass (Base + Base') / 2",
                   row, column, pair.lower, column, row, pair.upper);
  }
  p->base = gs_mex_values(base, "Base", gs_real_type(p));
}

static bool is_one_number(const mxArray *array) {
  return !mxIsCell(array) && mxGetNumberOfElements(array) == 1;
}

static void read_terms(gsyrk_problem *p, const mxArray *options[]) {
  const mxArray *ridge = options[RIDGE], *rhs = options[RHS];
  if (options[WEIGHTS]) p->weights = read_like_lists(p, options[WEIGHTS], "Weights");
  if (options[CENTER]) read_center(p, options[CENTER]);
  if (options[BASE]) read_base(p, options[BASE]);
  if (options[DIVIDE])
    p->divisor = gs_mex_choice(options[DIVIDE], "Divide",
                               (const char *[]){"none", "n", "n-1", "sum", "sum-1", NULL});
  p->ridge_trace = gs_mex_number(options[RIDGE_TRACE], "RidgeTrace", 0);
  if (ridge && !is_one_number(ridge)) {
    GS_MEX_REQUIRE((int64_t)mxGetNumberOfElements(ridge) == p->batches,
                   "Ridge is %s, but must be one number, or %lld", gs_mex_size(ridge),
                   (long long)p->batches);
    p->ridges = gs_mex_values(ridge, "Ridge", gs_real_type(p));
  } else {
    p->ridge = gs_mex_number(ridge, "Ridge", 0);
  }
  if (rhs && !is_one_number(rhs))
    p->rhs = read_like_lists(p, rhs, "Rhs");
  else
    p->rhs_value = gs_mex_number(rhs, "Rhs", 0);
}

static void read_source(gsyrk_problem *p, const mxArray *source) {
  p->source_type = gs_mex_float_type(source, "source");
  GS_MEX_REQUIRE(mxGetNumberOfDimensions(source) == 2,
                 "source is %s, but must be a matrix with one vector in each column",
                 gs_mex_size(source));
  p->source = gs_mex_values(source, "source", p->source_type);
  p->dim = (int64_t)mxGetM(source);
  p->vectors = (int64_t)mxGetN(source);
}

gs_mex_problem gs_mex_read_problem(const gs_mex_function *function, int count,
                                   const mxArray *arguments[]) {
  GS_MEX_REQUIRE(count >= 2, "usage: %s = gsyrk_%s(source, indices, Name, Value, ...)",
                 function->outputs, function->operation);
  const char *names[SHARED_OPTIONS + GS_MEX_OWN_OPTIONS + 1] = {0};
  const mxArray *options[SHARED_OPTIONS + GS_MEX_OWN_OPTIONS] = {0};
  memcpy(names, shared_names, sizeof shared_names);
  memcpy(names + SHARED_OPTIONS, function->options, sizeof function->options);
  gs_mex_options(count - 2, arguments + 2, names, options);

  gs_mex_problem made = {
      .p = {sizeof made.p, .index_type = GSYRK_I64, .index_base = 1, .responses = 1},
      .has_rhs = options[RHS] != NULL,
      .also = options[ALSO],
      .threads = options[THREADS]};
  memcpy(made.options, options + SHARED_OPTIONS, sizeof made.options);
  gsyrk_problem *p = &made.p;
  read_source(p, arguments[0]);
  p->out_type = gs_mex_output_type(options[OUTPUT_TYPE], p->source_type);
  if (options[FORM])
    p->form = gs_mex_choice(options[FORM], "Form", (const char *[]){"outer", "inner", NULL});
  for (int option = 0; p->form == GSYRK_INNER && names[option]; option++)
    GS_MEX_REQUIRE(!options[option] || !gs_is_outer_only(function->operation, names[option]),
                   "%s goes with the outer form only", names[option]);
  read_lists(p, arguments[1], gs_mex_number(options[PAD], "Pad", -1));
  read_terms(p, options);
  GS_MEX_REQUIRE(gs_side(p) <= function->max_side,
                 "the matrices would have side %lld; the limit is %d", (long long)gs_side(p),
                 function->max_side);
  return made;
}

void gs_mex_read_response(gs_mex_problem *problem, const mxArray *response) {
  if (!response) return;
  gsyrk_problem *p = &problem->p;
  GS_MEX_REQUIRE(!problem->has_rhs, "Response takes the place of Rhs; give only one of them");
  p->response = gs_mex_values(response, "Response", gs_real_type(p));
  int64_t rows = (int64_t)mxGetM(response), columns = (int64_t)mxGetN(response);
  bool is_column = columns == 1 && rows == p->vectors;
  GS_MEX_REQUIRE(mxGetNumberOfDimensions(response) == 2 &&
                     (is_column || (columns == p->vectors && rows >= 1)),
                 "Response is %s, but must be a vector of %lld, or qx%lld, like the source",
                 gs_mex_size(response), (long long)p->vectors, (long long)p->vectors);
  p->responses = is_column ? 1 : rows;
  GS_MEX_REQUIRE(p->responses <= GSYRK_MAX_RESPONSES, "Response has %lld rows; the limit is %d",
                 (long long)p->responses, GSYRK_MAX_RESPONSES);
  problem->has_rhs = true;
}
