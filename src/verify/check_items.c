/* Recomputes, in f64, the equations that an item's factors solve. */
#include "verify/check_items.h"

#include <math.h>
#include <stdlib.h>

#include "kernels/problem.h"
#include "run/ranks/phase.h"
#include "run/ranks/resident.h"
#include "run/train/state.h"
#include "verify/exact.h"

enum { VALUES_PER_READ = 2 << 20 };

#define COLLAPSED 1e-3 /* the users' terms of a matrix, relative to its ridge */

typedef struct checker {
  const gs_model_reader *reader;
  gs_als_settings settings;
  int64_t dim, first; /* the last block has the columns from `first` on */
  gs_resident_array users, user_biases;
  double *gram;     /* [dim - first, dim]: the last block's rows of the users' Gram matrix */
  double *gradient; /* [dim - first], and then `dim` floats for an item's factors */
} checker;

static gsyrk_status read_latest(const checker *c, gs_als_side side, bool biases, int64_t first,
                                int64_t rows, float *values, gs_error *error) {
  return gs_model_read_array(c->reader, gs_result_copy(&c->settings),
                             (gs_als_array){GS_LATEST, side, biases},
                             (gs_als_range){first, first + rows}, values, error);
}

static gsyrk_status read_users(void *state, int64_t first, int64_t rows, void *values,
                               gs_error *error) {
  return read_latest(state, GS_USERS, false, first, rows, values, error);
}

static gsyrk_status read_user_biases(void *state, int64_t first, int64_t rows, void *values,
                                     gs_error *error) {
  return read_latest(state, GS_USERS, true, first, rows, values, error);
}

static gsyrk_status load(checker *c, gs_resident_array *array, int64_t columns, gs_row_reader *read,
                         gs_error *error) {
  *array =
      (gs_resident_array){.type = GSYRK_F32, .rows = c->reader->rows[GS_USERS], .stride = columns};
  GS_TRY(gs_resident_allocate(array, error));
  return gs_resident_load(NULL, array, VALUES_PER_READ / columns, read, c, error);
}

static gsyrk_status sum_gram(checker *c, gs_error *error) {
  int64_t dim = c->dim, end = gs_even_share_start(c->users.rows, gs_world.rank + 1);
  gs_phase_begin("summing", "users", 0, c->users.rows);
  for (int64_t user = gs_even_share_start(c->users.rows, gs_world.rank);
       user < end && gs_phase_poll(); user++, gs_phase_advance(1)) {
    const float *x = (const float *)c->users.data + user * dim;
    for (int64_t row = c->first; row < dim; row++)
      for (int64_t k = 0; k < dim; k++)
        c->gram[(row - c->first) * dim + k] += (double)x[row] * x[k];
  }
  GS_TRY(gs_phase_end(GSYRK_OK, error));
  gs_allreduce(c->gram, (dim - c->first) * dim, MPI_DOUBLE, MPI_SUM);
  return GSYRK_OK;
}

static double dot(const float *a, const float *b, int64_t count) {
  double sum = 0;
  for (int64_t k = 0; k < count; k++) sum += (double)a[k] * b[k];
  return sum;
}

/* A rating adds weight s^2 - 2 target s to the loss, beyond what the Gram matrix covers. */
typedef struct terms {
  double weight, target;
  double magnitude; /* of the numbers that make up the target */
} terms;

static terms terms_of(const checker *c, int64_t user, double rating, double bias) {
  if (c->settings.loss == GSYRK_LOSS_IMPLICIT) {
    double confidence = c->settings.alpha * fabs(rating);
    return (terms){confidence - 1, rating > 0 ? confidence : 0, confidence};
  }
  if (!c->user_biases.data) return (terms){1, 1, 1}; /* ials */
  double mean = c->reader->model.mean, user_bias = ((const float *)c->user_biases.data)[user];
  return (terms){1, rating - mean - user_bias - bias,
                 fabs(rating) + fabs(mean) + fabs(user_bias) + fabs(bias)};
}

static double gram_weight(const checker *c) {
  return c->settings.loss == GSYRK_LOSS_IMPLICIT ? 1 : c->settings.alpha;
}

static double ridge_of(const checker *c, int64_t count) {
  if (c->settings.loss == GSYRK_LOSS_IMPLICIT) return c->settings.ridge;
  return c->settings.ridge * ((double)count + gram_weight(c) * (double)c->users.rows);
}

/* Adds the terms of all pairs, and returns a bound on their matrix's norm. */
static double add_all_pairs(const checker *c, const float *y) {
  double weight = gram_weight(c), squares = 0;
  for (int64_t row = 0; row < c->dim - c->first; row++) {
    for (int64_t k = 0; k < c->dim; k++) {
      double value = weight * c->gram[row * c->dim + k];
      c->gradient[row] += value * y[k];
      squares += value * value;
    }
  }
  return sqrt(squares);
}

/* A solve that has the promised accuracy leaves a gradient within ε (‖A‖ ‖y‖ + ‖b‖), where A and b
 * are summed with magnitudes. A block step solves for a change from the item's earlier factors, so
 * `before` is their norm. */
