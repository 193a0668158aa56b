// Wrappers for the PTX instructions that CUDA C++ has no function for, on every supported card.
#pragma once

#include <stdint.h>

#define DEVICE __device__ __forceinline__

namespace gs {

// Register caps are tuned on an H100. The same code needs a few more registers on earlier cards.
#if __CUDA_ARCH__ >= 900
constexpr bool IS_HOPPER_OR_LATER = true;
#else
constexpr bool IS_HOPPER_OR_LATER = false;
#endif

// 16-bit floats are only stored, widened and given to the tensor cores, so their bits suffice.
struct Half {
  uint16_t bits;
};
struct Bfloat {
  uint16_t bits;
};

namespace ptx {

DEVICE uint32_t shared_address(const void *pointer) {
  return static_cast<uint32_t>(__cvta_generic_to_shared(pointer));
}

DEVICE char *shared_pointer(uint32_t address) {
  return static_cast<char *>(__cvta_shared_to_generic(address));
}

// Starts to bring a sector of global memory into L2.
DEVICE void prefetch(const void *global) { asm volatile("prefetch.global.L2 [%0];" ::"l"(global)); }

// The same for a range that is aligned to 16 bytes. All lanes of a warp call it.
DEVICE void prefetch_range(const char *global, int bytes) {
#if __CUDA_ARCH__ >= 900
  if (threadIdx.x % 32 == 0)
    asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(global), "r"(bytes));
#else
  for (int at = threadIdx.x % 32 * 64; at < bytes; at += 32 * 64) prefetch(global + at);
#endif
}

// Starts a cp.async that reads the first `live` bytes, and writes zeros for the rest.
template <int Bytes, bool ThroughL1 = Bytes != 16>
DEVICE void copy_async(void *shared, const void *global, int live) {
  if constexpr (!ThroughL1)
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(shared)),
                 "l"(global), "r"(live)
                 : "memory");
  else
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(shared)),
                 "l"(global), "n"(Bytes), "r"(live)
                 : "memory");
}

// Starts a cp.async that copies all its bytes if at < end, and otherwise writes zeros. It takes
// fewer instructions than copy_async. If it Prefetches, L2 fetches the whole 256 bytes around it.
template <int Bytes, bool Prefetches = false>
DEVICE void copy_async_or_zero(void *shared, const void *global, int at, int end) {
#define GS_COPY(cache, hint)                                                                       \
  asm volatile("{ .reg .pred p; setp.ge.s32 p, %3, %4; cp.async." cache ".shared.global" hint      \
               " [%0], [%1], %2, p; }" ::"r"(shared_address(shared)),                              \
               "l"(global), "n"(Bytes), "r"(at), "r"(end)                                          \
               : "memory")
  if constexpr (Prefetches)
    GS_COPY("cg", ".L2::256B");
  else if constexpr (Bytes == 16)
    GS_COPY("cg", "");
  else
    GS_COPY("ca", "");
#undef GS_COPY
}

// Closes the group of copies that the thread has started since the last call.
DEVICE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until no more than the thread's latest StillPending groups of copies are in flight.
template <int StillPending>
DEVICE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(StillPending) : "memory");
}

// Makes the thread's writes to shared memory visible to bulk_store and wgmma. A barrier must follow
// before another thread starts either.
DEVICE void fence_async_proxy() {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

// Copies a range that is aligned to 16 bytes, by TMA where the card has it. All `threads` call it.
DEVICE void bulk_store(void *global, const void *shared, int bytes, int thread, int threads) {
#if __CUDA_ARCH__ >= 900
  if (thread == 0 && bytes > 0)
    asm volatile("cp.async.bulk.global.shared::cta.bulk_group [%0], [%1], %2;"
                 "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0;" ::"l"(global),
                 "r"(shared_address(shared)), "r"(bytes)
                 : "memory");
#else
  for (int word = thread; word < bytes / 16; word += threads)
    static_cast<uint4 *>(global)[word] = static_cast<const uint4 *>(shared)[word];
#endif
}

// pointer += values. In plain C++ the compiler would recompute each address by multiplication.
template <class T>
DEVICE void advance(T *&pointer, uint32_t values) {
  asm("add.u64 %0, %0, %1;" : "+l"(pointer) : "l"(uint64_t{values} * sizeof(T)));
}

// Returns a pointer to shared memory that is the same in all lanes, in a form that the compiler
// must keep in a register. It would otherwise recompute the address at each use.
template <class T>
DEVICE T *keep_in_register(T *shared) {
  uint32_t address = __shfl_sync(~0u, shared_address(shared), 0);
  return static_cast<T *>(__cvta_shared_to_generic(address));
}

// Returns a pointer to a local array, which the compiler can then no longer move into registers.
template <class T>
DEVICE T *keep_in_memory(T *local) {
  asm("" : "+l"(local));
  return local;
}

// threadIdx.x, in a form that the compiler cannot hoist out of a loop. Values that are derived from
// it then hold no registers between iterations.
DEVICE uint32_t reread_thread_index() {
  uint32_t thread;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(thread));
  return thread;
}

// Predicated stores to global memory. Unlike a branch, they let the compiler start later loads
// early.
#define GS_STORE_IF(Word, operands, ...)                                                           \
  DEVICE void store_if(uint32_t wanted, void *global, Word value) {                                \
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global" operands                     \
                 "; }" ::"r"(wanted),                                                              \
                 "l"(global), __VA_ARGS__);                                                        \
  }
