about: "Including <cuda/ptx> became slower from release to release."
links:
  - https://github.com/NVIDIA/cccl/issues/5721
flags: [-std=c++17]
expect:
  - {toolkits: "<12.3", verdict: error, signature: No such file, reason: "the header is newer than the toolkit"}
