// The tiled kernel's epilogue: turns a tile of raw sums into a tile of G, and writes it and its
// mirror image. Each value is computed once and written twice, so the matrix is exactly symmetric.
//
// The values pass through an image in shared memory, so that stores run along the output's rows and
// fill whole sectors. A sector that is written in two parts is read back from memory first.
#pragma once

#include "kernels/cuda/gram/finish.cuh"
#include "task.cuh"

namespace gs {

// Rounds N neighbouring results to Out and writes them with one store, counting overflows.
template <class Out, class Real, int N>
DEVICE void write_values(const gs_gram_call &call, Out *to, Pack<Real, N> values) {
  Pack<Rounded<Out>, N / 2> pairs;
  Real largest = 0;
#pragma unroll
  for (int i = 0; i < N; i += 2) {
    pairs.at[i / 2] = Rounded<Out>::of(values.at[i], values.at[i + 1], call.p.out_type);
    largest = fmax(largest, fmax(fabs(values.at[i]), fabs(values.at[i + 1])));
  }
  pack_at<Rounded<Out>, N / 2>(to) = pairs;
  if (sizeof(Out) == sizeof(Real) || largest < overflow_threshold<Real>(call.p.out_type)) return;
  int count = 0;
#pragma unroll
  for (Real value : values.at) count += overflows(value, call.p.out_type);
  add_to_counter(&call.findings->overflows, count);
}

template <class Config>
struct Epilogue {
  using Real = typename Config::Real;
  static constexpr int SIDE = Config::SIDE, THREADS = Config::THREADS;
  static constexpr int RUN = WORD_BYTES / sizeof(Real), PADDED = SIDE + GS_IMAGE_PADDING;

  const gs_tiled_args &args;
  const gs_gram_call &call;
  TaskTables<Config> &tables;
  const Task task;
  int side;
  bool is_part, diagonal;
  bool in_tiles;   // the output has the tile layout
  bool packed;     // only the lower triangle is written
  gsyrk_type type; // of what is written
  char *output;    // the first of the task's matrices
  // If is_range, the image is laid out as the output is, and is written as one range. Otherwise its
  // rows are padded, and are written one by one. That is for tiles of a larger matrix, and for
  // sides that are multiples of 16, whose unpadded rows would have bank conflicts.
  bool is_range;
  bool is_aligned; // every row of the output starts at a multiple of RUN values
  int lead;        // values before the image's first, which give it the output's alignment
  Real *image;

  DEVICE Epilogue(const gs_tiled_args &args, TaskTables<Config> &tables, void *memory)
      : args(args), call(args.call), tables(tables), task(tables.task),
        side(Config::INNER ? call.p.length : call.p.dim), is_part(!Config::INNER && task.slot >= 0),
        diagonal(Config::ONE_WARP || task.row == task.column),
        in_tiles(!Config::ONE_WARP && !is_part && args.selection.order),
        packed(is_part || in_tiles || call.p.packed), type(!is_part            ? call.p.out_type
                                                           : sizeof(Real) == 8 ? GSYRK_F64
                                                                               : GSYRK_F32) {
    int shift = type == GSYRK_F64 ? 3 : type == GSYRK_F32 ? 2 : 1;
    output = is_part ? reinterpret_cast<char *>(part_sums())
                     : static_cast<char *>(call.gram) + (task.place * call.matrix_values << shift);
    uint32_t first = reinterpret_cast<uintptr_t>(output) >> shift;
    is_aligned = !packed && (first | side) % RUN == 0;
    is_range =
        (Config::ONE_WARP || args.tiles == 1) && !(is_aligned && side % 16 == 0) && !in_tiles;
    lead = is_range ? first % GS_IMAGE_SLACK : 0;
    image = static_cast<Real *>(memory) + lead;
  }

  // All threads call it, after a barrier. `corner` is the warp's first row (x) and column (y).
  template <class Sums>
  DEVICE void run(Sums &sums, int2 corner) {
    if (!is_part) finish(sums, corner);
    stage(sums, corner);
    Config::sync();
    if (diagonal && !is_part && gs_has_ridge(&call.p)) add_ridge();
    int matrices =
        Config::SHARES_TILE ? gs_min(args.tile_matrices, call.p.batches - task.list.batch) : 1;
    if (in_tiles)
      write_tiles();
    else if (is_range)
      write_range(matrices * index_of(side));
    else
      write_rows(task.row, task.column, Config::ONE_WARP ? matrices * side : task.rows,
                 diagonal ? min(side - task.row, SIDE) : SIDE);
    if (!Config::INNER && diagonal && (call.rhs || is_part)) write_vectors();
    if (diagonal || packed) return;
    Config::sync();
    each_row(sums, corner, [&](int row, TileLine, auto each) {
      each([&](Real value, int column, int skipped) {
        (image + (column * PADDED + row))[skipped * PADDED] = value;
      });
    });
    Config::sync();
    write_rows(task.column, task.row, SIDE, task.rows);
  }

private:
  DEVICE Real *part_sums() const {
    return static_cast<Real *>(args.part_sums) + task.slot * gs_part_values(side);
  }

