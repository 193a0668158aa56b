/* [d, V, info, ...] = gsyrk_eigh(source, indices, Name, Value, ...), as gsyrk_eigh.m describes it.
 */
#include "core/eigenvectors.h"
#include "outputs.h"

enum { RESPONSE, VECTORS, POWER, APPLY };
static const gs_mex_function eigh = {
    "eigh", "[d, V, info]", GSYRK_MAX_EIGH_SIDE, {"Response", "Vectors", "Power", "Apply"}};

static void read_vectors(const gs_mex_problem *problem, gsyrk_eigh_results *results) {
  const mxArray *given = problem->options[VECTORS];
  const char *text = given ? gs_mex_text(given) : problem->options[POWER] ? "none" : "all";
  gs_vector_choice choice;
  GS_MEX_REQUIRE(gs_vector_choice_parse(text, &choice),
                 "Vectors must be 'all', 'none', 'smallest:R' or 'largest:R', with R from 1");
  GS_MEX_REQUIRE(gs_vector_choice_apply(choice, gs_side(&problem->p), results),
                 "Vectors is '%s', but the matrices have side %lld", text,
                 (long long)gs_side(&problem->p));
}

static void read_power(const gs_mex_problem *problem, gsyrk_eigh_results *results) {
  const mxArray *apply = problem->options[APPLY];
  results->exponent = gs_mex_number(problem->options[POWER], "Power", 0);
  GS_MEX_REQUIRE(isfinite(results->exponent), "Power must be finite");
  if (!apply) return;
  GS_MEX_REQUIRE(problem->options[POWER], "Apply needs Power");
  int64_t side = gs_side(&problem->p), batches = problem->p.batches;
  const mwSize *size = mxGetDimensions(apply);
  size_t rank = mxGetNumberOfDimensions(apply);
  bool has_pages = rank == 3 || batches == 1;
  results->apply = gs_mex_values(apply, "Apply", gs_real_type(&problem->p));
  results->apply_rows = has_pages ? (int64_t)size[1] : 1;
  int64_t lists = rank == 3 ? (int64_t)size[2] : has_pages ? 1 : (int64_t)size[1];
  GS_MEX_REQUIRE(rank <= 3 && (int64_t)size[0] == side && lists == batches &&
                     results->apply_rows >= 1,
                 "Apply is %s, but must be %lldx%lld, or %lldxqx%lld", gs_mex_size(apply),
                 (long long)side, (long long)batches, (long long)side, (long long)batches);
}

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
  gs_mex_problem problem = gs_mex_read_problem(&eigh, nrhs, prhs);
  const gsyrk_problem *p = &problem.p;
  int64_t side = gs_side(p);
  gsyrk_eigh_results results = {.size = sizeof results};
  gs_mex_read_response(&problem, problem.options[RESPONSE]);
  read_vectors(&problem, &results);
  read_power(&problem, &results);

  gs_mex_outputs outputs = {&problem, plhs, .taken = nlhs};
  results.values = gs_mex_add_columns(&outputs, side, p->out_type);
  if (!gs_mex_takes_next(&outputs)) results.vector_count = 0;
  void *vectors = gs_mex_add_pages(&outputs, side, results.vector_count);
  results.vectors = results.vector_count ? vectors : NULL;
  bool takes_info = gs_mex_takes_next(&outputs);
  results.info = gs_mex_add_columns(&outputs, 1, GSYRK_I32);
  if (problem.options[POWER])
    results.power = results.apply ? gs_mex_add_sets(&outputs, results.apply_rows)
                                  : gs_mex_add_pages(&outputs, side, side);
  if (problem.has_rhs) results.solution = gs_mex_add_sets(&outputs, p->responses);
  gs_mex_add_also(&outputs, false, "Power, Rhs, Response or Also");

  gsyrk_status status = gsyrk_eigh(gs_mex_context(problem.threads), p, &results);
  gs_mex_finish_outputs(&outputs, status, !takes_info);
  if (!gs_vectors_to_column_order(results.vectors, p->out_type, p->batches, side,
                                  results.vector_count))
    mexErrMsgIdAndTxt("gsyrk:failed", "out of memory");
}
