// Checks the solutions of smaller systems that other kernels have found: the outer form's with a
// base, once they are back in the source's coordinates, and the inner form's.
#include "residual.cuh"

namespace gs {
namespace {

template <class Real, bool Inner>
DEVICE void check_batch(const gs_accept_args &args, int batch, int place) {
  extern __shared__ uint4 shared[];
  const gs_smaller_round &round = args.round;
  ShortList<Real> list(round, shared);
  auto vectors = Vectors<Real>::source(round.call.p);
  int64_t start = int64_t{place} * (Inner ? vectors.dim : list.width);
  for (int column = threadIdx.x; column < list.width; column += blockDim.x)
    list.solution()[column] =
        column < vectors.dim ? static_cast<const Real *>(round.solutions)[start + column] : 0;
  list.read(round.call, batch, vectors);
  __syncthreads();

  ResidualCheck<Real, Inner> check(round, list, batch, ridge_with_trace<Real>(round.call, batch));
  bool passed;
  with_reader(vectors, [&]<class Reader>(Reader reader) {
    Real *first = list.spare_vector();
    int64_t offset = list.offsets[0];
    for (int column = threadIdx.x * GS_QUAD; column < list.width; column += blockDim.x * GS_QUAD)
      write_quad(first + column, reader.convert(reader.load(offset, column), offset, column));
    __syncthreads();
    passed = check.template passes<false>(
        GatheredRows<Reader>{reader, list.offsets},
        Inner ? nullptr : static_cast<const Real *>(args.base_products) + start);
  });
  check.conclude(!list.bad && (passed || list.present == 0));
}

template <class Real, bool Inner>
__global__ void __launch_bounds__(GS_ACCEPT_WARPS *GS_WARP, sizeof(Real) == 4 ? 4 : 2)
    accept(const __grid_constant__ gs_accept_args args) {
  const gs_smaller_round &round = args.round;
#pragma unroll 1
  for (int place = blockIdx.x; place < round.count; place += gridDim.x) {
    int batch = Inner ? round.first + place : round.orders.smaller[round.first + place];
    if (any_lane(batch < 0)) return;
    check_batch<Real, Inner>(args, batch, place);
  }
}

template <class Real>
constexpr auto accept_outer = accept<Real, false>;
template <class Real>
constexpr auto accept_inner = accept<Real, true>;

} // namespace
} // namespace gs

const void *gs_accept_kernel(gsyrk_type real, gsyrk_form form) {
  return form == GSYRK_INNER ? GS_KERNEL_FOR_REAL(real, gs::accept_inner)
                             : GS_KERNEL_FOR_REAL(real, gs::accept_outer);
}
