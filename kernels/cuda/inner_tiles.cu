// The inner form on the tensor cores.
#include "inner_sums.cuh"
#include "store.cuh"

namespace gs {
namespace {

template <class Operand>
__global__ void __launch_bounds__(GS_CTA_WARPS *GS_WARP, TILES_PER_SM<Operand>)
    inner_tiles(const __grid_constant__ gs_tiles_args args) {
  const gs_gram_call &call = args.call;
  Team team = Team::of_square(args);
  if (!team.gathers && !team.multiplies) return;

  List list = List::of(call, team.owner);
  RunningTile<RealOf<Operand>> sum{{}, team.own_tile(args)};
  sum_dimensions<Operand>(args, team, list, list.entry(call, team.gathered_line + lane()), sum);
  if (!team.multiplies) return;
  sum.settle();

  Place place{list.batch, team.row, team.column};
  finish_tile(call, sum.tile, place, scale_of<RealOf<Operand>>(call.p, list.tally(call)),
              list.present(call, team.row), list.present(call, team.column));
  __syncwarp();
  store_tile(call, sum.tile, place, team.own_tile(args));
}

} // namespace
} // namespace gs

const void *gs_inner_tiles_kernel(gsyrk_type operand) {
  return GS_KERNEL_FOR(operand, gs::inner_tiles);
}
