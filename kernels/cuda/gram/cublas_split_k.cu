// The kernels before and after cuBLAS's batched GEMM: the gather, and the sum of a batch's parts.
#include "center.cuh"
#include "store.cuh"

namespace gs {
namespace {

// A ragged list's first part follows from its offset alone. That leaves some parts unused, and
// saves a prefix sum over the lists.
DEVICE int64_t first_part(const gs_gram_split_k_args &args, int64_t batch) {
  if (args.parts_per_batch) return batch * args.parts_per_batch;
  const gsyrk_problem &p = args.call.p;
  int64_t first = args.call.first_entry;
  return (gs_min(gs_max(p.offsets[batch], first), p.entries) - first) / args.depth + batch;
}

DEVICE int64_t batch_of(const gs_gram_split_k_args &args, int64_t part) {
  if (args.parts_per_batch) return part / args.parts_per_batch;
  return last_batch_up_to(args.call.p.batches, part,
                          [&](int64_t batch) { return first_part(args, batch); });
}

template <class Operand>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP)
    gather_parts(const __grid_constant__ gs_gram_split_k_args args) {
  using Real = RealOf<Operand>;
  constexpr int IN_FLIGHT = 16;
  const gs_gram_call &call = args.call;
  const gsyrk_problem &p = call.p;
  uint32_t part_warps = gs_ceil_div(args.rows, GS_WARP_TILE), part = warp_in_launch() / part_warps;
  if (part >= args.count) return;
  // A list with bad offsets may own no part, but there are as many parts as lists to check.
  if (args.first + part < p.batches) List::of(call, args.first + part);
  List list = List::of(call, batch_of(args, args.first + part));
  int64_t first_term = (args.first + part - first_part(args, list.batch)) * args.depth;
  if (first_term < 0) return;

  bool inner = p.form == GSYRK_INNER;
  int first_row = warp_in_launch() % part_warps * GS_WARP_TILE,
      rows = gs_min(args.rows - first_row, GS_WARP_TILE);
  int64_t position = (inner ? 0 : first_term) + first_row + lane();
  int64_t entry = list.entry(call, position);
  Real weight = entry >= 0 ? list.weight<Real>(p, position) : 0;
  uint32_t present = lanes_where(entry >= 0);

  with_source<Operand>(p, [&]<class Source>(const Source *source) {
    for (int column = lane(); column - lane() < args.columns; column += GS_WARP) {
      int64_t dim = (inner ? first_term : 0) + column;
      auto center = Center<Real>::stored(call, list.batch, dim);
      for (int first = 0; first < rows; first += IN_FLIGHT) {
        Source stored[IN_FLIGHT];
        load_column(stored, source + dim, dim < p.dim, entry, first);
#pragma unroll
        for (int n = 0; n < IN_FLIGHT; n++) {
          int64_t at = (part * args.rows + first_row + first + n) * args.columns + column;
          Operand x = convert<Operand>(stored[n]);
          bool inside = first + n < rows && column < args.columns;
          if constexpr (sizeof(Operand) > 2) {
            if (has_bit(present, first + n)) x = center.removed_from(x);
            Real weighted = x * from_lane(weight, first + n);
            if (inside && args.weighted) static_cast<Real *>(args.weighted)[at] = weighted;
          }
          if (inside) static_cast<Operand *>(args.gathered)[at] = x;
        }
      }
    }
  });
}

// The first warp of each batch in the round adds up the batch's parts, in f64.
template <class Real>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP)
    finish_parts(const __grid_constant__ gs_gram_split_k_args args) {
  __shared__ Pack<Real, 16 / sizeof(Real)>
      scratch[GS_BLOCK_WARPS][GS_WARP_TILE * gs_staged_stride(sizeof(Real)) * sizeof(Real) / 16];
  const gs_gram_call &call = args.call;
  int side = gs_side(&call.p);
  uint32_t tiles = gs_triangle(gs_ceil_div(side, GS_WARP_TILE)), part = warp_in_launch() / tiles;
  if (part >= args.count) return;
  List list = List::of(call, batch_of(args, args.first + part));
  int64_t begin = first_part(args, list.batch) - args.first;
  int64_t end = begin + (args.parts_per_batch ? args.parts_per_batch
                                              : gs_max(gs_ceil_div(list.length, args.depth), 1));
  if (part != gs_max(begin, 0) || end <= 0) return;

  int2 corner = triangle_position(warp_in_launch() % tiles);
  TileOrigin place{list.batch, corner.x * GS_WARP_TILE, corner.y * GS_WARP_TILE};
  const Real *products = static_cast<const Real *>(args.products);
  auto at = [&](int r, int c) { return (place.row + r) * side + place.column + c; };
  Tile<Real> tile;
  if (begin >= 0 && end == begin + 1) {
    tile.each([&](Real &value, int r, int c) {
      if (place.holds(side, r, c)) value = products[begin * side * side + at(r, c)];
    });
  } else {
    tile.each([&](Real &value, int r, int c) {
      if (!place.holds(side, r, c)) return;
      double total = begin < 0 ? args.carry_in[at(r, c)] : 0, rest = 0;
#pragma unroll 1
      for (int64_t n = part; n < gs_min(end, args.count); n++)
        add_compensated(total, rest += products[n * side * side + at(r, c)]);
      if (end > args.count) args.carry_out[at(r, c)] = total;
      value = total;
    });
  }
  if (end > args.count) return;

  bool inner = call.p.form == GSYRK_INNER;
  finish_tile(call, tile, place, scale_of<Real>(call, list.batch, list.count(call)),
              inner ? list.present(call, place.row) : ALL_LANES,
              inner ? list.present(call, place.column) : ALL_LANES);
  store_tile(call, tile, place, scratch[warp()]);
}

} // namespace
} // namespace gs

const void *gs_gather_parts_kernel(gsyrk_type operand) {
  return GS_KERNEL_FOR(operand, gs::gather_parts);
}
const void *gs_finish_parts_kernel(gsyrk_type real) {
  return GS_KERNEL_FOR_REAL(real, gs::finish_parts);
}
