// The gradients of a list's entries. A warp multiplies the task's vectors by a tile's columns of H,
// and adds the products to the rows that the entries select.
#include "epilogue.cuh"
#include "products.cuh"

namespace gs {
namespace {

template <class Real, gsyrk_form Form>
DEVICE void run_task(const gs_backward_args &args, int place) {
  __shared__ Dots<Real> of_warps[GS_BACKWARD_WARPS];
  auto task = BackwardTask<Real>::of(args, args.first_task + place);
  if (task.first >= task.list.length) return;
  if (args.factors) {
    const gs_list_factors &list = args.factors[task.list.batch];
    if ((args.spreads_mean ? list.per_weight : list.scale) == 0) return;
  }
  int64_t row = task.row_at(task.first + lane());
  uint32_t selecting = lanes_where(row >= 0);
  if (!selecting) return;
  int64_t some_row = from_lane(row, __ffs(selecting) - 1);
  Entry entry{row < 0 ? some_row : row, row >= 0};
  if (args.entry_rows && warp() == 0) {
    args.entry_rows[place * GS_WARP_TILE + lane()] = row;
    args.task_rows[place] = task.list.batch;
  }

  bool needs_dots = args.wanted.weights || args.wanted.rhs;
  Dots<Real> *dots = needs_dots ? of_warps + warp() : nullptr;
  if (dots) dots->with_product[lane()] = dots->with_vector[lane()] = 0;
  __syncwarp();
  int dimension_tiles = gs_tiles_of(&args.source);
  int tiles = dimension_tiles + gs_tiles_of(&args.response);
#pragma unroll 1
  for (int tile = warp(); tile < tiles; tile += blockDim.x / GS_WARP) {
    bool is_responses = Form == GSYRK_OUTER && tile >= dimension_tiles;
    int first = (is_responses ? tile - dimension_tiles : tile) * GS_WARP_TILE;
    QuadSums<Real> sums;
    if (task.has_matrix() && !is_responses)
      Form == GSYRK_OUTER ? add_outer(sums, task, entry, first)
                          : add_inner(sums, task, entry, first);
    if (Form == GSYRK_OUTER && args.response.values) add_db(sums, task, entry, is_responses, first);
    finish_tile(sums, task, place, entry, is_responses, first, dots);
  }
  if (!dots) return;
  __syncthreads();
  if (warp() == 0 && entry.selects) finish_entry(task, of_warps);
  __syncthreads();
}

template <class Real, gsyrk_form Form>
__global__ void __launch_bounds__(GS_BACKWARD_WARPS *GS_WARP, sizeof(Real) == 4 ? 2 : 1)
    entries(const __grid_constant__ gs_backward_args args) {
  int64_t places = gs_min(args.tasks, BackwardTask<Real>::count(args.call.p) - args.first_task);
#pragma unroll 1
  for (int place = blockIdx.x; place < places; place += gridDim.x)
    run_task<Real, Form>(args, place);
}

template <class Real>
const void *kernel_for(gsyrk_form form) {
  return form == GSYRK_OUTER ? GS_INSTANCE(entries<Real, GSYRK_OUTER>)
                             : GS_INSTANCE(entries<Real, GSYRK_INNER>);
}

} // namespace
} // namespace gs

const void *gs_backward_kernel(gsyrk_type real, gsyrk_form form) {
  return real == GSYRK_F64 ? gs::kernel_for<double>(form) : gs::kernel_for<float>(form);
}
