// A task of the tiled kernel, and the tables that its threads keep in shared memory.
#pragma once

#include "kernels/cuda/common/panel_copy.cuh"
#include "kernels/cuda/gram/center.cuh"

namespace gs {

// What is fixed in one instance of the tiled kernel. A line is a row or column of the matrix: a
// dimension in the outer form, and an entry in the inner form. The terms of the sums are the other
// of the two, and pass through shared memory in chunks.
template <class Value_, bool Inner, int Side, int Warps, bool AsStored = false>
struct TiledConfig {
  using Value = Value_; // as it lies in shared memory
  using Real = RealOf<Value>;
  static constexpr bool INNER = Inner;
  static constexpr bool AS_STORED = AsStored; // there are no weights and no centre
  static constexpr int SIDE = Side, WARPS = Warps, THREADS = Warps * GS_WARP;
  static constexpr bool ONE_WARP = Warps == 1;           // its tile is always the whole matrix
  static constexpr bool SHARES_TILE = ONE_WARP && Inner; // among several small matrices
  static constexpr int PANELS = ONE_WARP ? 1 : 2;        // the tile's columns, then its rows
  static constexpr int CHUNK_TERMS =
      AsStored && (Inner || !ONE_WARP) ? 64 : LineValues<Real>::STEP_TERMS;
  using Gathered = Panel<Value, !Inner, Side, CHUNK_TERMS>;
  // The outer form reads its list this many entries at a time, which is as far as copies run ahead.
  static constexpr int READ_ENTRIES = GS_MOST_STAGES * CHUNK_TERMS;

  static DEVICE int thread() { return ptx::reread_thread_index() % THREADS; }

  // A barrier for the task's threads.
  static DEVICE void sync() { ONE_WARP ? __syncwarp() : __syncthreads(); }
};

// A long list is summed in parts, each into its own slot of scratch memory. The call's entries are
// cut into windows of one part's length, and each window has two slots. The odd one is for the
// first part of a list that starts in the window. The even one is for a later part of a list that
// started earlier.
//
// This is the slot of the part that starts at position `first` of its list.
DEVICE int64_t slot_of(const gs_tiled_args &args, const List &list, int64_t first) {
  return (list.begin + first) / args.part_length * 2 + (first == 0);
}

// One tile of one matrix, or of one part of its sum.
struct Task {
  List list;         // where matrices share the tile: of the first one
  int64_t first;     // term
  int64_t terms;     // from there on
  int slot;          // of the part; -1 for a whole list
  uint32_t place;    // of a whole list's results in the output
  int row, column;   // where the tile starts in the matrix
  int rows;          // of the tile that lie within the matrix, or the matrices
  bool running_mean; // the mean is taken with the products, and is not in call.means

