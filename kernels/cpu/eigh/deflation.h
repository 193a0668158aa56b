/* The first step in merging two decomposed halves of a tridiagonal matrix. In the basis of their
 * eigenvectors, the whole is D + z z'. Deflation takes out the eigenvalues of D that z leaves as
 * they are, to rounding: those whose element of z is negligible, or becomes so by a rotation with a
 * close neighbour. What remains is a secular equation.
 */
#pragma once

#include "kernels/cpu/eigh/secular.h"

/* The rows in which an eigenvector of the halves is not 0. Rotations can mix the two kinds. */
enum { UPPER_HALF = 1, LOWER_HALF = 2, BOTH_HALVES = 3 };

typedef struct rotation {
  int16_t deflated, kept; /* columns */
  real cosine, sine;
} rotation;

/* A column is an eigenvector of either half, with the upper half's first. */
typedef struct deflation {
  int64_t rotation_count;
  rotation *rotations;
  /* The columns in their new order: those of the poles, sorted by their halves so that the products
     can skip the zeros, and then the deflated ones. */
  int16_t columns[GSYRK_MAX_EIGH_SIDE];
  int16_t pole_places[GSYRK_MAX_EIGH_SIDE]; /* in that order */
  gs_range upper_terms, lower_terms;        /* likewise */
} deflation;

static void order_by_halves(deflation *found, const int16_t *pole_columns, int64_t poles,
                            const uint8_t *halves) {
  int16_t counts[BOTH_HALVES + 1] = {0}, next[BOTH_HALVES + 1] = {0};
  for (int64_t pole = 0; pole < poles; pole++) counts[halves[pole_columns[pole]]]++;
  next[BOTH_HALVES] = counts[UPPER_HALF];
  next[LOWER_HALF] = (int16_t)(poles - counts[LOWER_HALF]);
  found->upper_terms = (gs_range){0, next[LOWER_HALF]};
  found->lower_terms = (gs_range){next[BOTH_HALVES], poles};
  for (int64_t pole = 0; pole < poles; pole++) {
    found->pole_places[pole] = next[halves[pole_columns[pole]]]++;
    found->columns[found->pole_places[pole]] = pole_columns[pole];
  }
}

/* Moves all of the earlier column's z to the later one, if that leaves the two joined by no more
   than the tolerance. */
static inline bool rotate_if_close(real *d, real *z, int16_t earlier, int16_t later, real tolerance,
                                   deflation *found) {
  real gap = d[later] - d[earlier], square = z[earlier] * z[earlier] + z[later] * z[later];
  if (ABSOLUTE(gap * z[earlier] * z[later]) > tolerance * square) return false;
  real length = SQUARE_ROOT(square), sine = z[earlier] / length;
  found->rotations[found->rotation_count++] = (rotation){earlier, later, z[later] / length, sine};
  z[later] = length;
  d[earlier] += sine * sine * gap;
  d[later] -= sine * sine * gap;
  return true;
}

/* Fills in `found`, and the poles and z of `s`. The whole tridiagonal matrix has its largest
   element from 1 to 2, and `norm` is z's. Overwrites z, and moves the deflated values of d to its
   end. */
static void deflate(real *d, real *z, int64_t side, int64_t upper_side, real norm, deflation *found,
                    secular *s) {
  const real tolerance = 2 * EPSILON;
  int16_t order[GSYRK_MAX_EIGH_SIDE], pole_columns[GSYRK_MAX_EIGH_SIDE];
  uint8_t halves[GSYRK_MAX_EIGH_SIDE];
  int64_t poles = 0, deflated = side;
  find_order(d, side, order);
  found->rotation_count = 0;
  for (int64_t rank = 0; rank < side; rank++) {
    int16_t column = order[rank];
    halves[column] = column < upper_side ? UPPER_HALF : LOWER_HALF;
    if (norm * ABSOLUTE(z[column]) <= tolerance) {
      found->columns[--deflated] = column;
      continue;
    }
    if (poles && rotate_if_close(d, z, pole_columns[poles - 1], column, tolerance, found)) {
      found->columns[--deflated] = pole_columns[--poles];
      halves[column] |= halves[pole_columns[poles]];
    }
    pole_columns[poles++] = column;
  }
  order_by_halves(found, pole_columns, poles, halves);
  s->count = poles;
  for (int64_t pole = 0; pole < poles; pole++) {
    s->poles[pole] = d[pole_columns[pole]];
    s->z[pole] = z[pole_columns[pole]];
  }
  for (int64_t at = poles; at < side; at++) z[at] = d[found->columns[at]];
  memcpy(d + poles, z + poles, (side - poles) * sizeof *d);
}

/* Rotates a row of the halves' eigenvectors, and copies it to `to` in the new order. */
static inline void deflate_row(const deflation *found, real *restrict row, int64_t side,
                               real *restrict to) {
  for (const rotation *r = found->rotations; r < found->rotations + found->rotation_count; r++) {
    real deflated = row[r->deflated], kept = row[r->kept];
    row[r->deflated] = r->cosine * deflated - r->sine * kept;
    row[r->kept] = r->sine * deflated + r->cosine * kept;
  }
  for (int64_t at = 0; at < side; at++) to[at] = row[found->columns[at]];
}
