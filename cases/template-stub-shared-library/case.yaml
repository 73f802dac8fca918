about: "The break of template-stub-link in a shared library with no main, as in a Python extension."
links:
  - https://github.com/facebookresearch/pytorch3d/issues/1998
  - https://github.com/flashinfer-ai/flashinfer/pull/1523
flags: [-shared, -Xcompiler=-fPIC]
expect:
  - {toolkits: ">=13.0", verdict: error, signature: undefined reference}
