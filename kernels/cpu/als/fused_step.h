/* A fused step: a step in blocks, as src/als/step.c describes it, for a group of rows from the
 * first block to the last. The rows and the vectors that they gather stay in the cache meanwhile.
 *
 * The factors and the systems have one row in each SIMD element. No element reads another, so a
 * row's bits do not depend on its group.
 */
#pragma once

#ifdef __SSE2__
#include <pmmintrin.h>
#endif

#include "kernels/cpu/als/fused_entries.h"
#include "kernels/cpu/solve/group_factors.h"

_Static_assert((int)BLOCK == (int)GS_MAX_GROUP_SIDE, "a block's systems are factored as a group");

/* The ridge shrinks columns that explain too little, by a factor in each epoch. On x86, products
   that underflow then make an epoch twenty times slower. So a factor whose square is about to
   underflow becomes 0, and a fused step takes subnormal numbers as 0. */
static const float LEAST_FACTOR = 0x1p-60F;

/* It is followed by the entries' arrays. */
typedef struct group_state {
  group_entries entries;
  gs_range places[SIMD_WIDTH]; /* of each row's entries */
  row_sums sums[SIMD_WIDTH];
  group_row systems[BLOCK + 1];
  vec ridges;
  vec_mask counts; /* of the rows' entries, up to BLOCK */
  vec_mask live;   /* the rows that have entries, and have not failed */
  vec factors[];   /* [dim] */
} group_state;

static int64_t state_bytes(int64_t dim) {
  return gs_round_up((int64_t)(sizeof(group_state) + dim * sizeof(vec)), GS_CACHE_LINE);
}

static int64_t fused_step_bytes(int64_t dim, int64_t entries) {
  int64_t each = sizeof(block_values) + 4 * sizeof(float) + sizeof(float *);
  return state_bytes(dim) + (gs_round_up(entries, BLOCK) + ENTRIES_AHEAD) * each;
}

static void lay_out_entries(group_entries *e, int64_t count, void *memory) {
  e->count = count = gs_round_up(count, BLOCK);
  e->slices = memory;
  e->weights = (float *)(e->slices + count);
  e->residuals = e->weights + count;
  e->scores = e->residuals + count;
  e->owners = (int32_t *)(e->scores + count);
  e->vectors = (const float **)(e->owners + count);
}

/* The entries that fill up the last SIMD vector gather the first one's vector, and count for no
 * row. */
static void take_entries(const gs_row_group *group, group_state *s, int64_t count) {
  const gs_entry_pass *pass = group->pass;
  const gsyrk_als *p = &pass->als;
  group_entries *e = &s->entries;
  lay_out_entries(e, count, (char *)s + state_bytes(p->dim));
  for (int32_t row = 0; row < gs_count(group->rows); row++)
    for (int64_t from = group->lists[row].begin, to = s->places[row].begin; to < s->places[row].end;
         from++, to++) {
      e->weights[to] = pass->weights ? pass->weights[from] : 1;
      e->residuals[to] = pass->rhs[from];
      e->scores[to] = pass->scores[from];
      e->owners[to] = row;
      e->vectors[to] = p->other_factors + p->indices[from] * p->stride;
    }
  for (int64_t at = count; at < e->count; at++) {
    e->weights[at] = e->residuals[at] = e->scores[at] = 0;
    e->owners[at] = 0;
    e->vectors[at] = e->vectors[0];
  }
  for (int64_t at = 0; at < ENTRIES_AHEAD; at++)
    e->vectors[e->count + at] = e->vectors[gs_min(at, count - 1)] + BLOCK;
}

/* Returns the count of the group's entries. */
static int64_t describe_rows(const gs_row_group *group, group_state *s) {
  int64_t total = 0;
  for (int row = 0; row < SIMD_WIDTH; row++) {
    int64_t count = row < gs_count(group->rows) ? gs_count(group->lists[row]) : 0;
    s->places[row] = (gs_range){total, total + count};
    s->counts[row] = (int32_t)gs_min(count, BLOCK);
    s->ridges[row] = count ? (float)gs_als_ridge(&group->pass->als, count) : 1;
    /* Otherwise they might be subnormal, which is slow. */
    if (!count) memset(s->sums[row], 0, sizeof s->sums[row]);
    total += count;
  }
  s->live = s->counts > 0;
  return total;
}

SPECIALIZED float *factors_of(const gs_row_group *group, int64_t row) {
  const gsyrk_als *p = &group->pass->als;
  return p->factors + (group->rows.begin + row) * p->stride;
}

