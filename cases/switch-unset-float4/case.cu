// Branches 0 and 1 read members of a float4 that nothing has set. The inputs never take them, so
// the result is defined, but the compiler must still build them.
__global__ void pick(const int* selector, float* out) {
  __shared__ float staged[64];
  float4 unset;
  float value;
  switch (selector[threadIdx.x]) {
    case 0: value = unset.x; break;
    case 1: value = unset.w; break;
    default: value = 0.5f * selector[threadIdx.x];
  }
  staged[threadIdx.x] = value;
  __syncthreads();
  out[threadIdx.x] = staged[63 - threadIdx.x];
}
