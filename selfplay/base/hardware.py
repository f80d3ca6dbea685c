"""The cores and the vector instructions that may be used."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

import joblib
from llvmlite import binding
from numba import config
from numba.core.registry import cpu_target

#: The instruction that multiplies 8-bit numbers, by its name in the CPU's manual.
ByteProduct = Literal["vpdpbusd", "vpmaddubsw", "sdot"]


@dataclass(frozen=True)
class InstructionSet:
    name: str
    lanes: int  # 32-bit numbers in a vector register
    registers: int
    byte_product: ByteProduct | None


#: Best first, each with the instructions that show it in the assembly of `_PROBE`.
INSTRUCTION_SETS = {
    InstructionSet("AVX-512 VNNI", 16, 32, "vpdpbusd"): [r"vpdpbusd\s.*zmm"],
    InstructionSet("AVX-512", 16, 32, "vpmaddubsw"): [r"vpaddw\s.*zmm"],
    InstructionSet("AVX2 VNNI", 8, 16, "vpdpbusd"): [r"vpdpbusd\s", r"vfmadd"],
    InstructionSet("AVX2", 8, 16, "vpmaddubsw"): [r"vpaddw\s.*ymm", r"vfmadd"],
    InstructionSet("NEON dotprod", 4, 32, "sdot"): [r"sdot[.\s]"],
    InstructionSet("NEON", 4, 32, None): [r"fmla[.\s]"],
}

# Portable code, for which LLVM picks the best instructions that a target has. Lists of features
# would not do: a CPU's name implies features that no list shows.
_PROBE = """
declare <16 x float> @llvm.fmuladd.v16f32(<16 x float>, <16 x float>, <16 x float>)
declare i32 @llvm.vector.reduce.add.v64i32(<64 x i32>)

define <16 x float> @floats(<16 x float> %a, <16 x float> %b) {
  %sum = call <16 x float> @llvm.fmuladd.v16f32(<16 x float> %a, <16 x float> %b, <16 x float> %a)
  ret <16 x float> %sum
}
define <32 x i16> @shorts(<32 x i16> %a, <32 x i16> %b) {
  %sum = add <32 x i16> %a, %b
  ret <32 x i16> %sum
}
""" + "".join(
    f"""
define i32 @bytes_{widen}(<64 x i8> %a, <64 x i8> %b) {{
  %wide_a = {widen} <64 x i8> %a to <64 x i32>
  %wide_b = sext <64 x i8> %b to <64 x i32>
  %products = mul <64 x i32> %wide_a, %wide_b
  %sum = call i32 @llvm.vector.reduce.add.v64i32(<64 x i32> %products)
  ret i32 %sum
}}
"""
    for widen in ("zext", "sext")
)


@cache
def usable_cores() -> int:
    """Fewer than the machine's where a container or a scheduler allows only so many."""
    return int(joblib.cpu_count())


@cache
def instruction_set() -> InstructionSet | None:
    """That of numba's target: this CPU, unless NUMBA_CPU_NAME or NUMBA_CPU_FEATURES narrows it."""
    if config.DISABLE_JIT:
        return None
    return instruction_set_of(*cpu_target.target_context.codegen().magic_tuple())


def instruction_set_of(triple: str, cpu: str, features: str) -> InstructionSet | None:
    """The best that an LLVM target has, or None if we have no kernels for it."""
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, features)
    assembly = machine.emit_assembly(binding.parse_assembly(_PROBE))
    for candidate, signs in INSTRUCTION_SETS.items():
        if all(re.search(sign, assembly) for sign in signs):
            return candidate
    return None
