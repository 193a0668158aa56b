/* The library's descriptors: valid ones with some fields overwritten. Whatever is taken must have
 * arrays whose bytes can be counted. No pointer in them is ever followed. */
#include <string.h>

#include "core/descriptor.h"
#include "kernels/product.h"
#include "tests/fuzz/fuzz.h"

/* With room for the size that a later release might state. */
typedef union descriptor {
  gsyrk_config config;
  gsyrk_problem problem;
  gsyrk_solve_results solve;
  gsyrk_eigh_results eigh;
  gsyrk_product product;
  char bytes[4096];
} descriptor;

static int64_t arrays[4];

static void overwrite(choices *from, descriptor *given, size_t size) {
  for (size_t changes = choose(from, 8) + 1; changes > 0; changes--) {
    size_t at = 4 * choose(from, size / 4 + 2);
    bool wide = at % 8 == 0 && choose(from, 4);
    int64_t integer = choose_integer(from);
    double number = (double)integer;
    memcpy(given->bytes + at, choose(from, 16) == 1 ? (void *)&number : &integer, wide ? 8 : 4);
  }
}

static bool is_array(const void *data, gsyrk_type type, int64_t rows, int64_t columns) {
  long double bytes = (long double)rows * columns * gs_type_size(type);
  return rows >= 0 && columns >= 0 && bytes < 0x1p62L && (data || bytes == 0) &&
         (uintptr_t)data % gs_type_size(type) == 0;
}

static void try_solve(choices *from, const gsyrk_problem *p) {
  descriptor given = {.bytes = ""};
  given.solve = (gsyrk_solve_results){sizeof given.solve, arrays, (void *)arrays, arrays, arrays};
  if (choose(from, 2)) overwrite(from, &given, sizeof given.solve);
  gs_error error = {""};
  gsyrk_solve_results r;
  if (!passed(gs_solve_results_read(p, &given.solve, &r, &error), &error)) return;
  int64_t side = gs_side(p);
  ENSURE(side <= GSYRK_MAX_SOLVE_SIDE && is_array(r.info, GSYRK_I32, 1, p->batches));
  ENSURE(is_array(r.solution, p->out_type, p->batches, p->responses * side));
  ENSURE(!r.logdet || is_array(r.logdet, p->out_type, 1, p->batches));
  ENSURE(!r.inverse || is_array(r.inverse, p->out_type, p->batches, side * side));
}

static void try_eigh(choices *from, const gsyrk_problem *p) {
  descriptor given = {.bytes = ""};
  given.eigh = (gsyrk_eigh_results){.size = sizeof given.eigh,
                                    .values = arrays,
                                    .info = (void *)arrays,
                                    .vectors = arrays,
                                    .power = arrays};
  if (choose(from, 2)) given.eigh.apply = arrays;
  if (choose(from, 2)) overwrite(from, &given, sizeof given.eigh);
  gs_error error = {""};
  gsyrk_eigh_results r;
  if (!passed(gs_eigh_results_read(p, &given.eigh, &r, &error), &error)) return;
  int64_t side = gs_side(p);
  ENSURE(side <= GSYRK_MAX_EIGH_SIDE && is_array(r.info, GSYRK_I32, 1, p->batches));
  ENSURE(is_array(r.values, p->out_type, p->batches, side) && isfinite(r.exponent));
  ENSURE(r.first_vector >= 0 && r.vector_count <= side - r.first_vector);
  ENSURE(is_array(r.vectors, p->out_type, p->batches, side * r.vector_count));
  ENSURE(!r.power || is_array(r.power, p->out_type, p->batches, gs_power_rows(p, &r) * side));
  ENSURE(!r.apply ||
         (r.power && is_array(r.apply, gs_real_type(p), p->batches, r.apply_rows * side)));
  ENSURE(!r.solution || is_array(r.solution, p->out_type, p->batches, p->responses * side));
}

