/* The outer form for points, as in point clouds: whole batches, a range of them in one call.
 *
 * Their matrices are so small that the general path would spend most of its time between its steps.
 * This kernel gathers a list once, and makes one pass over the copy for the mean and one for G.
 */
#pragma once

#include "kernels/cpu/gram/center.h"
#include "kernels/cpu/gram/point_sums.h"

/* Sets the centre to the mean, where the weights sum to `weight`. As in the general path, it
   averages the differences from the point with the largest weight. */
SPECIALIZED void center_on_mean(point_pass *pass, const point_list *list, double weight,
                                int64_t heaviest) {
  int dim = pass->dim;
  group origin = repeat(dim, list->points + heaviest * point_width(dim));
  group sum = sum_points((point_pass){dim, pass->weighted, .high = origin}, list).by_rotation[0];
  EACH_GROUP_VEC(dim) {
    vec shift = pass->weighted ? CONVERT(CONVERT(sum.vecs[v], vec_f64) / weight, vec)
                               : sum.vecs[v] * (1 / (real)list->count);
    pass->high.vecs[v] = origin.vecs[v] - shift;
    pass->excess.vecs[v] = (pass->high.vecs[v] - origin.vecs[v]) + shift;
  }
}

SPECIALIZED void center_on_given(point_pass *pass, const gsyrk_problem *p, int64_t number) {
  real high[GS_MAX_POINT_DIM + SIMD_WIDTH] = {0}, low[GS_MAX_POINT_DIM + SIMD_WIDTH] = {0};
  set_center(&(gs_batch){.problem = p, .center_high = high, .center_low = low},
             gs_element_at(p->centers, number * p->center_stride, p->center_type), p->center_type,
             NULL);
  set_pass_center(pass, high, low);
}

SPECIALIZED int64_t point_grams_as(int dim, bool weighted, const gsyrk_problem *p, gs_range batches,
                                   real *out, int64_t stride, real *panels) {
  point_list list = new_point_list(p, panels);
  for (int64_t number = batches.begin; number < batches.end; number++, out += dim * stride) {
    gs_range entries;
    if (!gs_batch_entries(p, number, &entries) || gs_count(entries) > GS_PART_TERMS ||
        !gather_points(dim, weighted, p, entries, &list))
      return number;
    point_pass pass = {.dim = dim, .weighted = weighted, .products = true};
    bool about_mean = p->centering == GSYRK_CENTER_MEAN && list.count;
    int64_t heaviest = 0;
    double weight = weighted && (about_mean || gs_divides_by_sum(p))
                        ? total_weight(dim, &list, &heaviest)
                        : (double)list.count;
    double divisor = gs_any_divisor(p, list.count, weight);
    if (divisor <= 0 || (about_mean && weight == 0)) return number;
    if (about_mean) center_on_mean(&pass, &list, weight, heaviest);
    if (p->centering == GSYRK_CENTER_GIVEN) center_on_given(&pass, p, number);
    store_point_matrix(dim, sum_points(pass, &list), (real)divisor, out, stride);
  }
  return batches.end;
}

SPECIALIZED int64_t point_grams_of(int dim, const gsyrk_problem *p, gs_range batches, real *out,
                                   int64_t stride, real *panels) {
  return p->weights ? point_grams_as(dim, true, p, batches, out, stride, panels)
                    : point_grams_as(dim, false, p, batches, out, stride, panels);
}

static int64_t point_grams(const gsyrk_problem *p, gs_range batches, void *out, int64_t stride,
                           void *panels) {
  if (p->dim == 2) return point_grams_of(2, p, batches, out, stride, panels);
  if (p->dim == 3) return point_grams_of(3, p, batches, out, stride, panels);
  return point_grams_of(4, p, batches, out, stride, panels);
}
