/* Merging a chunk of one user's scores into that user's top list.
 *
 * Few scores beat the last of the list, so they are compared with it a group at a time, and only
 * those that do are inserted.
 */
#pragma once

#ifdef __SSE2__
#include <immintrin.h>
#endif

#include "kernels/cpu/als/kernels.h"
#include "kernels/cpu/common/simd.h"

/* A bit for each element of `values` that exceeds `least`. NaN does not. */
SPECIALIZED uint64_t exceeding(vec values, float least) {
#if GS_VECTOR_BYTES == 64 && defined(__AVX512F__)
  return _mm512_cmp_ps_mask(values, _mm512_set1_ps(least), _CMP_GT_OQ);
#elif GS_VECTOR_BYTES == 32 && defined(__AVX__)
  return (uint64_t)_mm256_movemask_ps((__m256)(values > least));
#elif GS_VECTOR_BYTES == 16 && defined(__SSE2__)
  return (uint64_t)_mm_movemask_ps((__m128)(values > least));
#else
  vec_mask exceeds = values > least;
  uint64_t bits = 0;
  UNROLLED for (int at = 0; at < SIMD_WIDTH; at++) bits |= (uint64_t)(exceeds[at] & 1 << at);
  return bits;
#endif
}

typedef struct top_list {
  int64_t length, *items;
  float *scores;
} top_list;

/* Items come in ascending order, so a tie goes behind. The search has no branch to mispredict. */
static inline void insert(top_list list, int64_t item, float score) {
  int64_t place = 0;
  for (int64_t left = list.length; left > 1; left -= left / 2)
    place += list.scores[place + left / 2 - 1] >= score ? left / 2 : 0;
  int64_t moved = list.length - 1 - place;
  memmove(list.scores + place + 1, list.scores + place, moved * sizeof *list.scores);
  memmove(list.items + place + 1, list.items + place, moved * sizeof *list.items);
  list.scores[place] = score;
  list.items[place] = item;
}

static void select_items(const gs_top_selection *s, int64_t user, const float *products) {
  enum { GROUP = 64 };
  const gsyrk_ranking *r = &s->ranking;
  top_list list = {r->top, s->top_items + user * r->top, s->top_scores + user * r->top};
  for (int64_t at = 0; s->first_item == 0 && at < list.length; at++) {
    list.items[at] = -1;
    list.scores[at] = -INFINITY;
  }
  const float *biases = r->item_biases ? r->item_biases + s->first_item : NULL;
  float offset = gs_user_offset(r, user), least = list.scores[list.length - 1];
  for (int64_t first = 0; first < s->items; first += GROUP) {
    uint64_t candidates = 0;
    if (s->items - first < GROUP)
      candidates = (UINT64_C(1) << (s->items - first)) - 1;
    else
      UNROLLED for (int at = 0; at < GROUP; at += SIMD_WIDTH) {
        vec values = load(products + first + at);
        if (biases) values += load(biases + first + at);
        candidates |= exceeding(values + offset, least) << at;
      }
    for (; candidates; candidates &= candidates - 1) {
      int64_t at = first + __builtin_ctzll(candidates);
      float score = gs_item_score(r, s->first_item + at, products[at], offset);
      if (!(score > least)) continue;
      insert(list, s->first_item + at, score);
      least = list.scores[list.length - 1];
    }
  }
}
