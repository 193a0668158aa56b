// b = sum(w y x) / d for each response y. A warp shares a chunk's factors through shared memory,
// and has a lane for each dimension. If there are few, groups of lanes take different entries.
#include "kernels.h"
#include "kernels/cuda/gram/center.cuh"
#include "kernels/cuda/gram/finish.cuh"
#include "kernels/cuda/gram/list_task.cuh"

namespace gs {
namespace {

constexpr int GROUP = GS_RESPONSE_GROUP, IN_FLIGHT = 8;

template <class Real>
struct Chunk {
  static constexpr int PER_WORD = 16 / sizeof(Real);
  Pack<Real, PER_WORD> factors[GROUP / PER_WORD][GS_WARP];
  int64_t entries[GS_WARP];

  DEVICE Real &factor(int entry, int response) {
    return factors[response / PER_WORD][entry].at[response % PER_WORD];
  }

  // Reads the lane's entry, and w y for the group of responses from `first` on.
  DEVICE void read(const gs_gram_call &call, const List &list, int64_t position, int first,
                   LaneCount &counted) {
    const gsyrk_problem &p = call.p;
    Real weight = list.weight<Real>(p, position), y[GROUP];
    int64_t stored = list.stored_index(p, position), entry = list.entry_of(call, position, stored);
    const Real *own = static_cast<const Real *>(p.response) + (stored - p.index_base) * p.responses;
#pragma unroll
    for (int n = 0; n < GROUP; n++)
      y[n] = entry >= 0 && first + n < p.responses ? own[first + n] : 0;
    counted.note(entry);
    __syncwarp();
    entries[lane()] = entry;
#pragma unroll
    for (int n = 0; n < GROUP; n++) factor(lane(), n) = entry >= 0 ? weight * y[n] : 0;
    __syncwarp();
  }

  // Adds the terms of every `stride`th entry from `first` on, up to `count`.
  template <class Source>
  DEVICE void add_terms(Real (&sums)[GROUP], const Source *column, Center<Real> center, int first,
                        int stride, int count) {
#pragma unroll 1
    for (; first < count; first += IN_FLIGHT * stride) {
      Source loaded[IN_FLIGHT];
      int64_t own[IN_FLIGHT];
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++) {
        own[i] = entries[first + i * stride];
        loaded[i] = own[i] >= 0 ? column[own[i]] : Source{};
      }
#pragma unroll
      for (int i = 0; i < IN_FLIGHT; i++) {
        Real x = own[i] >= 0 ? center.removed_from(widen(loaded[i])) : 0;
#pragma unroll
        for (int n = 0; n < GROUP; n++) sums[n] += factor(first + i * stride, n) * x;
      }
    }
  }
};

template <class Real, int Warps>
__global__ void __launch_bounds__(GS_LIST_WARPS *GS_WARP, sizeof(Real) == 4 ? 3 : 2)
    responses(const __grid_constant__ gs_responses_args args) {
  __shared__ Chunk<Real> chunks[GS_LIST_WARPS];
  const gs_gram_call &call = args.call;
  const gsyrk_problem &p = call.p;
  const gs_batch_selection &selection = args.selection;
  ListTask<Warps> task(p.dim);
  if (task.place >= selection.count) return;
  int batch = selection.order ? selection.order[selection.first + task.place] : task.place;
  if (batch < 0) return;
  List list = List::of(call, batch);
  if (!task.takes(list) || list.length < args.shortest) return;

  Chunk<Real> &chunk = chunks[warp()];
  int side = p.dim, width = side <= 8 ? 8 : side <= 16 ? 16 : GS_WARP;
  int own_dim = task.first_dim + lane() % width, dim = min(own_dim, side - 1);
  Center<Real> center = Center<Real>::stored(call, batch, dim);
#pragma unroll 1
  for (int response = 0; response < p.responses; response += GROUP) {
    Real totals[GROUP] = {}, rests[GROUP] = {};
    LaneCount counted = list.empty_count();
#pragma unroll 1
    for (int64_t first = task.first_chunk(); first < list.length; first += Warps * GS_WARP) {
      chunk.read(call, list, first + lane(), response, counted);
      with_source<Real>(p, [&](auto *source) {
        chunk.add_terms(rests, source + dim, center, lane() / width, GS_WARP / width,
                        gs_min(list.length - first, GS_WARP));
      });
#pragma unroll
      for (int n = 0; n < GROUP; n++) add_compensated(totals[n], rests[n]);
    }
    int64_t count = task.sum_of_warps(counted.of_lanes(true).count);
    Real scale = scale_of<Real>(call, batch, {count, task.any(counted.bad())});
    Real *b = static_cast<Real *>(call.rhs) + (task.place * p.responses + response) * side + dim;
#pragma unroll
    for (int n = 0; n < GROUP; n++) {
      for (int apart = width; apart < GS_WARP; apart *= 2)
        totals[n] += __shfl_xor_sync(ALL_LANES, totals[n], apart);
      Real sum = task.sum_of_warps(totals[n]);
      if (task.thread() < width && own_dim < side && response + n < p.responses)
        b[n * side] = sum * scale;
    }
  }
}

} // namespace
} // namespace gs

gs_list_kernels gs_responses_kernels(gsyrk_type real) {
  return real == GSYRK_F64 ? GS_LIST_KERNELS(double, gs::responses)
                           : GS_LIST_KERNELS(float, gs::responses);
}