  // Loops over the lane's values in the lower triangle, in two levels:
  //
  //     each_row(sums, corner, [](int row, TileLine line, auto each) {
  //       each([](Real &value, int column, int skipped) { ... });
  //     });
  //
  // A value's column is column + skipped. `skipped` is a constant, so an address needs no
  // arithmetic for it. Rows and columns count from the tile's corner, or from their own matrix's in
  // a shared tile.
  template <class Sums, class Visit>
  DEVICE void each_row(Sums &sums, int2 corner, Visit visit) const {
#pragma unroll
    for (int i = 0; i < Sums::ROWS / 8; i++) {
      int tile_row = corner.x + 8 * i + lane() / 4;
      TileLine line = TileLine::of<Config>(args, task, tile_row);
      if (!line.is_used) continue;
      int row = tile_row - line.first_line, column = corner.y + lane() % 4 * 2 - line.first_line;
      int last = (diagonal ? row : SIDE) - column;
      visit(row, line, [&](auto use) {
#pragma unroll
        for (int j = 0; j < Sums::COLUMNS / 8; j++) {
          if (j % 4 == 0 && diagonal && corner.y + 8 * j > corner.x + 8 * i) break;
          if (Config::ONE_WARP && j > i) break;
#pragma unroll
          for (int n = 0; n < 2; n++)
            if (8 * j + n <= last && (!Config::SHARES_TILE || 8 * j + n >= -column))
              use(sums.sums[i / 2][j][i % 2 * 2 + n], column + n, 8 * j);
        }
      });
    }
  }

  // Inner form: whether a line of the tile's columns (0) or rows (1) selects a vector.
  DEVICE bool is_present(int panel, int line) const {
    uint32_t at = (Config::ONE_WARP ? 0 : panel * SIDE) + line;
    return has_bit(tables.present[at / GS_WARP], at % GS_WARP);
  }

  // Applies the inner form's padding, the divisor and the base.
  template <class Sums>
  DEVICE void finish(Sums &sums, int2 corner) const {
    const gsyrk_problem &p = call.p;
    bool has_padding, scales = p.divisor;
    if constexpr (Config::SHARES_TILE) {
      has_padding =
          any_lane(TileLine::of<Config>(args, task, lane()).is_used && !is_present(0, lane()));
      scales |= tables.bad != 0;
    } else {
      EntryCount count = tables.count(p, {});
      has_padding = Config::INNER && count.count < side, scales |= count.bad;
    }
    if (has_padding) // 0 times a NaN vector is not 0, and padding is not centred to 0
      each_row(sums, corner, [&](int row, TileLine line, auto each) {
        bool present = is_present(1, line.first_line + row);
        each([&](Real &value, int column, int skipped) {
          if (!present || !is_present(0, line.first_line + column + skipped)) value = 0;
        });
      });
    if (scales)
      each_row(sums, corner, [&](int, TileLine line, auto each) {
        Real scale = scale_of<Real>(call, task.list.batch + line.matrix, tables.count(p, line));
        each([&](Real &value, int, int) { value *= scale; });
      });
    if (!Config::INNER && p.base)
      each_row(sums, corner, [&](int row, TileLine, auto each) {
        const Real *base =
            static_cast<const Real *>(p.base) + ((task.row + row) * side + task.column);
        each(
            [&](Real &value, int column, int skipped) { value += __ldg(base + column + skipped); });
      });
  }

  // Where a row starts in the output's matrix.
  DEVICE int index_of(int row) const { return packed ? row * (row + 1) / 2 : row * side; }
  DEVICE int row_start(int row) const { return is_range ? index_of(row) : row * PADDED; }
  DEVICE Real *matrix_image(TileLine line) const { return image + line.matrix * row_start(side); }

  // Puts the tile into the image. A tile on the diagonal also holds its own mirror image.
  template <class Sums>
  DEVICE void stage(Sums &sums, int2 corner) const {
    int pitch = is_range ? side : PADDED;
    each_row(sums, corner, [&](int row, TileLine line, auto each) {
      Real *matrix = matrix_image(line), *own_row = matrix + row_start(row);
      each([&](Real value, int column, int skipped) { (own_row + column)[skipped] = value; });
      if (diagonal && !packed)
        each([&](Real value, int column, int skipped) {
          (matrix + (column * pitch + row))[skipped * pitch] = value;
        });
    });
  }

  // A thread for each line of the tile.
  DEVICE void add_ridge() const {
    int thread = Config::thread();
    TileLine line = TileLine::of<Config>(args, task, thread);
    bool adds = line.is_used && (!Config::INNER || is_present(0, thread));
    int64_t batch = task.list.batch + line.matrix;
    auto element = [&](int row) -> Real & { return matrix_image(line)[row_start(row) + row]; };
    double trace = 0;
    if (adds && gs_needs_trace(&call.p)) {
      if (!Config::ONE_WARP) trace = stored_trace(call, batch);
#pragma unroll 1
      for (int row = 0; Config::ONE_WARP && row < side; row++) trace += element(row);
    }
    __syncwarp();
    if (adds) element(thread - line.first_line) += ridge_of<Real>(call.p, batch, trace);
    Config::sync();
  }

