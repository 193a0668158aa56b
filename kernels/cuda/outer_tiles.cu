// The outer form of any list, on the tensor cores. A long one is first summed in parts, by a launch
// of its own.
#include "outer_sums.cuh"
#include "store.cuh"

namespace gs {
namespace {

// The sums of one part, as they wait in global memory.
template <class Real>
struct PartRecord {
  Real *values;

  DEVICE PartRecord(const gs_tiles_args &args, const Team &team, int64_t slot) {
    int64_t square = slot * args.squares + (team.number - team.owner * args.squares);
    values =
        static_cast<Real *>(args.parts) + (square * args.team_warps + team.member) * GS_PART_VALUES;
  }

  DEVICE Real &rhs() const { return values[GS_TILE * GS_TILE + lane()]; }
  DEVICE Real &count() const { return values[GS_TILE * GS_TILE + GS_WARP + lane()]; }

  DEVICE void save(Sums<Real> &sums) const {
    sums.matrix.tile.move_to(values);
    rhs() = sums.rhs_total;
    count() = sums.tally.bad() ? Real(-1) : sums.tally.count();
  }

  DEVICE void add_to(Sums<Real> &sums) const {
    sums.matrix.tile.add_from(values);
    sums.matrix.fold();
    sums.add_rhs(rhs());
    sums.tally.add(max(count(), Real(0)), count() < 0);
  }
};

// The slot of the part that starts at `first` in its list. See gs_part_slots.
DEVICE int64_t slot_of(const gs_tiles_args &args, const List &list, int64_t first) {
  return (list.begin + first) / args.part_length * 2 + (first == 0);
}

// The one list that can have a part in a slot, and where in the list that part would start.
DEVICE List list_in_slot(const gs_tiles_args &args, int64_t slot, int64_t &first) {
  const gsyrk_problem &p = args.call.p;
  int64_t window = slot / 2 * args.part_length;
  int64_t inside = slot % 2 ? window + args.part_length - 1 : window;
  List list = List::of(args.call, last_batch_up_to(p.batches, inside, [&](int64_t batch) {
                         return p.offsets ? p.offsets[batch] : batch * p.length;
                       }));
  first = gs_round_up(gs_max(window - list.begin, 0), args.part_length);
  return list;
}

template <class Operand>
__global__ void __launch_bounds__(GS_CTA_WARPS *GS_WARP, TILES_PER_SM<Operand>)
    outer_tiles(const __grid_constant__ gs_tiles_args args) {
  using Real = RealOf<Operand>;
  const gs_gram_call &call = args.call;
  Team team = Team::of_square(args);
  if (!team.gathers && !team.multiplies) return;

  int64_t first = 0;
  List list = args.sums_parts ? list_in_slot(args, team.owner, first) : List::of(call, team.owner);
  bool in_parts = list.length > args.part_length;
  if (list.length < args.shortest) return;
  if (args.sums_parts &&
      !(in_parts && first < list.length && slot_of(args, list, first) == team.owner))
    return;

  Sums<Real> sums{{{}, team.own_tile(args)}};
  sums.tally = list.blank_tally();
  OuterWarp<Operand> outer{args, team, list, sums};
  if (args.sums_parts || !in_parts)
    outer.sum_entries(first, gs_min(list.length - first, args.part_length));
  else if (team.multiplies)
    for (int64_t at = 0; at < list.length; at += args.part_length)
      PartRecord<Real>(args, team, slot_of(args, list, at)).add_to(sums);
  if (!team.multiplies) return;
  sums.matrix.settle();
  if (args.sums_parts) return PartRecord<Real>(args, team, team.owner).save(sums);

  Tally tally = sums.tally.of_lanes(call.p.divisor);
  if (outer.sums_rhs())
    write_rhs(call, list.batch, team.row + lane(), tally.bad ? Real(NAN) : sums.rhs_total);
  Place place{list.batch, team.row, team.column};
  finish_tile(call, sums.matrix.tile, place, scale_of<Real>(call.p, tally));
  __syncwarp();
  store_tile(call, sums.matrix.tile, place, team.own_tile(args));
}

} // namespace
} // namespace gs

const void *gs_outer_tiles_kernel(gsyrk_type operand) {
  return GS_KERNEL_FOR(operand, gs::outer_tiles);
}
