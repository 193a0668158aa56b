// Top lists. A warp reads a user's scores once, and keeps as candidates those that beat the last of
// the best so far. When they fill their array it sorts them, which raises that threshold.
#include "rows.cuh"

namespace gs {
namespace {

// A score and its item, which compare as the top list orders them. 0 is none.
using Key = uint64_t;

DEVICE uint32_t flipped(uint32_t bits, bool is_negative) {
  return is_negative ? ~bits : bits ^ 1u << 31;
}
DEVICE Key key_of(float score, uint32_t item) {
  return Key{flipped(__float_as_uint(score), score < 0)} << 32 | ~item;
}
DEVICE float score_of(Key key) {
  return key ? __uint_as_float(flipped(key >> 32, !(key >> 63))) : -INFINITY;
}
DEVICE int64_t item_of(Key key) { return key ? int64_t{~static_cast<uint32_t>(key)} : -1; }

struct Candidates {
  Key *keys;
  int capacity, top, count;
  Key threshold = 0;

  // Each lane offers a key.
  DEVICE void offer(Key key) {
    uint32_t better = lanes_where(key > threshold);
    if (key > threshold) keys[count + __popc(better & ((1u << lane()) - 1))] = key;
    count += __popc(better);
    if (count > capacity - GS_WARP) keep_best();
  }

  // A bitonic sort, into falling order.
  DEVICE void keep_best() {
    int size = 2 * GS_WARP;
    while (size < count) size *= 2;
    for (int at = count + lane(); at < size; at += GS_WARP) keys[at] = 0;
    for (int run = 2; run <= size; run *= 2)
      for (int apart = run / 2; apart > 0; apart /= 2) {
        __syncwarp();
#pragma unroll 1
        for (int pair = lane(); pair < size / 2; pair += GS_WARP) {
          int low = 2 * pair - (pair & (apart - 1));
          Key a = keys[low], b = keys[low + apart];
          if ((a < b) == !(low & run)) keys[low] = b, keys[low + apart] = a;
        }
      }
    __syncwarp();
    count = top;
    threshold = keys[top - 1];
  }
};

// Makes the scores of the user's excluded items -Inf.
DEVICE void exclude(const gs_selection_args &args, int64_t user, float *products) {
  const gs_top_selection &chunk = args.selection;
  const gsyrk_ranking &r = chunk.ranking;
  EntryRange list = EntryRange::of(r.offsets, user, r.entries, args.findings);
  for (int64_t entry = list.begin + lane(); entry < list.end; entry += GS_WARP) {
    int32_t item = r.indices[entry];
    if (item < 0 || item >= r.items)
      report_fault(args.findings, GS_BAD_INDEX, user, entry - list.begin, item);
    else if (item >= chunk.first_item && item < chunk.first_item + chunk.items)
      products[item - chunk.first_item] = -INFINITY;
  }
  __syncwarp();
}

// Offers the quad of items from `first` on, in each lane.
DEVICE void offer_quad(const gs_top_selection &chunk, Candidates &candidates,
                       Pack<float, 4> products, int first, float offset) {
  float scores[4], best = -INFINITY;
#pragma unroll
  for (int i = 0; i < 4; i++) {
    scores[i] =
        first + i < chunk.items
            ? gs_item_score(&chunk.ranking, chunk.first_item + first + i, products.at[i], offset)
            : -INFINITY;
    best = fmaxf(best, scores[i]);
  }
  if (!any_lane(best >= score_of(candidates.threshold))) return;
#pragma unroll 1
  for (int i = 0; i < 4; i++) {
    float score = i == 0 ? scores[0] : i == 1 ? scores[1] : i == 2 ? scores[2] : scores[3];
    candidates.offer(score > -INFINITY ? key_of(score, chunk.first_item + first + i) : 0);
  }
}

__global__ void __launch_bounds__(GS_WARP)
    selection(const __grid_constant__ gs_selection_args args) {
  constexpr int IN_FLIGHT = 8, STEP = 4 * GS_WARP;
  extern __shared__ uint4 shared[];
  const gs_top_selection &chunk = args.selection;
  int64_t user = chunk.first_user + blockIdx.x;
  int top = chunk.ranking.top, items = chunk.items;
  int64_t *top_items = chunk.top_items + user * top;
  float *top_scores = chunk.top_scores + user * top,
        *products = chunk.products + blockIdx.x * chunk.stride;
  if (chunk.ranking.offsets) exclude(args, user, products);

  Candidates candidates{reinterpret_cast<Key *>(shared), args.candidates, top, top};
  for (int at = lane(); at < top; at += GS_WARP)
    candidates.keys[at] =
        chunk.first_item && top_items[at] >= 0 ? key_of(top_scores[at], top_items[at]) : 0;
  __syncwarp();
  candidates.threshold = candidates.keys[top - 1];

  float offset = gs_user_offset(&chunk.ranking, user);
#pragma unroll 1
  for (int start = 0; start < items; start += IN_FLIGHT * STEP) {
    Pack<float, 4> loaded[IN_FLIGHT] = {};
#pragma unroll
    for (int n = 0; n < IN_FLIGHT; n++)
      if (int first = start + n * STEP + 4 * lane(); first < items)
        loaded[n] = pack_at<float, 4>(products + first);
#pragma unroll
    for (int n = 0; n < IN_FLIGHT; n++)
      offer_quad(chunk, candidates, loaded[n], start + n * STEP + 4 * lane(), offset);
  }
  if (candidates.count > top) candidates.keep_best();
  for (int at = lane(); at < top; at += GS_WARP)
    top_items[at] = item_of(candidates.keys[at]), top_scores[at] = score_of(candidates.keys[at]);
}

} // namespace
} // namespace gs

const void *gs_selection_kernel(void) { return GS_INSTANCE(gs::selection); }
