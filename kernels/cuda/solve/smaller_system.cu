// A list of n < dim entries with no negative weight, solved through a system of side n. With the
// vectors as the rows of A, W = diag(w / d), and H = B + ridge I,
//
//     (inverse(W) + A inverse(H) A') z = inverse(W) r,    x = inverse(H) A' z.
//
// H is diagonal, since with a base the vectors are taken in the coordinates of its eigenvectors.
// Without one, both sides are multiplied by the ridge instead. This system can lose accuracy where
// G would not, so every x is checked: here, or with a base in accept.cu.
#include "residual.cuh"
#include "substitute.cuh"
#include "transform.cuh"

namespace gs {
namespace {

template <class Real>
constexpr int REGISTERS = sizeof(Real) == 4 ? 128 : 168;

// 1 / weight, for a vector whose squared norm is `square`. A weight that is too small to change G,
// such as 0, is replaced by one that is just as negligible and has an inverse.
template <class Real>
DEVICE Real inverse_weight(Real weight, Real square, Real ridge) {
  Real negligible = ridge * Real(sizeof(Real) == 4 ? 0x1p-30 : 0x1p-64);
  return weight * square > negligible ? 1 / weight : square > 0 ? square / negligible : 1;
}

template <class Real>
DEVICE Quad<Real> scaled(Quad<Real> quad, const Real *scales) {
  Quad<Real> own = read_quad<Real>(scales);
#pragma unroll
  for (int i = 0; i < GS_QUAD; i++) quad.at[i] *= own.at[i];
  return quad;
}

// Sums the inner products of the 32 vectors from `row` on with the 32 from `column` on. Vectors
// past the last one repeat it. `roots` is null, or has a factor for each dimension. By one warp.
template <bool Diagonal, class Real>
DEVICE void multiply_rows(LaneTile<Real> (&sums)[2][2], const ShortList<Real> &list,
                          StagedRows<Real> staged, const Real *roots, int row, int column) {
  auto operand = [&](int first, int term) {
    term += own_quad() * GS_QUAD;
    auto quad = [&](int n) {
      return staged.load(staged.row(min(first + own_row(n), list.count - 1)), term);
    };
    LaneTile<Real> tile{{quad(0), quad(1)}};
    if (roots) tile = {{scaled(tile.rows[0], roots + term), scaled(tile.rows[1], roots + term)}};
    return as_operand(tile);
  };
  bool has_second = row + GS_TILE < list.count;
#pragma unroll 1
  for (int term = 0; term < list.width; term += GS_TILE) {
    auto left = operand(column, term);
    if constexpr (Diagonal) {
      add_product(sums[0][0], left, left);
      if (!has_second) continue;
      auto right = operand(column + GS_TILE, term);
      add_product(sums[1][0], right, left);
      add_product(sums[1][1], right, right);
    } else {
      auto right = operand(column + GS_TILE, term);
#pragma unroll
      for (int i = 0; i < 2; i++) {
        if (i == 1 && !has_second) break;
        auto own = operand(row + i * GS_TILE, term);
        add_product(sums[i][0], own, left);
        add_product(sums[i][1], own, right);
      }
    }
  }
}

template <class Real, gs_smaller_instance Instance>
struct SmallerSystem {
  static constexpr bool ON_CHIP = Instance != GS_ANY_SYSTEM,
                        IS_SMALL = Instance == GS_SMALL_ON_CHIP;

  const gs_smaller_round &round;
  const gsyrk_problem &p;
  ShortList<Real> list;
  Real *memory; // for the factorisation
  Real *tiles;
  bool has_global_tiles;
  StagedRows<Real> staged;

  DEVICE SmallerSystem(const gs_smaller_system_args &args, Real *shared)
      : round(args.round), p(round.call.p), list(round, shared),
        memory(shared + gs_list_reals(&round, sizeof(Real))),
        has_global_tiles(!ON_CHIP && args.tiles) {
    Real *next = memory + gs_cholesky_reals(round.entries, sizeof(Real));
    auto take = [&](void *global, int values) {
      if (!ON_CHIP && global) return static_cast<Real *>(global) + int64_t{blockIdx.x} * values;
      return (next += values) - values;
    };
    tiles = take(args.tiles, gs_tile_layout_values(round.entries));
    staged.stride = gs_staged_vector_stride(p.dim, sizeof(Real));
    staged.values = take(args.vectors, round.entries * staged.stride);
  }

