// Products of up to GS_TINY_SIDE each way. A few neighbouring lanes share a batch: each keeps one
// column of a and one of b in registers, and gets the other columns of a by shuffles. Lanes side by
// side read values side by side, whatever the strides between rows and pages.
#include "results.cuh"

namespace gs {
namespace {

// What one lane does for its batches, one in each turn.
template <class Factor, int Side>
struct Lane {
  using Sum = SumOf<Factor>;
  static constexpr int TURNS = gs_tiny_turns(Side);

  const gs_gemm_tiny_args &args;
  int first_lane, column; // of those that share its batches, and its place among them
  int first_own;          // batch, counted within the thread block
  bool seated;            // or left over at the end of the warp
  uint32_t live = 0;      // the turns that have a batch, and good indices
  Factor factors[2][TURNS][Side];
  Sum sums[TURNS][Side] = {};

  DEVICE explicit Lane(const gs_gemm_tiny_args &args) : args(args) {
    int seat = quotient(lane(), args.lanes);
    first_lane = seat * args.lanes.divisor;
    column = lane() - first_lane;
    first_own = threadIdx.x / GS_WARP * TURNS * args.abreast + seat;
    seated = seat < args.abreast;
  }

  // Lanes past the operand's last column read that one again.
  DEVICE const char *column_of(int operand, uint64_t page) const {
    const gs_tiny_operand &x = args.operands[operand];
    return x.data + page * x.page_bytes + min(x.columns - 1u, column) * x.column_bytes;
  }

  DEVICE void find(const char *(&columns)[2][TURNS], int64_t first_batch) {
    const gs_gemm_call &call = args.call;
    int batches = gs_min(args.patch.pages, call.end_batch - first_batch);
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      if (seated && first_own + turn * args.abreast < batches) live |= 1 << turn;
#pragma unroll
      for (int x = 0; x < 2; x++)
        columns[x][turn] = turn ? columns[x][turn - 1] + args.operands[x].turn_bytes
                                : column_of(x, first_batch + first_own);
    }
    if (!call.p.a_indices && !call.p.b_indices) return;
#pragma unroll
    for (int turn = 0; turn < TURNS; turn++) {
      int own = has_bit(live, turn) ? first_own + turn * args.abreast : 0;
      Pages pages = Pages::checked(call, first_batch + own);
      if (pages.bad()) live &= ~(1 << turn);
      columns[GS_OPERAND_A][turn] = column_of(GS_OPERAND_A, pages.a);
      columns[GS_OPERAND_B][turn] = column_of(GS_OPERAND_B, pages.b);
    }
  }

  template <class Stored>
  DEVICE void load(const char *const (&columns)[2][TURNS]) {
#pragma unroll
    for (int n = 0; n < 2 * TURNS; n++) {
      int x = n / TURNS, turn = n % TURNS;
      load_spaced<Stored>(factors[x][turn], columns[x][turn], args.operands[x].row_bytes,
                          has_bit(live, turn) ? args.operands[x].rows : 0);
    }
  }

  DEVICE void multiply() {
#pragma unroll
    for (int term = 0; term < Side; term++) {
      if (term >= static_cast<int>(args.call.p.k)) break;
      each([&](Sum &sum, int turn, int row) {
        add_product(sum, from_lane(factors[GS_OPERAND_A][turn][row], first_lane + term),
                    factors[GS_OPERAND_B][turn][term]);
      });
    }
    each([&](Sum &sum, int turn, int) { sum *= scale_of<Sum>(args.call.p, !has_bit(live, turn)); });
  }

  // The patch has room for batches past the last. Rows past the last are 0 or NaN.
  template <class Out>
  DEVICE void place(Out *image) {
    int m = args.call.p.m, n = args.call.p.n;
    if (!seated || column >= n) return;
    count_overflows<Out, Sum>(args.call,
                              [&](auto visit) { each([&](Sum sum, int, int) { visit(sum); }); });
    Out *top = image + first_own * (m * n) + column;
#pragma unroll
    for (int row = 0; row < Side; row++, top += n) {
      if (row >= m) break;
#pragma unroll
      for (int turn = 0; turn < TURNS; turn++)
        write_rounded(args.call, top + turn * (args.abreast * m * n),
                      Pack<Sum, 1>{sums[turn][row]});
    }
  }

  template <class Visit>
  DEVICE void each(Visit visit) {
#pragma unroll
    for (int n = 0; n < TURNS * Side; n++) visit(sums[n / Side][n % Side], n / Side, n % Side);
  }
};

template <class Factor, int Side>
__global__ void gemm_tiny(const __grid_constant__ gs_gemm_tiny_args args) {
  extern __shared__ uint4 shared[];
  const gs_gemm_call &call = args.call;
  int64_t first_batch = call.first_batch + int64_t{blockIdx.x} * args.patch.pages;
  Lane<Factor, Side> own(args);
  const char *columns[2][own.TURNS];
  own.find(columns, first_batch);
  with_values<Factor>(call.p.a, call.p.type,
                      [&]<class Stored>(const Stored *) { own.template load<Stored>(columns); });
  own.multiply();
  Patch<SumOf<Factor>> patch{call, args.patch, {first_batch, 0, 0}, shared};
  patch.write([&](auto *image) { own.place(image); });
}

template <class Factor>
const void *instance(int side) {
  return side == 4   ? GS_INSTANCE(gemm_tiny<Factor, 4>)
         : side == 8 ? GS_INSTANCE(gemm_tiny<Factor, 8>)
                     : GS_INSTANCE(gemm_tiny<Factor, 16>);
}

} // namespace
} // namespace gs

const void *gs_gemm_tiny_kernel(gsyrk_type sum, int side) {
  return sum == GSYRK_I64   ? gs::instance<int32_t>(side)
         : sum == GSYRK_F64 ? gs::instance<double>(side)
                            : gs::instance<float>(side);
}
