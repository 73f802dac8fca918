# A kernel case needs no host code. Its outputs are compared with those of a reference: here the
# same kernel, built without optimisation.
about: a * x + y
kernel:
  name: saxpy
  grid: 16
  block: 256
  args:
    - {name: a, type: f32, value: 2.5}
    - {name: x, in: f32, len: 4096, fill: random, min: -1, max: 1}
    - {name: y, inout: f32, len: 4096, fill: iota}
    - {name: n, type: i32, value: 4096}

# A known failure is no surprise:
# expect:
#   - {toolkits: ">=12.4, <12.9", verdict: wrong, reason: "fixed in 12.9"}
