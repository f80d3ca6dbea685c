import re
from pathlib import Path

from selfplay import Run, run_experiment

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python.md", "python")), {"__name__": "page"})
    assert Run.open("runs/watched").finished is None
    assert len(Run.open("runs/newest").menagerie) > 1


def test_the_example_experiment_runs(tmp_path):
    (tmp_path / "page.yaml").write_text(blocks("experiments.md", "yaml")[0])
    shrunk = {"checkpoints": [4], "number_of_runs": 1}
    done = run_experiment(tmp_path / "page.yaml", out=tmp_path / "out", settings=shrunk, quiet=True)
    assert len(done.runs) == 4
