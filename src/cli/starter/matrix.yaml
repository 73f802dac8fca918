# The columns of the table: versions, or ranges such as ">=12.8, <13.3".
# `curegress toolkits` lists what can be had.
toolkits: [12.4, 12.9]

# Where they come from: auto, docker, conda, pypi or local.
provider: auto

# `native` is this machine's GPU. Name others like this: [sm_80, sm_90].
arch: [native]

# Folders or files, from this file.
cases: [cases]

# Build each case once for each set of flags:
# variants:
#   release: [-O3]
#   fast-math: [-O3, --use_fast_math]
