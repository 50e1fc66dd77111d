#!/bin/sh
# Build llama.cpp for CUDA in an environment of its own, and measure the CUDA row on each file:
#   bench/cuda.sh MODEL.gguf [MODEL.gguf ...]
# Needs an NVIDIA GPU, the CUDA toolkit (nvcc) and a C++ compiler.
set -eu

fail() { echo "$1" >&2; exit 2; }
[ $# -gt 0 ] || fail "Usage: $0 MODEL.gguf [MODEL.gguf ...]"
nvidia-smi -L >/dev/null 2>&1 || fail "nvidia-smi finds no GPU; check the driver."
command -v nvcc >/dev/null || fail "nvcc is not on PATH; install the CUDA toolkit."

root=$(cd "$(dirname "$0")/.." && pwd)
venv=$root/build/cuda-venv
[ -x "$venv/bin/python" ] || "${PYTHON:-python3}" -m venv "$venv"
# Without the cache, where pip may hold a wheel that was built for the CPU.
CMAKE_ARGS="-DGGML_CUDA=on -DCMAKE_CUDA_ARCHITECTURES=native" \
  "$venv/bin/python" -m pip install --no-cache-dir \
  --config-settings build-dir="$venv/core" "$root" >&2

for model in "$@"; do
  "$venv/bin/thatsmine" bench "$model" --rows cuda
  echo
done
