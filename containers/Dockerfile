# An nvidia/cuda image with your own additions.
#
#   docker build --build-arg CUDA=12.6.3 -t my-cuda:12.6.3 containers
#
# Then name it in matrix.yaml:
#
#   toolkits:
#     - {version: 12.6, image: "my-cuda:12.6.3"}
#
# curegress needs nvcc, g++, sh, tar, grep and coreutils in it. It runs them as an unprivileged
# user, with no network, so all that a case needs must be installed here and readable by anyone.

ARG CUDA=12.9.1
ARG SYSTEM=ubuntu22.04
FROM nvidia/cuda:${CUDA}-devel-${SYSTEM}

ARG PACKAGES="g++-12"
RUN apt-get update \
    && apt-get install -y --no-install-recommends ${PACKAGES} \
    && rm -rf /var/lib/apt/lists/*
