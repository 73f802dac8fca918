#include <cub/cub.cuh>
#include <thrust/device_vector.h>
#include <thrust/sort.h>

#include <vector>

float sorted_sum(const std::vector<float>& values) {
  thrust::device_vector<float> keys(values.begin(), values.end()), sum(1);
  thrust::sort(keys.begin(), keys.end());
  float* in = thrust::raw_pointer_cast(keys.data());
  float* out = thrust::raw_pointer_cast(sum.data());
  size_t bytes = 0;
  cub::DeviceReduce::Sum(nullptr, bytes, in, out, keys.size());
  thrust::device_vector<char> scratch(bytes);
  cub::DeviceReduce::Sum(thrust::raw_pointer_cast(scratch.data()), bytes, in, out, keys.size());
  return sum[0];
}

