// The threads that decompose one matrix, and their memory. The groups of a warp run in step, so all
// its lanes must call `sync` and the reductions together.
#pragma once

#include "kernels.h"
#include "kernels/cuda/gram/finish.cuh"

namespace gs {

template <class Real>
struct alignas(2 * sizeof(Real)) Pair {
  Real first, second;
};

template <class Value, gs_eigh_instance Instance>
struct Group {
  using Real = Value;
  static constexpr bool IN_WARP = Instance == GS_EIGH_BY_LANES;
  static constexpr int ROWS = gs_eigh_own_bytes(Instance) / sizeof(Real);
  static constexpr int CHUNK = gs_eigh_chunk(Instance);
  static constexpr int RUN = GS_EIGH_SWEEPS; // columns that always lie in the same memory
  using Rows = Pack<Real, ROWS>;

  int side, padded, stride, size, rank;
  int number; // within the thread block
  int global_columns;
  Real *in_shared, *in_global; // where column 0 would be in each
  Pair<Real> *pairs;           // the first of the arrays

  DEVICE Group(const gs_eigh_args &args, Real *shared)
      : side(args.side), padded(args.padded), stride(args.stride), size(args.group_size),
        rank(IN_WARP ? threadIdx.x & (size - 1) : threadIdx.x),
        number(IN_WARP ? threadIdx.x / size : 0) {
    global_columns = args.global_columns;
    in_global = static_cast<Real *>(args.matrices) + int64_t{blockIdx.x} * global_columns * stride;
    in_shared = shared + number * size * ROWS - global_columns * stride;
    shared += (padded - global_columns) * stride;
    pairs = reinterpret_cast<Pair<Real> *>(shared) +
            number * gs_eigh_group_pairs(padded, Instance, sizeof(Real));
  }

  // ---- The matrix ----

  DEVICE int row(int n) const { return rank * ROWS + n; }
  DEVICE bool has_rows() const { return row(0) < padded; }
  DEVICE Rows &own(int column) const { return pack_at<Real, ROWS>(&at(row(0), column)); }
  DEVICE Real &at(int row, int column) const {
    bool is_global =
        Instance == GS_EIGH_PARTLY_GLOBAL ? column < global_columns : Instance == GS_EIGH_IN_GLOBAL;
    return (is_global ? in_global : in_shared)[column * stride + row];
  }
  // The same for column n of the run from `first` on, which chooses the memory once for all of
  // them.
  DEVICE Rows &own(int first, int n) const {
    return pack_at<Real, ROWS>(&at(row(0), first) + n * stride);
  }
  DEVICE Rows own_or_zeros(int column) const { return has_rows() ? own(column) : Rows{}; }

  // Calls visit(n) for each of the thread's rows.
  template <class Visit>
  static DEVICE void each(Visit visit) {
#pragma unroll
    for (int n = 0; n < ROWS; n++) visit(n);
  }

  // ---- The arrays ----

  DEVICE int array_pairs() const { return gs_eigh_array_pairs(padded, Instance); }
  // For each row of the tridiagonal matrix: its diagonal element, and the one to the left of that.
  DEVICE Pair<Real> *tridiagonal() const { return pairs; }
  // One for each sweep of the QR iteration. Before that the reflections use two, and after it the
  // power or the extreme vector up to three.
  DEVICE Pair<Real> *work(int n) const { return pairs + (1 + n) * array_pairs(); }
  // The line of G in each row. The inner form's padding comes last.
  DEVICE int16_t *lines() const { return reinterpret_cast<int16_t *>(work(GS_EIGH_SWEEPS)); }
  // The rows of the eigenvalues, in ascending order.
  DEVICE int16_t *order() const { return lines() + padded; }

  // ---- Working together ----

  static DEVICE void sync() { IN_WARP ? __syncwarp() : __syncthreads(); }

  // For a condition that is the same throughout a group: whether any group that runs in step has
  // it.
  static DEVICE bool any_group(bool condition) { return IN_WARP ? any_lane(condition) : condition; }

  template <class T>
  DEVICE T sum(T value) const {
    return reduce(value, [](T a, T b) { return a + b; });
  }
  template <class T>
  DEVICE T largest(T value) const {
    return reduce(value, [](T a, T b) { return max(a, b); });
  }
  DEVICE bool any(bool condition) const { return largest<int>(condition); }

private:
  // All threads of the group get the same bits. It is also a `sync`.
  template <class T, class Combine>
  DEVICE T reduce(T value, Combine combine) const {
#pragma unroll
    for (int apart = GS_WARP / 2; apart > 0; apart /= 2)
      if (!IN_WARP || apart < size)
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, apart));
    sync();
    if constexpr (!IN_WARP) {
      T *of_warps = reinterpret_cast<T *>(order() + padded);
      if (lane() == 0) of_warps[rank / GS_WARP] = value;
      sync();
      value = of_warps[0];
#pragma unroll 1
      for (int n = 1; n < size / GS_WARP; n++) value = combine(value, of_warps[n]);
    }
    return value;
  }
};

} // namespace gs
