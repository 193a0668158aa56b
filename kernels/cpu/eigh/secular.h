/* The eigenvalues and eigenvectors of D + z z', where D's elements, the poles, ascend strictly.
 *
 * The eigenvalues are the roots of f(x) = 1 + sum(z_i^2 / (d_i - x)), one after each pole. A SIMD
 * element finds each root, as an offset from the nearer of its two poles, so that its distance to
 * every pole keeps its digits.
 */
#pragma once

#include "kernels/cpu/eigh/elements.h"

/* The arrays have room for a SIMD vector past the count. */
typedef struct secular {
  int64_t count;
  real *poles, *z;
  real *origins, *offsets; /* their sums are the roots */
} secular;

/* Some terms of f, and their derivative. */
typedef struct partial_sum {
  vec sum, slope;
} partial_sum;

SPECIALIZED void add_term(const secular *s, int64_t pole, vec origins, vec offsets, vec_mask wanted,
                          partial_sum *to) {
  vec ratio = masked(wanted, s->z[pole] * reciprocal_of((s->poles[pole] - origins) - offsets));
  to->sum += s->z[pole] * ratio;
  to->slope += ratio * ratio;
}

/* For the roots from `first` on: the terms of the poles before each one's own two, and after them.
   The far poles come first, since their terms are the smallest. */
SPECIALIZED void sum_terms(const secular *s, int64_t first, vec origins, vec offsets,
                           partial_sum *before, partial_sum *after) {
  vec_mask roots = element_numbers() + (real_bits)first, all = ~(vec_mask){0};
  int64_t end = gs_min(first + SIMD_WIDTH + 1, s->count);
  *before = *after = (partial_sum){0};
  for (int64_t pole = 0; pole < first; pole++) add_term(s, pole, origins, offsets, all, before);
  for (int64_t pole = first; pole < end - 1; pole++)
    add_term(s, pole, origins, offsets, roots > (real_bits)pole, before);
  for (int64_t pole = s->count - 1; pole >= end; pole--)
    add_term(s, pole, origins, offsets, all, after);
  for (int64_t pole = end - 1; pole > first + 1; pole--)
    add_term(s, pole, origins, offsets, roots + 1 < (real_bits)pole, after);
}

/* The search for some roots. One that is nearer to its second pole is mirrored, so that each has
   its near pole at 0 and its far pole at `gap`, and f ascends. */
typedef struct search {
  vec_mask mirrored, found;
  vec gap, near_weight, far_weight; /* a weight is z^2 */
  vec x, low, high;
  vec last_f;
  vec_mask shares_slope; /* the near pole stands for those behind it too */
} search;

/* The root of c - near / x + far / (gap - x), which has f's value and slope at x. A correction to x
   is the more accurate, unless it takes most of x away. */
SPECIALIZED vec root_of_model(const search *r, vec f, vec near_slope, vec far_slope) {
  vec x = r->x, rest = r->gap - x, near = near_slope * x * x, far = far_slope * rest * rest;
  vec c = f + near_slope * x - far_slope * rest, across = c * r->gap - near + far;
  vec root = root_of(across * across + 4 * near * far);
  vec a = across + 2 * near;
  vec direct = blend(a > 0, 2 * near * r->gap, a - root) / blend(a > 0, a + root, 2 * c);
  a = (rest - x) * f + x * rest * (near_slope + far_slope);
  vec step = blend(a > 0, -2 * x * rest * f, a - root) / blend(a > 0, a + root, 2 * c);
  return blend((direct < x / 2) & (step < -x / 2), direct, x + step);
}

/* One step of Li's "fixed weight" method, or of his "middle way" where that is slow. A step that
   leaves the bracket is replaced by bisection, of the exponent. */