  DEVICE void solve(int batch, int place) {
    Vectors<Real> vectors = round.basis.source ? Vectors<Real>::padded(round.basis.source, p.dim)
                                               : Vectors<Real>::source(p);
    list.read(round.call, batch, vectors);
    Real ridge = ridge_with_trace<Real>(round.call, batch);
    bool good = !p.base || invert_shifted_base(ridge);
    __syncthreads();
    stage(vectors);

    TileSystem<Real> system(reinterpret_cast<char *>(tiles), has_global_tiles, list.count, memory,
                            round.entries);
    multiply(system);
    add_weights(system, p.base ? 1 : ridge, scale_of<Real>(round.call, batch, {list.count, false}));
    good = __syncthreads_and(factor_system<IS_SMALL>(system) && good);
    substitute_back(system);
    Real *unchecked = static_cast<Real *>(round.solutions) + int64_t{place} * list.width;
    list.combine(staged, system.vector, [&](int column, Quad<Real> x) {
      if (!p.base) return write_quad(list.solution() + column, x);
      x = scaled(scaled(x, roots() + column), roots() + column);
      write_quad(unchecked + column, good ? x : Quad<Real>{{NAN, NAN, NAN, NAN}});
    });
    __syncthreads();
    if (p.base) return;
    ResidualCheck<Real, false> check(round, list, batch, ridge);
    check.conclude(good && check.template passes<true>(staged, nullptr));
  }

private:
  // Sets the roots of inverse(H)'s diagonal. Returns whether H is positive definite beyond
  // rounding.
  DEVICE bool invert_shifted_base(Real ridge) const {
    auto *eigenvalues = static_cast<const Real *>(round.basis.eigenvalues);
    auto *extremes = static_cast<const Real *>(round.basis.extremes);
    for (int column = threadIdx.x; column < list.width; column += blockDim.x)
      roots()[column] = column < p.dim ? inverse_root(eigenvalues[column] + ridge) : 0;
    // jacobi.cu cannot tell the sign of an eigenvalue below 2^-31 of the largest.
    Real largest = fmax(extremes[1], extremes[1] + ridge);
    return extremes[0] + ridge > fmax(pivot_floor(largest), largest * Real(0x1p-30));
  }

  DEVICE Real *roots() const { return p.base ? list.spare_vector() : nullptr; }

  // With a base and no transformed source, the vectors are transformed as they are copied.
  DEVICE void stage(const Vectors<Real> &vectors) const {
    list.prefetch(vectors);
    if (!ON_CHIP && p.base && !round.basis.source) {
      int across = (list.width + GS_WARP - 1) / GS_WARP;
#pragma unroll 1
      for (int n = warp(); n / across * GS_WARP < list.count; n += block_warps()) {
        int top = n / across * GS_WARP;
        VectorBlock block(top, list.count, [&](int entry) { return list.offsets[entry]; });
        transform_block(vectors, block, round.basis.eigenvectors, n % across * GS_WARP,
                        staged.row(top), staged.stride);
      }
    } else {
      with_reader(vectors, [&]<class Reader>(Reader reader) {
        list.stage(GatheredRows<Reader>{reader, list.offsets}, staged);
      });
    }
    __syncthreads();
  }

  // Fills the tiles with the vectors' inner products. A warp takes two rows and columns of them.
  DEVICE void multiply(const TileSystem<Real> &system) const {
    int blocks = IS_SMALL ? 1 : gs_triangle(system.last() / 2 + 1);
#pragma unroll 1
    for (int n = warp(); n < blocks; n += block_warps()) {
      int2 at = IS_SMALL ? int2{} : triangle_position(n);
      LaneTile<Real> sums[2][2] = {};
      if (at.x == at.y)
        multiply_rows<true>(sums, list, staged, roots(), at.x * GS_WARP, at.y * GS_WARP);
      else
        multiply_rows<false>(sums, list, staged, roots(), at.x * GS_WARP, at.y * GS_WARP);
#pragma unroll
      for (int i = 0; i < 8; i++) {
        int row = 2 * at.x + i / 4, column = 2 * at.y + i / 2 % 2;
        if (column > row || row > system.last()) continue;
        bool inside = row * GS_TILE + own_row(i % 2) < list.count;
        system.tile(row, column)
            .set_quad(own_row(i % 2), own_quad(),
                      inside ? sums[i / 4][i / 2 % 2].rows[i % 2] : Quad<Real>{});
      }
    }
    __syncthreads();
  }

  DEVICE void add_weights(const TileSystem<Real> &system, Real ridge, Real scale) const {
    for (int row = threadIdx.x; row < gs_padded_side(list.count); row += blockDim.x) {
      Real diagonal = 1, b = 0;
      if (row < list.count) {
        Real square = list.squares()[row] = system.diagonal(row);
        list.overlaps()[row] =
            system.tile(row / unsigned{GS_TILE}, 0).at(row % unsigned{GS_TILE}, 0);
        Real inverse = inverse_weight(list.weights()[row] * scale, square, ridge);
        diagonal = square + ridge * inverse, b = list.rhs()[row] * inverse;
      }
      system.set_row(row, diagonal, b);
    }
    __syncthreads();
  }
};

template <class Real, gs_smaller_instance Instance>
__global__ void __maxnreg__(REGISTERS<Real>)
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
    SmallerSystem<Real, Instance> system(args, reinterpret_cast<Real *>(shared));
    system.solve(round.orders.smaller[place], place - round.first);
  }
}

template <class Real>
gs_cholesky_kernel kernel_for(gs_smaller_instance instance) {
  return {instance == GS_SMALL_ON_CHIP ? GS_INSTANCE(smaller_system<Real, GS_SMALL_ON_CHIP>)
          : instance == GS_ON_CHIP     ? GS_INSTANCE(smaller_system<Real, GS_ON_CHIP>)
                                       : GS_INSTANCE(smaller_system<Real, GS_ANY_SYSTEM>),
          resident_warps(REGISTERS<Real>)};
}

} // namespace
} // namespace gs

gs_cholesky_kernel gs_smaller_system_kernel(gsyrk_type real, gs_smaller_instance instance) {
  return real == GSYRK_F64 ? gs::kernel_for<double>(instance) : gs::kernel_for<float>(instance);
}
