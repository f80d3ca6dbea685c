"""The vector kernels against torch, on every instruction set that this machine can run.

For NEON on another kind of CPU, set SELFPLAY_ARM_PYTHON to a command that starts an emulated ARM
Python with numba and lazy-loader.
"""

import os
import pickle
import platform
import runpy
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from llvmlite import binding, ir

import selfplay
from selfplay.base.hardware import INSTRUCTION_SETS, instruction_set, instruction_set_of
from selfplay.networks.fused import _cell_by_cell, describe_path, fastest, layers_of
from selfplay.networks.kernels import tile
from selfplay.networks.kernels.packing import Layer
from selfplay.networks.layers import Past
from selfplay.networks.network import Layout, Network

RUNNER = Path(__file__).with_name("run_kernels.py")
X86, ARM = "x86_64-unknown-linux-gnu", "aarch64-unknown-linux-gnu"
#: A CPU of each kind, and the features by which this machine would show that it can stand in.
CPUS = {
    "AVX-512 VNNI": (X86, "cascadelake", "+avx512f,+avx512bw,+avx512vl,+avx512dq,+avx512vnni"),
    "AVX-512": (X86, "skylake-avx512", "+avx512f,+avx512bw,+avx512vl,+avx512dq"),
    "AVX2 VNNI": (X86, "alderlake", "+avx2,+fma,+avxvnni"),
    "AVX2": (X86, "haswell", "+avx2,+fma"),
    "NEON dotprod": (ARM, "apple-m1", "+neon,+dotprod"),
    "NEON": (ARM, "cortex-a72", "+neon"),
}
BODIES = [
    {"body": "mlp", "width": 48},
    {"body": "mlp", "width": 1, "depth": 1},
    {"body": "residual", "width": 64},
    {"body": "residual", "width": 37, "hidden": (19,)},
    {"body": "conv", "width": 96, "channels": 96},
    {"body": "conv", "width": 21, "channels": 13, "kernel": 3},
    {"body": "board", "channels": 32, "depth": 2, "head": "per-cell"},
    {"body": "board", "channels": 13, "depth": 1, "head": "per-cell"},
    {"body": "board", "channels": 16, "depth": 1, "width": 24},
]


def lively(body, rng, **layout):
    """A network whose outputs are far from zero, and whose biases matter."""
    actions = 43 if "head" in body else 7
    layout = Layout(body=body, observation=(2, 6, 7), actions=actions, **layout)
    network = Network(layout).initialise(rng).requires_grad_(False)
    network.head.weight.mul_(100)
    for weight in network.parameters():
        if weight.dim() == 1:
            weight.copy_(torch.from_numpy(rng.normal(0.05, 0.1, weight.shape)))
    return network


@pytest.fixture(scope="module")
def cases():
    """(layers, samples), and what torch makes of them."""
    rng, given, expected = np.random.default_rng(0), [], []
    for body in BODIES:
        network = lively(body, rng)
        for samples in rng.random((101, 84)) < 0.3, rng.normal(0, 0.5, (7, 84)):
            samples = samples.astype(np.float32)
            laid_out = _cell_by_cell(samples, 2) if body["body"] == "board" else samples
            given.append((layers_of(network), laid_out))
            features = network.body(torch.from_numpy(samples), Past())
            raw = network.head(network.hidden(features, Past()))
            expected.append(raw.numpy().reshape(len(samples), -1, raw.shape[-1]))
    # The largest sums that there can be: every input and weight is at its limit.
    extreme = Layer(np.repeat(np.float32([[1], [-1]]), 512, 1), np.zeros(2, np.float32))
    given.append(([extreme], np.ones((1, 512), np.float32)))
    expected.append(np.float32([[[512, -512]]]))
    return given, expected


def assert_like_torch(outputs, expected):
    for eight_bits, results in outputs.items():
        for ours, theirs in zip(results, expected, strict=True):
            if eight_bits:
                assert np.abs(ours - theirs).mean() < 0.05 * np.abs(theirs).mean()
            else:
                assert ours == pytest.approx(theirs, abs=1e-4)


def run_on(python, features, given):
    target = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    source = {"PYTHONPATH": str(Path(selfplay.__file__).parents[1])}
    done = subprocess.run(
        [*python, RUNNER],
        input=pickle.dumps(given),
        env=os.environ | target | source,
        stdout=subprocess.PIPE,
        check=True,
    )
    return pickle.loads(done.stdout)


