/* The formulas of ALS's three losses, and the arguments of the kernels that src/als is built from.
 *
 * With the other side fixed, every loss is a sum over the rows x of
 *
 *     sum_j (w_j s_j^2 - 2 t_j s_j) + a x' G x + ridge |x|^2 + a constant
 *
 * where j runs over the row's entries, s_j = x . y_j is an entry's score, w_j its weight, t_j its
 * target, and G the other side's Gram matrix. A gsyrk_als here has its defaults filled in.
 *
 * What a kernel writes for a row or an entry must not depend on the other rows of the call, nor on
 * where the row lies in memory, nor on a stride. Arrays need only be aligned to their element.
 */
#pragma once

#include "kernels/problem.h"

GS_INLINE bool gs_als_has_biases(const gsyrk_als *p) { return p->loss == GSYRK_LOSS_EXPLICIT; }

/* a, the weight of the sum of s^2 over all pairs. */
GS_INLINE float gs_als_gram_weight(const gsyrk_als *p) {
  return p->loss == GSYRK_LOSS_IMPLICIT ? 1 : p->loss == GSYRK_LOSS_IALS ? (float)p->alpha : 0;
}

/* The ridge of a row with `count` entries. */
GS_INLINE double gs_als_ridge(const gsyrk_als *p, int64_t count) {
  if (p->loss == GSYRK_LOSS_IMPLICIT) return p->ridge;
  return p->ridge * ((double)count + gs_als_gram_weight(p) * (double)p->others);
}

/* An entry's w and t. */
typedef struct gs_als_terms {
  float weight, target;
} gs_als_terms;

/* `index` is the entry's, which must have been checked, and `bias` is the row's. */
GS_INLINE gs_als_terms gs_als_terms_of(const gsyrk_als *p, int64_t entry, int32_t index,
                                       float bias) {
  gs_als_terms terms = {1, 1};
  if (p->loss == GSYRK_LOSS_IMPLICIT) {
    float rating = p->ratings[entry], confidence = (float)p->alpha * fabsf(rating);
    terms.weight = confidence - 1;
    terms.target = rating > 0 ? confidence : 0;
  } else if (p->loss == GSYRK_LOSS_EXPLICIT) {
    terms.target = p->ratings[entry] - (float)p->mean - p->other_biases[index] - bias;
  }
  return terms;
}

/* t - w s: the entry's right-hand side in the system for the change of x. */
GS_INLINE float gs_als_residual(gs_als_terms terms, float score) {
  return fmaf(-terms.weight, score, terms.target);
}

/* The entry's term of `fit`, as gsyrk_als_loss defines that. */
GS_INLINE double gs_als_fit(const gsyrk_als *p, gs_als_terms terms, float score) {
  double s = score, t = terms.target;
  if (p->loss != GSYRK_LOSS_IMPLICIT) return (t - s) * (t - s);
  return t + s * (terms.weight * s - 2 * t);
}

/* The best bias of a row, from the sum of its residuals with a bias of 0. */
GS_INLINE float gs_als_best_bias(const gsyrk_als *p, int64_t count, double residuals) {
  return count ? (float)(residuals / ((double)count + p->bias_ridge)) : 0;
}

/* A row's `penalty`, from the sum of the squares of its factors. */
GS_INLINE double gs_als_penalty(const gsyrk_als *p, int64_t count, double squares, float bias) {
  return gs_als_ridge(p, count) * squares + p->bias_ridge * bias * bias;
}

/* Whether offsets from `begin` to `end` are a list of an array with so many entries. For any other
   a kernel reports GS_BAD_OFFSETS, and stays inside the arrays. */
GS_INLINE bool gs_is_list(int64_t begin, int64_t end, int64_t entries) {
  return 0 <= begin && begin <= end && end <= entries;
}

/* For each entry j of each row of `als`:
 *
 *     s = old_scores[j] + left[row, :columns] . right[indices[j], :columns]
 *
 * It then writes the outputs that are not null, all [entries], and nothing outside the rows' lists.
 * A bad index is reported, and gives NaN. Of `als`, the factors are not read.
 */
