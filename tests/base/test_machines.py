"""It runs where people work."""

import subprocess
import sys

import pytest
import torch
from numba.core import caching

from selfplay import SelfplayError
from selfplay.base.arrays import kernel
from selfplay.networks.devices import find_device, has_bfloat16


def test_a_kernel_runs_where_no_cache_can_be_written(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)

    def double(number):
        return 2 * number

    assert kernel(double)(2) == 4


def test_apples_gpu_is_a_device_where_torch_has_it(monkeypatch):
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    assert not has_bfloat16(find_device("MPS"))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    with pytest.raises(SelfplayError, match="no device 'mps'"):
        find_device("mps")


LIMITED = """
import os, joblib, torch
del os.environ["OMP_NUM_THREADS"]
torch.set_num_threads(64)
joblib.cpu_count = lambda: 2  # as it reads from a container's quota
import selfplay.networks.devices
print(torch.get_num_threads())
"""


@pytest.mark.long
def test_a_container_gets_a_thread_for_each_core_that_it_may_use():
    assert int(subprocess.check_output([sys.executable, "-c", LIMITED])) == 2
