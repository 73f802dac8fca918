// CUDA's floats of one and two bytes, for a reference that is built with no toolkit. Each converts
// to float, and from any number by rounding to the nearest.
#pragma once
#include <type_traits>

#include "cuda_vectors.h"

namespace curegress {

// GREATEST is the bits of the greatest finite value. The 8-bit formats saturate there.
template <class Self, class Bits, int FRACTION, int BIAS, int GREATEST> struct SmallFloat {
  static constexpr int SIGN = 1 << (8 * sizeof(Bits) - 1), ONE = 1 << FRACTION;
  Bits __x;

  SmallFloat() = default;

  template <class T, class = std::enable_if_t<std::is_convertible<T, double>::value>>
  SmallFloat(T number) : __x(encode(number)) {}

  operator float() const {
    int size = __x & ~SIGN, exponent = size / ONE, fraction = size % ONE;
    float value = size > GREATEST ? (fraction ? NAN : INFINITY)
                  : exponent      ? ldexpf(ONE + fraction, exponent - BIAS - FRACTION)
                                  : ldexpf(fraction, 1 - BIAS - FRACTION);
    return __x & SIGN ? -value : value;
  }

  static Bits encode(double value) {
    if (value != value) return SIGN - 1;
    double size = fmin(fabs(value), 1e39), most = GREATEST + (sizeof(Bits) > 1);
    int exponent = size < ldexp(1, 1 - BIAS) ? 1 : ilogb(size) + BIAS;
    double bits = (exponent - 1) * ONE + rint(ldexp(size, BIAS + FRACTION - exponent));
    return int(fmin(bits, most)) | (signbit(value) ? SIGN : 0);
  }

  // As in CUDA, each step of arithmetic on two of them is rounded.
#define CUREGRESS_OPERATOR(op)                                                            \
  template <class T, class = std::enable_if_t<std::is_same<T, Self>::value>>              \
  friend Self operator op(const Self& a, const T& b) { return double(a) op double(b); }   \
  Self& operator op##=(const Self& b) { return static_cast<Self&>(*this) = double(*this) op double(b); }
  CUREGRESS_OPERATOR(+)
  CUREGRESS_OPERATOR(-)
  CUREGRESS_OPERATOR(*)
  CUREGRESS_OPERATOR(/)
#undef CUREGRESS_OPERATOR

  Self operator-() const { return -float(*this); }
};

}  // namespace curegress

#define CUREGRESS_FLOAT(name, ...) \
  struct name : curegress::SmallFloat<name, __VA_ARGS__> { using SmallFloat::SmallFloat; };
CUREGRESS_FLOAT(__half, unsigned short, 10, 15, 0x7BFF)
CUREGRESS_FLOAT(__nv_bfloat16, unsigned short, 7, 127, 0x7F7F)
CUREGRESS_FLOAT(__nv_fp8_e4m3, unsigned char, 3, 7, 0x7E)
CUREGRESS_FLOAT(__nv_fp8_e5m2, unsigned char, 2, 15, 0x7B)
#undef CUREGRESS_FLOAT

#define CUREGRESS_FUNCTIONS(name, T)                                                         \
  struct alignas(4) T##2 { T x, y; };                                                        \
  inline T __float2##name(float x) { return x; }                                             \
  inline T __float2##name##_rn(float x) { return x; }                                        \
  inline T __double2##name(double x) { return x; }                                           \
  inline float __##name##2float(T x) { return x; }                                           \
  inline T##2 make_##name##2(T x, T y) { return {x, y}; }                                    \
  inline T##2 __floats2##name##2_rn(float x, float y) { return {x, y}; }                     \
  inline T##2 __float22##name##2_rn(float2 pair) { return {pair.x, pair.y}; }                \
  inline float2 __##name##22float2(T##2 pair) { return {pair.x, pair.y}; }                   \
  inline float __low2float(T##2 pair) { return pair.x; }                                     \
  inline float __high2float(T##2 pair) { return pair.y; }                                    \
  inline unsigned short __##name##_as_ushort(T x) { return x.__x; }                          \
  inline T __ushort_as_##name(unsigned short bits) { T x; return x.__x = bits, x; }
CUREGRESS_FUNCTIONS(half, __half)
CUREGRESS_FUNCTIONS(bfloat16, __nv_bfloat16)
#undef CUREGRESS_FUNCTIONS

using half = __half;
using half2 = __half2;
using nv_bfloat16 = __nv_bfloat16;
using nv_bfloat162 = __nv_bfloat162;
