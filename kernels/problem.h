/* Sizes and formulas that host and device code derive from a gsyrk_problem whose defaults are
 * filled in. S, G and the divisor d are defined at gsyrk_problem, in gsyrk.h. */
#pragma once

#include <math.h>
#include <stdbool.h>

#include "gsyrk.h"

#ifdef __CUDACC__
#define GS_INLINE static inline __host__ __device__
#define GS_CONSTEXPR constexpr
#else
#define GS_INLINE static inline
#define GS_CONSTEXPR
#endif

GS_INLINE int64_t gs_min(int64_t a, int64_t b) { return a < b ? a : b; }
GS_INLINE int64_t gs_max(int64_t a, int64_t b) { return a > b ? a : b; }
GS_INLINE int64_t gs_ceil_div(int64_t a, int64_t b) { return (a + b - 1) / b; }
GS_INLINE int64_t gs_round_up(int64_t a, int64_t b) { return gs_ceil_div(a, b) * b; }

/* The elements in a matrix's lower triangle, diagonal included. */
GS_INLINE int64_t gs_triangle(int64_t side) { return side * (side + 1) / 2; }

/* The bytes of one value. */
GS_INLINE int64_t gs_type_size(gsyrk_type type) {
  if (type == GSYRK_F16 || type == GSYRK_BF16) return 2;
  return type == GSYRK_F32 || type == GSYRK_I32 ? 4 : 8;
}

/* The address of an array's element, or null for an absent array. */
GS_INLINE const void *gs_element_at(const void *array, int64_t element, gsyrk_type type) {
  return array ? (const char *)array + element * gs_type_size(type) : array;
}

/* The type of the arithmetic, and of weights, base, ridges and rhs. */
GS_INLINE gsyrk_type gs_real_type(const gsyrk_problem *p) {
  return p->source_type == GSYRK_F64 || p->out_type == GSYRK_F64 ? GSYRK_F64 : GSYRK_F32;
}

/* The number of rows of G, which is square. */
GS_INLINE int64_t gs_side(const gsyrk_problem *p) {
  return p->form == GSYRK_INNER ? p->length : p->dim;
}

/* The number of values that are written for each batch's matrix. */
GS_INLINE int64_t gs_matrix_values(const gsyrk_problem *p) {
  return p->packed ? gs_triangle(gs_side(p)) : gs_side(p) * gs_side(p);
}

/* The most entries that a list may have. */
GS_INLINE int64_t gs_longest(const gsyrk_problem *p) {
  return p->offsets && p->form == GSYRK_OUTER && p->length == 0 ? p->entries : p->length;
}

/* The problem of `count` batches from batch `first` on. Ragged lists stay where they are, because
   their offsets say where each begins. */
GS_INLINE gsyrk_problem gs_problem_slice(gsyrk_problem p, int64_t first, int64_t count) {
  gsyrk_type real = gs_real_type(&p);
  if (p.offsets) {
    p.offsets += first;
  } else {
    p.indices = gs_element_at(p.indices, first * p.length, p.index_type);
    p.weights = gs_element_at(p.weights, first * p.length, real);
    p.rhs = gs_element_at(p.rhs, first * p.length, real);
    p.entries = count * p.length;
  }
  p.centers = gs_element_at(p.centers, first * p.center_stride, p.center_type);
  p.ridges = gs_element_at(p.ridges, first, real);
  p.prior = gs_element_at(p.prior, first * p.dim, real);
  p.batches = count;
  return p;
}

/* The results from batch `first` on. */
GS_INLINE gsyrk_solve_results gs_solve_results_slice(const gsyrk_problem *p, gsyrk_solve_results r,
                                                     int64_t first) {
  int64_t side = gs_side(p);
  r.solution = (void *)gs_element_at(r.solution, first * p->responses * side, p->out_type);
  r.info += first;
  r.logdet = (void *)gs_element_at(r.logdet, first, p->out_type);
  r.inverse = (void *)gs_element_at(r.inverse, first * side * side, p->out_type);
  return r;
}

/* The rows of each batch's power. */
GS_INLINE int64_t gs_power_rows(const gsyrk_problem *p, const gsyrk_eigh_results *r) {
  return r->apply ? r->apply_rows : gs_side(p);
}

GS_INLINE gsyrk_eigh_results gs_eigh_results_slice(const gsyrk_problem *p, gsyrk_eigh_results r,
                                                   int64_t first) {
  int64_t lines = first * gs_side(p);
  r.values = (void *)gs_element_at(r.values, lines, p->out_type);
  r.info += first;
  r.vectors = (void *)gs_element_at(r.vectors, lines * r.vector_count, p->out_type);
  r.power = (void *)gs_element_at(r.power, lines * gs_power_rows(p, &r), p->out_type);
  r.apply = gs_element_at(r.apply, lines * r.apply_rows, gs_real_type(p));
  r.solution = (void *)gs_element_at(r.solution, lines * p->responses, p->out_type);
  return r;
}

