about: "The same kernel spills more with a newer toolkit: 48 bytes on 12.4, 60 on 12.9. The report's step was 12.x to 13.0."
links:
  - https://github.com/matter-labs/zksync-airbender/pull/95
