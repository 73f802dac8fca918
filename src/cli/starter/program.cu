// A program case has its own main. It passes if it exits 0 and leaves no CUDA error behind.
#include <cstdio>

__global__ void count(int* total) { atomicAdd(total, 1); }

int main() {
  int total = 0, *on_gpu;
  cudaMalloc(&on_gpu, sizeof total);
  cudaMemcpy(on_gpu, &total, sizeof total, cudaMemcpyHostToDevice);
  count<<<4, 32>>>(on_gpu);
  cudaMemcpy(&total, on_gpu, sizeof total, cudaMemcpyDeviceToHost);
  std::printf("%d threads\n", total);
  return total == 128 ? 0 : 1;
}