  // Finds task `number` of the launch. Returns false if it has nothing to do.
  template <class Config>
  DEVICE bool find(const gs_tiled_args &args, uint32_t number) {
    const gs_gram_call &call = args.call;
    uint32_t owner = number;
    row = column = 0, first = 0, slot = -1;
    if (!Config::ONE_WARP && args.tiles > 1) {
      owner = number / args.tiles;
      int2 tile = triangle_position(number - owner * args.tiles);
      row = tile.x * Config::SIDE, column = tile.y * Config::SIDE;
    }
    rows = min(static_cast<int>(Config::INNER ? call.p.length : call.p.dim) - row, Config::SIDE);
    if constexpr (Config::SHARES_TILE) {
      list.batch = place = owner * args.tile_matrices;
      terms = call.p.dim, rows = Config::SIDE;
      return true;
    } else if (!Config::INNER && owner < args.slots) {
      bool found = find_part(args, owner);
      running_mean = list.length <= args.longest_running_mean;
      if (!found && Config::thread() == 0) args.parts[owner].batch = -1;
      return found;
    } else {
      const gs_batch_selection &selection = args.selection;
      place = owner - args.slots;
      int batch =
          !Config::ONE_WARP && selection.order ? selection.order[selection.first + place] : place;
      if (batch < 0) return false;
      list = List::of(call, batch);
      terms = Config::INNER ? call.p.dim : list.length;
      running_mean = !Config::INNER && terms <= args.longest_running_mean;
      return Config::INNER || (terms >= args.shortest && terms <= args.part_length);
    }
  }

private:
  // Only one list can have a part in a slot: for an even slot the list that holds the window's
  // first entry, and for an odd slot the list that holds its last.
  DEVICE bool find_part(const gs_tiled_args &args, uint32_t wanted_slot) {
    const gsyrk_problem &p = args.call.p;
    int64_t window = wanted_slot / 2 * args.part_length;
    if (p.offsets && (window >= p.offsets[p.batches] || window + args.part_length <= p.offsets[0]))
      return false; // the call is a slice of a larger problem
    int64_t inside = wanted_slot % 2 ? window + args.part_length - 1 : window;
    list = List::of(args.call, last_batch_up_to(p.batches, inside, [&](int64_t batch) {
                      return p.offsets ? p.offsets[batch] : batch * p.length;
                    }));
    first = gs_round_up(gs_max(window - list.begin, 0), args.part_length);
    terms = gs_min(list.length - first, args.part_length);
    slot = wanted_slot;
    return list.length > args.part_length && terms > 0 && slot_of(args, list, first) == slot &&
           gs_output_place(&args.selection, list.batch) >= 0;
  }
};

// Where a line of a tile belongs, when the tile may hold several matrices. Small ones lie within a
// half of the tile, so that only the two squares on its diagonal need to be multiplied.
struct TileLine {
  int matrix;     // among those of the tile
  int first_line; // of that matrix, in the tile
  bool is_used;

  template <class Config>
  static DEVICE TileLine of(const gs_tiled_args &args, const Task &task, int line) {
    if constexpr (!Config::SHARES_TILE) return {0, 0, line < task.rows};
    const gsyrk_problem &p = args.call.p;
    if (args.tile_matrices == 1) return {0, 0, line < static_cast<int>(p.length)};
    int per_half = args.tile_matrices / 2;
    int half = line / GS_HALF_TILE, place = quotient(line % GS_HALF_TILE, args.matrix_lines);
    int matrix = half * per_half + place,
        first = half * GS_HALF_TILE + place * args.matrix_lines.divisor;
    return {matrix, first,
            place < per_half && line - first < static_cast<int>(p.length) &&
                task.list.batch + matrix < p.batches};
  }
};

// What a task's threads share besides the gathered vectors. Keeping it here leaves their registers
// to the accumulators.
template <class Config>
struct TaskTables {
  using Real = typename Config::Real;
  static constexpr bool INNER = Config::INNER, WEIGHTS = !INNER && !Config::AS_STORED;
  static constexpr bool ROOTS = WEIGHTS && !Config::ONE_WARP && sizeof(Real) == 4;
  static constexpr int LINES = Config::PANELS * Config::SIDE;
  // The inner form has an entry for each line. The outer form has a ring buffer of two reads.
  static constexpr int ENTRIES = INNER ? LINES : 2 * Config::READ_ENTRIES;
  static constexpr int CENTER_SETS = Config::SHARES_TILE ? Config::SIDE / GS_LEAST_MATRIX_LINES : 2;

