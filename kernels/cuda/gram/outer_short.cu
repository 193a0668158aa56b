// The outer form of short lists. A few warps gather a whole batch into shared memory at once, and
// then compute its tiles in turn. Nearly all of such a batch's traffic is its output, so what
// matters is that stores fill whole sectors. Tiles of aligned rows are written one by one. With
// ByRows, whole rows are assembled in shared memory first. A 16-bit Operand means no weights and no
// centre.
#include "row_image.cuh"
#include "store.cuh"
#include "warp_panel_product.cuh"

namespace gs {
namespace {

template <class Operand, bool ByRows>
struct ShortBatch {
  using Real = RealOf<Operand>;
  using Gathered = WarpPanel<Operand>;

  const gs_gram_call &call;
  List list;
  char *panels;
  int64_t entry; // the lane's own
  Real weight;

  DEVICE Gathered panel(int first_dim) const {
    return {panels + first_dim * (Gathered::BYTES / GS_WARP_TILE)};
  }

  // Centres a panel that has arrived, and writes its share of b.
  DEVICE void prepare(int first_dim, bool bad) const {
    if constexpr (sizeof(Operand) > 2)
      if (call.p.centering)
        panel(first_dim).center(call, list, /*reports=*/first_dim == 0,
                                centered_by<Real>(call, list, first_dim), entry >= 0, weight);
    if (!call.rhs) return;
    Real sum = panel(first_dim).weighted_sum(entry >= 0 ? list.rhs<Real>(call.p, lane()) : 0);
    write_rhs(call, list.batch, first_dim + lane(), bad ? Real(NAN) : sum);
  }

  // Computes a tile of G, and calls use<Diagonal>(tile, its TileOrigin).
  template <bool Diagonal, class Use>
  DEVICE void compute(int row, int column, Real scale, Use use) const {
    Tile<Real> tile;
    WarpPanelProduct<Operand> product{panel(row),
                                      panel(column),
                                      static_cast<int>(list.length),
                                      static_cast<int>(call.p.dim) - row,
                                      call.p.weights != nullptr,
                                      weight};
    // The f32 code that writes by rows fits the instruction cache only if this loop is not
    // unrolled.
    product.template add_to<Diagonal, !(ByRows && sizeof(Operand) == 4)>(tile);
    TileOrigin place{list.batch, row, column};
    finish_tile<Diagonal>(call, tile, place, scale);
    use.template operator()<Diagonal>(tile, place);
  }

  template <class Use>
  DEVICE void compute_tiles(const gs_short_args &args, int first, int end, Real scale,
                            Use use) const {
#pragma unroll 1
    for (int n = first; n < end; n += args.batch_warps) {
      int row = args.tiles[n].row, column = args.tiles[n].column;
      if (row == column)
        compute<true>(row, row, scale, use);
      else
        compute<false>(row, column, scale, use);
    }
  }
};

// Writing by rows waits at barriers, and needs more warps on a multiprocessor to hide that.
template <class Operand, bool ByRows>
constexpr int REGISTERS = sizeof(Operand) == 2          ? 80
                          : ByRows &&IS_HOPPER_OR_LATER ? (sizeof(Operand) == 4 ? 80 : 128)
                                                        : (sizeof(Operand) == 4 ? 96 : 160);

template <class Operand, bool ByRows>
__global__ void __maxnreg__((REGISTERS<Operand, ByRows>))
    outer_short(const __grid_constant__ gs_short_args args) {
  using Real = RealOf<Operand>;
  extern __shared__ uint4 shared[];
  const gs_gram_call &call = args.call;
  const gsyrk_problem &p = call.p;
  bool alone = !ByRows && args.batch_warps == 1;
  int own_warp = alone ? 0 : warp(), place_in_block = alone ? warp() : 0, dim = p.dim;
  uint32_t number = alone ? blockIdx.x * (blockDim.x / GS_WARP) + place_in_block : blockIdx.x;
  if (number >= p.batches) return;
  List list = List::of(call, number);
  if (any_lane(list.length > GS_WARP_TILE)) return;

  char *memory = reinterpret_cast<char *>(shared) + place_in_block * args.batch_bytes;
  Real weight = sizeof(Operand) > 2 ? list.weight<Real>(p, lane()) : 1;
  int64_t entry = list.entry(call, lane());
  ShortBatch<Operand, ByRows> batch{call, list, memory + args.panels_at, entry,
                                    entry >= 0 ? weight : 0};
  int first_own = own_warp * GS_WARP_TILE, stride = args.batch_warps * GS_WARP_TILE;
#pragma unroll 1
  for (int first = first_own; first < dim; first += stride)
    batch.panel(first).gather(p, args.copy_bytes, entry, first);
  ptx::commit_copies();
  EntryCount tally{__popc(lanes_where(entry >= 0)), list.bad || any_lane(entry == OUT_OF_RANGE)};
  Real scale = scale_of<Real>(call, number, tally);

  ptx::wait_for_copies<0>();
  __syncwarp();
  if (p.centering || call.rhs)
#pragma unroll 1
    for (int first = first_own; first < dim; first += stride) batch.prepare(first, tally.bad);
  auto sync_batch = [&] { alone ? __syncwarp() : __syncthreads(); };

  if constexpr (!ByRows) {
    sync_batch();
    batch.compute_tiles(args, own_warp, args.ranges[0].end_tile, scale,
                        [&]<bool Diagonal>(Tile<Real> &tile, TileOrigin place) {
                          store_tile<Diagonal>(call, tile, place,
                                               memory + own_warp * args.tile_bytes);
                        });
  } else {
#pragma unroll 1
    for (int n = 0; n < args.range_count; n++) {
      auto with_image = [&](auto use) {
        with_output<Real>(call.gram, p.out_type, [&](auto *gram) {
          use(RowImage(call, gram, number, args.ranges[n], memory));
        });
      };
      sync_batch();
      batch.compute_tiles(
          args, args.ranges[n].first_tile + own_warp, args.ranges[n].end_tile, scale,
          [&]<bool Diagonal>(Tile<Real> &tile, TileOrigin place) {
            with_image([&](auto image) { image.template place<Diagonal>(call, tile, place); });
          });
      ptx::fence_async_proxy();
      sync_batch();
      with_image([&](auto image) {
        image.write(own_warp * GS_WARP + lane(), args.batch_warps * GS_WARP);
      });
    }
  }
}

template <class Operand>
constexpr auto by_tiles = outer_short<Operand, false>;
template <class Operand>
constexpr auto by_rows = outer_short<Operand, true>;

} // namespace
} // namespace gs

const void *gs_outer_short_kernel(gsyrk_type operand, bool by_rows) {
  return by_rows ? GS_KERNEL_FOR(operand, gs::by_rows) : GS_KERNEL_FOR(operand, gs::by_tiles);
}
