// A system of a side up to 48. A group of a few lanes keeps it in its registers, with the
// rows distributed cyclically, and factors it as L D L' without the tensor cores.
//
// Rows are counted from G's last line back. A column is then contiguous in the packed G, and the
// rows that only fill up an instance's Side come first, where skipping them saves the most.
#pragma once

#include "status.cuh"

namespace gs {

// Stands in for the sums of the responses (tiny_columns.cu) in a plain solve.
struct NoResponses {
  DEVICE void load(auto...) {}
  DEVICE void add(int, const auto &) {}
  DEVICE void scale(auto) {}
};

template <class Real, int Side, int Lanes>
struct TinySystem {
  static constexpr int ROWS = Side / Lanes, PER_WORD = 16 / sizeof(Real);
  // The terms whose loads start together, as far as the registers allow.
  static constexpr int IN_FLIGHT = sizeof(Real) == 8 && Side == 16 ? 2 : 4;
  // Of a group's shared memory, padded against bank conflicts.
  static constexpr int SHARED_VALUES = (ROWS | 1) * Lanes;

  const gs_gram_call &call;
  int side;
  Real *shared;
  Real g[ROWS][Side] = {}, b[ROWS] = {}, pivots[ROWS] = {}; // the lane's rows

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
  DEVICE EntryCount sum_outer(const List &list, auto &responses) {
    const gsyrk_problem &p = call.p;
    LaneCount counted = list.empty_count();
    int length = list.length, position = lane() % IN_FLIGHT;
    int64_t stored = list.stored_index(p, position);
#pragma unroll 1
    for (; any_lane(position < length); position += IN_FLIGHT) {
      Real weight = list.weight<Real>(p, position), r = list.rhs<Real>(p, position);
      int64_t entry = list.entry_of(call, position, stored), starts[IN_FLIGHT];
      responses.load(p, entry >= 0 ? stored - p.index_base : -1, weight);
      stored = list.stored_index(p, position + IN_FLIGHT);
      counted.note(entry);
#pragma unroll
      for (int e = 0; e < IN_FLIGHT; e++) starts[e] = from_lane<IN_FLIGHT>(entry, e);
      Real x[IN_FLIGHT][ROWS];
      gather(x, [&](auto *source, int e, int n) {
        return starts[e] >= 0 && line(n) < side ? (source + (starts[e] + line(0)))[-n * Lanes]
                                                : zero_of(source);
      });
      if (entry < 0) weight = r = 0;
#pragma unroll
      for (int e = 0; e < IN_FLIGHT; e++) {
        Real all[Side];
        add_products(x[e], from_lane<IN_FLIGHT>(weight, e), all);
        responses.add(e, all);
        Real own_r = from_lane<IN_FLIGHT>(r, e);
#pragma unroll
        for (int n = 0; n < ROWS; n++) b[n] += own_r * x[e][n];
      }
    }
    return counted.of_lanes<IN_FLIGHT>(true);
  }

  // Inner form: reads the entries of the lane's rows, and b.
  DEVICE EntryCount read_entries(const List &list, int64_t (&entries)[ROWS]) {
    int64_t stored[ROWS];
    list.stored_indices(call.p, line(ROWS - 1), Lanes, stored);
#pragma unroll
    for (int n = 0; n < ROWS; n++) b[n] = list.rhs<Real>(call.p, line(n));
    LaneCount counted = list.empty_count();
#pragma unroll
    for (int n = 0; n < ROWS; n++) {
      counted.note(entries[n] = list.entry_of(call, line(n), stored[ROWS - 1 - n]));
      if (entries[n] < 0) b[n] = 0;
    }
    return counted.of_lanes<Lanes>(true);
  }

  // Each lane reads the vectors of its own rows, which suits only short ones.
  DEVICE void sum_inner(const int64_t (&entries)[ROWS]) {
    int dim = call.p.dim;
#pragma unroll 1
    for (int first = 0; first < dim; first += IN_FLIGHT) {
      Real x[IN_FLIGHT][ROWS];
      gather(x, [&](auto *source, int e, int n) {
        return entries[n] >= 0 && first + e < dim ? (source + (entries[n] + first))[e]
                                                  : zero_of(source);
      });
#pragma unroll
      for (int e = 0; e < IN_FLIGHT; e++) {
        Real all[Side];
        add_products(x[e], 1, all);
      }
    }
  }

