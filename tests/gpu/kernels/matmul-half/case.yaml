about: Matrices of vectors reach NumPy with their shapes, and its result may be a transposed view.
kernel:
  name: matmul
  grid: 24
  block: 40
  args:
    - {name: a, in: half2, shape: [24, 16]}
    - {name: b, in: half2, shape: [40, 16]}
    - {name: c, out: f16, shape: [24, 40]}
    - {name: pairs, type: i32, value: 16}
reference: {command: python3 ref.py}
