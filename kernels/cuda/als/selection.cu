// Top lists. gemm gives each pair's cosine in f16, which bounds its score from both sides. A warp
// reads a user's cosines, and computes in f32 only the scores that might be among the best. So the
// lists are those of the f32 scores, whatever gemm's rounding is.
#include "candidates.cuh"
#include "row_product.cuh"

namespace gs {
namespace {

constexpr int OWN = int{GS_SELECTION_STEP} / GS_WARP, IN_FLIGHT = GS_SELECTION_STEPS;
// Rounding both rows and the result to f16 moves a cosine by at most 3 * 2^-11. The rest is for the
// two sums' errors.
constexpr float MARGIN = 0x1p-9f;
constexpr uint16_t LEFT_OUT = 0xfc00; // -Inf, which no cosine is

// What a lane reads of its items in one step.
struct Items {
  Pack<Half, OWN> cosines;
  Pack<float, OWN> norms;
};

// A user's row of a chunk. Items count from the chunk's first.
template <bool Aligned>
struct UserScores {
  const gs_top_selection &chunk;
  int64_t user;
  Half *cosines;
  float norm, offset;
  int items;

  // Leaves out the excluded items, and the places after the last item that a lane still loads.
  DEVICE void exclude(gs_findings *findings) const {
    const gsyrk_ranking &r = chunk.ranking;
    if (lane() < (-items & (OWN - 1))) cosines[items + lane()] = {LEFT_OUT};
    EntryRange list =
        r.offsets ? EntryRange::of(r.offsets, user, r.entries, findings) : EntryRange{};
    for (int64_t entry = list.begin + lane(); entry < list.end; entry += GS_WARP) {
      int32_t item = r.indices[entry];
      if (item < 0 || item >= r.items)
        report_fault(findings, GS_BAD_INDEX, user, entry - list.begin, item);
      else if (item >= chunk.first_item && item < chunk.first_item + items)
        cosines[item - chunk.first_item] = {LEFT_OUT};
    }
    __syncwarp();
  }

  // Calls visit(the lane's first item, its Items, whether all loaded steps are now done) for every
  // `stride` items from `start` on. All lanes make each call, though that item may be past the
  // last.
  template <class Visit>
  DEVICE void scan(int start, int stride, Visit visit) const {
    // The cosines bypass L1, which then keeps the norms for all users.
    auto load = [&](int first) {
      return first < items ? __ldcg(reinterpret_cast<const uint4 *>(cosines + first)) : uint4{};
    };
    int first = start + lane() * OWN;
    uint4 ahead[IN_FLIGHT];
#pragma unroll
    for (int n = 0; n < IN_FLIGHT; n++) ahead[n] = load(first + n * stride);
#pragma unroll 1
    for (; start < items; start += IN_FLIGHT * stride)
#pragma unroll
      for (int n = 0; n < IN_FLIGHT; n++, first += stride) {
        Items own{pack_at<Half, OWN>(&ahead[n]),
                  *reinterpret_cast<const Pack<float, OWN> *>(chunk.item_norms +
                                                              (first < items ? first : 0))};
        ahead[n] = load(first + IN_FLIGHT * stride);
        visit(first, own, n == IN_FLIGHT - 1);
      }
  }

  // Bounds on the scores, with cosines that are larger by `margin`; NaN where there is none. The
  // steps that are the same for all items are left to `finished`, since they keep the order.
  DEVICE void bound(int first, const Items &own, float margin, float (&bounds)[OWN]) const {
    const float *biases = chunk.ranking.item_biases;
#pragma unroll
    for (int i = 0; i < OWN; i++) bounds[i] = own.norms.at[i] * (widen(own.cosines.at[i]) + margin);
    if (biases && first < items)
#pragma unroll
      for (int i = 0; i < OWN; i++)
        bounds[i] = fmaf(bounds[i], norm, biases[chunk.first_item + min(first + i, items - 1)]);
  }
  DEVICE float finished(float bound) const {
    return fmaf(bound, chunk.ranking.item_biases ? 1 : norm, offset);
  }

  // A score that `top` items reach. The items are divided into as many groups as the array has
  // places, and the groups' best lower bounds are sorted. That needs no branch for each item.
  DEVICE float score_reached(Candidates groups) const {
#pragma unroll 1
    for (int start = 0; start < groups.capacity; start += GS_SELECTION_STEP) {
      float best[OWN], bounds[OWN];
      for (float &value : best) value = -INFINITY;
      scan(start, groups.capacity, [&](int first, const Items &own, bool) {
        if (first >= items) return;
        bound(first, own, -MARGIN, bounds);
#pragma unroll
        for (int i = 0; i < OWN; i++) best[i] = fmaxf(best[i], bounds[i]);
      });
#pragma unroll
      for (int i = 0; i < OWN; i++)
        groups.keys[start + i * GS_WARP + lane()] = key_of(fmaxf(finished(best[i]), -INFINITY), 0);
    }
    groups.count = groups.capacity;
    groups.keep_best();
    return score_of(groups.threshold);
  }