@pytest.mark.parametrize("name", CPUS)
def test_the_kernels_agree_with_torch(name, cases):
    triple, _, features = CPUS[name]
    here = {f"+{feature}" for feature, has in binding.get_host_cpu_features().items() if has}
    if platform.machine().lower() in ("arm64", "aarch64"):
        here |= {"+neon", "+dotprod"} if sys.platform == "darwin" else {"+neon"}
    if instruction_set() and instruction_set().name == name:
        used, outputs = runpy.run_path(str(RUNNER))["run"](cases[0])
    elif set(features.split(",")) <= here:
        used, outputs = run_on([sys.executable], features, cases[0])
    elif triple == ARM and (emulated := os.environ.get("SELFPLAY_ARM_PYTHON")):
        used, outputs = run_on(shlex.split(emulated), features, cases[0])
    else:
        pytest.skip(f"this machine cannot run {name}")
    assert (used, len(outputs)) == (name, 1 if name == "NEON" else 2)
    assert_like_torch(outputs, cases[1])


@pytest.mark.skipif(platform.machine() != "x86_64", reason="every ARM CPU has NEON")
def test_a_target_narrower_than_the_cpu_is_respected():
    assert run_on([sys.executable], "", []) == (None, {})


@pytest.mark.parametrize("target", INSTRUCTION_SETS, ids=lambda target: target.name)
def test_each_kind_of_cpu_is_recognised_and_its_tiles_compile(target):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    triple, cpu, features = CPUS[target.name]
    assert instruction_set_of(triple, cpu, "") == target
    assert instruction_set_of(triple, "generic", features) == target

    machine = binding.Target.from_triple(triple).create_target_machine(cpu)
    floats, index, flag = tile.FLOAT.as_pointer(), ir.IntType(64), ir.IntType(1)
    bytes_ = tile.BYTE.as_pointer()
    for eight_bits in {False, bool(target.byte_product)}:
        weights = bytes_ if eight_bits else floats
        kinds = [bytes_, index, weights, index, *[floats] * 3, index, tile.FLOAT, flag, flag]
        function = ir.Function(ir.Module(), ir.FunctionType(ir.VoidType(), kinds), "tile")
        builder = ir.IRBuilder(function.append_basic_block())
        shape = tile.tile_shape(target, eight_bits)
        tile.Tile(builder, target, eight_bits, shape, tile.Operands(*function.args)).write()
        builder.ret_void()
        module = binding.parse_assembly(str(function.module))
        module.verify()
        product = target.byte_product if eight_bits else "fmla" if triple == ARM else "vfmadd"
        assert product in machine.emit_assembly(module)


@pytest.mark.skipif(instruction_set() is None, reason="this CPU has no vector kernels")
@pytest.mark.parametrize("head", ["policy", "bounded"])
@pytest.mark.parametrize("body", BODIES[-4:], ids=str)
def test_a_fused_network_plays_as_its_source_did(body, head, rng):
    more = {"values": 3, "value_scale": 5, "final_planes": 1}
    network = lively(body, rng, head=head, **more)
    observations = rng.normal(size=(30, 84)).astype(np.float32)
    fused = fastest(network)
    expected = network.infer(observations)
    network.head.weight.zero_()
    found = fused.infer(observations)
    for ours, theirs in zip(found, expected, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-3)
    assert describe_path(network) == f"{instruction_set().name} kernels in float32"


@pytest.mark.parametrize("body", ["mlp", "residual", "conv"])
def test_eight_bits_give_nearly_the_same_logits_and_values(body, rng):
    layout = Layout(body={"body": body, "width": 70}, observation=(2, 6, 7), actions=7)
    network = Network(layout.with_defaults(head="bounded")).initialise(rng).requires_grad_(False)
    for weight in network.parameters():
        weight += torch.from_numpy(rng.normal(0, 0.05, weight.shape))
    fused = fastest(network, eight_bits=True)
    if not getattr(fused, "eight_bits", False):
        pytest.skip("this CPU has no 8-bit kernels")
    observations = (rng.random((101, 84)) < 0.3).astype(np.float32)
    for ours, theirs in zip(fused.infer(observations), network.infer(observations), strict=True):
        assert np.abs(ours - theirs).mean() < 0.02


@pytest.mark.parametrize("body", [{"body": "recurrent"}, {"critic": "mlp"}])
def test_other_networks_are_left_to_torch(body, rng):
    network = lively(body, rng)
    assert fastest(network, eight_bits=True) is network
    assert describe_path(network).startswith("torch, as ")
