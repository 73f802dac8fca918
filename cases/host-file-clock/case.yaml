about: "A .cpp file that g++ compiles reads a field that CUDA 13 removed."
links:
  - https://github.com/icl-utk-edu/magma/issues/61
  - https://github.com/celeritas-project/celeritas/issues/2066
sources: [host.cpp]
expect:
  - {toolkits: ">=13.0", verdict: error, signature: clockRate}
