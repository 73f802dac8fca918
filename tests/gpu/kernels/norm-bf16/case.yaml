about: The norm of a bf16 vector, in two passes.
buffers:
  x: {in: bf16, len: 100000, fill: normal}
  sums: {scratch: f32, len: 256}
  norm: {out: f32, len: 1, tolerance: {rel: 1e-5}}
launches:
  - {name: partial, grid: 256, block: 256, args: [x, sums, {type: i32, value: 100000}]}
  - {name: finish, block: 256, args: [sums, norm]}
reference: {command: python3 ref.py}
