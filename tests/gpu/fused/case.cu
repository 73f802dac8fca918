__global__ void squares(const float* in, float* out, int n) {
  out[threadIdx.x] = in[threadIdx.x] * in[threadIdx.x] - 0.3f;
}
