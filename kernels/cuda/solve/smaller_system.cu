// A list of n < dim entries with no negative weight, solved through a system of side n. With the
// vectors as the rows of A, W = diag(w / d), and H = B + ridge I,
//
//     (inverse(W) + A inverse(H) A') z = inverse(W) r,    x = inverse(H) A' z.
//
// H is diagonal, since with a base the vectors are taken in the coordinates of its eigenvectors.
// Without one, both sides are multiplied by the ridge instead. This system can lose accuracy where
// G would not, so accept.cu checks every x.
#include "short_list.cuh"
#include "substitute.cuh"

namespace gs {
namespace {

template <class Real, bool IsLarge>
constexpr int REGISTERS = sizeof(Real) == 4 ? (IsLarge ? 168 : 128) : (IsLarge ? 255 : 168);

// 1 / weight, for a vector whose squared norm is `square`. A weight that is too small to change G,
// such as 0, is replaced by one that is just as negligible and has an inverse.
template <class Real>
DEVICE Real inverse_weight(Real weight, Real square, Real ridge) {
  Real negligible = ridge * Real(sizeof(Real) == 4 ? 0x1p-30 : 0x1p-64);
  return weight * square > negligible ? 1 / weight : square > 0 ? square / negligible : 1;
}

template <class Real, bool IsLarge>
struct SmallerSystem {
  const gs_smaller_system_args &args;
  const gs_smaller_round &round;
  const gsyrk_problem &p;
  int width;
  ShortList<Real> list;
  Real *memory; // what follows the list in shared memory

  DEVICE SmallerSystem(const gs_smaller_system_args &args, Real *shared)
      : args(args), round(args.round), p(round.call.p), width(gs_padded_side(p.dim)),
        list(round, shared), memory(shared + gs_list_reals(&round, sizeof(Real))) {}

  // Writes x, or NaN.
  DEVICE void solve(int batch, Real *x) {
    Vectors<Real> vectors = round.basis.source ? Vectors<Real>::padded(round.basis.source, p.dim)
                                               : Vectors<Real>::source(p);
    vectors.center = list.center;
    list.read(round.call, batch, vectors.stride);
    Real ridge = ridge_with_trace<Real>(round.call, batch);
    Real *scales = memory + gs_cholesky_reals(round.entries);
    bool good = !p.base || invert_shifted_base(ridge, scales);
    __syncthreads();
    list.prefetch(vectors);
    if (args.vectors) vectors = transformed(vectors);
    if (p.base) vectors.scales = scales, ridge = 1;

    char *tiles = args.tiles ? static_cast<char *>(args.tiles) +
                                   blockIdx.x * gs_tile_layout_values(round.entries) * sizeof(Real)
                             : reinterpret_cast<char *>(scales + (p.base ? width : 0));
    TileSystem<Real> system(tiles, list.count, memory, round.entries);
    multiply(vectors, system);
    __syncthreads();
    add_weights(system, ridge);
    __syncthreads();
    good = __syncthreads_and(factor_system<IsLarge>(system) && good);
    substitute_back(system);
    list.combine(vectors, system.vector, [&](int column, Quad<Real> sum) {
#pragma unroll
      for (int i = 0; i < GS_QUAD; i++)
        sum.at[i] = !good ? Real(NAN) : p.base ? sum.at[i] * scales[column + i] : sum.at[i];
      write_quad(x + column, sum);
    });
    __syncthreads();
  }

private:
  // Sets the roots of inverse(H). Returns whether H is positive definite beyond rounding.
  DEVICE bool invert_shifted_base(Real ridge, Real *scales) const {
    auto *eigenvalues = static_cast<const Real *>(round.basis.eigenvalues);
    auto *extremes = static_cast<const Real *>(round.basis.extremes);
    for (int column = threadIdx.x; column < width; column += blockDim.x)
      scales[column] = column < p.dim ? rsqrt(eigenvalues[column] + ridge) : 0;
    // jacobi.cu cannot tell the sign of an eigenvalue below 2^-32 of the largest.
    Real largest = fmax(extremes[1], extremes[1] + ridge);
    return extremes[0] + ridge > fmax(pivot_floor(largest), largest * Real(0x1p-30));
  }

