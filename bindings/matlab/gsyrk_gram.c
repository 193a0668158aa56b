/* [G, b, ...] = gsyrk_gram(source, indices, Name, Value, ...), as gsyrk_gram.m describes it. */
#include "outputs.h"

enum { PACKED };
static const gs_mex_function gram = {"gram", "[G, b]", GSYRK_MAX_GRAM_SIDE, {"Packed"}};

void mexFunction(int nlhs, mxArray *plhs[], int nrhs, const mxArray *prhs[]) {
  gs_mex_problem problem = gs_mex_read_problem(&gram, nrhs, prhs);
  gsyrk_problem *p = &problem.p;
  p->packed = gs_mex_number(problem.options[PACKED], "Packed", 0) != 0;

  gs_mex_outputs outputs = {&problem, plhs, .taken = nlhs};
  void *matrices = p->packed ? gs_mex_add_columns(&outputs, gs_matrix_values(p), p->out_type)
                             : gs_mex_add_pages(&outputs, gs_side(p), gs_side(p));
  void *rhs = problem.has_rhs && gs_mex_takes_next(&outputs) ? gs_mex_add_sets(&outputs, 1) : NULL;
  gs_mex_add_also(&outputs, false, "Rhs or Also");
  gs_mex_finish_outputs(&outputs, gsyrk_gram(gs_mex_context(problem.threads), p, matrices, rhs),
                        false);
}
