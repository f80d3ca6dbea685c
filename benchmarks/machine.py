"""Describes the machine, so that figures from different ones can be compared."""

import os
import time

import torch

from selfplay.base.hardware import instruction_set
from selfplay.networks.devices import torch_threads


def describe() -> str:
    matrix, best = torch.randn(1024, 1024), float("inf")
    with torch_threads(1):
        for _ in range(20):
            start = time.perf_counter()
            matrix @ matrix
            best = min(best, time.perf_counter() - start)
    cpu = torch.cpu.get_capabilities()
    flags = [flag for flag in ("avx2", "avx512_f", "avx512_vnni", "avx512_bf16") if cpu.get(flag)]
    speed = f"{2 * 1024**3 / best / 1e9:.0f} GFLOP/s a core in float32"
    kernels = instruction_set().name if instruction_set() else "none"
    in_use = f"our kernels: {kernels}; torch's: {torch.backends.cpu.get_cpu_capability()}"
    return f"{cpu.get('cpu_name')}, {os.cpu_count()} cores ({', '.join(flags)}), {speed}; {in_use}"


if __name__ == "__main__":
    print(describe())