  // Computes and offers the scores of `count` items, up to one for each lane.
  DEVICE void offer(Candidates &candidates, const uint16_t *some, int count) const {
    const gsyrk_ranking &r = chunk.ranking;
    int item = chunk.first_item + some[min(lane(), count - 1)];
    float product = row_product<Aligned>(
        r.dim, [&](int) { return r.user_factors + user * r.stride; },
        [&](int n) { return r.item_factors + from_lane<PRODUCT_LANES>(item, n) * r.stride; });
    float score = gs_item_score(&r, item, product, offset);
    candidates.offer(lane() < count && score > -INFINITY ? key_of(score, item) : 0);
  }

  // Offers every item whose score may exceed `floor` and the candidates' threshold. The items come
  // in order, so one that only equals the threshold has lost.
  DEVICE void offer_all(Candidates &candidates, float floor) const {
    auto *waiting = reinterpret_cast<uint16_t *>(candidates.keys + candidates.capacity);
    int count = 0;
    auto offer_waiting = [&](int least) {
      __syncwarp();
#pragma unroll 1
      while (count >= least) {
        int taken = min(count, GS_WARP);
        offer(candidates, waiting + (count -= taken), taken);
      }
      __syncwarp();
    };
    float bar = fmaxf(floor, score_of(candidates.threshold));
    scan(0, GS_SELECTION_STEP, [&](int first, const Items &own, bool is_last) {
      float bounds[OWN], best = -INFINITY;
      bound(first, own, MARGIN, bounds);
#pragma unroll
      for (float value : bounds) best = ptx::max_or_nan(best, value);
      if (any_lane(first < items && !(finished(best) <= bar)))
#pragma unroll
        for (int i = 0; i < OWN; i++) {
          bool waits =
              first < items && !(finished(bounds[i]) <= bar) && own.cosines.at[i].bits != LEFT_OUT;
          uint32_t all = lanes_where(waits);
          if (waits) waiting[count + __popc(all & ((1u << lane()) - 1))] = first + i;
          count += __popc(all);
        }
      if (!is_last || count < GS_WARP) return;
      offer_waiting(GS_WARP);
      bar = fmaxf(floor, score_of(candidates.threshold));
    });
    offer_waiting(1);
  }
};

template <bool Aligned>
__global__ void __launch_bounds__(GS_WARP, 16)
    selection(const __grid_constant__ gs_selection_args args) {
  extern __shared__ uint4 shared[];
  const gs_top_selection &chunk = args.selection;
  int64_t user = chunk.first_user + blockIdx.x;
  int top = chunk.ranking.top;
  int64_t *items = chunk.top_items + user * top;
  float *scores = chunk.top_scores + user * top;
  UserScores<Aligned> row{chunk,
                          user,
                          static_cast<Half *>(chunk.products) + blockIdx.x * chunk.stride,
                          chunk.user_norms[blockIdx.x],
                          gs_user_offset(&chunk.ranking, user),
                          static_cast<int>(chunk.items)};
  row.exclude(args.findings);

  Candidates candidates{reinterpret_cast<Key *>(shared), args.candidates, top, top};
  // An item must exceed the floor, and may equal the score that is reached.
  float floor = chunk.first_item ? -INFINITY : nextafterf(row.score_reached(candidates), -INFINITY);
  for (int at = lane(); at < top; at += GS_WARP)
    candidates.keys[at] = chunk.first_item && items[at] >= 0 ? key_of(scores[at], items[at]) : 0;
  __syncwarp();
  candidates.threshold = candidates.keys[top - 1];
  __syncwarp();
  row.offer_all(candidates, floor);
  if (candidates.count > top) candidates.keep_best();
  for (int at = lane(); at < top; at += GS_WARP)
    items[at] = item_of(candidates.keys[at]), scores[at] = score_of(candidates.keys[at]);
}

// No product of two norms may leave the range of f32. So a tiny norm is raised, and a huge one
// becomes NaN, which has all of the row's scores computed.
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP)
    normalization(const __grid_constant__ gs_normalization n) {
  constexpr float LEAST_NORM = 0x1p-55f, MOST_NORM = 0x1p60f;
  int64_t row = warp_in_launch();
  if (row >= n.out_rows) return;
  const float *from = n.factors + row * n.stride;
  int dim = row < n.rows ? n.dim : 0;
  double squares = 0;
  for (int column = lane(); column < dim; column += GS_WARP)
    squares += double{from[column]} * from[column];
  squares = sum_of_lanes(squares);
  float norm = squares == 0 ? 0 : fmaxf(sqrt(squares), LEAST_NORM);
  if (!(squares < double{MOST_NORM} * MOST_NORM)) norm = NAN;
  if (lane() == 0) n.norms[row] = norm;
  for (int column = lane(); column < n.out_stride; column += GS_WARP)
    n.out[row * n.out_stride + column] =
        ptx::round_f16x2(column < dim && norm > 0 ? from[column] / norm : 0, 0);
}

} // namespace
} // namespace gs

const void *gs_selection_kernel(bool aligned) {
  return aligned ? GS_INSTANCE(gs::selection<true>) : GS_INSTANCE(gs::selection<false>);
}
const void *gs_normalization_kernel(void) { return GS_INSTANCE(gs::normalization); }
