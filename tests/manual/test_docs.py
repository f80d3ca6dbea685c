import re
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from selfplay import Run, match, run_experiment
from selfplay.cli import main

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_python_page_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks("python.md", "python")), {"__name__": "page"})
    assert Run.open("runs/watched").finished is None


def test_the_search_page_runs(capsys):
    exec(*blocks("search.md", "python"), {"__name__": "page"})
    assert len(capsys.readouterr().out.splitlines()) == 3


def test_the_example_experiment_runs(tmp_path):
    (tmp_path / "page.yaml").write_text(blocks("experiments.md", "yaml")[0])
    shrunk = {"checkpoints": [4], "number_of_runs": 1}
    done = run_experiment(tmp_path / "page.yaml", out=tmp_path / "out", settings=shrunk, quiet=True)
    assert len(done.runs) == 4


@pytest.mark.parametrize(
    "page",
    [
        "plugins.md",
        pytest.param("environments.md", marks=pytest.mark.long),
        "regym.md",
        "populations.md",
    ],
)
def test_a_pages_code_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(page, "python")), {"__name__": "page"})
    assert list(tmp_path.rglob("*.pt"))


@pytest.mark.long
def test_the_tutorial_leads_to_a_trained_agent(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    for name, code in zip(("whist.py", "recent.py"), blocks("tutorial.md", "python"), strict=True):
        Path(name).write_text(code)
    for command in "".join(blocks("tutorial.md", "sh")).splitlines():
        words = command.replace("--time 2m", "--episodes 20000").split()[1:]
        result = CliRunner().invoke(main, words, catch_exceptions=False)
        assert result.exit_code == 0, result.output
    assert match("runs/whist", "random", task="whist:Whist").score > 0.58
    assert len(Run.open("runs/recent").menagerie) > 2
