about: Wrong on every toolkit, since the reference does not fuse and no difference is allowed.
kernel:
  name: squares
  block: 256
  args:
    - {name: in, in: f32, len: 256}
    - {name: out, out: f32, len: 256}
    - {name: n, type: i32, value: 256}
tolerance: {ulp: 0}
