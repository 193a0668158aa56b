// The outer form of short vectors, in registers. A few lanes share a batch: each loads its own
// dimensions of every vector, so loads coalesce, and gets the others' by shuffles. Lane j pairs
// with lanes j + 1 to j + Lanes / 2, modulo Lanes, which covers the triangle once.
#include "center.cuh"
#include "finish.cuh"

namespace gs {
namespace {

// What padding reads, so that no load needs a condition.
__device__ double ZERO_VECTOR[GS_TINY_DIM];

// The lane's dimensions, member + Lanes * i, of the vectors of a chunk of a list.
template <class Real, int Lanes, int Dims>
struct LoadedEntries {
  static constexpr int ENTRIES = sizeof(Real) * Dims > 4 ? 16 : 32;
  static constexpr int OWN = ENTRIES / Lanes;

  Real x[ENTRIES][Dims];
  Real weights[OWN]; // of the lane's own entries
  uint32_t present;
  int entries; // the most that any list of the warp has here

  static DEVICE int member() { return lane() % Lanes; }
  static DEVICE int own_entry(int i) { return member() + Lanes * i; }
  static DEVICE int dim(int i) { return member() + Lanes * i; }

  // Calls visit(n) for the chunk's entries, and for no more padding than unrolling needs.
  template <class Visit>
  DEVICE void each(Visit visit) const {
#pragma unroll
    for (int first = 0; first < ENTRIES; first += 8)
      if (first < entries)
#pragma unroll
        for (int n = first; n < first + 8; n++) visit(n);
  }

  // Entry n's value, from the lane that holds it.
  static DEVICE Real broadcast(const Real (&own)[OWN], int n) {
    return from_lane<Lanes>(own[n / Lanes], n % Lanes);
  }
  DEVICE Real weight(int n) const { return broadcast(weights, n); }

  DEVICE void load(const gs_gram_call &call, const List &list, int first, LaneCount &counted) {
    const gsyrk_problem &p = call.p;
    int64_t own[OWN];
#pragma unroll
    for (int i = 0; i < OWN; i++) weights[i] = list.weight<Real>(p, first + own_entry(i));
    list.stored_indices(p, first + member(), Lanes, own);
    present = 0;
#pragma unroll
    for (int i = 0; i < OWN; i++) {
      own[i] = list.entry_of(call, first + own_entry(i), own[i]);
      counted.note(own[i]);
      if (own[i] < 0)
        weights[i] = 0;
      else
        present |= 1u << own_entry(i);
    }
    present = sum_of_lanes<Lanes>(present);
    with_source<Real>(p, [&](auto *source) { gather(source, own, p.dim); });
  }

private:
  // All loads are issued before the first value is touched.
  template <class Source>
  DEVICE void gather(const Source *source, const int64_t (&own)[OWN], int dims) {
    uint64_t vectors[OWN];
#pragma unroll
    for (int i = 0; i < OWN; i++)
      vectors[i] = own[i] < 0 ? reinterpret_cast<uint64_t>(ZERO_VECTOR)
                              : reinterpret_cast<uint64_t>(source + own[i]);
    // A lane past the vectors' end repeats their start, into sums that are never written.
    uint32_t offsets[Dims];
    for (int i = 0; i < Dims; i++) offsets[i] = dim(i) < dims ? dim(i) : 0;
    Source stored[ENTRIES][Dims];
#pragma unroll
    for (int n = 0; n < ENTRIES; n++) {
      auto *vector =
          reinterpret_cast<const Source *>(from_lane<Lanes>(vectors[n / Lanes], n % Lanes));
      __builtin_assume(__isGlobal(vector));
      for (int i = 0; i < Dims; i++) stored[n][i] = vector[offsets[i]];
    }
#pragma unroll
    for (int n = 0; n < ENTRIES * Dims; n++)
      x[n / Dims][n % Dims] = widen(stored[n / Dims][n % Dims]);
  }
};

// The sums of one batch, as one of its lanes holds them.
template <class Real, int Lanes, int Dims>
struct Group {
  using Entries = LoadedEntries<Real, Lanes, Dims>;
  static constexpr int PARTNERS = Lanes / 2 + 1; // the lane itself first
  // The passes over a list. The anchor is its heaviest entry, and the mean is summed as a distance
  // from that. See passes_for_mean for MEAN_AGAIN.
  enum Pass { ANCHOR, MEAN, MEAN_AGAIN, PRODUCTS };

  Real sums[PARTNERS][Dims][Dims] = {}; // [partner][own dimension][the partner's]
  Real rhs[Dims] = {};
  Center<Real> centers[Dims]; // while the mean is taken: the anchor and the weighted sum
  int seen = 0;               // entries that the running mean covers
  Real heaviest = 0;
  double total_weight = 0;
  LaneCount counted;

