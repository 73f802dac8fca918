about: Both fp8 types round and saturate on the GPU exactly as they do in a C++ reference.
kernel:
  name: quantize
  grid: 4
  block: 256
  args:
    - {name: x, in: float4, len: 1024, fill: normal, std: 100}
    - {name: keep, in: bool, len: 1024}
    - {name: fine, out: e4m3, len: 1024}
    - {name: coarse, out: e5m2, len: 1024}
    - {name: clipped, out: bool, len: 1024}
    - {name: scales, type: float2, value: [2.5, 0.01]}
reference: {host: reference.cpp, function: quantize_cpu}
tolerance: {ulp: 0}
