#include <cuda_runtime_api.h>

double milliseconds(long long cycles, int kilohertz);

int main() {
  cudaDeviceProp device{};
  device.clockRate = 1500000;  // CUDA 13 has no such field.
  return milliseconds(3000000, device.clockRate) != 2;
}
