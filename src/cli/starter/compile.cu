// A compile case has no main, and no `kernel` in a case.yaml. It passes if it builds.
template <typename T, int N>
__global__ void sum(const T* in, T* out) {
  T total = 0;
  for (int i = 0; i < N; ++i) total += in[i];
  *out = total;
}

template __global__ void sum<float, 8>(const float*, float*);