SPECIALIZED void improve_roots(search *r, partial_sum before, partial_sum after, bool bisects) {
  vec sign = blend(r->mirrored, splat(-1), splat(1));
  vec to_near = 1 / r->x, to_far = 1 / (r->gap - r->x);
  vec near = r->near_weight * to_near, far = r->far_weight * to_far;
  vec f = sign * (1 + before.sum + after.sum) + far - near;
  vec noise = EPSILON * (1 - before.sum + after.sum + far + near);
  r->low = blend(f < 0, r->x, r->low);
  r->high = blend(f < 0, r->high, r->x);
  r->shares_slope ^= (f * r->last_f > 0) & (10 * magnitude_of(f) > magnitude_of(r->last_f));
  r->last_f = f;
  vec behind = blend(r->mirrored, after.slope, before.slope),
      ahead = blend(r->mirrored, before.slope, after.slope);
  vec next = root_of_model(r, f, near * to_near + masked(r->shares_slope, behind),
                           far * to_far + ahead + masked(~r->shares_slope, behind));
  /* No pole is closer than x, so the relative error after a step is about its square. */
  vec_mask last_step = magnitude_of(next - r->x) <= SQUARE_ROOT(EPSILON) / 2 * r->x;
  r->found |=
      ~last_step & ((magnitude_of(f) <= 2 * noise) | (r->high - r->low <= 2 * EPSILON * r->high));
  vec_mask taken = bisects ? last_step : last_step | ((next > r->low) & (next < r->high));
  vec middle = blend(r->low > 0, root_of(r->low * r->high), r->high / 8);
  r->x = blend(r->found, r->x, blend(taken, next, middle));
  r->found |= last_step;
}

/* Finds the roots from `first` on. The last root has a second pole of no weight, `beyond` its
 * first. */
static bool find_some_roots(const secular *s, int64_t first, real beyond) {
  enum { STEPS_WITHOUT_BISECTION = 16, MOST_STEPS = 200 };
  vec_mask has_second = first_elements(s->count - 1 - first);
  vec left = load(s->poles + first), right = load(s->poles + first + 1);
  vec left_z = load(s->z + first), right_z = load(s->z + first + 1);
  search r = {.found = ~first_elements(s->count - first),
              .gap = blend(has_second, right - left, splat(beyond))};
  r.x = r.high = r.gap / 2;
  partial_sum before, after;
  sum_terms(s, first, left, r.x, &before, &after);
  r.mirrored =
      has_second & (1 + before.sum + after.sum + (right_z * right_z - left_z * left_z) / r.x < 0);
  r.near_weight = blend(r.mirrored, right_z * right_z, left_z * left_z);
  r.far_weight = blend(r.mirrored, left_z * left_z, right_z * right_z);
  r.shares_slope = ~has_second;
  vec origins = blend(r.mirrored, right, left);
  store(s->origins + first, origins);
  for (int step = 0; step < MOST_STEPS; step++) {
    improve_roots(&r, before, after, step >= STEPS_WITHOUT_BISECTION && step % 2);
    vec offsets = blend(r.mirrored, -r.x, r.x);
    store(s->offsets + first, offsets);
    if (!is_any(~r.found)) return true;
    sum_terms(s, first, origins, offsets, &before, &after);
  }
  return false;
}

/* Returns false if the iteration does not converge. */
static bool find_roots(const secular *s) {
  if (s->count == 0) return true;
  store(s->poles + s->count, splat(s->poles[s->count - 1]));
  store(s->z + s->count, (vec){0});
  real beyond = 4 * dot(s->z, s->z, s->count);
  for (int64_t first = 0; first < s->count; first += SIMD_WIDTH)
    if (!find_some_roots(s, first, beyond)) return false;
  return true;
}

/* Replaces z by the one for which the roots, as rounded, are exact (Gu and Eisenstat). Only that
   makes the eigenvectors orthogonal where roots are close. */
static void fit_z_to_roots(const secular *s) {
  for (int64_t first = 0; first < s->count; first += SIMD_WIDTH) {
    vec poles = load(s->poles + first), square = splat(1);
    for (int64_t root = 0; root < s->count; root++) {
      vec distance = s->poles[root] - poles;
      square *= ((s->origins[root] - poles) + s->offsets[root]) *
                reciprocal_of(blend(distance == 0, splat(1), distance));
    }
    vec size = root_of(square);
    store(s->z + first, blend(load(s->z + first) < 0, -size, size));
  }
}

/* Writes the eigenvectors of a SIMD vector of roots as columns, with pole i's component in row
   rows[i]. */
static void write_secular_vectors(const secular *s, int64_t first, const int16_t *rows,
                                  matrix out) {
  vec origins = load(s->origins + first), offsets = load(s->offsets + first), squares = {0};
  for (int64_t pole = 0; pole < s->count; pole++) {
    vec component = s->z[pole] * reciprocal_of((s->poles[pole] - origins) - offsets);
    store(row_at(out, rows[pole]), component);
    squares += component * component;
  }
  vec scale = 1 / root_of(squares);
  for (int64_t row = 0; row < s->count; row++)
    store(row_at(out, row), load(row_at(out, row)) * scale);
}
