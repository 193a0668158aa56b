/* One batch's solutions for several responses, its inverse and its determinant, all from one
 * factorisation of the full system. */
#include "cpu/solve/further.h"

#include "cpu/common/reals.h"
#include "kernels/interrupt.h"

typedef struct further_solve {
  const gs_solve_kernels *kernels;
  const gs_open_batch *open;
  const gsyrk_problem *problem;
  gsyrk_type real;
  int64_t side;
  gs_submatrix factors;
  void *x;
  int64_t overflows; /* they count only if the batch is solved */
} further_solve;

static void *row_in(const further_solve *s, void *rows, int64_t row) {
  return (char *)rows + row * s->factors.stride * gs_type_size(s->real);
}

static bool is_padding(const further_solve *s, int64_t row) {
  return s->problem->form == GSYRK_INNER && gs_is_padding(&s->open->batch, row);
}

static bool solve_rows(const further_solve *s, const gs_submatrix *rows) {
  return s->kernels->solve_rows(&s->factors, rows, s->open->threads.workspaces->arrays.panels);
}

static void store(further_solve *s, const gs_submatrix *rows, void *out) {
  s->overflows +=
      s->open->kernels->store(rows, out, s->problem->out_type, gs_count(rows->columns), false);
}

/* The b of the responses from `first` on, as many as are taken at a time. With the first
   ones it computes G too. */
static gs_submatrix compute_system(const further_solve *s, int64_t first) {
  const gsyrk_problem *p = s->problem;
  gs_submatrix b = {gs_subrange((gs_range){0, p->responses}, first, GS_RESPONSE_ROWS),
                    {0, s->side},
                    s->x,
                    s->factors.stride};
  if (p->response)
    gs_batch_responses(s->open, first == 0 ? &s->factors : NULL, &b);
  else if (p->form == GSYRK_OUTER)
    gs_batch_system(s->open, &s->factors, s->x);
  else
    gs_batch_gram(s->open, &s->factors);
  for (int64_t row = 0; p->form == GSYRK_INNER && row < s->side; row++) {
    int64_t entry = s->open->batch.entries.begin + row;
    double value = is_padding(s, row) ? 0
                   : p->rhs           ? gs_real_at(p->rhs, s->real, entry)
                                      : p->rhs_value;
    gs_set_real(s->x, s->real, row, value);
  }
  return b;
}

/* `x` holds the first b. */
static bool write_solutions(further_solve *s, gs_submatrix x, void *out) {
  for (int64_t first = 0; first < s->problem->responses; first += GS_RESPONSE_ROWS) {
    if (first > 0) x = compute_system(s, first);
    if ((first > 0 && gs_interrupted()) || !solve_rows(s, &x)) return false;
    store(s, &x, out);
  }
  return true;
}

/* Solves for the rows of the identity, as far as the diagonal, and mirrors the result. */
static bool write_inverse(further_solve *s, void *out) {
  gs_range all = {0, s->side};
  void *inverse =
      row_in(s, s->factors.values, gs_round_up(s->side, GS_MAX_SIMD_WIDTH) + GS_FACTOR_ROWS);
  for (int64_t top = 0; top < s->side; top += GS_MAX_SIMD_WIDTH) {
    gs_range rows = gs_subrange(all, top, GS_MAX_SIMD_WIDTH);
    for (int64_t row = rows.begin; row < rows.end; row++) {
      memset(row_in(s, inverse, row), 0, rows.end * gs_type_size(s->real));
      gs_set_real(row_in(s, inverse, row), s->real, row, !is_padding(s, row));
    }
    if ((top > 0 && gs_interrupted()) ||
        !solve_rows(
            s, &(gs_submatrix){rows, {0, rows.end}, row_in(s, inverse, top), s->factors.stride}))
      return false;
  }
  gs_submatrix whole = {all, all, inverse, s->factors.stride};
  s->open->kernels->mirror(NULL, &whole, inverse);
  store(s, &whole, out);
  return true;
}

static void write_logdet(further_solve *s, void *out) {
  gs_set_real(s->x, s->real, 0, s->kernels->log_determinant(&s->factors));
  store(s, &(gs_submatrix){.rows = {0, 1}, .columns = {0, 1}, .values = s->x}, out);
}

/* Computes G again, since a factorisation that failed has overwritten it. */
static bool has_finite_system(const further_solve *s) {
  for (int64_t first = 0; first < s->problem->responses; first += GS_RESPONSE_ROWS) {
    if (gs_interrupted()) return false;
    gs_submatrix b = compute_system(s, first);
    for (int64_t row = 0; row < gs_count(b.rows); row++)
      if (!gs_are_finite(row_in(s, s->x, row), s->real, s->side)) return false;
  }
  return gs_is_triangle_finite(&s->factors, s->real);
}

static void write_zeros(const gsyrk_problem *p, const gsyrk_solve_results *to) {
  int64_t size = gs_type_size(p->out_type), side = gs_side(p);
  memset(to->solution, 0, p->responses * side * size);
  if (to->logdet) memset(to->logdet, 0, size);
  if (to->inverse) memset(to->inverse, 0, side * side * size);
}

bool gs_solve_further(const gs_solve_kernels *kernels, const gs_open_batch *open,
                      const gsyrk_solve_results *to, void *x, void *system) {
  const gsyrk_problem *p = open->batch.problem;
  gs_findings *findings = &open->threads.workspaces->findings;
  if (open->batch.count == 0) {
    write_zeros(p, to);
    return true;
  }
  int64_t side = gs_side(p);
  gs_submatrix gram = {{0, side}, {0, side}, system, gs_row_stride(side)};
  further_solve s = {kernels, open, p, gs_real_type(p), side, gram, x, 0};
  gs_submatrix b = compute_system(&s, 0);
  if (gs_is_singular_by_count(&open->batch) || !kernels->factor_full(&open->batch, &gram)) {
    findings->nonfinite_solves += !has_finite_system(&s);
    return false;
  }
  if (!write_solutions(&s, b, to->solution) || (to->inverse && !write_inverse(&s, to->inverse))) {
    findings->nonfinite_solves++;
    return false;
  }
  if (to->logdet) write_logdet(&s, to->logdet);
  findings->overflows += s.overflows;
  return true;
}
