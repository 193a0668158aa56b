/* Reduces a symmetric matrix to a tridiagonal one by Householder reflections, and that to a
 * diagonal one by implicit QR steps with Wilkinson's shift. It shares no code with the library. */
#include "verify/spectrum.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "run/ranks/phase.h"

/* G = Q' T Q, where T has the diagonal `values` and the off-diagonal `beside`. */
typedef struct reduction {
  int64_t n;
  gs_exact *values, *beside;
  gs_exact *q;     /* [n, n], or null */
  gs_exact *a;     /* [n, n]: what remains of G */
  gs_exact *image; /* [n] */
} reduction;

/* Applies I - v v' to both sides of A from row `first` on, and to the left of Q. */
static void reflect(const reduction *r, int64_t first, const gs_exact *v) {
  int64_t n = r->n, m = n - first;
  gs_exact *a = r->a + first * n + first, *w = r->image;
  for (int64_t j = 0; j < m; j++) w[j] = gs_dot(a + j * n, v, m);
  gs_exact half = gs_dot(v, w, m) / 2;
  for (int64_t j = 0; j < m; j++) w[j] -= half * v[j];
  for (int64_t j = 0; j < m; j++)
    for (int64_t k = 0; k < m; k++) a[j * n + k] -= v[j] * w[k] + w[j] * v[k];
  if (!r->q) return;
  gs_exact *q = r->q + first * n;
  for (int64_t k = 0; k < n; k++) w[k] = 0;
  for (int64_t j = 0; j < m; j++)
    for (int64_t k = 0; k < n; k++) w[k] += v[j] * q[j * n + k];
  for (int64_t j = 0; j < m; j++)
    for (int64_t k = 0; k < n; k++) q[j * n + k] -= v[j] * w[k];
}

/* Finds row j of T. The rest of that row of A becomes the reflection's vector. */
static void reduce_row(const reduction *r, int64_t j) {
  int64_t m = r->n - j - 1;
  gs_exact *v = r->a + j * r->n + j + 1;
  r->values[j] = v[-1];
  if (m == 0) return;
  gs_exact length = sqrtl(gs_dot(v, v, m));
  r->beside[j] = -copysignl(length, v[0]);
  if (length == 0) return;
  v[0] -= r->beside[j];
  gs_exact scale = sqrtl(2 / gs_dot(v, v, m));
  for (int64_t k = 0; k < m; k++) v[k] *= scale;
  reflect(r, j + 1, v);
}

static void rotate_rows(const reduction *r, int64_t j, gs_exact c, gs_exact s) {
  gs_exact *upper = r->q + j * r->n, *lower = upper + r->n;
  for (int64_t k = 0; k < r->n; k++) {
    gs_exact above = upper[k];
    upper[k] = c * above + s * lower[k];
    lower[k] = c * lower[k] - s * above;
  }
}

/* One step on the rows of T from `first` to `last`. Each rotation moves the bulge down a row. */
static void qr_step(const reduction *r, int64_t first, int64_t last) {
  gs_exact *d = r->values, *e = r->beside;
  gs_exact gap = (d[last - 1] - d[last]) / 2, corner = e[last - 1];
  gs_exact shift = d[last] - corner * corner / (gap + copysignl(hypotl(gap, corner), gap));
  gs_exact kept = d[first] - shift, bulge = e[first];
  for (int64_t j = first; j < last; j++) {
    gs_exact length = hypotl(kept, bulge), c = kept / length, s = bulge / length;
    if (j > first) e[j - 1] = length;
    gs_exact moved = s * (s * (d[j + 1] - d[j]) + 2 * c * e[j]);
    kept = e[j] = c * s * (d[j + 1] - d[j]) + (c * c - s * s) * e[j];
    d[j] += moved;
    d[j + 1] -= moved;
    bulge = s * e[j + 1];
    if (j + 1 < last) e[j + 1] *= c;
    if (r->q) rotate_rows(r, j, c, s);
  }
}

static gsyrk_status decompose(const reduction *r) {
  gs_exact negligible = LDBL_EPSILON * sqrtl(gs_dot(r->a, r->a, r->n * r->n));
  for (int64_t j = 0; j < r->n; j++) {
    if (!gs_phase_poll()) return GS_STOPPED;
    reduce_row(r, j);
  }
  for (int64_t last = r->n - 1; last > 0;) {
    if (!gs_phase_poll()) return GS_STOPPED;
    int64_t first = last;
    while (first > 0 && fabsl(r->beside[first - 1]) > negligible) first--;
    if (first == last)
      last--;
    else
      qr_step(r, first, last);
  }
  return GSYRK_OK;
}

gsyrk_status gs_exact_spectrum_find(const gs_exact_matrix *matrix, bool with_vectors,
                                    gs_exact_spectrum *spectrum, gs_error *error) {
  int64_t n = matrix->side;
  gs_exact *values = calloc((size_t)(n + (with_vectors ? n * n : 0) + 1), sizeof *values);
  *spectrum = (gs_exact_spectrum){values, values && with_vectors ? values + n : NULL};
  gs_exact *work = values ? calloc((size_t)(n * n + 2 * n + 1), sizeof *work) : NULL;
  if (!work) return GS_NO_MEMORY_TO_RECOMPUTE(error);
  reduction r = {
      n, values, .beside = work, .q = spectrum->vectors, .a = work + 2 * n, .image = work + n};
  memcpy(r.a, matrix->g, (size_t)(n * n) * sizeof *r.a);
  for (int64_t j = 0; r.q && j < n; j++) r.q[j * n + j] = 1;
  gsyrk_status status = decompose(&r);
  free(work);
  return status;
}

void gs_exact_spectrum_free(gs_exact_spectrum *spectrum) { free(spectrum->values); }