  // A mean that cannot be a running one takes passes of its own. Lists that fit one chunk are still
  // loaded only once.
  DEVICE void sum_list(const gs_gram_call &call, const List &list) {
    const gsyrk_problem &p = call.p;
    int longest = __reduce_max_sync(ALL_LANES, static_cast<int>(list.length));
    int first_pass =
        p.centering == GSYRK_CENTER_MEAN && gs_longest_running_mean(&call) == 0 ? ANCHOR : PRODUCTS;
    if (p.centering == GSYRK_CENTER_GIVEN)
      for (int i = 0; i < Dims; i++)
        centers[i] = Center<Real>::stored(call, list.batch, Entries::dim(i));

    Entries chunk;
#pragma unroll 1
    for (int pass = first_pass; pass <= PRODUCTS; pass++) {
      bool loads = pass == first_pass || longest > Entries::ENTRIES;
      if (loads) counted = list.empty_count();
#pragma unroll 1
      for (int first = 0; first < longest; first += Entries::ENTRIES) {
        chunk.entries = longest - first;
        if (loads) chunk.load(call, list, first, counted);
        if (pass == ANCHOR)
          find_anchor(chunk);
        else if (pass != PRODUCTS)
          sum_for_mean(chunk);
        else
          sum_products(call, list, first, chunk);
      }
      if (pass == MEAN && passes_for_mean(p) == 1) pass = MEAN_AGAIN; // which skips it
      if (pass == MEAN || pass == MEAN_AGAIN) settle_mean(call, pass == MEAN_AGAIN);
    }
  }

  // Calls visit(sum, row, column, is_used). Each value of the lower triangle is used by
  // one lane of the group.
  template <class Visit>
  DEVICE void each(int side, Visit visit) {
#pragma unroll
    for (int n = 0; n < PARTNERS * Dims * Dims; n++) {
      int partner = n / (Dims * Dims), i = n / Dims % Dims, j = n % Dims;
      int mine = Entries::dim(i), theirs = (Entries::member() + partner) % Lanes + Lanes * j;
      int row = i == j ? max(mine, theirs) : i > j ? mine : theirs;
      bool twice = partner == Lanes / 2 && Entries::member() >= Lanes / 2;
      if (partner > 0 || i >= j)
        visit(sums[partner][i][j], row, mine + theirs - row, !twice && row < side);
    }
  }

private:
  DEVICE void find_anchor(const Entries &chunk) {
    chunk.each([&](int n) {
      Real weight = fabs(chunk.weight(n));
      for (int i = 0; i < Dims; i++)
        if (weight > heaviest) centers[i].high = chunk.x[n][i];
      if (weight > heaviest) heaviest = weight;
    });
  }

  DEVICE void sum_for_mean(const Entries &chunk) {
#pragma unroll
    for (Real weight : chunk.weights) total_weight += weight;
    chunk.each([&](int n) {
      Real weight = chunk.weight(n);
      for (int i = 0; i < Dims; i++) centers[i].low += weight * (chunk.x[n][i] - centers[i].high);
    });
  }

  DEVICE void settle_mean(const gs_gram_call &call, bool is_final) {
    double total = sum_of_lanes<Lanes>(total_weight);
    total_weight = 0;
    for (Center<Real> &center : centers) {
      center = Center<Real>::mean(center.high, center.low, total);
      if (!is_final) center = {center.high + center.low, 0};
    }
    int count = sum_of_lanes<Lanes>(counted.count());
    if (is_final && total == 0 && count > 0 && Entries::member() == 0) report_undefined_mean(call);
  }

  // The first chunk starts from one of its own vectors, so that a constant dimension is centred to
  // exactly 0. Padding is 0, and stays so.
  DEVICE void subtract_running_mean(Entries &chunk) {
    MeanUpdate<Real> update(seen, __popc(chunk.present));
    seen += __popc(chunk.present);
    int anchor = update.is_first ? __ffs(chunk.present) - 1 : -1;
    auto take_anchor = [&](int n) {
      for (int i = 0; i < Dims; i++)
        centers[i].high = n == anchor ? chunk.x[n][i] : centers[i].high;
    };
    any_lane(anchor > 0) ? chunk.each(take_anchor) : take_anchor(0);
    Real totals[Dims][2] = {}, shifts[Dims];
    chunk.each([&](int n) {
      for (int i = 0; i < Dims; i++) {
        if (has_bit(chunk.present, n)) chunk.x[n][i] -= centers[i].high;
        totals[i][n % 2] += chunk.x[n][i];
      }
    });
    for (int i = 0; i < Dims; i++)
      shifts[i] = update.apply(centers[i], totals[i][0] + totals[i][1]);
    chunk.each([&](int n) {
      for (int i = 0; i < Dims; i++)
        if (has_bit(chunk.present, n)) chunk.x[n][i] -= shifts[i];
    });
  }

