# Build on the board, from the repository's root. BASE and L4T must match the board's JetPack.
ARG BASE=nvcr.io/nvidia/l4t-jetpack:r36.4.0
FROM ${BASE}
ARG L4T=36.4

COPY pyproject.toml README.md LICENSE /src/
COPY edge_runtime /src/edge_runtime
COPY export /src/export
COPY benchmarks /src/benchmarks
COPY jetson /src/jetson
# A build has no GPU, so the engines are built and checked at the first run.
RUN PIP_NO_CACHE_DIR=1 /src/jetson/install.sh --prefix /usr/local --l4t "${L4T}" --no-check \
    && rm -rf /var/lib/apt/lists/*

ENV EDGE_RUNTIME_CACHE=/cache
WORKDIR /data
CMD ["edge-doctor"]
