about: The start of a constant array, a constant struct, and a device variable that is an output.
kernel:
  name: stencil
  block: 64
  args:
    - {name: x, in: i32, len: 66, fill: iota}
    - {name: y, out: i32, len: 64}
variables:
  taps: {in: i32, values: [1, -2, 3]}
  limits: {fields: [{type: i32, value: 10}, {type: i32, value: 100}]}
  counts::clamped: {inout: u32, values: 1000}
reference: {host: reference.cpp, function: stencil_cpu}
