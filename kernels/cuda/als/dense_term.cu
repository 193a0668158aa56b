// Rows of factors times a matrix. gemm cannot serve, since its bits depend on the count of rows. A
// thread has 8 by 8 results, and adds their terms in order.
#include "kernels.h"
#include "kernels/cuda/common/numbers.cuh"

namespace gs {
namespace {

constexpr int THREADS = GS_BLOCK_WARPS * GS_WARP, TERMS = 16, QUAD = 4, OWN = 2 * QUAD;
constexpr int ACROSS = GS_DENSE_COLUMNS / OWN; // threads
using Quad = Pack<float, QUAD>;

// TERMS terms of each of an operand's Lines, in shared memory. The next ones wait in registers.
template <int Lines, bool TermsAreNeighbours>
struct Panel {
  static constexpr int LOADS = Lines * TERMS / THREADS;
  static constexpr int RUN = TermsAreNeighbours ? TERMS : Lines; // of neighbours in global memory
  using Memory = Quad[TERMS][Lines / QUAD + 1];

  Memory &memory;
  float waiting[LOADS];

  static DEVICE int2 place(int n) { // the line and the term
    int run = threadIdx.x / RUN + n * (THREADS / RUN), within = threadIdx.x % RUN;
    return TermsAreNeighbours ? int2{run, within} : int2{within, run};
  }

  DEVICE void load(const float *corner, int64_t stride, int lines, int terms) {
    const float *next = corner + threadIdx.x / RUN * stride + threadIdx.x % RUN;
#pragma unroll
    for (int n = 0; n < LOADS; n++, next += THREADS / RUN * stride)
      waiting[n] = place(n).x < lines && place(n).y < terms ? *next : 0;
  }

  DEVICE void store() {
#pragma unroll
    for (int n = 0; n < LOADS; n++)
      memory[place(n).y][place(n).x / QUAD].at[place(n).x % QUAD] = waiting[n];
  }

  // The thread has one quad in each half of the lines, which avoids bank conflicts.
  static DEVICE int line(int quad, int n) {
    return n / QUAD * (Lines / 2) + quad * QUAD + n % QUAD;
  }

  DEVICE void read(int term, int quad, float (&values)[OWN]) const {
    Quad halves[2] = {memory[term][quad], memory[term][quad + Lines / OWN]};
#pragma unroll
    for (int n = 0; n < OWN; n++) values[n] = halves[n / QUAD].at[n % QUAD];
  }
};

__global__ void __launch_bounds__(THREADS, 3)
    dense_term(const __grid_constant__ gs_dense_term term) {
  using Left = Panel<GS_DENSE_ROWS, true>;
  using Right = Panel<GS_DENSE_COLUMNS, false>;
  __shared__ Left::Memory left_memory;
  __shared__ Right::Memory right_memory;
  Left left{left_memory};
  Right right{right_memory};
  uint32_t tiles = gs_ceil_div(term.columns, GS_DENSE_COLUMNS);
  int64_t top = int64_t{blockIdx.x / tiles} * GS_DENSE_ROWS;
  int first = blockIdx.x % tiles * GS_DENSE_COLUMNS, depth = term.depth;
  int rows = gs_min(term.rows - top, GS_DENSE_ROWS), columns = term.columns - first;
  int down = threadIdx.x / ACROSS, across = threadIdx.x % ACROSS;
  const float *x = term.x + top * term.x_stride;

  auto load = [&](int k) {
    left.load(x + k, term.x_stride, rows, depth - k);
    right.load(term.matrix + k * term.matrix_stride + first, term.matrix_stride, columns,
               depth - k);
  };
  float sums[OWN][OWN] = {};
  load(0);
#pragma unroll 1
  for (int k = 0; k < depth; k += TERMS) {
    __syncthreads();
    left.store(), right.store();
    __syncthreads();
    load(k + TERMS);
#pragma unroll 4
    for (int n = 0; n < TERMS; n++) {
      float a[OWN], b[OWN];
      left.read(n, down, a), right.read(n, across, b);
#pragma unroll
      for (int i = 0; i < OWN * OWN; i++)
        sums[i / OWN][i % OWN] = fmaf(a[i / OWN], b[i % OWN], sums[i / OWN][i % OWN]);
    }
  }
#pragma unroll
  for (int i = 0; i < OWN; i++) {
    int row = Left::line(down, i);
    if (row >= rows) continue;
    const float *own = x + row * term.x_stride + term.first + first;
    float *out = term.out + (top + row) * term.out_stride + first;
    float ridge = term.ridges ? term.ridges[top + row] : 0;
#pragma unroll
    for (int j = 0; j < OWN; j++)
      if (int column = Right::line(across, j); column < columns)
        out[column] = fmaf(term.scale, sums[i][j], term.ridges ? -ridge * own[column] : 0);
  }
}

} // namespace
} // namespace gs

const void *gs_dense_term_kernel(void) { return GS_INSTANCE(gs::dense_term); }
