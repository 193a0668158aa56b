// Float types: reading any of them, rounding to any of them, and summing without drift.
#pragma once

#include <math.h>

#include "kernels.h"
#include "ptx.cuh"

namespace gs {

template <class A, class B>
constexpr bool is_same = false;
template <class A>
constexpr bool is_same<A, A> = true;

template <class Operand>
struct Arithmetic {
  using Real = float;
};
template <>
struct Arithmetic<double> {
  using Real = double;
};
template <class Operand>
using RealOf = typename Arithmetic<Operand>::Real;

// N values that move as one access.
template <class T, int N>
struct alignas(sizeof(T) * N) Pack {
  T at[N];
};

template <class T, int N>
DEVICE Pack<T, N> &pack_at(void *address) {
  return *static_cast<Pack<T, N> *>(address);
}

// The same, where they are only passed on.
template <int Bytes>
DEVICE auto word_at(const void *address) {
  if constexpr (Bytes == 2)
    return *static_cast<const uint16_t *>(address);
  else if constexpr (Bytes == 4)
    return *static_cast<const uint32_t *>(address);
  else if constexpr (Bytes == 8)
    return *static_cast<const uint64_t *>(address);
  else
    return *static_cast<const uint4 *>(address);
}

DEVICE float widen(Half x) { return ptx::widen(x); }
DEVICE float widen(Bfloat x) { return __uint_as_float(uint32_t{x.bits} << 16); }
DEVICE float widen(float x) { return x; }
DEVICE double widen(double x) { return x; }

template <class To, class From>
DEVICE To convert(From x) {
  if constexpr (is_same<To, From>)
    return x;
  else
    return widen(x);
}

// Calls use(typed pointer), for the types that an array of these operands can be stored in.
template <class Operand, class Use>
DEVICE void with_values(const void *array, gsyrk_type type, Use use) {
  if constexpr (!is_same<Operand, float> && !is_same<Operand, double>)
    use(static_cast<const Operand *>(array));
  else if (type == GSYRK_F16)
    use(static_cast<const Half *>(array));
  else if (type == GSYRK_BF16)
    use(static_cast<const Bfloat *>(array));
  else if (sizeof(Operand) == 4 || type == GSYRK_F32)
    use(static_cast<const float *>(array));
  else
    use(static_cast<const Operand *>(array));
}

template <class Operand, class Use>
DEVICE void with_source(const gsyrk_problem &p, Use use) {
  with_values<Operand>(p.source, p.source_type, use);
}

// Adds `part` to `total`, and leaves in `part` what rounding lost, to go in with the next terms.
template <class Real>
DEVICE void fold(Real &total, Real &part) {
  Real sum = total + part;
  part = isfinite(sum) ? (total - sum) + part : 0;
  total = sum;
}

// Two neighbouring results. Out is their storage: float, double, or uint16_t for either 16-bit
// type.
template <class Out>
struct alignas(2 * sizeof(Out)) Rounded {
  Out values[2];

  template <class Real>
  static DEVICE Rounded of(Real left, Real right, gsyrk_type) {
    return {{static_cast<Out>(left), static_cast<Out>(right)}};
  }
  DEVICE Out at(int i) const { return values[i]; }
};

template <>
struct Rounded<uint16_t> {
  uint32_t both;

  static DEVICE Rounded of(float left, float right, gsyrk_type type) {
    return {type == GSYRK_F16 ? ptx::round_f16x2(left, right) : ptx::round_bf16x2(left, right)};
  }
  static DEVICE Rounded of(double left, double right, gsyrk_type type) {
    if (type == GSYRK_F16)
      return {__byte_perm(ptx::round_f16(left), ptx::round_f16(right), 0x5410)};
    return {__byte_perm(ptx::round_bf16(left), ptx::round_bf16(right), 0x5410)};
  }
  DEVICE uint16_t at(int i) const { return both >> 16 * i; }
};

// Calls use(typed pointer) for an array of results.
template <class Real, class Use>
DEVICE void with_output(void *array, gsyrk_type type, Use use) {
  if (type == GSYRK_F16 || type == GSYRK_BF16)
    use(static_cast<uint16_t *>(array));
  else if (sizeof(Real) == 4 || type == GSYRK_F32)
    use(static_cast<float *>(array));
  else
    use(static_cast<Real *>(array));
}

// The least magnitude that a type narrower than Real rounds to infinity.
template <class Real>
DEVICE Real overflow_threshold(gsyrk_type type) {
  return type == GSYRK_F16    ? Real(0x1.ffep15)
         : type == GSYRK_BF16 ? Real(0x1.ffp127)
         : sizeof(Real) == 8  ? Real(0x1.ffffffp127)
                              : Real(INFINITY);
}

template <class Real>
DEVICE bool overflows(Real x, gsyrk_type type) {
  return fabs(x) >= overflow_threshold<Real>(type) && isfinite(x);
}

} // namespace gs

// The address of a kernel template's instance for a gsyrk_type.
#define GS_INSTANCE(...) reinterpret_cast<const void *>(__VA_ARGS__)
#define GS_KERNEL_FOR_REAL(type, kernel)                                                           \
  ((type) == GSYRK_F64 ? GS_INSTANCE(kernel<double>) : GS_INSTANCE(kernel<float>))
#define GS_KERNEL_FOR(type, kernel)                                                                \
  ((type) == GSYRK_F16    ? GS_INSTANCE(kernel<gs::Half>)                                          \
   : (type) == GSYRK_BF16 ? GS_INSTANCE(kernel<gs::Bfloat>)                                        \
                          : GS_KERNEL_FOR_REAL(type, kernel))