  DEVICE void write_range(int values) const {
    with_output<Real>(output, type, [&](auto *out) {
#pragma unroll 2
      for (int at = Config::thread() * RUN - lead; at < values; at += THREADS * RUN) {
        if (at >= 0 && at + RUN <= values)
          write_values(call, out + at, pack_at<Real, RUN>(image + at));
      }
      int head = min(-lead & RUN - 1, values), tail = (values - head) % RUN,
          thread = Config::thread();
      int at = thread < head ? thread : values - tail + thread - head;
      if (thread < head + tail) write_value(call, out + at, image[at]);
    });
  }

  // Writes the image's first rows and columns to the matrix, from (row, column) on.
  DEVICE void write_rows(int row, int column, int rows, int columns) const {
    uint32_t thread = Config::thread();
    with_output<Real>(output, type, [&]<class Out>(Out *out) {
      if (Config::ONE_WARP || is_aligned) {
        constexpr int ROW_THREADS = SIDE / RUN, AT_ONCE = THREADS / ROW_THREADS;
        int r = thread / ROW_THREADS, c = thread % ROW_THREADS * RUN;
        Out *to = out + ((row + r) * side + column + c);
        if (c >= columns) return;
#pragma unroll 4
        for (; r < rows; r += AT_ONCE, to += AT_ONCE * side)
          write_values(call, to, pack_at<Real, RUN>(image + r * PADDED + c));
      } else {
#pragma unroll 2
        for (int r = warp(); r < rows; r += Config::WARPS) {
          Out *start = out + (index_of(row + r) + column);
          // Each store of the warp starts at a multiple of 32 values.
          int c = lane() - reinterpret_cast<uintptr_t>(start) / sizeof(Out) % GS_WARP;
          int left = (packed && diagonal ? r + 1 : columns) - c;
          const Real *from = image + (r * PADDED + c);
          Out *to = start + c;
#pragma unroll
          for (int i = 0; i <= SIDE; i += GS_WARP)
            if (i < left && (i > 0 || c >= 0)) write_value(call, to + i, from[i]);
        }
      }
    });
  }

  // Writes the image in the tile layout. A thread keeps its word of a tile, and goes from tile to
  // tile.
  DEVICE void write_tiles() const {
    constexpr int TILE_BYTES = GS_TILE_VALUES * sizeof(Real), TILE_WORDS = TILE_BYTES / WORD_BYTES;
    constexpr int AT_ONCE = (THREADS + TILE_WORDS - 1) / TILE_WORDS;
    int thread = Config::thread(), word = thread % TILE_WORDS;
    int half = word * WORD_BYTES / GS_TILE_HALF_BYTES, r = word / GS_QUAD % GS_TILE;
    int c = word % GS_QUAD * GS_QUAD + half * RUN;
    char *own = output + gs_quad_byte(r, word % GS_QUAD) + half * GS_TILE_HALF_BYTES;
#pragma unroll 1
    for (int top = 0; top < task.rows; top += GS_TILE) {
      int row = top + r, tile_row = (task.row + top) / GS_TILE;
      int last = row >= task.rows ? -1 : diagonal ? row : SIDE; // column that is not 0
      char *to = own + (tile_row * (tile_row + 1) / 2 + task.column / GS_TILE) * TILE_BYTES;
#pragma unroll 2
      for (int n = thread / TILE_WORDS; n * GS_TILE < (diagonal ? top + 1 : SIDE); n += AT_ONCE) {
        int column = n * GS_TILE + c;
        Pack<Real, RUN> values{};
        if (column <= last) values = pack_at<Real, RUN>(image + row * PADDED + column);
#pragma unroll
        for (int i = 1; i < RUN; i++) values.at[i] = column + i <= last ? values.at[i] : 0;
        pack_at<Real, RUN>(to + n * TILE_BYTES) = values;
      }
    }
  }

  // Outer form, on the diagonal: writes b, and what else a part needs.
  DEVICE void write_vectors() const {
    int thread = Config::thread(), line = task.row + thread;
    if (thread >= task.rows) return;
    EntryCount count = tables.count(call.p, {});
    Real rhs = call.rhs ? tables.rhs_sums[thread].at[0] : 0;
    if (!is_part) return write_rhs(call, task.place, line, count.bad ? Real(NAN) : rhs);
    // After its triangle, a part has b, and then the high and the low terms of its mean.
    Real *vectors = part_sums() + gs_triangle(side) + line;
    vectors[0] = rhs;
    if (!Config::AS_STORED && task.running_mean)
      vectors[side] = tables.centers[thread].high, vectors[2 * side] = tables.centers[thread].low;
    if (line == 0)
      args.parts[task.slot] = {task.list.batch, static_cast<int32_t>(count.count), count.bad};
  }
};

} // namespace gs
