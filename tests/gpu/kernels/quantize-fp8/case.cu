#include <cuda_fp8.h>

__global__ void quantize(const float4* x, const bool* keep, __nv_fp8_e4m3* fine,
                         __nv_fp8_e5m2* coarse, bool* clipped, float2 scales) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  const float4 v = x[i];
  const float largest = keep[i] ? fmaxf(fmaxf(v.x, v.y), fmaxf(v.z, v.w)) : 0;
  fine[i] = __nv_fp8_e4m3(largest * scales.x);
  coarse[i] = __nv_fp8_e5m2(largest * scales.y);
  clipped[i] = largest * scales.x > 448;
}
