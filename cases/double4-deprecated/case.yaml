about: "CUDA 13 deprecates double4, which breaks a build that treats warnings as errors."
links:
  - https://github.com/kokkos/kokkos-kernels/issues/2757
flags: [-Werror=all-warnings]
expect:
  - {toolkits: ">=13.0", verdict: error, signature: deprecated}
