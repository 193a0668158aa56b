// The two kernels. A block takes a batch, and each gathered panel serves as both A and B.
#pragma once

#include "gather.cuh"
#include "store.cuh"

namespace dx = cublasdx;

// Operand is what the multiplier takes. For tfloat32_t the source holds floats.
template <class Operand>
using Stored = std::conditional_t<std::is_same_v<Operand, dx::tfloat32_t>, float, Operand>;
template <class Operand>
using Real = std::conditional_t<std::is_same_v<Operand, double>, double, float>;

template <class Operand, int Side, int Depth, int Threads, dx::arrangement A, dx::arrangement B>
using Blas =
    decltype(dx::Size<Side, Side, Depth>() + dx::Precision<Operand, Operand, Real<Operand>>() +
             dx::Type<dx::type::real>() + dx::Function<dx::function::MM>() +
             dx::Arrangement<A, B, dx::row_major>() + dx::MaxAlignment() + dx::Block() +
             dx::BlockDim<Threads>() + dx::experimental::StaticBlockDim() + dx::SM<900>());

// A float as the sum of two TF32 numbers.
struct Part {
  bool is_high;
  __device__ dx::tfloat32_t operator()(float x) const {
    float high = __uint_as_float((__float_as_uint(x) + 0x1000) & ~0x1fffu);
    return cutlass::tfloat32_t::bitcast(__float_as_uint(is_high ? high : x - high));
  }
};

// The product of one panel and the transpose of another, in registers.
template <class Gemm, class T>
__device__ auto multiply(T *panel, T *other) {
  auto a = dx::make_tensor(panel, Gemm::suggest_layout_smem_a());
  auto b = dx::make_tensor(other, Gemm::suggest_layout_smem_b());
  auto product = Gemm::suggest_partitioner().make_accumulator_fragment();
  dx::clear(product);
  if constexpr (std::is_same_v<typename Gemm::a_value_type, T>) {
    Gemm().execute(a, b, product);
  } else {
#pragma unroll
    for (int pass = 0; pass < 3; pass++) { // low by high, high by low, high by high
      Gemm().execute(a, b, product, Part{pass != 0}, Part{pass != 1});
      __syncwarp(); // or the compiler keeps both panels in registers for the next pass
    }
  }
  return product;
}

// Passes a product through shared memory, so that whole rows leave together.
template <class Gemm, class Fragment>
__device__ void write_tile(const Fragment &product, void *shared, Output out, int64_t batch,
                           int top, int left) {
  using Sum = typename Gemm::c_value_type;
  auto tile = dx::make_tensor(static_cast<Sum *>(shared), Gemm::suggest_layout_smem_c());
  __syncthreads();
  dx::copy_fragment<16>(product, tile, Gemm::suggest_partitioner());
  __syncthreads();
  store<Gemm::max_threads_per_block>(tile, out, batch, top, left);
}

// The blocks that must fit on a multiprocessor, given the registers that their sums take.
template <class Operand>
constexpr int resident(int tile, int copies, int threads) {
  int spare = sizeof(Operand) == 8 ? 96 : std::is_same_v<Operand, dx::tfloat32_t> ? 80 : 56;
  int sums = copies * tile * tile * sizeof(Real<Operand>) / 4;
  return cute::min(32, 65536 / (sums + spare * threads));
}

extern __shared__ __align__(128) char shared[];

// A A': the vectors are cut into panels of Tile values, and each pair of panels gives a tile.
template <class Operand, int Tile, int Threads>
__global__ void __launch_bounds__(Threads, resident<Operand>(Tile, 1, Threads))
    outer_gram(const Stored<Operand> *source, int dim, const int32_t *indices, int64_t batches,
               Output out) {
#ifdef __CUDA_ARCH__ // spares the host pass all of this
  using Gemm = Blas<Operand, Tile, LENGTH, Threads, dx::col_major, dx::row_major>;
  auto *panels = reinterpret_cast<Stored<Operand> *>(shared + Tile * Tile * sizeof(Real<Operand>));
  for_each_batch(indices, batches, [&](int64_t batch, int lane_index) {
    for (int first = 0; first < dim; first += Tile) {
      auto a = dx::make_tensor(panels + first * LENGTH, Gemm::suggest_layout_smem_a());
      gather<Tile, Threads>(source, dim, lane_index, first,
                            [&](int slot, int at) { return &a(at, slot); });
    }
    await_gather();
    // What lies past dim in the last panel reaches only rows and columns that are not stored.
    for (int top = 0; top < dim; top += Tile)
      for (int left = 0; left < (out.packed ? top + 1 : dim); left += Tile)
        write_tile<Gemm>(multiply<Gemm>(panels + top * LENGTH, panels + left * LENGTH), shared, out,
                         batch, top, left);
  });
#endif
}

// A' A: the panels, of Depth values, take turns in shared memory. Depth divides dim.
template <class Operand, int Depth, int Threads>
__global__ void __launch_bounds__(Threads, resident<Operand>(LENGTH, 2, Threads))
    inner_gram(const Stored<Operand> *source, int dim, const int32_t *indices, int64_t batches,
               Output out) {
#ifdef __CUDA_ARCH__
  using Gemm = Blas<Operand, LENGTH, Depth, Threads, dx::row_major, dx::col_major>;
  auto *panel = reinterpret_cast<Stored<Operand> *>(shared);
  auto a = dx::make_tensor(panel, Gemm::suggest_layout_smem_a());
  for_each_batch(indices, batches, [&](int64_t batch, int lane_index) {
    auto sum = Gemm::suggest_partitioner().make_accumulator_fragment();
    dx::clear(sum);
    for (int first = 0; first < dim; first += Depth) {
      __syncthreads();
      gather<Depth, Threads>(source, dim, lane_index, first,
                             [&](int slot, int at) { return &a(slot, at); });
      await_gather();
      // Tensor cores truncate as they add, so the panels are summed outside them.
      auto product = multiply<Gemm>(panel, panel);
      for (int i = 0; i < cute::size(sum); i++) sum(i) += product(i);
    }
    write_tile<Gemm>(sum, shared, out, batch, 0, 0);
  });
#endif
}
