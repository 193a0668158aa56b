/* Checking what each operation needs of a gsyrk_problem, and the results that it writes. */
#include <inttypes.h>

#include "core/descriptor.h"
#include "core/require.h"
#include "core/rules.h"
#include "kernels/problem.h"

/* The sizes in the first release that has them. They stay as they are when a descriptor grows. */
#define FIRST_SOLVE_RESULTS_SIZE GS_SIZE_UP_TO(gsyrk_solve_results, inverse)
#define FIRST_EIGH_RESULTS_SIZE GS_SIZE_UP_TO(gsyrk_eigh_results, solution)

/* Refuses the arrays that the operation takes in the outer form only. */
static gsyrk_status check_form(const char *operation, const gsyrk_problem *p,
                               const void *rhs_output, gs_error *error) {
  const struct {
    const char *option, *subject;
    const void *array;
  } given[] = {{"weights", "weights go", p->weights},
               {"base", "base goes", p->base},
               {"response", "response goes", p->response},
               {"rhs", "the rhs output goes", rhs_output}};
  for (size_t at = 0; p->form == GSYRK_INNER && at < sizeof given / sizeof *given; at++)
    GS_REQUIRE(!given[at].array || !gs_is_outer_only(operation, given[at].option),
               "%s with the outer form only", given[at].subject);
  GS_REQUIRE(!p->prior || p->form == GSYRK_OUTER, "prior goes with the outer form only");
  return GSYRK_OK;
}

gsyrk_status gs_gram_check(const gsyrk_problem *problem, const void *gram, const void *rhs,
                           gs_error *error) {
  GS_REQUIRE(gs_side(problem) <= GSYRK_MAX_GRAM_SIDE,
             "the matrices would have side %" PRId64 "; the limit is %d", gs_side(problem),
             GSYRK_MAX_GRAM_SIDE);
  GS_TRY(check_form("gram", problem, rhs, error));
  GS_REQUIRE(!problem->response, "response does not go with gram");
  GS_REQUIRE(!problem->prior, "prior does not go with gram");
  GS_TRY(gs_check_array("gram", gram, problem->out_type, problem->batches,
                        gs_matrix_values(problem), error));
  return gs_check_optional("the rhs output", rhs, problem->out_type, problem->batches, problem->dim,
                           error);
}

gsyrk_status gs_mean_check(const gsyrk_problem *p, const void *mean, const int64_t *count,
                           gs_error *error) {
  GS_TRY(check_form("mean", p, NULL, error));
  GS_TRY(gs_check_optional("mean", mean, p->out_type, p->batches, p->dim, error));
  return gs_check_optional("count", count, GSYRK_I64, 1, p->batches, error);
}

gsyrk_status gs_solve_results_read(const gsyrk_problem *p, const gsyrk_solve_results *given,
                                   gsyrk_solve_results *r, gs_error *error) {
  int64_t side = gs_side(p);
  GS_TRY(gs_copy_descriptor("results", given, FIRST_SOLVE_RESULTS_SIZE, r, sizeof *r, error));
  GS_REQUIRE(side <= GSYRK_MAX_SOLVE_SIDE,
             "the systems would have side %" PRId64 "; the limit is %d", side,
             GSYRK_MAX_SOLVE_SIDE);
  GS_TRY(check_form("solve", p, NULL, error));
  GS_REQUIRE(!p->packed, "packed does not go with solve");
  GS_TRY(
      gs_check_array("solution", r->solution, p->out_type, p->batches, p->responses * side, error));
  GS_TRY(gs_check_optional("logdet", r->logdet, p->out_type, 1, p->batches, error));
  GS_TRY(gs_check_optional("inverse", r->inverse, p->out_type, p->batches, side * side, error));
  return gs_check_array("info", r->info, GSYRK_I32, 1, p->batches, error);
}

static gsyrk_status read_vectors(const gsyrk_problem *p, gsyrk_eigh_results *r, gs_error *error) {
  int64_t side = gs_side(p);
  GS_TRY(gs_check_count("first_vector", r->first_vector, error));
  GS_TRY(gs_check_count("vector_count", r->vector_count, error));
  GS_REQUIRE(r->first_vector + r->vector_count <= side,
             "first_vector and vector_count add up to %" PRId64 ", more than the side, %" PRId64,
             r->first_vector + r->vector_count, side);
  if (!r->vector_count) r->vector_count = side - r->first_vector;
  if (!r->vectors) r->vector_count = 0;
  if (!r->vector_count) r->vectors = NULL;
  return gs_check_optional("vectors", r->vectors, p->out_type, p->batches, side * r->vector_count,
                           error);
}

static gsyrk_status read_power(const gsyrk_problem *p, gsyrk_eigh_results *r, gs_error *error) {
  int64_t side = gs_side(p);
  if (!r->apply_rows) r->apply_rows = 1;
  GS_REQUIRE(isfinite(r->exponent), "exponent is %g; it must be finite", r->exponent);
  GS_REQUIRE(!r->apply || r->power, "apply needs the power output");
  GS_REQUIRE(r->apply_rows >= 1 && r->apply_rows <= INT32_MAX,
             "apply_rows is %" PRId64 "; it must be from 1 to %d", r->apply_rows, INT32_MAX);
  GS_TRY(gs_check_optional("apply", r->apply, gs_real_type(p), p->batches, r->apply_rows * side,
                           error));
  return gs_check_optional("power", r->power, p->out_type, p->batches, gs_power_rows(p, r) * side,
                           error);
}

gsyrk_status gs_eigh_results_read(const gsyrk_problem *p, const gsyrk_eigh_results *given,
                                  gsyrk_eigh_results *r, gs_error *error) {
  int64_t side = gs_side(p);
  GS_TRY(gs_copy_descriptor("results", given, FIRST_EIGH_RESULTS_SIZE, r, sizeof *r, error));
  GS_REQUIRE(side <= GSYRK_MAX_EIGH_SIDE,
             "the matrices would have side %" PRId64 "; the limit is %d", side,
             GSYRK_MAX_EIGH_SIDE);
  GS_TRY(check_form("eigh", p, NULL, error));
  GS_REQUIRE(!p->packed, "packed does not go with eigh");
  GS_TRY(gs_check_array("values", r->values, p->out_type, p->batches, side, error));
  GS_TRY(gs_check_array("info", r->info, GSYRK_I32, 1, p->batches, error));
  GS_TRY(read_vectors(p, r, error));
  GS_TRY(read_power(p, r, error));
  return gs_check_optional("solution", r->solution, p->out_type, p->batches, p->responses * side,
                           error);
}
