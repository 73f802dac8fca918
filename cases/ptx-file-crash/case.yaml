about: "What a Triton user has after a ptxas crash: one .ptx file. The report gives no trigger, so this uses that of mbarrier-wait-unused."
links:
  - https://github.com/triton-lang/triton/pull/4301
flags: [-cubin, -arch=sm_90]
sources: [kernel.ptx]
expect:
  - {toolkits: "<12.3", verdict: crash, signature: ptxas}
