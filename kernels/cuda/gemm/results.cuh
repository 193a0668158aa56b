// From scaled sums to the output: beta c, the output's type, and the way out of shared memory.
#pragma once

#include "kernels/cuda/range.cuh"
#include "pages.cuh"

namespace gs {

struct Spot {
  int64_t batch;
  int row, column;

  DEVICE int64_t offset(int64_t stride, int64_t ld) const {
    return batch * stride + row * ld + column;
  }
};

template <class Sum, int N>
DEVICE void add_addend(const gsyrk_product &p, Spot spot, Pack<Sum, N> &sums) {
  auto add = [&]<class Stored>(const Stored *c) {
    auto values = *reinterpret_cast<const Pack<Stored, N> *>(c + spot.offset(p.stride_c, p.ldc));
#pragma unroll
    for (int i = 0; i < N; i++) sums.at[i] += coefficient<Sum>(p.beta) * convert<Sum>(values.at[i]);
  };
  if constexpr (!is_whole<Sum>)
    with_values<Sum>(p.c, p.c_type, add);
  else if (!Pages::of(p, spot.batch).bad()) // 0 would not swallow c as NaN does
    add(static_cast<const Sum *>(p.c));
}

template <class Out, class Sum, int N>
DEVICE void write_rounded(const gs_gemm_call &call, Out *to, const Pack<Sum, N> &sums) {
  gsyrk_type type = call.p.out_type;
  if constexpr (sizeof(Out) < sizeof(Sum)) {
    Sum largest = 0;
#pragma unroll
    for (Sum sum : sums.at) largest = fmax(largest, fabs(sum));
    if (largest >= overflow_threshold<Sum>(type)) {
      int count = 0;
#pragma unroll
      for (Sum sum : sums.at) count += overflows(sum, type);
      count_up(&call.findings->overflows, count);
    }
  }
  if constexpr (N == 1) {
    *to = Rounded<Out>::of(sums.at[0], sums.at[0], type).at(0);
  } else {
    Pack<Rounded<Out>, N / 2> pairs;
#pragma unroll
    for (int i = 0; i < N; i += 2)
      pairs.at[i / 2] = Rounded<Out>::of(sums.at[i], sums.at[i + 1], type);
    pack_at<Rounded<Out>, N / 2>(to) = pairs;
  }
}

// Writes N neighbours in a row, given their sums times alpha.
template <class Sum, int N>
DEVICE void write_results(const gs_gemm_call &call, Spot spot, Pack<Sum, N> sums) {
  const gsyrk_product &p = call.p;
  if (p.c) add_addend(p, spot, sums);
  int64_t offset = spot.offset(p.stride_out, p.ld_out);
  if constexpr (is_whole<Sum>)
    pack_at<Sum, N>(static_cast<Sum *>(call.out) + offset) = sums;
  else
    with_output<Sum>(call.out, p.out_type,
                     [&](auto *out) { write_rounded(call, out + offset, sums); });
}

// A gs_patch in shared memory, cut off where the page or the launch ends.
template <class Sum>
struct Patch {
  const gs_gemm_call &call;
  const gs_patch &plan;
  Spot first;
  Sum *range; // where it goes, if it is one
  Sum *sums;

  DEVICE Patch(const gs_gemm_call &call, const gs_patch &plan, Spot first, void *memory)
      : call(call), plan(plan), first(first) {
    range = static_cast<Sum *>(call.out) + first.offset(call.p.stride_out, call.p.ld_out);
    sums = plan.is_range ? aligned_like(range, memory) : static_cast<Sum *>(memory);
  }

  // All threads call it, each when its own sums are in.
  DEVICE void write() const {
    int pages = gs_min(plan.pages, call.end_batch - first.batch);
    int rows = pages * min(plan.rows.divisor, static_cast<int>(call.p.m) - first.row);
    ptx::publish_shared();
    __syncthreads();
    if (plan.is_range)
      write_range(range, sums, rows * plan.columns, threadIdx.x, blockDim.x);
    else if (plan.pack_values == 1)
      write_packs<1>(rows);
    else
      write_packs<16 / sizeof(Sum)>(rows);
  }

private:
  template <int N>
  DEVICE void write_packs(int rows) const {
#pragma unroll 1
    for (int pack = threadIdx.x; pack < rows * plan.packs.divisor; pack += blockDim.x) {
      int row = quotient(pack, plan.packs), column = (pack - row * plan.packs.divisor) * N;
      int page = quotient(row, plan.rows), own_row = row - page * plan.rows.divisor;
      Spot spot{first.batch + page, first.row + own_row, first.column + column};
      if (spot.column < static_cast<int>(call.p.n))
        write_results(call, spot, pack_at<Sum, N>(sums + row * plan.stride + column));
    }
  }
};

} // namespace gs