  // These are 0 for padding. With ROOTS, a weight is kept as the square root of its magnitude, with
  // its sign: see split.cu.
  alignas(16) Real weights[WEIGHTS ? ENTRIES : 1];
  alignas(16) Real rhs[INNER ? 1 : ENTRIES];
  // The outer form has a centre for each line, and the inner form for each term of a chunk: of each
  // matrix that shares the tile, or else of two chunks in turn.
  alignas(16) Center<Real> centers[Config::AS_STORED ? 1
                                   : INNER           ? CENTER_SETS * Config::CHUNK_TERMS
                                                     : LINES];
  Pack<Real, 2> rhs_sums[INNER ? 1 : Config::SIDE]; // a total, and its rounding error
  alignas(32) int64_t offsets[ENTRIES];             // of the vectors, in bytes, or ZERO_ROW
  uint32_t present[ENTRIES / GS_WARP];              // masks of the entries that select a vector
  uint32_t bad;                                     // in a shared tile, a mask of the bad entries
  LaneCount counts[Config::WARPS];                  // what each warp has seen of the list
  // Each warp's updates of the running mean, one for each chunk of the latest read of the list.
  struct {
    MeanUpdate<Real> of_step[GS_MOST_STAGES];
    int seen; // entries that the mean covers after the last of them
  } updates[WEIGHTS ? Config::WARPS : 1];
  bool nears_end[2]; // for each read: a vector is too near the source's end to copy whole words
  Task task;

  // Which of the two reads in the ring buffer holds a term.
  static DEVICE int read_of(uint32_t term) { return INNER ? 0 : term / Config::READ_ENTRIES % 2; }

  // Fills the tables for a new task. A barrier must follow.
  DEVICE void start(const gs_tiled_args &args, const Task &own) {
    const gs_gram_call &call = args.call;
    static_assert(Config::THREADS == LINES);
    int thread = Config::thread();
    if (thread == 0) task = own, nears_end[0] = nears_end[1] = false;
    // Any thread may set nears_end below.
    if (sizeof(typename Config::Value) == 2 && args.copy.bytes == 2) Config::sync();
    if constexpr (Config::SHARES_TILE) {
      read_shared_lines(args, own);
    } else if constexpr (INNER) {
      read_lines(args, own);
    } else {
      read_entries(args, own, 0);
      if (call.rhs && thread < Config::SIDE) rhs_sums[thread] = {};
      if (!Config::AS_STORED && call.p.centering) {
        int line = (thread < Config::SIDE ? own.column : own.row - Config::SIDE) + thread;
        centers[thread] =
            own.running_mean ? Center<Real>{} : Center<Real>::stored(call, own.list.batch, line);
      }
    }
  }

  // Outer form: reads READ_ENTRIES entries, from the task's term `first` on, into the ring buffer.
  DEVICE void read_entries(const gs_tiled_args &args, const Task &own, int first) {
    constexpr int EACH = (Config::READ_ENTRIES - 1) / Config::THREADS + 1;
    const gs_gram_call &call = args.call;
    const gsyrk_problem &p = call.p;
    int thread = Config::thread(), left = own.terms - first;
    if (thread >= Config::READ_ENTRIES) {
      if (first == 0 && lane() == 0) counts[thread / GS_WARP] = {};
      return;
    }
    const List list = own.list;
    int64_t position = own.first + first + thread, stored[EACH];
    // The next read is this task's own, or else the first of a later task.
    list.prefetch<Real>(p, own.first + EACH * thread +
                               (left > Config::READ_ENTRIES ? first + Config::READ_ENTRIES
                                                            : args.prefetch_entries));
    Real own_weights[EACH], factors[EACH];
    if (WEIGHTS && p.weights)
      for (int i = 0; i < EACH; i++)
        own_weights[i] = list.weight<Real>(p, position + i * Config::THREADS);
    if (call.rhs)
      for (int i = 0; i < EACH; i++) factors[i] = list.rhs<Real>(p, position + i * Config::THREADS);
    list.stored_indices(p, position, Config::THREADS, stored);
    LaneCount seen = first ? counts[thread / GS_WARP] : list.empty_count();
#pragma unroll
    for (int i = 0; i < EACH && (i == 0 || i * Config::THREADS < left); i++) {
      int64_t entry = list.entry_of(call, position + i * Config::THREADS, stored[i]);
      int at = first % ENTRIES + thread + i * Config::THREADS;
      seen.add(__popc(keep(args, at, entry)), any_lane(entry == OUT_OF_RANGE));
      if (WEIGHTS && p.weights) keep_weight(at, entry < 0 ? 0 : own_weights[i]);
      if (call.rhs) rhs[at] = entry < 0 ? 0 : factors[i];
    }
    __syncwarp();
    if (lane() == 0) counts[thread / GS_WARP] = seen;
  }

