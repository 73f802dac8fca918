#include <algorithm>

struct Limits {
  int low, high;
};

void stencil_cpu(const int* x, int* y, const int* taps, Limits limits, unsigned* clamped) {
  for (int i = 0; i < 64; i++) {
    const int sum = taps[0] * x[i] + taps[1] * x[i + 1] + taps[2] * x[i + 2];
    y[i] = std::clamp(sum, limits.low, limits.high);
    *clamped += y[i] != sum;
  }
}
