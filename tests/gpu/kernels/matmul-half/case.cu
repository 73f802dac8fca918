#include <cuda_fp16.h>

// c = a times the transpose of b. Each row of a and of b is `pairs` half2.
__global__ void matmul(const half2* a, const half2* b, half* c, int pairs) {
  const int row = blockIdx.x, column = threadIdx.x;
  float sum = 0;
  for (int k = 0; k < pairs; k++) {
    const float2 x = __half22float2(a[row * pairs + k]), y = __half22float2(b[column * pairs + k]);
    sum += x.x * y.x + x.y * y.y;
  }
  c[row * blockDim.x + column] = __float2half(sum);
}
