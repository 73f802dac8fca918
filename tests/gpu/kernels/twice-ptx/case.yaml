about: A kernel that ptxas alone builds.
sources: [twice.ptx]
kernel:
  name: twice
  block: 64
  args:
    - {name: in, in: i32, len: 64, min: -1000, max: 1000}
    - {name: out, out: i32, len: 64}
reference: {host: reference.cpp, function: twice_cpu}
