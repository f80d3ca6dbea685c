"""The scripts in `experiments/`, run as their first lines say. Regym's are tested apart."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.long
EXPERIMENTS = Path(__file__).parents[2] / "experiments"


@pytest.fixture
def printed_by(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name, *words):
        monkeypatch.setattr(sys, "argv", [name, *words])
        runpy.run_path(str(EXPERIMENTS / name), run_name="__main__")
        lines = capsys.readouterr().out.splitlines()
        print(*lines, sep="\n")
        return lines

    return run


def test_checkpoints_drift_apart_in_the_fisher_embedding(printed_by):
    distances = np.array([line.split()[1:] for line in printed_by("fisher_embedding.py")], float)
    assert distances.shape == (4, 4) and not distances.diagonal().any()
    assert distances[0, 3] > distances[2, 3] > 0


@pytest.mark.parametrize("agent", ["lola-exact", "lola-pg"])
def test_lola_cooperates_and_a_level_1_learner_gains_little_on_it(agent, printed_by):
    lines = printed_by("level_one.py", agent)
    report = {line[:30].strip(): float(line[30:]) for line in lines}
    assert report["reward of level 0 row"] > -1.25
    assert -0.1 < report["gain from exploiting"] < 0.3  # of the 1 that a pushover would give


def test_the_curriculum_passes_all_three_stages(printed_by):
    *stages, verdict = printed_by("plark_curriculum.py")
    assert (len(stages), verdict) == (3, "Every stage was passed.")


def test_the_thresholds_script_tries_each_agent_on_each_observation(printed_by):
    _, *rows = (line.split() for line in printed_by("plark_thresholds.py", "1"))
    assert len({(agent, observation) for agent, observation, *_ in rows}) == 6
    assert all(int(steps.replace(",", "")) > 0 for *_, steps, _ in rows)