  // Without a transformed source, the list's own vectors are transformed, to the same bits.
  DEVICE Vectors<Real> transformed(const Vectors<Real> &vectors) const {
    Real *own = static_cast<Real *>(args.vectors) + int64_t{blockIdx.x} * round.entries * width;
    int across = (width + GS_WARP - 1) / GS_WARP;
#pragma unroll 1
    for (int n = warp(); n / across * GS_WARP < list.count; n += block_warps()) {
      int top = n / across * GS_WARP;
      transform_block(vectors, list.block(top), round.basis.eigenvectors, n % across * GS_WARP,
                      own + top * width);
    }
    __syncthreads();
    for (int row = threadIdx.x; row < list.count; row += blockDim.x) list.offsets[row] = row * width;
    __syncthreads();
    return Vectors<Real>::padded(own, p.dim);
  }

  // Fills the tiles with the vectors' inner products. A warp takes two rows and columns of them.
  DEVICE void multiply(const Vectors<Real> &vectors, const TileSystem<Real> &system) const {
    int blocks = IsLarge ? gs_triangle(system.last() / 2 + 1) : 1;
#pragma unroll 1
    for (int n = warp(); n < blocks; n += block_warps()) {
      int2 at = IsLarge ? triangle_position(n) : int2{};
      VectorBlock rows = list.block(at.x * GS_WARP);
      BlockProduct<Real> product;
      with_reader(vectors, [&](auto reader) {
        if (!IsLarge || at.x == at.y)
          product.square(reader, rows);
        else
          product.multiply(reader, rows, reader, list.block(at.y * GS_WARP));
      });
#pragma unroll
      for (int i = 0; i < 8; i++) {
        int row = 2 * at.x + i / 4, column = 2 * at.y + i / 2 % 2;
        if (column <= row && row <= system.last())
          system.tile(row, column)
              .set_quad(own_row(i % 2), own_quad(), product.tiles[i / 4][i / 2 % 2].rows[i % 2]);
      }
    }
  }

  DEVICE void add_weights(const TileSystem<Real> &system, Real ridge) const {
    Real scale = scale_of<Real>(p, {list.count, false});
    for (int row = threadIdx.x; row < gs_padded_side(list.count); row += blockDim.x) {
      Real diagonal = 1, b = 0;
      if (row < list.count) {
        Real square = system.diagonal(row);
        Real inverse = inverse_weight(list.weights[row] * scale, square, ridge);
        diagonal = square + ridge * inverse, b = list.rhs[row] * inverse;
      }
      system.set_row(row, diagonal, b);
    }
  }
};

template <class Real, bool IsLarge>
__global__ void __maxnreg__((REGISTERS<Real, IsLarge>))
    smaller_system(const __grid_constant__ gs_smaller_system_args args) {
  extern __shared__ uint4 shared[];
  const gs_smaller_round &round = args.round;
  const int32_t *counts = round.orders.counts->of_class;
  int begin = 0;
  for (int n = 0; n < args.smaller_class; n++) begin += counts[n];
  int end = from_lane(min(begin + counts[args.smaller_class], round.first + round.count), 0);
  begin = from_lane(max(begin, round.first), 0);
#pragma unroll 1
  for (int place = begin + blockIdx.x; place < end; place += gridDim.x) {
    SmallerSystem<Real, IsLarge> system(args, reinterpret_cast<Real *>(shared));
    system.solve(round.orders.smaller[place],
                 static_cast<Real *>(round.solutions) + (place - round.first) * system.width);
  }
}

template <class Real, bool IsLarge>
gs_cholesky_kernel instance() {
  return {GS_INSTANCE(smaller_system<Real, IsLarge>), resident_warps(REGISTERS<Real, IsLarge>)};
}

} // namespace
} // namespace gs

gs_cholesky_kernel gs_smaller_system_kernel(gsyrk_type real, int smaller_class) {
  if (real == GSYRK_F64)
    return smaller_class ? gs::instance<double, true>() : gs::instance<double, false>();
  return smaller_class ? gs::instance<float, true>() : gs::instance<float, false>();
}