static gs_outcome check_item(const checker *c, const gs_rating_rows *rows, int64_t item,
                             const float *y, float bias, double before) {
  int64_t block = c->dim - c->first, count = 0;
  double matrix = 0, rhs = 0;
  for (int64_t k = 0; k < block; k++) c->gradient[k] = 0;
  const int64_t *offsets = rows->offsets + (item - rows->first);
  for (int64_t e = offsets[0]; e < offsets[1]; e++) {
    int64_t user = rows->columns[e];
    if (gs_als_is_held_out(&c->settings, user, item)) continue;
    const float *x = (const float *)c->users.data + user * c->dim;
    terms t = terms_of(c, user, rows->values[e], bias);
    double residual = t.weight * dot(x, y, c->dim) - t.target;
    for (int64_t k = 0; k < block; k++) c->gradient[k] += residual * x[c->first + k];
    double norm = sqrt(dot(x + c->first, x + c->first, block));
    matrix += fabs(t.weight) * norm * sqrt(dot(x, x, c->dim));
    rhs += t.magnitude * norm;
    count++;
  }
  double norm = sqrt(dot(y, y, c->dim)), squares = 0;
  if (count == 0) return norm == 0 && bias == 0 ? GS_AGREES : GS_DISAGREES;
  matrix += add_all_pairs(c, y);
  double ridge = ridge_of(c, count);
  for (int64_t k = 0; k < block; k++) squares += pow(c->gradient[k] + ridge * y[c->first + k], 2);
  double scale = (matrix + ridge) * (norm + before) + rhs;
  if (sqrt(squares) <= gs_tolerance(GSYRK_F32, c->users.rows + c->dim) * scale) return GS_AGREES;
  if (!isfinite(norm)) return GS_DISAGREES;
  /* Factors that the ridge drives to 0 were far larger two epochs ago, which no file records. */
  bool has_collapsed = c->first > 0 && matrix < COLLAPSED * ridge;
  return has_collapsed || !gs_is_in_range(scale, GSYRK_F32) ? GS_INCONCLUSIVE : GS_DISAGREES;
}

/* A bound on the norm of the factors that an item had when its step began: the start, or an
 * extrapolation from the two epochs before. Only a step in several blocks depends on them. */
static gsyrk_status read_norm_before(const checker *c, int64_t item, float *y, double *norm,
                                     gs_error *error) {
  gs_als_array earlier = {GS_EARLIER, GS_ITEMS, false};
  *norm = 0;
  if (c->first == 0 || !gs_als_is_state(&c->settings, earlier)) return GSYRK_OK;
  GS_TRY(gs_model_read_array(c->reader, gs_result_copy(&c->settings), earlier,
                             (gs_als_range){item, item + 1}, y, error));
  *norm = 2 * sqrt(dot(y, y, c->dim));
  return GSYRK_OK;
}

static gsyrk_status check_my_items(const checker *c, const gs_rating_rows *rows,
                                   gs_item_findings *found, gs_error *error) {
  float *y = (float *)(c->gradient + c->dim), bias = 0;
  for (int64_t s = 0; s < found->sampled; s++) {
    int64_t item = s * (c->reader->rows[GS_ITEMS] - 1) / gs_max(found->sampled - 1, 1);
    if (item < rows->first || item >= rows->first + rows->count) continue;
    if (!gs_phase_poll()) break;
    double before = 0;
    GS_TRY(read_norm_before(c, item, y, &before, error));
    GS_TRY(read_latest(c, GS_ITEMS, false, item, 1, y, error));
    if (c->user_biases.data) GS_TRY(read_latest(c, GS_ITEMS, true, item, 1, &bias, error));
    gs_outcome outcome = check_item(c, rows, item, y, bias, before);
    found->inconclusive += outcome == GS_INCONCLUSIVE;
    if (outcome == GS_DISAGREES) found->first_wrong = gs_min(found->first_wrong, item);
    gs_phase_advance(1);
  }
  return GSYRK_OK;
}

static gsyrk_status check_items(checker *c, const gs_shares *shares, gs_item_findings *found,
                                gs_error *error) {
  c->gram = gs_allocate_all((c->dim - c->first) * c->dim, sizeof *c->gram, error);
  c->gradient = gs_allocate_all(2 * c->dim, sizeof *c->gradient, error);
  if (!c->gram || !c->gradient) return GSYRK_NO_MEMORY;
  GS_TRY(load(c, &c->users, c->dim, read_users, error));
  GS_TRY(c->settings.loss == GSYRK_LOSS_EXPLICIT
             ? load(c, &c->user_biases, 1, read_user_biases, error)
             : sum_gram(c, error));
  gs_phase_begin("recomputing", "items", 0, found->sampled);
  return gs_phase_end(check_my_items(c, &shares->rows[GS_ITEMS], found, error), error);
}

gsyrk_status gs_check_items(const gs_model_reader *reader, const gs_shares *shares, int64_t count,
                            gs_item_findings *found, gs_error *error) {
  checker c = {.reader = reader, .settings = gs_settings_of(&reader->model), .dim = reader->dim};
  c.first = gs_als_last_block(&c.settings);
  *found = (gs_item_findings){gs_min(count, reader->rows[GS_ITEMS]), 0, INT64_MAX};
  gsyrk_status status = check_items(&c, shares, found, error);
  gs_allreduce(&found->inconclusive, 1, MPI_INT64_T, MPI_SUM);
  gs_allreduce(&found->first_wrong, 1, MPI_INT64_T, MPI_MIN);
  if (found->first_wrong == INT64_MAX) found->first_wrong = -1;
  gs_resident_free(&c.users);
  gs_resident_free(&c.user_biases);
  free(c.gram);
  free(c.gradient);
  return status;
}
