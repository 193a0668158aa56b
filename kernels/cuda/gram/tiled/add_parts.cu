// Adds up the parts of each long list, in order and in f64, and writes the list's results.
#include "kernels/cuda/gram/finish.cuh"
#include "task.cuh"

namespace gs {
namespace {

template <class Real>
struct Parts {
  const gs_tiled_args &args;
  List list;
  int side;

  // Calls visit(its gs_part, its sums) for each part.
  template <class Visit>
  DEVICE void each(Visit visit) const {
    int64_t slot = slot_of(args, list, 0), parts = gs_ceil_div(list.length, args.part_length);
#pragma unroll 4
    for (int64_t part = 0; part < parts; part++) {
      int64_t own = slot + (part ? 2 * part - 1 : 0);
      visit(args.parts[own],
            static_cast<const Real *>(args.part_sums) + own * gs_part_values(side));
    }
  }

  DEVICE EntryCount count() const {
    EntryCount all{};
    each([&](gs_part part, const Real *) { all.count += part.count, all.bad |= part.bad != 0; });
    return all;
  }

  // Of one of the parts' values.
  DEVICE double sum(int64_t at) const {
    double total = 0, rest = 0;
    each([&](gs_part, const Real *sums) { add_compensated(total, rest += sums[at]); });
    return total;
  }

  // What an element gains because each part was centred on its own mean, and not on the list's.
  DEVICE double spread_of_means(int row, int column) const {
    double total = 0, rest = 0, seen = 0;
    Center<double> means[2];
    each([&](gs_part part, const Real *sums) {
      if (part.count == 0) return;
      double share = part.count / (seen + part.count), product = seen * share;
#pragma unroll
      for (int i = 0; i < 2; i++) {
        const Real *own = sums + gs_triangle(side) + side + (i ? row : column);
        if (seen == 0) means[i].high = own[0];
        double distance = means[i].removed_from(own[0]) + own[side];
        means[i] = means[i].moved_to(means[i].low + share * distance);
        product *= distance;
      }
      add_compensated(total, rest += product);
      seen += part.count;
    });
    return total;
  }

  // An element of S, in the lower triangle.
  DEVICE Real element(Real scale, int row, int column) const {
    double total = sum(gs_triangle(row) + column);
    if (list.length <= args.longest_running_mean) total += spread_of_means(row, column);
    return total * scale + (args.call.p.base ? base_at<Real>(args.call.p, row, column) : 0);
  }
};

// Writes the tile layout's zeros after a row, and after the last row those below it too.
template <class Real>
DEVICE void clear_tile_padding(Real *tiles, int side, int row) {
  int end = gs_padded_side(row + 1);
  for (int r = row; r < (row == side - 1 ? end : row + 1); r++)
    for (int column = (r == row ? row + 1 : 0) + lane(); column < end; column += GS_WARP)
      tiles[gs_tile_layout_index(r, column, sizeof(Real))] = 0;
}

// Writes one row of the list whose first part is in an odd slot, if there is such a list.
template <class Real>
DEVICE void add_row(const gs_tiled_args &args, uint32_t first_slot, int row) {
  const gs_gram_call &call = args.call;
  const gsyrk_problem &p = call.p;
  int64_t batch = args.parts[first_slot].batch;
  if (batch < 0) return;
  int side = p.dim;
  int64_t place = gs_output_place(&args.selection, batch);
  Real *tiles =
      args.selection.order ? static_cast<Real *>(call.gram) + place * call.matrix_values : nullptr;
  if (tiles) clear_tile_padding(tiles, side, row);
  Parts<Real> parts{args, List::of(call, batch), side};
  EntryCount count = parts.count();
  Real scale = scale_of<Real>(call, batch, count), trace = 0;
  if (gs_needs_trace(&p))
    trace = side > GS_WARP_TILE ? stored_trace(call, batch)
                                : sum_of_lanes<GS_WARP, double>(
                                      lane() < side ? parts.element(scale, lane(), lane()) : 0);
#pragma unroll 1
  for (int column = lane(); column <= row; column += GS_WARP) {
    Real value = parts.element(scale, row, column);
    if (column == row && gs_has_ridge(&p)) value += ridge_of(p, batch, trace);
    with_output<Real>(call.gram, p.out_type, [&](auto *gram) {
      if (tiles) return void(tiles[gs_tile_layout_index(row, column, sizeof(Real))] = value);
      gram += batch * call.matrix_values;
      write_value(call, gram + (p.packed ? gs_triangle(row) : row * side) + column, value);
      if (!p.packed && column < row) write_value(call, gram + column * side + row, value);
    });
  }
  if (call.rhs && lane() == 0)
    write_rhs<Real>(call, place, row, count.bad ? NAN : parts.sum(gs_triangle(side) + row));
}

// The lists of a slice start in only a few of the whole problem's windows.
template <class Real>
__global__ void __launch_bounds__(GS_BLOCK_WARPS *GS_WARP, 6)
    add_parts(const __grid_constant__ gs_tiled_args args) {
  const gsyrk_problem &p = args.call.p;
  int64_t first = 0, end = args.slots / 2;
  if (p.offsets) {
    first = gs_min(gs_max(p.offsets[0] / args.part_length, 0), end);
    end = gs_min(gs_max(p.offsets[p.batches] / args.part_length, 0) + 1, end);
  }
  uint32_t side = p.dim, rows = end * side;
  for (uint32_t n = first * side + warp_in_launch(); n < rows; n += gridDim.x * GS_BLOCK_WARPS)
    add_row<Real>(args, n / side * 2 + 1, n % side);
}

} // namespace
} // namespace gs

const void *gs_add_parts_kernel(gsyrk_type real) { return GS_KERNEL_FOR_REAL(real, gs::add_parts); }
