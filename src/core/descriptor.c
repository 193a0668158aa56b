#include "core/descriptor.h"

#include <inttypes.h>
#include <string.h>

#include "kernels/problem.h"

/* The sizes of the first release. They stay as they are when a descriptor grows. */
#define SIZE_UP_TO(type, field) (offsetof(type, field) + sizeof(((type *)0)->field))
#define FIRST_CONFIG_SIZE SIZE_UP_TO(gsyrk_config, kernel)
#define FIRST_PROBLEM_SIZE SIZE_UP_TO(gsyrk_problem, rhs_value)
#define FIRST_COUNTS_SIZE SIZE_UP_TO(gsyrk_counts, failed_solves)

/* Far past any descriptor, so that a size that was never set is not followed. */
enum { LARGEST_DESCRIPTOR = 4096 };

/* Far past any memory, and leaves room to round up and to add. */
#define LARGEST_ARRAY (INT64_C(1) << 60)

#define REQUIRE(condition, ...)                                                                    \
  do {                                                                                             \
    if (!(condition)) return GS_FAIL(error, GSYRK_INVALID, __VA_ARGS__);                           \
  } while (0)

const char *gs_type_name(gsyrk_type type) {
  static const char *const names[] = {"default", "f16", "bf16", "f32", "f64", "i32", "i64"};
  return (unsigned)type <= GSYRK_I64 ? names[type] : "unknown";
}

static bool is_float(gsyrk_type type) { return type >= GSYRK_F16 && type <= GSYRK_F64; }

static gsyrk_status check_size(const char *name, size_t size, size_t first_size, gs_error *error) {
  REQUIRE(size >= first_size && size <= LARGEST_DESCRIPTOR,
          "%s: size is %zu; set it to sizeof(gsyrk_%s)", name, size, name);
  return GSYRK_OK;
}

/* An older caller's missing fields are zero. A newer caller's extra fields must be. */
static gsyrk_status copy_descriptor(const char *name, const void *given, size_t first_size,
                                    void *copy, size_t size, gs_error *error) {
  REQUIRE(given, "%s is null", name);
  size_t given_size = *(const size_t *)given;
  GS_TRY(check_size(name, given_size, first_size, error));
  for (size_t at = size; at < given_size; at++)
    REQUIRE(((const char *)given)[at] == 0, "%s uses a field that gsyrk %s does not have", name,
            GS_VERSION);
  memset(copy, 0, size);
  memcpy(copy, given, given_size < size ? given_size : size);
  *(size_t *)copy = size;
  return GSYRK_OK;
}

static gsyrk_status check_array(const char *name, const void *data, gsyrk_type type, int64_t rows,
                                int64_t columns, gs_error *error) {
  REQUIRE(rows == 0 || columns <= LARGEST_ARRAY / gs_type_size(type) / rows,
          "%s: %" PRId64 " by %" PRId64 " values are more than memory can hold", name, rows,
          columns);
  REQUIRE(data || rows * columns == 0, "%s is null", name);
  REQUIRE((uintptr_t)data % (uintptr_t)gs_type_size(type) == 0, "%s is not aligned for %s", name,
          gs_type_name(type));
  return GSYRK_OK;
}

static gsyrk_status check_optional(const char *name, const void *data, gsyrk_type type,
                                   int64_t rows, int64_t columns, gs_error *error) {
  return data ? check_array(name, data, type, rows, columns, error) : GSYRK_OK;
}

static gsyrk_status check_count(const char *name, int64_t count, gs_error *error) {
  REQUIRE(count >= 0 && count <= LARGEST_ARRAY, "%s is %" PRId64 "; it must be from 0 to 2^60",
          name, count);
  return GSYRK_OK;
}

static gsyrk_status read_source(gsyrk_problem *p, gs_error *error) {
  if (!p->source_type) p->source_type = GSYRK_F32;
  if (!p->out_type) p->out_type = gs_real_type(p);
  if (!p->source_stride) p->source_stride = p->dim;
  REQUIRE(is_float(p->source_type), "source_type must be f16, bf16, f32 or f64");
  REQUIRE(is_float(p->out_type), "out_type must be f16, bf16, f32 or f64");
  GS_TRY(check_count("vectors", p->vectors, error));
  GS_TRY(check_count("dim", p->dim, error));
  REQUIRE(p->source_stride >= p->dim, "source_stride is %" PRId64 ", less than dim, %" PRId64,
          p->source_stride, p->dim);
  return check_array("source", p->source, p->source_type, p->vectors, p->source_stride, error);
}

static gsyrk_status read_lists(gsyrk_problem *p, gs_error *error) {
  if (!p->index_type) p->index_type = GSYRK_I32;
  if (!p->custom_pad) p->pad = -1;
  REQUIRE(p->index_type == GSYRK_I32 || p->index_type == GSYRK_I64,
          "index_type must be i32 or i64");
  REQUIRE(p->index_base == 0 || p->index_base == 1, "index_base must be 0 or 1");
  GS_TRY(check_count("batches", p->batches, error));
  GS_TRY(check_count("length", p->length, error));
  if (!p->offsets) {
    GS_TRY(check_array("indices", p->indices, p->index_type, p->batches, p->length, error));
    p->entries = p->batches * p->length;
    return GSYRK_OK;
  }
  GS_TRY(check_count("entries", p->entries, error));
  GS_TRY(check_array("offsets", p->offsets, GSYRK_I64, 1, p->batches + 1, error));
  return check_array("indices", p->indices, p->index_type, 1, p->entries, error);
}

