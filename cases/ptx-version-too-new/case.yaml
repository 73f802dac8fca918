about: "Generated PTX of ISA 8.6, which ptxas knows only from 12.8 on."
links:
  - https://github.com/triton-lang/triton/issues/5929
  - https://github.com/triton-lang/triton/issues/5385
flags: [-cubin, -arch=sm_90]
sources: [kernel.ptx]
expect:
  - {toolkits: "12.0", verdict: crash, signature: ptxas}
  - {toolkits: ">=12.1, <12.8", verdict: error, signature: Unsupported .version}