static void try_problem(choices *from) {
  descriptor given = {.bytes = ""};
  given.problem = (gsyrk_problem){.size = sizeof given.problem,
                                  .source = arrays,
                                  .vectors = 5,
                                  .dim = 3,
                                  .indices = arrays,
                                  .batches = 2,
                                  .length = 4};
  if (choose(from, 4) == 0) given.problem.response = arrays;
  if (choose(from, 4)) overwrite(from, &given, sizeof given.problem);
  gs_error error = {""};
  gsyrk_problem p;
  if (!passed(gs_problem_read(&given.problem, &p, &error), &error)) return;
  ENSURE(p.dim <= p.source_stride && is_array(p.source, p.source_type, p.vectors, p.source_stride));
  ENSURE(is_array(p.indices, p.index_type, 1, p.entries));
  ENSURE(!p.base || is_array(p.base, gs_real_type(&p), p.dim, p.dim));
  ENSURE(p.centering != GSYRK_CENTER_GIVEN ||
         is_array(p.centers, p.center_type, p.batches, p.center_stride));
  ENSURE(p.responses >= 1 &&
         (!p.response || is_array(p.response, gs_real_type(&p), p.vectors, p.responses)));
  if (passed(gs_gram_check(&p, arrays, choose(from, 2) ? arrays : NULL, &error), &error))
    ENSURE(is_array(arrays, p.out_type, p.batches, gs_matrix_values(&p)));
  if (passed(gs_mean_check(&p, arrays, arrays, &error), &error))
    ENSURE(is_array(arrays, p.out_type, p.batches, p.dim));
  try_solve(from, &p);
  try_eigh(from, &p);
}

static bool is_stack(const void *data, gsyrk_type type, int64_t pages, int64_t stride, int64_t rows,
                     int64_t ld, int64_t columns) {
  if (!pages || !rows || !columns) return true;
  return ld >= columns && is_array(data, type, rows, columns) &&
         is_array(data, type, rows - 1, ld) && is_array(data, type, pages - 1, stride);
}

static void try_product(choices *from) {
  descriptor given = {.bytes = ""};
  given.product = (gsyrk_product){.size = sizeof given.product,
                                  .scaled = 1,
                                  .alpha = 1,
                                  .beta = (double)choose(from, 2),
                                  .m = 2,
                                  .n = 3,
                                  .k = 4,
                                  .batches = 5,
                                  .a = arrays + 1,
                                  .b = arrays + 2};
  given.product.c = arrays + 3 * choose(from, 2);
  overwrite(from, &given, sizeof given.product);
  gs_error error = {""};
  gsyrk_product p;
  if (!passed(gs_product_read(&given.product, arrays, &p, &error), &error)) return;
  ENSURE(is_stack(p.a, p.type, p.a_indices ? p.a_pages : p.batches, p.stride_a,
                  p.trans_a ? p.k : p.m, p.lda, p.trans_a ? p.m : p.k));
  ENSURE(is_stack(p.b, p.type, p.b_indices ? p.b_pages : p.batches, p.stride_b,
                  p.trans_b ? p.n : p.k, p.ldb, p.trans_b ? p.k : p.n));
  ENSURE(p.beta == 0 || is_stack(p.c, p.c_type, p.batches, p.stride_c, p.m, p.ldc, p.n));
  ENSURE(is_stack(arrays, p.out_type, p.batches, p.stride_out, p.m, p.ld_out, p.n));
}

static void try_config(choices *from) {
  descriptor given = {.bytes = ""};
  given.config.size = sizeof given.config;
  overwrite(from, &given, sizeof given.config);
  gs_error error = {""};
  gsyrk_config config;
  if (passed(gs_config_read(&given.config, &config, &error), &error))
    ENSURE(config.threads >= 0 && config.ordinal >= 0 && config.device <= GSYRK_CUDA);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static void (*const trials[])(choices *) = {try_problem, try_product, try_problem, try_product,
                                              try_config};
  choices from = {data, data + size};
  trials[choose(&from, COUNT(trials))](&from);
  return 0;
}
