// Solves systems of a side up to 32. A group of a few lanes keeps one in its registers, with the
// rows dealt out in turn, and factors it as L D L' without the tensor cores.
//
// Rows are counted from G's last line back. A column is then contiguous in the packed G, and the
// rows that only fill up an instance's Side come first, where skipping them saves the most.
#include "status.cuh"

namespace gs {
namespace {

template <class Real, int Side, int Lanes>
struct TinySystem {
  static constexpr int ROWS = Side / Lanes, PER_WORD = 16 / sizeof(Real);
  // Of a group's shared memory, padded against bank conflicts.
  static constexpr int SHARED_VALUES = (ROWS | 1) * Lanes;

  const gs_gram_call &call;
  int side;
  Real *shared;
  Real g[ROWS][Side] = {}, b[ROWS] = {}; // the lane's rows

  static DEVICE int own() { return lane() % Lanes; }
  static DEVICE int row(int n) { return n * Lanes + own(); }
  static DEVICE int line_of(int row) { return Side - 1 - row; } // in G
  static DEVICE int line(int n) { return line_of(row(n)); }

  // Calls visit(value, n, column) for the lane's rows. Each goes on to the end of its square of
  // Lanes on the diagonal, so that all lanes run the same instructions.
  template <class Visit>
  DEVICE void each(Visit visit) {
#pragma unroll
    for (int n = 0; n < ROWS; n++)
#pragma unroll
      for (int column = 0; column < (n + 1) * Lanes; column++) visit(g[n][column], n, column);
  }

  template <class Visit>
  DEVICE void each_on_diagonal(Visit visit) {
    each([&](Real &value, int n, int column) {
      if (column >= n * Lanes && column - n * Lanes == own()) visit(value, n);
    });
  }

  // Gives each lane the whole group's value(n) of every row from `first` on.
  template <class Value>
  DEVICE void share(int first, Real (&all)[Side], Value value) const {
    __syncwarp();
#pragma unroll
    for (int n = 0; n < ROWS; n++)
      if (n >= first / Lanes) shared[row(n)] = value(n);
    __syncwarp();
#pragma unroll
    for (int at = 0; at < Side; at += PER_WORD) {
      if (at + PER_WORD <= first) continue;
      Pack<Real, PER_WORD> word = pack_at<Real, PER_WORD>(shared + at);
#pragma unroll
      for (int i = 0; i < PER_WORD; i++) all[at + i] = word.at[i];
    }
  }

  // Gathers a list of the outer form, and sums its products and b.
  DEVICE EntryCount sum(const List &list) {
    constexpr int IN_FLIGHT = 4;
    const gsyrk_problem &p = call.p;
    LaneCount counted = list.empty_count();
    int length = list.length, position = lane() % IN_FLIGHT;
    int64_t stored = list.stored_index(p, position);
#pragma unroll 1
    for (; any_lane(position < length); position += IN_FLIGHT) {
      Real weight = list.weight<Real>(p, position), r = list.rhs<Real>(p, position);
      int64_t entry = list.entry_of(call, position, stored);
      stored = list.stored_index(p, position + IN_FLIGHT);
      counted.note(entry);
      Real x[IN_FLIGHT][ROWS];
      with_source<Real>(p, [&]<class Source>(const Source *source) {
        Source loaded[IN_FLIGHT][ROWS];
#pragma unroll
        for (int e = 0; e < IN_FLIGHT; e++) {
          int64_t start = from_lane<IN_FLIGHT>(entry, e);
          const Source *last = source + (start + line(0));
#pragma unroll
          for (int n = 0; n < ROWS; n++)
            loaded[e][n] = start >= 0 && line(n) < side ? last[-n * Lanes] : Source{};
        }
#pragma unroll
        for (int i = 0; i < IN_FLIGHT * ROWS; i++)
          x[i / ROWS][i % ROWS] = widen(loaded[i / ROWS][i % ROWS]);
      });
      if (entry < 0) weight = r = 0;
#pragma unroll
      for (int e = 0; e < IN_FLIGHT; e++)
        add_vector(x[e], from_lane<IN_FLIGHT>(weight, e), from_lane<IN_FLIGHT>(r, e));
    }
    return counted.of_lanes<IN_FLIGHT>(true);
  }

