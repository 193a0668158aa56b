// The outer form on the tensor cores. A list streams through shared memory in chunks of GS_TILE
// entries; a long one is first summed in parts, by a launch of its own.
#include "store.cuh"
#include "team.cuh"

namespace gs {
namespace {

// Everything that one warp sums over a list, or over a part of it.
template <class Real>
struct Sums {
  RunningTile<Real> matrix;
  Real rhs_total = 0, rhs_rest = 0; // of column `lane` of the warp's block
  Tally tally;                      // the lane's own

  DEVICE void add_rhs(Real sum) { fold(rhs_total, rhs_rest += sum); }
};

// What a lane keeps of its entry while the vector is on its way.
template <class Real>
struct Pending {
  bool present;
  Real weight, rhs;
};

template <class Operand>
struct OuterWarp {
  using Real = RealOf<Operand>;
  using Gathered = Block<Operand, false>;

  const gs_tiles_args &args;
  const Team &team;
  const List &list;
  Sums<Real> &sums;

  // Every dimension is gathered by exactly one diagonal tile's warp.
  DEVICE bool sums_rhs() const { return args.call.rhs && team.row == team.column; }

  DEVICE Gathered own_block(uint32_t chunk) const {
    return team.block<Gathered>(args, chunk % GS_STAGES, team.member);
  }

  DEVICE Pending<Real> request(uint32_t chunk, int64_t position, int64_t stored) const {
    const gsyrk_problem &p = args.call.p;
    int64_t entry = list.judge(args.call, position, stored);
    sums.tally.note(entry);
    if (team.gathers) own_block(chunk).gather(p, args.copy_bytes, entry, team.gathered_line);
    return {entry >= 0, sizeof(Operand) > 2 ? list.weight<Real>(p, position) : 1,
            sums_rhs() ? list.rhs<Real>(p, position) : 0};
  }

  DEVICE void consume(uint32_t chunk, int terms, Pending<Real> pending) const {
    const gs_gram_call &call = args.call;
    Real weight = pending.present ? pending.weight : 0;
    bool centers = sizeof(Operand) > 2 && call.p.centering && team.gathers;
    auto center = centers ? centered_by<Real>(call, list, team.gathered_line) : Center<Real>{};

    ptx::await_copies<GS_STAGES - 1>();
    __syncwarp();
    if constexpr (sizeof(Operand) > 2)
      if (centers)
        own_block(chunk).center(call, list, team.row == 0, center, pending.present, weight);
    if (sums_rhs()) sums.add_rhs(own_block(chunk).weighted_sum(pending.present ? pending.rhs : 0));
    team.sync();
    team.multiply<Operand, false>(args, sums.matrix, chunk, terms, weight);
    team.sync();
  }

  // While one chunk is multiplied, the next one's vectors and the third one's indices are in
  // flight.
  DEVICE void sum_entries(int64_t first, int count) const {
    static_assert(GS_STAGES == 2, "one chunk is pending while another is requested");
    int chunks = (count + GS_TILE - 1) / GS_TILE;
    int64_t position = first + lane();
    int64_t stored = list.stored_index(args.call.p, position);
    Pending<Real> pending{};
#pragma unroll 1
    for (int chunk = 0; chunk <= chunks; chunk++) {
      Pending<Real> next{};
      if (chunk < chunks) next = request(chunk, position, stored);
      ptx::commit_copies();
      position += GS_TILE;
      if (chunk + 1 < chunks) stored = list.stored_index(args.call.p, position);
      if (chunk > 0) consume(chunk - 1, count - (chunk - 1) * GS_TILE, pending);
      pending = next;
    }
  }
};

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
    count() = sums.tally.bad ? -1 : sums.tally.count;
  }

  DEVICE void add_to(Sums<Real> &sums) const {
    sums.matrix.tile.add_from(values);
    sums.matrix.fold();
    sums.add_rhs(rhs());
    sums.tally.count += static_cast<int>(count());
    sums.tally.bad |= count() < 0;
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
  Team team(args);
  if (!team.gathers && !team.multiplies) return;

  int64_t first = 0;
  List list = args.sums_parts ? list_in_slot(args, team.owner, first) : List::of(call, team.owner);
  bool in_parts = list.length > args.part_length;
  if (list.length < args.shortest) return;
  if (args.sums_parts &&
      !(in_parts && first < list.length && slot_of(args, list, first) == team.owner))
    return;

  Sums<Real> sums{{{}, team.own_tile(args)}};
  sums.tally.bad = list.bad;
  OuterWarp<Operand> outer{args, team, list, sums};
  if (args.sums_parts || !in_parts)
    outer.sum_entries(first, gs_min(list.length - first, args.part_length));
  else if (team.multiplies)
    for (int64_t at = 0; at < list.length; at += args.part_length)
      PartRecord<Real>(args, team, slot_of(args, list, at)).add_to(sums);
  if (!team.multiplies) return;
  sums.matrix.settle();
  if (args.sums_parts) return PartRecord<Real>(args, team, team.owner).save(sums);

  Tally tally = sums.tally.of_lanes(call.p);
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
