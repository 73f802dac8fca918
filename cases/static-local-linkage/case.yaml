about: "nvcc gives a function-local static of an inline template local linkage, so two files each get their own."
links:
  - https://github.com/fwyzard/nvidia_bug_4216808
flags: [-std=c++17]
gpu: false
expect:
  - {toolkits: "<12.3", verdict: wrong, reason: "fixed by 12.4"}