  // Turns the sums into G. A group whose matrix is loaded passes a count of 0, and changes nothing.
  DEVICE void finish(int64_t batch, EntryCount count) {
    const gsyrk_problem &p = call.p;
    if (p.divisor) {
      Real scale = scale_of<Real>(p, count);
      each([&](Real &value, int, int) { value *= scale; });
    }
    if (p.base && count.count)
      add_triangle(static_cast<const Real *>(p.base), [&](int line) { return line * side; });
    double trace = 0;
    if (gs_needs_trace(&p)) {
      each_on_diagonal([&](Real value, int n) { trace += line(n) < side ? value : 0; });
      trace = sum_of_lanes<Lanes>(trace);
    }
    Real ridge = count.count ? ridge_of<Real>(p, batch, trace) : 0;
    each_on_diagonal([&](Real &value, int) { value += ridge; });
  }

  // Reads the G and b that gram has written. In the inner form b is r, and padding gets a row of
  // the identity, so that it solves to 0.
  DEVICE EntryCount load(const List &list) {
    const gsyrk_problem &p = call.p;
    add_triangle(static_cast<const Real *>(call.gram) + list.batch * call.matrix_values,
                 [](int line) { return line * (line + 1) / 2; });
    LaneCount counted = list.empty_count();
    bool present[ROWS];
#pragma unroll
    for (int n = 0; n < ROWS; n++) {
      if (p.form == GSYRK_INNER) {
        Real r = list.rhs<Real>(p, line(n));
        int64_t entry = list.entry(call, line(n));
        counted.note(entry);
        present[n] = entry >= 0;
        b[n] = present[n] ? r : 0;
      } else {
        present[n] = line(n) < side;
        if (present[n]) b[n] = static_cast<const Real *>(call.rhs)[list.batch * side + line(n)];
      }
    }
    each_on_diagonal([&](Real &value, int n) { value = present[n] ? value : 1; });
    return {counted.count(), counted.bad()};
  }

  DEVICE bool is_finite() {
    Real zeros[ROWS]; // 0 times Inf or NaN is NaN
#pragma unroll
    for (int n = 0; n < ROWS; n++) zeros[n] = b[n] * 0;
    each([&](Real value, int n, int) { zeros[n] = fma(value, Real(0), zeros[n]); });
    bool finite = true;
#pragma unroll
    for (int n = 0; n < ROWS; n++) finite &= zeros[n] == 0 || line(n) >= side;
    return !group_where<Lanes>(!finite);
  }

  // Leaves L below the diagonal, and turns b into inverse(L D) b. Returns whether all pivots were
  // above their floors.
  DEVICE bool factor() {
    Real floors[ROWS] = {};
    each_on_diagonal([&](Real value, int n) { floors[n] = pivot_floor(value); });
    bool good = true;
#pragma unroll
    for (int k = 0; k < Side; k++) {
      if (line_of(k) >= side) continue;
      Real column[Side], y = from_lane<Lanes>(b[k / Lanes], k);
      share(k, column, [&](int n) { return g[n][k]; });
      // The root's square is the pivot's inverse, and needs no division.
      Real root = rsqrt(column[k]);
      if (own() == k % Lanes) {
        good &= column[k] > floors[k / Lanes];
        b[k / Lanes] = y * root * root;
      }
#pragma unroll
      for (int n = 0; n < ROWS; n++) {
        if ((n + 1) * Lanes <= k) continue;
        Real l = n * Lanes > k || row(n) > k ? g[n][k] * root * root : 0;
        g[n][k] = l;
        b[n] -= l * y;
#pragma unroll
        for (int c = 0; c < Side; c++)
          if (c > k && c < (n + 1) * Lanes) g[n][c] -= l * column[c];
      }
    }
    return !group_where<Lanes>(!good);
  }

