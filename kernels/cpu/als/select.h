/* Merging a chunk of one user's scores into that user's top list.
 *
 * Few scores beat the last of the list, so they are compared with it a group at a time, and only
 * those that do are kept as candidates. Those are merged into the list several at a time, since
 * each insertion would wait for the stores of the one before.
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

enum { GROUP = 64, FEWEST_MERGED = 24, MOST_MERGED = 176 };
enum { MOST_CANDIDATES = MOST_MERGED + GROUP + SIMD_WIDTH };

/* In the order of their items, which all come after those of the list. */
typedef struct candidate_list {
  int32_t count;
  float scores[MOST_CANDIDATES];
  int64_t items[MOST_CANDIDATES];
} candidate_list;

/* Writes how many candidates go before each one. */
static inline void rank_candidates(candidate_list *c, int32_t *ranks) {
  store(c->scores + c->count, (vec){0});
  for (int32_t first = 0; first < c->count; first += SIMD_WIDTH) {
    vec scores = load(c->scores + first);
    vec_mask numbers = (vec_mask){EACH_ELEMENT(ELEMENT_NUMBER, 0)} + first, before = {0};
    for (int32_t other = 0; other < c->count; other++)
      before -= (scores < c->scores[other]) | ((scores == c->scores[other]) & (numbers > other));
    memcpy(ranks + first, &before, sizeof before);
  }
}

/* How many of the list go before a score that beats its last. It has no branch to mispredict. */
static inline int64_t place_in(top_list list, float score) {
  int64_t place = 0;
  for (int64_t left = list.length; left > 1; left -= left / 2)
    place += list.scores[place + left / 2 - 1] >= score ? left / 2 : 0;
  return place;
}

static void merge(top_list list, candidate_list *c) {
  int32_t ranks[MOST_CANDIDATES], places[MOST_CANDIDATES];
  rank_candidates(c, ranks);
  /* Each item of the list moves back by the count of candidates that go before it. */
  uint8_t is_new[GSYRK_MAX_TOP + MOST_CANDIDATES];
  memset(is_new, 0, list.length);
  int64_t entering = 0, first = list.length;
  for (int32_t at = 0; at < c->count; at++) {
    places[at] = ranks[at] + (int32_t)place_in(list, c->scores[at]);
    is_new[places[at]] = 1;
    entering += places[at] < list.length;
    first = gs_min(first, places[at]);
  }
  for (int64_t to = list.length - 1; to > first; to--) {
    entering -= is_new[to];
    list.scores[to] = list.scores[to - entering];
    list.items[to] = list.items[to - entering];
  }
  for (int32_t at = 0; at < c->count; at++) {
    if (places[at] >= list.length) continue;
    list.scores[places[at]] = c->scores[at];
    list.items[places[at]] = c->items[at];
  }
  c->count = 0;
}

static void select_items(const gs_top_selection *s, int64_t user, const float *products) {
  const gsyrk_ranking *r = &s->ranking;
  top_list list = {r->top, s->top_items + user * r->top, s->top_scores + user * r->top};
  for (int64_t at = 0; s->first_item == 0 && at < list.length; at++) {
    list.items[at] = -1;
    list.scores[at] = -INFINITY;
  }
  const float *biases = r->item_biases ? r->item_biases + s->first_item : NULL;
  float offset = gs_user_offset(r, user), least = list.scores[list.length - 1];
  /* A merge moves much of the list, and compares all pairs of candidates. */
  int64_t enough = gs_min(gs_max(list.length / 8, FEWEST_MERGED), MOST_MERGED);
  candidate_list found;
  found.count = 0;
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
      found.scores[found.count] = score;
      found.items[found.count++] = s->first_item + at;
    }
    if (found.count < enough) continue;
    merge(list, &found);
    least = list.scores[list.length - 1];
  }
  if (found.count) merge(list, &found);
}
