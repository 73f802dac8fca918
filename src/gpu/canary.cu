// It checks no errors: the probe reports them.

#include <cstdio>

extern "C" __global__ void canary(unsigned* out) { out[threadIdx.x] = 3 * threadIdx.x + 1; }

int main() {
  unsigned values[32] = {}, *out = nullptr;
  if (cudaMalloc(&out, sizeof values) != cudaSuccess) return 1;
  canary<<<1, 32>>>(out);
  cudaMemcpy(values, out, sizeof values, cudaMemcpyDeviceToHost);
  std::fwrite(values, sizeof values, 1, stdout);
}