  // Turns b into x, after factor. Returns whether x is finite.
  DEVICE bool substitute() {
    bool finite = true;
#pragma unroll
    for (int k = Side - 1; k >= 0; k--) {
      if (line_of(k) >= side) break;
      Real known = 0;
#pragma unroll
      for (int n = ROWS - 1; n >= 0; n--)
        if (n >= k / Lanes) known += g[n][k] * b[n];
      known = sum_of_lanes<Lanes>(known);
      if (own() == k % Lanes) b[k / Lanes] -= known;
    }
#pragma unroll
    for (int n = 0; n < ROWS; n++) finite &= isfinite(b[n]);
    return !group_where<Lanes>(!finite);
  }

private:
  DEVICE void add_vector(const Real (&x)[ROWS], Real weight, Real r) {
    Real all[Side];
    share(0, all, [&](int n) { return x[n]; });
    each([&](Real &value, int n, int column) { value += (weight * x[n]) * all[column]; });
#pragma unroll
    for (int n = 0; n < ROWS; n++) b[n] += r * x[n];
  }

  // Adds a lower triangle in global memory, whose lines begin at start(line).
  template <class Start>
  DEVICE void add_triangle(const Real *matrix, Start start) {
    matrix += line(0);
    each([&](Real &value, int n, int column) {
      bool inside = line_of(column) < side && (column <= n * Lanes || column <= row(n));
      value += inside ? matrix[start(line_of(column)) - n * Lanes] : 0;
    });
  }
};

template <class Real, int Side, int Lanes>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP)
    tiny_system(const __grid_constant__ gs_tiny_system_args args) {
  using System = TinySystem<Real, Side, Lanes>;
  constexpr int GROUPS = GS_BLOCK_WARPS * GS_WARP / Lanes;
  __shared__ __align__(16) Real shared[GROUPS][System::SHARED_VALUES];
  const gs_gram_call &call = args.call;
  const gsyrk_problem &p = call.p;
  int64_t batch = int64_t{blockIdx.x} * GROUPS + threadIdx.x / Lanes;
  // Groups past the end repeat the last batch, since the warp's shuffles need them.
  List list = List::of(call, gs_min(batch, p.batches - 1));
  System system{call, static_cast<int>(gs_side(&p)), shared[threadIdx.x / Lanes]};

  SolveStatus status = SolveStatus::OK;
  bool is_summed = list.length <= args.longest_summed;
  if (any_lane(is_summed)) {
    EntryCount count = system.sum({list.batch, list.begin, is_summed ? list.length : 0, list.bad});
    system.finish(list.batch, count);
    status = status_from_count<Real>(p, list.batch, count);
  }
  if (any_lane(!is_summed)) {
    EntryCount own = is_summed ? EntryCount{} : system.load(list);
    SolveStatus loaded =
        p.form == GSYRK_OUTER
            ? status_from_list<Real, Lanes>(call, list)
            : status_from_count<Real>(p, list.batch,
                                      {sum_of_lanes<Lanes, int>(own.count),
                                       group_where<Lanes>(own.bad) != 0});
    if (!is_summed) status = loaded;
  }

  Outcome found{system.is_finite(), system.factor(), system.substitute()};
  status = final_status<Real, Lanes>(call, list, status, found);
  if (batch >= p.batches) return;
#pragma unroll
  for (int n = 0; n < System::ROWS; n++)
    write_solution(call, args.output, batch, System::line(n), status, system.b[n]);
  if (System::own() == 0) write_info(call, args.output, batch, status);
}

template <class Real, int Side, int Lanes>
gs_tiny_system_kernel instance() {
  return {GS_INSTANCE(tiny_system<Real, Side, Lanes>), Lanes};
}

// Fewer lanes need fewer instructions for a system, and more registers.
template <class Real>
gs_tiny_system_kernel instance_for(int64_t side) {
  constexpr bool F32 = sizeof(Real) == 4;
  if (side <= 4) return instance<Real, 4, 4>();
  if (side <= 8) return instance<Real, 8, 4>();
  if (side <= 12) return instance<Real, 12, 4>();
  if (side <= 16) return instance<Real, 16, 4>();
  if constexpr (F32)
    if (side <= 20) return instance<Real, 20, 4>();
  if (side <= 24) return instance<Real, 24, 8>();
  return instance<Real, 32, F32 ? 8 : 16>();
}

} // namespace
} // namespace gs

gs_tiny_system_kernel gs_tiny_system_kernel_for(gsyrk_type real, int64_t side) {
  return real == GSYRK_F64 ? gs::instance_for<double>(side) : gs::instance_for<float>(side);
}
