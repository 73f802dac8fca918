struct Limits {
  int low, high;
};

__constant__ int taps[8];
namespace {
__constant__ Limits limits;
}
namespace counts {
__device__ unsigned clamped;
}

__global__ void stencil(const int* x, int* y) {
  const int i = threadIdx.x;
  const int sum = taps[0] * x[i] + taps[1] * x[i + 1] + taps[2] * x[i + 2];
  y[i] = min(max(sum, limits.low), limits.high);
  if (y[i] != sum) atomicAdd(&counts::clamped, 1);
}