  DEVICE void sum_products(const gs_gram_call &call, const List &list, int first, Entries &chunk) {
    const gsyrk_problem &p = call.p;
    if (gs_longest_running_mean(&call) > 0)
      subtract_running_mean(chunk);
    else if (p.centering)
      chunk.each([&](int n) {
        for (int i = 0; i < Dims; i++)
          if (has_bit(chunk.present, n)) chunk.x[n][i] = centers[i].removed_from(chunk.x[n][i]);
      });
    if (p.weights)
      chunk.each([&](int n) { add_vector(chunk.x[n], chunk.weight(n)); });
    else
      chunk.each([&](int n) { add_vector(chunk.x[n], 1); });
    if (!call.rhs) return;
    Real factors[Entries::OWN];
#pragma unroll
    for (int i = 0; i < Entries::OWN; i++)
      factors[i] = has_bit(chunk.present, Entries::own_entry(i))
                       ? list.rhs<Real>(p, first + Entries::own_entry(i))
                       : 0;
    chunk.each([&](int n) {
      Real factor = Entries::broadcast(factors, n);
      for (int i = 0; i < Dims; i++) rhs[i] += factor * chunk.x[n][i];
    });
  }

  DEVICE void add_vector(const Real (&x)[Dims], Real weight) {
#pragma unroll
    for (int n = 0; n < PARTNERS * Dims; n++) {
      int partner = n / Dims, j = n % Dims;
      Real theirs = partner == 0 ? x[j] : from_lane<Lanes>(x[j], Entries::member() + partner);
      for (int i = 0; i < Dims; i++) sums[partner][i][j] += weight * x[i] * theirs;
    }
  }
};

// Leaves the group's G in `matrix`, laid out as the output is.
template <class Real, int Lanes, int Dims>
DEVICE void finish(const gs_gram_call &call, Group<Real, Lanes, Dims> &group, int64_t batch,
                   bool wanted, Real *matrix) {
  const gsyrk_problem &p = call.p;
  int side = p.dim;
  EntryCount counted = group.counted.template of_lanes<Lanes>(p.divisor);
  if (Real scale = scale_of<Real>(call, batch, counted); scale != 1)
    group.each(side, [&](Real &value, int, int, bool) { value *= scale; });
  if (p.base && wanted)
    group.each(side, [&](Real &value, int row, int column, bool is_used) {
      if (is_used) value += base_at<Real>(p, row, column);
    });
  if (gs_has_ridge(&p)) {
    Real trace = 0;
    group.each(side, [&](Real value, int row, int column, bool is_used) {
      trace += is_used && row == column ? value : 0;
    });
    Real ridge = ridge_of(p, batch, sum_of_lanes<Lanes>(trace));
    group.each(side, [&](Real &value, int row, int column, bool) {
      value += wanted && row == column ? ridge : 0;
    });
  }
  if (p.packed)
    group.each(side, [&](Real value, int row, int column, bool is_used) {
      if (is_used) matrix[row * (row + 1) / 2 + column] = value;
    });
  else
    group.each(side, [&](Real value, int row, int column, bool is_used) {
      if (is_used) matrix[row * side + column] = matrix[column * side + row] = value;
    });
  if (call.rhs && wanted)
    for (int i = 0; i < Dims; i++)
      write_rhs(call, batch, lane() % Lanes + Lanes * i, counted.bad ? Real(NAN) : group.rhs[i]);
}

template <class Real, int Lanes, int Dims>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP, sizeof(Real) == 8                   ? 3
                                                           : Lanes == 4 || !IS_HOPPER_OR_LATER ? 4
                                                                                               : 5)
    tiny(const __grid_constant__ gs_gram_call call) {
  constexpr int GROUPS = GS_WARP / Lanes, SIDE = Lanes * Dims;
  __shared__ Real staged[GS_BLOCK_WARPS][GROUPS * SIDE * SIDE];
  const gsyrk_problem &p = call.p;
  Real *matrices = staged[warp()];
  int64_t first = (int64_t{blockIdx.x} * GS_BLOCK_WARPS + warp()) * GROUPS;
  int64_t batch = first + lane() / Lanes;

  List list = List::of(call, gs_min(batch, p.batches - 1));
  bool wanted = batch < p.batches && list.length <= GS_TINY_LENGTH;
  list.length = wanted ? static_cast<uint8_t>(list.length) : 0; // narrowed to save a register
  Group<Real, Lanes, Dims> group;
  group.sum_list(call, list);

  // The warp's matrices are neighbours in the output, so they are written as one range.
  int values = call.matrix_values, total = gs_min(GROUPS, gs_max(p.batches - first, 0)) * values;
  finish(call, group, list.batch, wanted, matrices + lane() / Lanes * values);
  __syncwarp();
  with_output<Real>(call.gram, p.out_type, [&](auto *gram) {
#pragma unroll 4
    for (int at = lane(); at < total; at += GS_WARP)
      write_value(call, gram + first * values + at, matrices[at]);
  });
}

template <class Real>
const void *tiny_kernel(int64_t dim) {
  if (gs_tiny_lanes_per_batch(dim) == 4) return GS_INSTANCE(tiny<Real, 4, 1>);
  return dim <= 8 ? GS_INSTANCE(tiny<Real, 8, 1>) : GS_INSTANCE(tiny<Real, 8, 2>);
}

} // namespace
} // namespace gs

const void *gs_tiny_kernel(gsyrk_type real, int64_t dim) {
  return real == GSYRK_F64 ? gs::tiny_kernel<double>(dim) : gs::tiny_kernel<float>(dim);
}
