/* Checking a backward pass, and handing it to the back end. */
#include "core/backward.h"

#include <inttypes.h>

#include "core/context.h"
#include "core/descriptor.h"
#include "core/require.h"

static gsyrk_status check_problem(const gsyrk_problem *p, const gs_backward *pass,
                                  gs_error *error) {
  GS_REQUIRE(gs_side(p) <= GSYRK_MAX_GRAM_SIDE,
             "the matrices would have side %" PRId64 "; the limit is %d", gs_side(p),
             GSYRK_MAX_GRAM_SIDE);
  GS_REQUIRE(p->form == GSYRK_OUTER || !(p->weights || p->base || p->response),
             "weights, base and response go with the outer form only");
  GS_REQUIRE(p->form == GSYRK_OUTER || !(pass->given.b || pass->wanted.weights || pass->wanted.rhs),
             "the gradients of b, weights and rhs go with the outer form only");
  GS_REQUIRE(!pass->given.mean || p->centering == GSYRK_CENTER_MEAN,
             "the gradient of the mean needs the mean as the centre");
  GS_REQUIRE(!pass->wanted.centers || p->centering == GSYRK_CENTER_GIVEN,
             "the gradient of the centres needs given centres");
  GS_REQUIRE(!pass->wanted.response || p->response, "the gradient of a response needs a response");
  GS_REQUIRE(!pass->wanted.rhs || !p->response, "the gradient of rhs does not go with a response");
  GS_REQUIRE(!pass->wanted.trace || pass->given.t, "the gradient of the trace needs that of t");
  return GSYRK_OK;
}

static gsyrk_status read_dense(const gsyrk_problem *p, gs_backward *pass, gs_error *error) {
  int64_t *strides = pass->given.gram_strides;
  if (!pass->given.gram_type) pass->given.gram_type = gs_real_type(p);
  if (!pass->given.gram) return GSYRK_OK;
  gsyrk_type type = pass->given.gram_type;
  GS_REQUIRE(gs_is_float(type) && (type != GSYRK_F64 || gs_real_type(p) == GSYRK_F64),
             "given.gram_type must be a float type, and f64 only if the arithmetic is");
  if (p->packed) strides[2] = 0;
  const int64_t extents[] = {p->batches, p->packed ? gs_matrix_values(p) : gs_side(p), gs_side(p)};
  for (int axis = 0; axis < 3; axis++) {
    GS_TRY(gs_check_count("a stride of given.gram", strides[axis], error));
    GS_TRY(
        gs_check_array("given.gram", pass->given.gram, type, extents[axis], strides[axis], error));
  }
  return GSYRK_OK;
}

static gsyrk_status read_low_rank(const gsyrk_problem *p, gs_backward *pass, gs_error *error) {
  if (!pass->given.left && !pass->given.right) pass->given.rank = 0;
  GS_REQUIRE(pass->given.rank >= 0 && pass->given.rank <= INT32_MAX,
             "given.rank is %" PRId64 "; it must be from 0 to %d", pass->given.rank, INT32_MAX);
  if (!pass->given.rank) {
    pass->given.left = pass->given.right = NULL;
    return GSYRK_OK;
  }
  GS_REQUIRE(!pass->given.gram, "given.left and given.right take the place of given.gram");
  GS_REQUIRE(!p->packed, "given.left and given.right do not go with packed");
  int64_t values = pass->given.rank * gs_side(p);
  GS_TRY(
      gs_check_array("given.left", pass->given.left, gs_real_type(p), p->batches, values, error));
  return gs_check_array("given.right", pass->given.right, gs_real_type(p), p->batches, values,
                        error);
}

static gsyrk_status read_arrays(const gsyrk_problem *p, gs_backward *pass, gs_error *error) {
  if (!pass->wanted.source_stride) pass->wanted.source_stride = p->dim;
  GS_REQUIRE(pass->wanted.source_stride >= p->dim,
             "wanted.source_stride is %" PRId64 ", less than dim, %" PRId64,
             pass->wanted.source_stride, p->dim);
  const struct {
    const char *name;
    const void *data;
    int64_t rows, columns;
  } arrays[] = {{"given.t", pass->given.t, 1, p->batches},
                {"given.b", pass->given.b, p->batches, pass->given.b ? p->responses * p->dim : 0},
                {"given.mean", pass->given.mean, p->batches, p->dim},
                {"wanted.source", pass->wanted.source, p->vectors, pass->wanted.source_stride},
                {"wanted.response", pass->wanted.response, p->vectors, p->responses},
                {"wanted.weights", pass->wanted.weights, 1, p->entries},
                {"wanted.rhs", pass->wanted.rhs, 1, p->entries},
                {"wanted.centers", pass->wanted.centers, p->batches, p->dim},
                {"wanted.trace", pass->wanted.trace, 1, p->batches}};
  for (size_t at = 0; at < sizeof arrays / sizeof *arrays; at++)
    GS_TRY(gs_check_optional(arrays[at].name, arrays[at].data, gs_real_type(p), arrays[at].rows,
                             arrays[at].columns, error));
  return gs_check_optional("given.skip", pass->given.skip, GSYRK_I32, 1, p->batches, error);
}

gsyrk_status gs_gram_backward(gsyrk_context *context, const gsyrk_problem *problem,
                              const gs_backward *pass) {
  GS_TRY(gs_context_check(context));
  gs_error *error = gs_last_error();
  gsyrk_problem p;
  GS_TRY(gs_problem_read(problem, &p, error));
  GS_REQUIRE(pass, "the backward pass is null");
  if (p.batches == 0) return GSYRK_OK;
  gs_backward checked = *pass;
  GS_TRY(check_problem(&p, &checked, error));
  GS_TRY(read_dense(&p, &checked, error));
  GS_TRY(read_low_rank(&p, &checked, error));
  GS_TRY(read_arrays(&p, &checked, error));
  GS_TRY(context->backend->backward(context->engine, context->stream, &p, &checked, error));
  return gs_context_finish(context);
}
