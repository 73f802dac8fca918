#include <cuda_bf16.h>

// The sum of `value` over a block of 256 threads.
__device__ float block_sum(float value) {
  __shared__ float sums[256];
  sums[threadIdx.x] = value;
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  __syncthreads();
  return sums[0];
}

__global__ void partial(const __nv_bfloat16* x, float* sums, int n) {
  float sum = 0;
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    sum += __bfloat162float(x[i]) * __bfloat162float(x[i]);
  sum = block_sum(sum);
  if (threadIdx.x == 0) sums[blockIdx.x] = sum;
}

__global__ void finish(const float* sums, float* norm) {
  float sum = block_sum(sums[threadIdx.x]);
  if (threadIdx.x == 0) *norm = sqrtf(sum);
}
