#include "spectrum.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

static double largest_of(const double *values, int64_t count) {
  double largest = DBL_MIN;
  for (int64_t at = 0; at < count; at++)
    if (fabs(values[at]) > largest) largest = fabs(values[at]);
  return largest;
}

/* Applies I - v v' to both sides of the lower triangle's first rows. */
static void reflect(double *a, int64_t stride, int64_t side, const double *v, double *w) {
  for (int64_t row = 0; row < side; row++) {
    w[row] = wide_dot(a + row * stride, v, row + 1);
    for (int64_t at = 0; at < row; at++) w[at] += a[row * stride + at] * v[row];
  }
  double along = wide_dot(w, v, side) / 2;
  for (int64_t at = 0; at < side; at++) w[at] -= along * v[at];
  for (int64_t row = 0; row < side; row++)
    for (int64_t at = 0; at <= row; at++) a[row * stride + at] -= v[row] * w[at] + w[row] * v[at];
}

spectrum spectrum_of(const double *matrix, int64_t side) {
  spectrum s = {side, ldexp(1, ilogb(largest_of(matrix, side * side))),
                allocate(side, sizeof(double)), allocate(side, sizeof(double))};
  double *a = allocate(side * (side + 1), sizeof *a), *w = a + side * side;
  for (int64_t at = 0; at < side * side; at++) a[at] = matrix[at] / s.scale;
  for (int64_t row = side - 1; row >= 0; row--) {
    double *v = a + row * side, norm = sqrt(wide_dot(v, v, row));
    s.diagonal[row] = v[row];
    if (norm < 0x1p-100) continue;
    s.below[row] = norm = copysign(norm, v[row - 1]);
    v[row - 1] += norm;
    double factor = 1 / sqrt(norm * v[row - 1]);
    for (int64_t at = 0; at < row; at++) v[at] *= factor;
    reflect(a, side, row, v, w);
  }
  free(a);
  return s;
}

void spectrum_free(spectrum *s) {
  free(s->diagonal);
  free(s->below);
}

/* By Sylvester's law of inertia, the negative pivots count the eigenvalues below the shift. */
static int64_t count_below(const spectrum *s, double shift) {
  int64_t count = 0;
  double pivot = 1;
  for (int64_t row = 0; row < s->side; row++) {
    pivot = s->diagonal[row] - shift - s->below[row] * s->below[row] / pivot;
    if (pivot == 0) pivot = 0x1p-500;
    count += pivot < 0;
  }
  return count;
}

double eigenvalue(const spectrum *s, int64_t place) {
  double high = 2 * (double)s->side, low = -high;
  for (int step = 0; step < 70; step++) {
    double middle = (low + high) / 2;
    *(count_below(s, middle) > place ? &high : &low) = middle;
  }
  return low * s->scale;
}

bool is_eigenvalue_within(const spectrum *s, int64_t place, double low, double high) {
  return count_below(s, low / s->scale) <= place &&
         count_below(s, high / s->scale + 0x1p-200) > place;
}

/* Written as corrections, since a cosine near 1 would round the same way every time. */
static void rotate(double *first, double *second, int64_t count, double sine, double half_tangent) {
  for (int64_t at = 0; at < count; at++) {
    double a = first[at], b = second[at];
    first[at] = a - sine * (b + half_tangent * a);
    second[at] = b + sine * (a - half_tangent * b);
  }
}

static void annihilate(double *a, double *vectors, int64_t side, int64_t j, int64_t k) {
  double *first = a + j * side, *second = a + k * side;
  double gap = (second[k] - first[j]) / (2 * first[k]);
  double tangent = 1 / (gap + copysign(hypot(gap, 1), gap)), cosine = 1 / hypot(tangent, 1);
  double sine = tangent * cosine, moved = tangent * first[k];
  double low = first[j] - moved, high = second[k] + moved;
  rotate(first, second, side, sine, sine / (1 + cosine));
  rotate(vectors + j * side, vectors + k * side, side, sine, sine / (1 + cosine));
  first[j] = low;
  second[k] = high;
  first[k] = second[j] = 0;
  for (int64_t row = 0; row < side; row++) {
    a[row * side + j] = first[row];
    a[row * side + k] = second[row];
  }
}

double *diagonalize(double *a, int64_t side) {
  double *vectors = allocate(side * side, sizeof *vectors);
  double negligible = 0x1p-55 * largest_of(a, side * side);
  for (int64_t row = 0; row < side; row++) vectors[row * side + row] = 1;
  for (bool changed = true; changed;) {
    changed = false;
    for (int64_t j = 0; j < side; j++)
      for (int64_t k = j + 1; k < side; k++) {
        if (fabs(a[j * side + k]) <= negligible) continue;
        annihilate(a, vectors, side, j, k);
        changed = true;
      }
  }
  return vectors;
}
