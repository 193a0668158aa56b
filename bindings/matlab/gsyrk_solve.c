/* [x, info, ...] = gsyrk_solve(source, indices, Name, Value, ...), as gsyrk_solve.m describes it.
 */
#include "outputs.h"

enum { RESPONSE };
static const gs_mex_function solve = {"solve", "[x, info]", GSYRK_MAX_SOLVE_SIDE, {"Response"}};

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
  gs_mex_problem problem = gs_mex_read_problem(&solve, nrhs, prhs);
  gs_mex_read_response(&problem, problem.options[RESPONSE]);
  GS_MEX_REQUIRE(problem.has_rhs, "gsyrk_solve needs Rhs or Response");

  gs_mex_outputs outputs = {&problem, plhs, .taken = nlhs};
  gsyrk_solve_results results = {.size = sizeof results};
  results.solution = gs_mex_add_sets(&outputs, problem.p.responses);
  bool takes_info = gs_mex_takes_next(&outputs);
  results.info = gs_mex_add_columns(&outputs, 1, GSYRK_I32);
  gs_mex_add_also(&outputs, true, "Also");
  results.logdet = outputs.logdet;
  results.inverse = outputs.inverse;
  gs_mex_finish_outputs(&outputs,
                        gsyrk_solve_into(gs_mex_context(problem.threads), &problem.p, &results),
                        !takes_info);
}
