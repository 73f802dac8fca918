#include <cuda_fp8.h>

#include <algorithm>

void quantize_cpu(const float4* x, const bool* keep, __nv_fp8_e4m3* fine, __nv_fp8_e5m2* coarse,
                  bool* clipped, float2 scales) {
  for (int i = 0; i < 1024; i++) {
    const float largest = keep[i] ? std::max({x[i].x, x[i].y, x[i].z, x[i].w}) : 0;
    fine[i] = __nv_fp8_e4m3(largest * scales.x);
    coarse[i] = __nv_fp8_e5m2(largest * scales.y);
    clipped[i] = largest * scales.x > 448;
  }
}
