#!/bin/sh
# Runs a command with numba, torch and JAX held to AVX2, on a CPU that has more.
#   benchmarks/avx2.sh python benchmarks/speed.py
export NUMBA_CPU_NAME=haswell
export NUMBA_CPU_FEATURES=+avx2,+fma # or numba would add this CPU's features to that name
export ATEN_CPU_CAPABILITY=avx2
export ONEDNN_MAX_CPU_ISA=AVX2
export MKL_ENABLE_INSTRUCTIONS=AVX2
export XLA_FLAGS=--xla_cpu_max_isa=AVX2
exec "$@"