typedef struct gs_entry_pass {
  gsyrk_als als;
  int64_t columns; /* may be 0, and then left and right are null */
  const float *left, *right;
  int64_t left_stride, right_stride;
  const float *old_scores; /* null stands for zeros; may be `scores` */
  float *scores;           /* s */
  float *weights;          /* w */
  float *rhs;              /* gs_als_residual */
} gs_entry_pass;

/* Writes the outputs that are not null, all [rows]. Sums are in f64, in an order that follows from
 * the row's length alone. A bad index gives NaN, and need not be reported.
 */
typedef struct gs_row_pass {
  gsyrk_als als;
  const float *scores; /* [entries]; needed for biases and fit */
  int32_t clear_empty; /* if not 0, the `dim` factors of each row with no entries are set to 0 */
  float *ridges;       /* gs_als_ridge */
  float *biases;       /* gs_als_best_bias; it is als.biases, and comes without the next two */
  double *fit;         /* the sum of gs_als_fit */
  double *penalty;     /* gs_als_penalty; a loss without biases takes a bias of 0 */
} gs_row_pass;

/* For c < columns, in f32 or better, summed in an order that follows from depth and columns:
 *
 *     out[row, c] = scale * sum_k<depth x[row, k] matrix[k, c] - ridges[row] * x[row, first + c]
 */
typedef struct gs_dense_term {
  int64_t rows, depth, columns; /* depth may be 0, and then matrix is null */
  const float *x, *matrix;
  float *out; /* overlaps no input */
  int64_t x_stride, matrix_stride, out_stride;
  float scale;
  const float *ridges; /* null leaves their term out */
  int64_t first;
} gs_dense_term;

/* out[row, c] = gs_combined(a[row, c], b[row, c]) for c < columns. `out` may be a or b. */
typedef struct gs_combination {
  int64_t rows, columns;
  const float *a, *b; /* null stands for zeros */
  float *out;
  int64_t a_stride, b_stride, out_stride;
  float a_scale, b_scale;
} gs_combination;

GS_INLINE float gs_combined(const gs_combination *c, float a, float b) {
  return fmaf(c->b_scale, b, c->a_scale * a);
}

/* indices[i] is i below `count`, and -1 from there up to `size`: the lists of a Gram matrix's
   chunks. */
typedef struct gs_counting {
  int32_t *indices;
  int64_t count, size;
} gs_counting;

/* out[i] is the sum of chunks[c * size + i] over c < count, taken in f64, in an order that follows
   from count and size and is the same for every i. */
typedef struct gs_chunk_sum {
  const float *chunks;
  float *out;
  int64_t count, size;
} gs_chunk_sum;

/* Writes each row of factors divided by its norm, in f16, and that norm. Zeros fill up the output's
   rows and columns. Only the back end's own selection reads the norms. */
typedef struct gs_normalization {
  const float *factors;
  int64_t rows, dim, stride;
  uint16_t *out;
  float *norms;
  int64_t out_rows, out_stride;
} gs_normalization;

/* Merges a chunk of scores into the users' top lists, which are as gsyrk_top describes them before
 * and after. A user's chunks come in the order of their items, and with first_item 0 the lists hold
 * nothing yet. At least that chunk reports the bad indices and offsets among the exclusions.
 */
typedef struct gs_top_selection {
  gsyrk_ranking ranking; /* the whole call's, with its defaults filled in */
  int64_t first_user, users;
  int64_t first_item, items; /* items is 0 only if the call has none */
  void *products;            /* [users, stride], of the factors alone; may be overwritten */
  int64_t stride;            /* a multiple of 16, and products is aligned to 64 bytes */
  int64_t *top_items;        /* the whole call's, [ranking.users, ranking.top] */
  float *top_scores;
  /* Null, and the products are f32; or else they are f16, of rows that were normalised. */
  const float *user_norms, *item_norms;
} gs_top_selection;

/* What is added to all of a user's scores. It is never -0, so no score is. */
GS_INLINE float gs_user_offset(const gsyrk_ranking *r, int64_t user) {
  return (r->user_biases ? r->user_biases[user] : 0) + (float)r->mean + 0.0F;
}

GS_INLINE float gs_item_score(const gsyrk_ranking *r, int64_t item, float product, float offset) {
  return (r->item_biases ? product + r->item_biases[item] : product) + offset;
}