  // Turns the sums into G. A group whose matrix is loaded passes a count of 0, and changes nothing.
  DEVICE void finish(int64_t batch, EntryCount count, auto &&responses) {
    const gsyrk_problem &p = call.p;
    if (p.divisor) {
      Real scale = scale_of<Real>(call, batch, count);
      responses.scale(scale);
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

  // Reads the G that gram has written, and in the outer form b.
  DEVICE void load(int64_t batch) {
    add_triangle(static_cast<const Real *>(call.gram) + batch * call.matrix_values,
                 [](int line) { return line * (line + 1) / 2; });
#pragma unroll
    for (int n = 0; n < ROWS; n++)
      if (call.rhs && !call.p.response && line(n) < side)
        b[n] = static_cast<const Real *>(call.rhs)[batch * side + line(n)];
  }

  // These leave G and b in the registers, and return the status that follows from the count.
  DEVICE SolveStatus assemble_outer(const List &list, int64_t most_terms, auto &&responses) {
    SolveStatus status = SolveStatus::OK;
    bool is_summed = list.length <= most_terms;
    if (any_lane(is_summed)) {
      EntryCount count =
          sum_outer({list.batch, list.begin, is_summed ? list.length : 0, list.bad}, responses);
      finish(list.batch, count, responses);
      status = status_from_count<Real>(call.p, list.batch, count);
    }
    if (!is_summed) load(list.batch);
    if (call.p.prior)
#pragma unroll
      for (int n = 0; n < ROWS; n++) b[n] += prior_at<Real>(call.p, list.batch, line(n));
    if (!any_lane(!is_summed)) return status;
    SolveStatus loaded = status_from_list<Real, Lanes>(call, list);
    return is_summed ? status : loaded;
  }

  DEVICE SolveStatus assemble_inner(const List &list, int64_t most_terms) {
    int64_t entries[ROWS];
    EntryCount count = read_entries(list, entries);
    if (call.p.dim <= most_terms) {
      sum_inner(entries);
      finish(list.batch, count, NoResponses{});
    } else {
      load(list.batch);
    }
    // Padding gets a row of the identity, so that it solves to 0.
    each_on_diagonal([&](Real &value, int n) { value = entries[n] >= 0 ? value : 1; });
    return status_from_count<Real>(call.p, list.batch, count);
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
      Real root = inverse_root(column[k]), inverse = root * root;
      if (own() == k % Lanes) {
        good &= (pivots[k / Lanes] = column[k]) > floors[k / Lanes];
        b[k / Lanes] = y * inverse;
      }
#pragma unroll
      for (int n = 0; n < ROWS; n++) {
        if ((n + 1) * Lanes <= k) continue;
        Real l = n * Lanes > k || row(n) > k ? g[n][k] * inverse : 0;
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
  template <class Source>
  static DEVICE Source zero_of(const Source *) {
    return {};
  }

  // x[e][n] = load(source, e, n), for the source's own type.
  template <class Load>
  DEVICE void gather(Real (&x)[IN_FLIGHT][ROWS], Load load) const {
    with_source<Real>(call.p, [&]<class Source>(const Source *source) {
      Source loaded[IN_FLIGHT * ROWS];
#pragma unroll
      for (int i = 0; i < IN_FLIGHT * ROWS; i++) loaded[i] = load(source, i / ROWS, i % ROWS);
#pragma unroll
      for (int i = 0; i < IN_FLIGHT * ROWS; i++) x[i / ROWS][i % ROWS] = widen(loaded[i]);
    });
  }

  // Leaves the whole group's x in `all`.
  DEVICE void add_products(const Real (&x)[ROWS], Real weight, Real (&all)[Side]) {
    share(0, all, [&](int n) { return x[n]; });
    each([&](Real &value, int n, int column) { value += (weight * x[n]) * all[column]; });
  }

  // Adds a lower triangle in global memory, whose lines begin at start(line).
  template <class Start>
  DEVICE void add_triangle(const Real *matrix, Start start) {
    matrix += line(0);
    each([&](Real &value, int n, int column) {
      bool inside = line_of(column) < side && (column <= n * Lanes || column <= row(n));
      value += inside ? (matrix + start(line_of(column)))[-n * Lanes] : 0;
    });
  }
};

// The thread blocks for which a multiprocessor's registers must have room. G takes most of them.
constexpr int resident_blocks(int matrix_registers) {
  return matrix_registers <= 12   ? 8
         : matrix_registers <= 24 ? 6
         : matrix_registers <= 48 ? 4
         : matrix_registers <= 96 ? 3
                                  : 2;
}

} // namespace gs
