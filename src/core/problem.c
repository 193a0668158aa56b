/* Checking a caller's gsyrk_problem, and filling in its defaults. */
#include "kernels/problem.h"

#include <inttypes.h>
#include <math.h>

#include "core/descriptor.h"
#include "core/require.h"

/* The size in the first release. It stays as it is when the descriptor grows. */
#define FIRST_PROBLEM_SIZE GS_SIZE_UP_TO(gsyrk_problem, rhs_value)

static gsyrk_status read_source(gsyrk_problem *p, gs_error *error) {
  if (!p->source_type) p->source_type = GSYRK_F32;
  if (!p->out_type) p->out_type = gs_real_type(p);
  if (!p->source_stride) p->source_stride = p->dim;
  GS_REQUIRE(gs_is_float(p->source_type), "source_type must be f16, bf16, f32 or f64");
  GS_REQUIRE(gs_is_float(p->out_type), "out_type must be f16, bf16, f32 or f64");
  GS_TRY(gs_check_count("vectors", p->vectors, error));
  GS_TRY(gs_check_count("dim", p->dim, error));
  GS_REQUIRE(p->source_stride >= p->dim, "source_stride is %" PRId64 ", less than dim, %" PRId64,
             p->source_stride, p->dim);
  return gs_check_array("source", p->source, p->source_type, p->vectors, p->source_stride, error);
}

static gsyrk_status read_lists(gsyrk_problem *p, gs_error *error) {
  if (!p->custom_pad) p->pad = -1;
  GS_TRY(gs_read_index_kind(&p->index_type, p->index_base, error));
  GS_TRY(gs_check_count("batches", p->batches, error));
  GS_TRY(gs_check_count("length", p->length, error));
  if (!p->offsets) {
    GS_TRY(gs_check_array("indices", p->indices, p->index_type, p->batches, p->length, error));
    p->entries = p->batches * p->length;
    return GSYRK_OK;
  }
  GS_TRY(gs_check_count("entries", p->entries, error));
  GS_TRY(gs_check_array("offsets", p->offsets, GSYRK_I64, 1, p->batches + 1, error));
  return gs_check_array("indices", p->indices, p->index_type, 1, p->entries, error);
}

static gsyrk_status read_centers(gsyrk_problem *p, gs_error *error) {
  if (!p->center_type) p->center_type = gs_real_type(p);
  if (!p->center_stride) p->center_stride = p->dim;
  GS_REQUIRE((unsigned)p->centering <= GSYRK_CENTER_GIVEN, "centering is not a gsyrk_centering");
  if (p->centering != GSYRK_CENTER_GIVEN) {
    GS_REQUIRE(!p->centers, "centers needs centering = GSYRK_CENTER_GIVEN");
    return GSYRK_OK;
  }
  GS_REQUIRE(p->center_type == GSYRK_F32 || p->center_type == GSYRK_F64,
             "center_type must be f32 or f64");
  GS_REQUIRE(p->center_stride >= p->dim, "center_stride is %" PRId64 ", less than dim, %" PRId64,
             p->center_stride, p->dim);
  return gs_check_array("centers", p->centers, p->center_type, p->batches, p->center_stride, error);
}

gsyrk_status gs_numbers_check(const gsyrk_problem *p, const char *const names[3], gs_error *error) {
  const double numbers[] = {p->ridge, p->ridge_trace, p->rhs_value};
  for (int n = 0; n < 3 && gs_real_type(p) == GSYRK_F32; n++)
    GS_REQUIRE(!isfinite(numbers[n]) || isfinite((float)numbers[n]),
               "%s is %g, which f32 cannot hold; an f64 output makes the arithmetic f64", names[n],
               numbers[n]);
  return GSYRK_OK;
}

static gsyrk_status read_response(gsyrk_problem *p, gs_error *error) {
  if (!p->responses) p->responses = 1;
  GS_REQUIRE(p->responses >= 1 && p->responses <= GSYRK_MAX_RESPONSES,
             "responses is %" PRId64 "; it must be from 1 to %d", p->responses,
             GSYRK_MAX_RESPONSES);
  GS_REQUIRE(p->response || p->responses == 1, "responses needs a response");
  GS_REQUIRE(!p->response || (!p->rhs && p->rhs_value == 0),
             "response takes the place of rhs and rhs_value");
  GS_REQUIRE(!p->response || !p->prior, "prior does not go with a response");
  GS_TRY(gs_check_optional("prior", p->prior, gs_real_type(p), p->batches, p->dim, error));
  return gs_check_optional("response", p->response, gs_real_type(p), p->vectors, p->responses,
                           error);
}

static gsyrk_status read_terms(const gsyrk_problem *p, gs_error *error) {
  gsyrk_type real = gs_real_type(p);
  GS_REQUIRE((unsigned)p->form <= GSYRK_INNER, "form is not a gsyrk_form");
  GS_REQUIRE((unsigned)p->divisor <= GSYRK_DIVIDE_SUM_MINUS_1, "divisor is not a gsyrk_divisor");
  GS_TRY(gs_numbers_check(p, (const char *[]){"ridge", "ridge_trace", "rhs_value"}, error));
  GS_TRY(gs_check_optional("weights", p->weights, real, 1, p->entries, error));
  GS_TRY(gs_check_optional("rhs", p->rhs, real, 1, p->entries, error));
  GS_TRY(gs_check_optional("ridges", p->ridges, real, 1, p->batches, error));
  return gs_check_optional("base", p->base, real, p->dim, p->dim, error);
}

gsyrk_status gs_problem_read(const gsyrk_problem *given, gsyrk_problem *problem, gs_error *error) {
  GS_TRY(gs_copy_descriptor("problem", given, FIRST_PROBLEM_SIZE, problem, sizeof *problem, error));
  GS_TRY(read_source(problem, error));
  GS_TRY(read_lists(problem, error));
  GS_TRY(read_centers(problem, error));
  GS_TRY(read_response(problem, error));
  return read_terms(problem, error);
}