static void load_factors(const gs_row_group *group, int64_t dim, vec *factors) {
  for (int64_t done = 0; done < dim; done += SIMD_WIDTH) {
    int64_t first = gs_min(done, dim - SIMD_WIDTH);
    vec square[SIMD_WIDTH];
    UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) square[row] =
        row < gs_count(group->rows) ? load(factors_of(group, row) + first) : (vec){0};
    transpose(square);
    UNROLLED for (int at = 0; at < SIMD_WIDTH; at++) factors[first + at] = square[at];
  }
}

/* Rows that have failed become NaN. */
static void store_results(const gs_row_group *group, const group_state *s, int64_t dim) {
  vec_mask failed = (s->counts > 0) & ~s->live;
  for (int64_t done = 0; done < dim; done += SIMD_WIDTH) {
    int64_t first = gs_min(done, dim - SIMD_WIDTH);
    vec square[SIMD_WIDTH];
    UNROLLED for (int at = 0; at < SIMD_WIDTH; at++) {
      vec x = s->factors[first + at];
      vec_mask tiny = (x < LEAST_FACTOR) & (x > -LEAST_FACTOR);
      square[at] = blend(failed, (vec){0} + NAN, masked(~tiny, x));
    }
    transpose(square);
    UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) if (row < gs_count(group->rows))
        store(factors_of(group, row) + first, square[row]);
  }
  for (int row = 0; row < gs_count(group->rows); row++) {
    const float *scores = s->entries.scores + s->places[row].begin;
    for (int64_t at = group->lists[row].begin; at < group->lists[row].end; at++)
      group->pass->scores[at] = failed[row] ? NAN : *scores++;
  }
}

#define NEIGHBOUR(element, unused) ((element) ^ 1)
#define SWAP_NEIGHBOURS(values) SHUFFLE(values, values, NEIGHBOUR, 0)
#define FIRST_IF_EVEN(element, unused) ((element) + (element) % 2 * SIMD_WIDTH)

/* Two values, repeated across a vec. */
SPECIALIZED vec load_pair(const float *from) {
  typedef uint64_t pairs __attribute__((vector_size(GS_VECTOR_BYTES)));
  uint64_t pair;
  memcpy(&pair, from, sizeof pair);
  return (vec)((pairs){0} + pair);
}

/* Subtracts a x G[:, block] from b. A load for each multiply-add would be the limit. So two columns
   are loaded together, and meet the rows both as they are and with neighbours swapped. */
static void subtract_dense_term(const vec *factors, int64_t dim, const block_values *gram, vec *b) {
  enum { PAIRS = GS_VECTOR_BYTES == 64 ? 8 : 4 }; /* whose sums fit in registers */
  for (int left = 0; left < BLOCK; left += 2 * PAIRS) {
    vec straight[PAIRS] = {0}, crossed[PAIRS] = {0};
    for (int64_t k = 0; k < dim; k++) {
      vec x = factors[k], swapped = SWAP_NEIGHBOURS(x);
      __builtin_prefetch(&gram[k + GS_GRAM_ROWS_AHEAD]);
      UNROLLED for (int at = 0; at < PAIRS; at++) {
        vec pair = load_pair(gram[k].at + left + 2 * at);
        straight[at] += pair * x;
        crossed[at] += pair * swapped;
      }
    }
    UNROLLED for (int at = 0; at < PAIRS; at++) {
      vec other = SWAP_NEIGHBOURS(crossed[at]);
      b[left + 2 * at] -= SHUFFLE(straight[at], other, FIRST_IF_EVEN, 0);
      b[left + 2 * at + 1] -= SHUFFLE(other, straight[at], FIRST_IF_EVEN, 0);
    }
  }
}

/* Transposes one vec of all the rows' sums. */
SPECIALIZED void interleave(const group_state *s, int v, vec square[SIMD_WIDTH]) {
  UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) square[row] = s->sums[row][v];
  transpose(square);
}

