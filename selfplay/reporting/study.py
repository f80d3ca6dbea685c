"""Reads a run or an experiment, and diagnoses each run. It takes no lock and writes nothing."""

import csv
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

from selfplay.base import remote
from selfplay.base.errors import SelfplayError
from selfplay.base.storage import MANIFEST
from selfplay.experiment.experiment import PARAMETERS
from selfplay.reporting.diagnosis import Verdict, diagnose
from selfplay.reporting.payoffs import Payoffs, exact_payoffs, stored_payoffs
from selfplay.store.loading import Source, run_of
from selfplay.store.run import Run

Curve = list[tuple[float, float]]  # episodes and values


@dataclass(frozen=True)
class Finding:
    name: str  # the run's path within the study
    run: Run
    table: Payoffs | None
    verdict: Verdict
    caveat: str | None  # why a table that could be exact is not

    @property
    def group(self) -> str:
        """Shared by the seeds of one scheme and agent."""
        return Path(self.name).name


@dataclass(frozen=True)
class Study:
    path: Path
    findings: list[Finding]
    parameters: str | None  # an experiment's file, as it ran
    relative: dict[tuple[str, str], list[Curve]]  # for each pair of groups, a curve a seed
    cross_play: list[dict[str, str]]  # the rows of its summary
    scatter: bytes | None  # and its plot


def study(source: Source, game: str | None = None) -> Study:
    path = remote.local(source)
    if not path.is_dir():
        raise SelfplayError(f"{source} is not a folder; give that of a run or an experiment")
    if not (path / PARAMETERS).is_file():
        run = run_of(path)
        return Study(run.path, [_finding(run.path.resolve().name, run, game)], None, {}, [], None)

    folders = [manifest.parent for manifest in path.glob(f"run-*/*/{MANIFEST}")]
    folders.sort(key=lambda folder: (folder.name, len(folder.parent.name), folder))  # 2 before 10
    findings = [_finding(f.relative_to(path).as_posix(), Run.open(f), game) for f in folders]
    relative = {}
    for first, second in combinations(dict.fromkeys(folder.name for folder in folders), 2):
        if files := sorted(path.glob(f"run-*/relative_performances/{first}_{second}.csv")):
            relative[first, second] = [_curve(file) for file in files]
    parameters = (path / PARAMETERS).read_text("utf-8")
    plot = path / "cross_play/scatter.png"
    if not plot.is_file():
        return Study(path, findings, parameters, relative, [], None)
    cross_play = _rows(path / "cross_play/summary.csv")
    return Study(path, findings, parameters, relative, cross_play, plot.read_bytes())


def _finding(name: str, run: Run, game: str | None) -> Finding:
    table = stored_payoffs(run)
    caveat = None
    if table and "exploitability" in run.history[-1]:
        try:
            table = exact_payoffs(run, table, game)
        except SelfplayError as error:  # such as a plug-in, which a stored run never imports
            caveat = f"The table is from stored games, though it could be exact: {error}"
    return Finding(name, run, table, diagnose(run.history, table), caveat)


def _rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines(keepends=True)))


def _curve(path: Path) -> Curve:
    return [(float(row["episodes"]), float(row["relative_performance"])) for row in _rows(path)]