GS_INLINE bool gs_divides_by_sum(const gsyrk_problem *p) { return p->divisor >= GSYRK_DIVIDE_SUM; }

/* The divisor d of a list with `count` entries that are not padding, unless gs_divides_by_sum. */
GS_INLINE int64_t gs_divisor(const gsyrk_problem *p, int64_t count) {
  if (p->divisor == GSYRK_DIVIDE_NONE) return 1;
  return gs_max(count - (p->divisor == GSYRK_DIVIDE_N_MINUS_1), 1);
}

/* Any problem's divisor d, where the entries' weights sum to `weight`. A batch has no matrix if
   this is 0 or less. */
GS_INLINE double gs_any_divisor(const gsyrk_problem *p, int64_t count, double weight) {
  if (!gs_divides_by_sum(p) || count == 0) return (double)gs_divisor(p, count);
  return weight - (p->divisor == GSYRK_DIVIDE_SUM_MINUS_1);
}

/* Whether a batch's ridge depends on the trace of its S. */
GS_INLINE bool gs_needs_trace(const gsyrk_problem *p) { return p->ridge_trace != 0; }

/* Whether the batches may have different ridges. If not, each has p->ridge. */
GS_INLINE bool gs_ridge_varies(const gsyrk_problem *p) { return p->ridges || gs_needs_trace(p); }

/* Whether any batch may have a ridge other than 0. */
GS_INLINE bool gs_has_ridge(const gsyrk_problem *p) { return p->ridge != 0 || gs_ridge_varies(p); }

/* What is added to the diagonal of a batch's S to give G. `trace` counts only if gs_needs_trace. */
GS_INLINE double gs_ridge(const gsyrk_problem *p, int64_t batch, double trace) {
  double ridge = p->ridge;
  if (p->ridges)
    ridge = gs_real_type(p) == GSYRK_F64 ? ((const double *)p->ridges)[batch]
                                         : ((const float *)p->ridges)[batch];
  return gs_needs_trace(p) ? ridge + p->ridge_trace * (trace > 0 ? trace : 1) : ridge;
}

/* A solve fails unless each Cholesky pivot exceeds this, 32 epsilon, times its diagonal element. */
GS_INLINE double gs_pivot_floor(gsyrk_type real) { return real == GSYRK_F64 ? 0x1p-47 : 0x1p-18; }

/* Whether a list counts as solved if its smaller system passes, whatever G's pivots are. It must
   also have no negative weight, and base plus ridge must be positive definite beyond rounding. */
GS_INLINE bool gs_smaller_system_suffices(const gsyrk_problem *p, int64_t count) {
  return p->form == GSYRK_OUTER && !p->prior && p->dim > 32 && count < p->dim;
}

/* Whether a list has too few entries (outer form) or too many (inner) for G to have full rank.
   The pivots cannot show that reliably, because rounding may leave them slightly positive. */
GS_INLINE bool gs_singular_by_count(const gsyrk_problem *p, int64_t count, double ridge) {
  if (p->base || ridge != 0 || gs_needs_trace(p)) return false;
  int64_t rank = gs_min(count - (p->centering == GSYRK_CENTER_MEAN), p->dim);
  return rank < (p->form == GSYRK_INNER ? count : p->dim);
}

/* Whether a solve has one plain right-hand side and no further results. Only such a solve gives a
   short list a second chance with its smaller system. */
GS_INLINE bool gs_is_plain_solve(const gsyrk_problem *p, const gsyrk_solve_results *r) {
  return !p->response && !r->logdet && !r->inverse;
}

/* The eigenvalue that each one must exceed for G to have this power, given the largest magnitude
   among them. Padding's do not count. A negative power also needs that G is not singular by count.
   For a fraction, negative eigenvalues that pass count as 0. */
GS_INLINE double gs_power_floor(const gsyrk_problem *p, double exponent, double largest) {
  double rounding = gs_pivot_floor(gs_real_type(p)) * largest;
  if (exponent < 0) return rounding;
  if (exponent == floor(exponent) || largest == 0) return -INFINITY;
  return -rounding * sqrt((double)gs_side(p));
}

/* Bad input that only a running kernel can detect. The comments name fields of gs_findings. */
typedef enum gs_fault {
  GS_NO_FAULT,
  GS_BAD_INDEX,       /* the list's entry `position` is `value` */
  GS_BAD_OFFSETS,     /* the list's offsets are `position` and `value` */
  GS_BAD_PAGE,        /* a product's operand `position`, 0 for a and 1 for b, has no page `value` */
  GS_BAD_SWAPPED_PAGE /* the same, where the caller knows a as b and b as a */
} gs_fault;

/* What kernels report to the host: any one fault that they met, and the counts of gsyrk_counts. */
typedef struct gs_findings {
  int32_t fault; /* a gs_fault */
  int64_t batch, position, value;
  int64_t overflows, undefined_means, failed_solves, nonfinite_solves;
} gs_findings;
