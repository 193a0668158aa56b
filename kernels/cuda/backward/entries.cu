// The gradients of a list's entries. A warp multiplies the task's vectors by a tile's columns of H,
// and adds the products to the rows that the entries select.
#include "epilogue.cuh"
#include "products.cuh"

namespace gs {
namespace {

// Finds the lane's entry in each chunk. Returns false if the task has nothing to do.
template <class Real, int Chunks>
DEVICE bool find_entries(const BackwardTask<Real> &task, int place, Entry (&entries)[Chunks]) {
  const gs_backward_args &args = task.args;
  if (task.first >= task.list.length) return false;
  if (args.factors) {
    const gs_list_factors &list = args.factors[task.list.batch];
    if ((args.spreads_mean ? list.per_weight : list.scale) == 0) return false;
  }
  int64_t some_row = -1;
#pragma unroll
  for (int c = 0; c < Chunks; c++) {
    int64_t row = task.row_at(task.chunk(c).first + lane());
    entries[c] = {row, row >= 0};
    some_row = max(some_row, row);
    if (!args.entry_rows || warp() != 0) continue;
    args.entry_rows[(place * Chunks + c) * GS_WARP_TILE + lane()] = row;
    args.chunk_rows[place * Chunks + c] = task.list.batch;
  }
  uint32_t selecting = lanes_where(some_row >= 0);
  some_row = from_lane(some_row, __ffs(selecting) - 1);
  for (Entry &entry : entries) entry.row = entry.selects ? entry.row : some_row;
  return selecting;
}

template <class Real, gsyrk_form Form, int Chunks>
DEVICE void run_task(const gs_backward_args &args, int place) {
  auto task = BackwardTask<Real>::template of<Chunks>(args, args.first_task + place);
  Entry entries[Chunks];
  if (!find_entries(task, place, entries)) return;

  __shared__ Dots<Real> dots[Chunks][GS_BACKWARD_WARPS];
  bool needs_dots = args.wanted.weights || args.wanted.rhs;
  if (needs_dots)
    for (auto &of_warps : dots)
      of_warps[warp()].with_product[lane()] = of_warps[warp()].with_vector[lane()] = 0;
  __syncwarp();
  int dimension_tiles = gs_tiles_of(&args.source);
  int tiles = dimension_tiles + gs_tiles_of(&args.response);
#pragma unroll 1
  for (int tile = warp(); tile < tiles; tile += blockDim.x / GS_WARP) {
    bool is_responses = Form == GSYRK_OUTER && tile >= dimension_tiles;
    int first = (is_responses ? tile - dimension_tiles : tile) * GS_WARP_TILE;
    QuadSums<Real> sums[Chunks];
    if (task.has_matrix() && !is_responses)
      Form == GSYRK_OUTER ? add_outer(sums, task, entries, first)
                          : add_inner(sums[0], task, entries[0], first);
    Entry entry = entries[0];
#pragma unroll 1
    for (int c = 0; c < Chunks; c++, sums[0] = sums[Chunks - 1], entry = entries[Chunks - 1]) {
      if (Form == GSYRK_OUTER && args.response.values)
        add_db(sums[0], task, entry, is_responses, first);
      finish_tile(sums[0], task.chunk(c), place * Chunks + c, entry, is_responses, first,
                  needs_dots ? &dots[c][warp()] : nullptr);
    }
  }
  if (!needs_dots) return;
  __syncthreads();
#pragma unroll
  for (int c = 0; c < Chunks; c++)
    if (warp() == 0 && entries[c].selects) finish_entry(task.chunk(c), dots[c]);
  __syncthreads();
}

template <class Real, gsyrk_form Form, int Chunks>
__global__ void __launch_bounds__(GS_BACKWARD_WARPS *GS_WARP, sizeof(Real) * Chunks == 4 ? 2 : 1)
    entries(const __grid_constant__ gs_backward_args args) {
  static_assert(Chunks == 1 || (Chunks == 2 && Form == GSYRK_OUTER));
  int64_t all = BackwardTask<Real>::template count<Chunks>(args.call.p);
  int places = gs_max(gs_min(args.tasks, all - args.first_task), 0);
#pragma unroll 1
  for (int place = blockIdx.x; place < places; place += gridDim.x)
    run_task<Real, Form, Chunks>(args, place);
}

template <class Real>
const void *kernel_for(gsyrk_form form) {
  return form == GSYRK_OUTER ? GS_INSTANCE(entries<Real, GSYRK_OUTER, 1>)
                             : GS_INSTANCE(entries<Real, GSYRK_INNER, 1>);
}

} // namespace
} // namespace gs

const void *gs_backward_kernel(gsyrk_type real, gsyrk_form form, int chunks) {
  if (chunks == 2) return GS_INSTANCE(gs::entries<float, GSYRK_OUTER, 2>);
  return real == GSYRK_F64 ? gs::kernel_for<double>(form) : gs::kernel_for<float>(form);
}