static gsyrk_status read_centers(gsyrk_problem *p, gs_error *error) {
  if (!p->center_type) p->center_type = gs_real_type(p);
  if (!p->center_stride) p->center_stride = p->dim;
  REQUIRE((unsigned)p->centering <= GSYRK_CENTER_GIVEN, "centering is not a gsyrk_centering");
  if (p->centering != GSYRK_CENTER_GIVEN) {
    REQUIRE(!p->centers, "centers needs centering = GSYRK_CENTER_GIVEN");
    return GSYRK_OK;
  }
  REQUIRE(p->center_type == GSYRK_F32 || p->center_type == GSYRK_F64,
          "center_type must be f32 or f64");
  REQUIRE(p->center_stride >= p->dim, "center_stride is %" PRId64 ", less than dim, %" PRId64,
          p->center_stride, p->dim);
  return check_array("centers", p->centers, p->center_type, p->batches, p->center_stride, error);
}

static gsyrk_status read_terms(const gsyrk_problem *p, gs_error *error) {
  gsyrk_type real = gs_real_type(p);
  REQUIRE((unsigned)p->form <= GSYRK_INNER, "form is not a gsyrk_form");
  REQUIRE((unsigned)p->divisor <= GSYRK_DIVIDE_N_MINUS_1, "divisor is not a gsyrk_divisor");
  REQUIRE(p->form == GSYRK_OUTER || !p->weights, "weights go with the outer form only");
  REQUIRE(p->form == GSYRK_OUTER || !p->base, "base goes with the outer form only");
  GS_TRY(check_optional("weights", p->weights, real, 1, p->entries, error));
  GS_TRY(check_optional("rhs", p->rhs, real, 1, p->entries, error));
  GS_TRY(check_optional("ridges", p->ridges, real, 1, p->batches, error));
  return check_optional("base", p->base, real, p->dim, p->dim, error);
}

gsyrk_status gs_problem_read(const gsyrk_problem *given, gsyrk_problem *problem, gs_error *error) {
  GS_TRY(copy_descriptor("problem", given, FIRST_PROBLEM_SIZE, problem, sizeof *problem, error));
  GS_TRY(read_source(problem, error));
  GS_TRY(read_lists(problem, error));
  GS_TRY(read_centers(problem, error));
  return read_terms(problem, error);
}

gsyrk_status gs_gram_check(const gsyrk_problem *problem, const void *gram, const void *rhs,
                           gs_error *error) {
  REQUIRE(gs_side(problem) <= GSYRK_MAX_GRAM_SIDE,
          "the matrices would have side %" PRId64 "; the limit is %d", gs_side(problem),
          GSYRK_MAX_GRAM_SIDE);
  REQUIRE(problem->form == GSYRK_OUTER || !rhs, "the rhs output goes with the outer form only");
  GS_TRY(check_array("gram", gram, problem->out_type, problem->batches, gs_matrix_values(problem),
                     error));
  return check_optional("the rhs output", rhs, problem->out_type, problem->batches, problem->dim,
                        error);
}

gsyrk_status gs_solve_check(const gsyrk_problem *problem, const void *solution, const int32_t *info,
                            gs_error *error) {
  REQUIRE(gs_side(problem) <= GSYRK_MAX_SOLVE_SIDE,
          "the systems would have side %" PRId64 "; the limit is %d", gs_side(problem),
          GSYRK_MAX_SOLVE_SIDE);
  REQUIRE(!problem->packed, "packed does not go with solve");
  GS_TRY(check_array("solution", solution, problem->out_type, problem->batches, gs_side(problem),
                     error));
  return check_array("info", info, GSYRK_I32, 1, problem->batches, error);
}

gsyrk_status gs_config_read(const gsyrk_config *given, gsyrk_config *config, gs_error *error) {
  *config = (gsyrk_config){.size = sizeof *config};
  if (!given) return GSYRK_OK;
  GS_TRY(copy_descriptor("config", given, FIRST_CONFIG_SIZE, config, sizeof *config, error));
  REQUIRE((unsigned)config->device <= GSYRK_CUDA, "device is not a gsyrk_device");
  REQUIRE((unsigned)config->kernel <= GSYRK_KERNEL_CUBLAS, "kernel is not a gsyrk_kernel");
  REQUIRE(config->kernel == GSYRK_KERNEL_AUTO || config->device == GSYRK_CUDA,
          "the cublas kernel needs the cuda device");
  GS_TRY(check_count("ordinal", config->ordinal, error));
  return check_count("threads", config->threads, error);
}

gsyrk_status gs_counts_check(const gsyrk_counts *counts, gs_error *error) {
  return counts ? check_size("counts", counts->size, FIRST_COUNTS_SIZE, error) : GSYRK_OK;
}