/* Writes the rows' sums to the systems. */
static void interleave_sums(group_state *s) {
  vec square[SIMD_WIDTH];
  int v = 0;
  UNROLLED for (int down = 0; down < BLOCK_VECS; down++) {
    UNROLLED for (int across = 0; across <= down; across++) {
      UNROLLED for (int d = 0; d < count_diagonals(down, across); d++) {
        interleave(s, v++, square);
        UNROLLED for (int at = 0; at < SIMD_WIDTH; at++) {
          int row = down * SIMD_WIDTH + row_in_tile(d, at);
          int column = across * SIMD_WIDTH + column_in_tile(d, at);
          s->systems[gs_max(row, column)][gs_min(row, column)] = square[at];
        }
      }
    }
  }
  for (int first = 0; first < BLOCK; first += SIMD_WIDTH) {
    interleave(s, v++, square);
    UNROLLED for (int at = 0; at < SIMD_WIDTH; at++) s->systems[BLOCK][first + at] = square[at];
  }
}

static void add_base(const block_values *base, group_row *systems) {
  UNROLLED for (int row = 0; row < BLOCK; row++) {
    UNROLLED for (int at = 0; at <= row; at++) systems[row][at] += base[row].at[at];
  }
}

/* Leaves the changes of the factors in the systems' last row. The block's first `skipped` columns
   get the equation 1 d = 0. */
static void solve_block(group_state *s, int64_t dim, const block_values *gram, int skipped,
                        gs_findings *findings) {
  int64_t first = s->entries.first;
  vec *b = s->systems[BLOCK], zeros = {0};
  interleave_sums(s);
  if (gram) {
    add_base(gram + first, s->systems);
    subtract_dense_term(s->factors, dim, gram, b);
  }
  for (int at = 0; at < skipped; at++) s->systems[at][at] = (vec){0} + 1;
  for (int at = skipped; at < BLOCK; at++) {
    s->systems[at][at] += s->ridges;
    b[at] -= s->ridges * s->factors[first + at];
    zeros += s->systems[at][at] * 0 + b[at] * 0;
  }
  vec_mask solved = factor_group(BLOCK, s->systems);
  solved &= substitute_group(BLOCK, s->systems);
  /* Rounding may hide that too few entries make a matrix singular. */
  if (!gram) solved &= (s->ridges > 0) | (s->counts >= BLOCK - skipped);
  vec_mask failed = s->live & ~solved, nonfinite = failed & (zeros != 0);
  for (int row = 0; row < SIMD_WIDTH; row++) {
    findings->failed_solves += failed[row] & 1;
    findings->nonfinite_solves += nonfinite[row] & 1;
  }
  s->live &= solved;
}

static void change_factors(group_state *s) {
  for (int v = 0; v < BLOCK_VECS; v++) {
    vec square[SIMD_WIDTH], *factors = s->factors + s->entries.first + v * SIMD_WIDTH;
    UNROLLED for (int at = 0; at < SIMD_WIDTH; at++) factors[at] += square[at] =
        masked(s->live, s->systems[BLOCK][v * SIMD_WIDTH + at]);
    transpose(square);
    UNROLLED for (int row = 0; row < SIMD_WIDTH; row++) s->entries.changes[row].vecs[v] =
        square[row];
  }
}

/* Not inlined, so that no arithmetic moves past a change of the processor's mode. */
__attribute__((noinline)) static void solve_blocks(const gs_row_group *group, void *scratch,
                                                   gs_findings *findings) {
  group_state *s = scratch;
  group_entries *e = &s->entries;
  int64_t dim = group->pass->als.dim, count = describe_rows(group, s);
  if (count == 0) return;
  take_entries(group, s, count);
  load_factors(group, dim, s->factors);
  const block_values *gram = (const block_values *)group->gram_columns;
  for (int64_t done = 0; done < dim; done += BLOCK) {
    e->current = 0;
    e->first = gs_block_start(dim, done);
    int skipped = (int)(done - e->first);
    for (int v = 0; v < BLOCK_VECS; v++) e->kept[v] = ~first_elements(skipped - v * SIMD_WIDTH);
    for (int row = 0; row < gs_count(group->rows); row++) sum_row(e, s->places[row], s->sums[row]);
    solve_block(s, dim, gram ? gram + done / BLOCK * dim : NULL, skipped, findings);
    change_factors(s);
  }
  for (int64_t entry = 0; entry < count; entry += SIMD_WIDTH) apply_changes(e, entry);
  store_results(group, s, dim);
}

static void fused_step(const gs_row_group *group, void *scratch, gs_findings *findings) {
#ifdef __SSE2__
  unsigned mode = _mm_getcsr();
  _mm_setcsr(mode | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
  solve_blocks(group, scratch, findings);
  _mm_setcsr(mode);
#else
  solve_blocks(group, scratch, findings);
#endif
}