GS_STORE_IF(uint16_t, ".b16 [%1], %2", "h"(value))
GS_STORE_IF(uint32_t, ".b32 [%1], %2", "r"(value))
GS_STORE_IF(uint64_t, ".b64 [%1], %2", "l"(value))
GS_STORE_IF(uint4, ".v4.b32 [%1], {%2,%3,%4,%5}", "r"(value.x), "r"(value.y), "r"(value.z),
            "r"(value.w))
#undef GS_STORE_IF

// ldmatrix: loads four matrices of 8 rows of 16 bytes. Lane l points at row l % 8 of matrix l / 8.
template <bool Transposed>
DEVICE uint4 load_matrices(const void *row) {
  uint4 r;
  if constexpr (Transposed)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "r"(shared_address(row))
                 : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
                 : "=r"(r.x), "=r"(r.y), "=r"(r.z), "=r"(r.w)
                 : "r"(shared_address(row))
                 : "memory");
  return r;
}

// stmatrix: stores 16 lines of 32 bytes, which `m` holds as as_fragment takes them. Each group of 8
// lines becomes two consecutive matrices of 128 bytes, and the groups are GroupBytes apart.
template <int GroupBytes>
DEVICE void store_matrices(void *first, uint4 m) {
  uint32_t lane = threadIdx.x % 32;
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1,%2,%3,%4};" ::"r"(
          shared_address(first) + lane / 8 % 2 * GroupBytes + lane / 16 * 128 + lane % 8 * 16),
      "r"(m.x), "r"(m.y), "r"(m.z), "r"(m.w)
      : "memory");
#else
  uint32_t *top = static_cast<uint32_t *>(first) + lane, *bottom = top + GroupBytes / 4;
  top[0] = m.x, bottom[0] = m.y, top[32] = m.z, bottom[32] = m.w;
#endif
}

// mma.sync: c += [top; bottom] * right'. Each of the three operands is a group of 8 lines, with one
// register for each half of the terms.
#define GS_MMA_F32(name, shape_and_types)                                                          \
  DEVICE void name(float(&c)[4], const uint32_t(&top)[2], const uint32_t(&bottom)[2],              \
                   const uint32_t(&right)[2]) {                                                    \
    asm("mma.sync.aligned." shape_and_types " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "             \
        "{%0,%1,%2,%3};"                                                                           \
        : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                           \
        : "r"(top[0]), "r"(bottom[0]), "r"(top[1]), "r"(bottom[1]), "r"(right[0]), "r"(right[1])); \
  }
GS_MMA_F32(mma_f16, "m16n8k16.row.col.f32.f16.f16.f32")
GS_MMA_F32(mma_bf16, "m16n8k16.row.col.f32.bf16.bf16.f32")
GS_MMA_F32(mma_tf32, "m16n8k8.row.col.f32.tf32.tf32.f32")
#undef GS_MMA_F32

DEVICE void mma_f64(double (&c)[4], const double (&top)[2], const double (&bottom)[2],
                    const double (&right)[2]) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+d"(c[0]), "+d"(c[1]), "+d"(c[2]), "+d"(c[3])
      : "d"(top[0]), "d"(bottom[0]), "d"(top[1]), "d"(bottom[1]), "d"(right[0]), "d"(right[1]));
#else
#pragma unroll
  for (int half = 0; half < 2; half++)
#pragma unroll
    for (int at = 0; at < 4; at += 2)
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(c[at]), "+d"(c[at + 1])
          : "d"(at ? bottom[half] : top[half]), "d"(right[half]));
#endif
}

// x, or for Inf and NaN the largest finite value of some sign: for Inf, its own.
DEVICE float nearest_finite(float x) {
#if __CUDA_ARCH__ >= 860
  asm("min.xorsign.abs.f32 %0, %0, 0f7f7fffff;" : "+f"(x));
  return x;
#else
  return fmaxf(fminf(x, 0x1.fffffep127f), -0x1.fffffep127f);
#endif
}

// Within two units in the last place.
DEVICE float approximate_sqrt(float x) {
  asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
  return x;
}

// Like rsqrtf, in one instruction. A subnormal x counts as 0.
DEVICE float rsqrt_of_normal(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// 1 / x, within one unit in the last place. A subnormal x or result counts as 0.
DEVICE float approximate_inverse(float x) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

// Like fmaxf, but NaN if either value is.
DEVICE float max_or_nan(float a, float b) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(a) : "f"(b));
  return a;
}

DEVICE float widen(Half x) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(x.bits));
  return wide;
}

// These round two values to nearest, and pack them with `low` in the low 16 bits.
DEVICE uint32_t round_f16x2(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

DEVICE uint32_t round_bf16x2(float low, float high) {
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

DEVICE uint16_t round_f16(double x) {
  uint16_t bits;
  asm("cvt.rn.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
}

DEVICE uint16_t round_bf16(double x) {
#if __CUDA_ARCH__ >= 900
  uint16_t bits;
  asm("cvt.rn.bf16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
#else // Rounding to odd in f32 first gives the same result as a single rounding.
  float cut = __double2float_rz(x);
  return round_bf16x2(__uint_as_float(__float_as_uint(cut) | (cut != x)), 0);
#endif
}

} // namespace ptx
} // namespace gs
