"""What an earlier release stored must open, play the same and resume. Never rewrite these files."""

import json
import shutil
from pathlib import Path

import pytest

import selfplay

RUNS = sorted(Path(__file__).parent.glob("*/*/expected.json"))


def test_there_are_runs_to_open():
    assert len(RUNS) >= 10


@pytest.mark.parametrize("file", RUNS, ids=lambda file: "/".join(file.parts[-3:-1]))
def test_a_stored_run_opens_and_resumes(file, tmp_path):
    expected = json.loads(file.read_text())
    run = selfplay.Run.open(shutil.copytree(file.parent, tmp_path / "run"))
    position = selfplay.make_task(expected["parts"][0]).replay(expected["moves"])
    for name, policy in expected["policies"].items():
        player = selfplay.load(run.path / name)
        assert player.policy([position], seat=0)[0] == pytest.approx(policy, abs=1e-5)
    assert (run.episodes, run.finished) == (expected["stopped_at"], None)
    assert selfplay.report(run).is_file()

    done = selfplay.train(*expected["parts"], out=run, quiet=True, **expected["options"])
    assert (done.episodes, done.finished) == (expected["options"]["episodes"], "budget spent")
    assert set(done.menagerie) >= set(run.menagerie)
    assert done.history[: len(run.history)] == run.history
