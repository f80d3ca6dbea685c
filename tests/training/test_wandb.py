"""Weights & Biases, in its offline mode only."""

import sys

import pytest

from selfplay import SelfplayError

KEY = "c0ffee" * 6 + "beef"


@pytest.fixture
def offline(monkeypatch, tmp_path):
    for name in "CONFIG", "CACHE", "DATA":
        monkeypatch.setenv(f"WANDB_{name}_DIR", str(tmp_path / "home"))
    monkeypatch.setenv("WANDB_MODE", "offline")
    monkeypatch.setenv("WANDB_ERROR_REPORTING", "false")
    monkeypatch.setenv("WANDB_API_KEY", KEY)
    wandb = pytest.importorskip("wandb")
    yield
    wandb.teardown()


def test_a_resumed_run_charts_on_as_the_same_run(offline, train, tmp_path):
    same = {"episodes": 100, "wandb": "dilemmas"}
    train(
        "ipd", "pg", callbacks=[lambda context: context.episodes >= 50 and context.stop()], **same
    )
    logs = sorted((train("ipd", "pg", **same).path / "wandb").rglob("*.wandb"))
    assert len({log.name for log in logs}) == 1 and len(logs) == 2  # named after the run's id
    for log in logs:
        for text in b"dilemmas", b"PerEpisode/DD", b"Benchmarking/return_in_self_play", b"discount":
            assert text in log.read_bytes()
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert not [path for path in files if KEY.encode() in path.read_bytes()]


def test_without_the_package_it_says_how_to_install_it(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)
    with pytest.raises(SelfplayError, match=r"pip install \".\[wandb\]\""):
        train("ipd", "pg", episodes=10, wandb="dilemmas")
