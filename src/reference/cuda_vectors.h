// CUDA's vector types and function markers, for a reference that is built with no toolkit.
#pragma once
#include <math.h>

#define __host__
#define __device__
#define __forceinline__ inline
#define __align__(n) __attribute__((aligned(n)))

#define CUREGRESS_VECTORS(name, T)                                                  \
  struct name##1 { T x; };                                                          \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                \
  struct name##3 { T x, y, z; };                                                    \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; };     \
  inline name##1 make_##name##1(T x) { return {x}; }                                \
  inline name##2 make_##name##2(T x, T y) { return {x, y}; }                        \
  inline name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }                \
  inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }

CUREGRESS_VECTORS(char, signed char)
CUREGRESS_VECTORS(uchar, unsigned char)
CUREGRESS_VECTORS(short, short)
CUREGRESS_VECTORS(ushort, unsigned short)
CUREGRESS_VECTORS(int, int)
CUREGRESS_VECTORS(uint, unsigned)
CUREGRESS_VECTORS(long, long)
CUREGRESS_VECTORS(ulong, unsigned long)
CUREGRESS_VECTORS(longlong, long long)
CUREGRESS_VECTORS(ulonglong, unsigned long long)
CUREGRESS_VECTORS(float, float)
CUREGRESS_VECTORS(double, double)
#undef CUREGRESS_VECTORS

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned x = 1, unsigned y = 1, unsigned z = 1) : x(x), y(y), z(z) {}
};