  // Of the list that a line belongs to, or of the task's part of it.
  DEVICE EntryCount count(const gsyrk_problem &p, TileLine line) const {
    if constexpr (Config::SHARES_TILE) {
      uint32_t own = __funnelshift_lc(ALL_LANES, 0, p.length) << line.first_line;
      return {__popc(present[0] & own), (bad & own) != 0};
    }
    LaneCount all;
#pragma unroll
    for (LaneCount one : counts) all.add(one.count(), one.bad());
    return {all.count(), all.bad()};
  }

private:
  // Returns the mask of the warp's entries that select a vector.
  DEVICE uint32_t keep(const gs_tiled_args &args, int at, int64_t entry) {
    int bytes = sizeof(Real) == 8 ? args.copy.value_bytes : sizeof(typename Config::Value);
    offsets[at] = entry < 0 ? ZERO_ROW : entry * bytes;
    if (sizeof(typename Config::Value) == 2 && args.copy.bytes == 2 && entry >= 0 &&
        entry * bytes > args.copy.last_safe_row)
      nears_end[read_of(at)] = true;
    uint32_t mask = lanes_where(entry >= 0);
    if (lane() == 0) present[at / GS_WARP] = mask;
    return mask;
  }

  DEVICE void keep_weight(int at, Real weight) {
    if constexpr (ROOTS) weight = copysignf(ptx::approximate_sqrt(fabsf(weight)), weight);
    weights[at] = weight;
  }

  // Inner form: reads the entries of the tile's lines, and counts the whole list.
  DEVICE void read_lines(const gs_tiled_args &args, const Task &own) {
    const gs_gram_call &call = args.call;
    const List &list = own.list;
    int thread = Config::thread(), length = list.length;
    int line = (thread < Config::SIDE ? own.column : own.row - Config::SIDE) + thread;
    if (own.row == own.column) list.prefetch<Real>(call.p, args.prefetch_entries + line);
    int64_t entry = list.entry(call, line);
    keep(args, thread, entry);
    LaneCount seen = list.empty_count();
    if (length <= Config::SIDE && own.row == 0) { // this tile's columns are the whole list
      if (thread < Config::SIDE) seen.note(entry);
    } else {
      constexpr int IN_FLIGHT = 4;
#pragma unroll 1
      for (int first = thread; first < length; first += IN_FLIGHT * Config::THREADS) {
        int64_t stored[IN_FLIGHT];
        list.stored_indices(call.p, first, Config::THREADS, stored);
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
          seen.note(list.entry_of(call, first + i * Config::THREADS, stored[i]));
      }
    }
    LaneCount total;
    total.add(__reduce_add_sync(ALL_LANES, seen.count()), any_lane(seen.bad()));
    if (lane() == 0) counts[thread / GS_WARP] = total;
  }

  // Inner form, one warp: each lane reads the entry of its line, from whichever list that belongs
  // to.
  DEVICE void read_shared_lines(const gs_tiled_args &args, const Task &own) {
    TileLine line = TileLine::of<Config>(args, own, lane());
    int64_t entry = PADDING;
    if (line.is_used) {
      List list = List::of(args.call, own.list.batch + line.matrix);
      list.prefetch<Real>(args.call.p, args.prefetch_entries + lane() - line.first_line);
      entry = list.bad ? OUT_OF_RANGE : list.entry(args.call, lane() - line.first_line);
    }
    keep(args, lane(), entry);
    uint32_t mask = lanes_where(entry == OUT_OF_RANGE);
    if (lane() == 0) bad = mask;
  }
};

} // namespace gs
