about: "From 13.0 a kernel template that is instantiated in one file cannot be launched from another: both compile, and the link fails."
links:
  - https://github.com/microhh/microhh/pull/335
  - https://github.com/deepmodeling/abacus-develop/issues/7704
expect:
  - {toolkits: ">=13.0", verdict: error, signature: undefined reference}
