"""Trains an experiment's runs, each as a job of its own where there are workers."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from selfplay.base import remote, storage
from selfplay.base.pools import Parcel, Pool
from selfplay.base.registry import Named
from selfplay.store.loading import load
from selfplay.store.run import Run
from selfplay.store.run_folder import exclusive
from selfplay.training.context import Context
from selfplay.training.loop import Callback, Trainer, run_plan
from selfplay.training.plan import Plan

LEGS_AT_ONCE = 256  # each holds a lock, and a copy of its run in memory
Files = dict[str, bytes]  # by relative path


def train_all(
    plans: Sequence[Plan], pool: Pool, callbacks: Sequence[Callback], quiet: bool
) -> Iterator[Run]:
    """Gives each run as it ends."""
    if not pool.remote or callbacks or len(plans) == 1:  # the pool then serves within each run
        yield from (run_plan(plan, callbacks, quiet, pool) for plan in plans)
    elif pool.shares_disk:
        yield from (run for _, run in pool.as_done([partial(_whole, _sent(p)) for p in plans]))
    else:
        for start in range(0, len(plans), LEGS_AT_ONCE):
            yield from _in_legs(plans[start : start + LEGS_AT_ONCE], pool)


def _in_legs(plans: Sequence[Plan], pool: Pool) -> Iterator[Run]:
    """A run travels to a node, trains until its next save and comes back. Only we write it."""
    with ExitStack() as locks:
        for plan in plans:
            locks.enter_context(exclusive(plan.folder))
            Trainer(plan, Pool()).save()  # begun here, where its opponents' files are
        while plans:
            runs = [Run.open(plan.folder) for plan in plans]
            yield from (run for run in runs if run.finished)
            plans = [plan for plan, run in zip(plans, runs, strict=True) if not run.finished]
            sent = [_read(plan.folder) for plan in plans]
            jobs = [partial(_leg, _sent(plan), f) for plan, f in zip(plans, sent, strict=True)]
            for at, (changed, deleted, logs) in pool.as_done(jobs):
                _write(plans[at].logs, logs)
                _write(plans[at].folder, changed)
                for name in deleted:
                    (plans[at].folder / name).unlink()
                remote.publish(plans[at].folder)


def _sent(plan: Plan) -> Parcel[Plan]:
    """With its baselines loaded, since a node may not have their files."""
    baselines = plan.options.baselines and [Named(name) for name in plan.options.baselines]
    for name, given in zip(baselines or (), plan.options.baselines or (), strict=True):
        name.target = load(given)
    options = plan.options.model_copy(update={"baselines": baselines})
    return Parcel(lambda: replace(plan, options=options))


def _whole(plan: Callable[[], Plan]) -> Run:
    return run_plan(plan(), quiet=True)


def _leg(get_plan: Callable[[], Plan], files: Files) -> tuple[Files, set[str], Files]:
    """The files that have changed, those that are gone, and the new logs."""
    with TemporaryDirectory() as scratch:
        plan = replace(get_plan(), folder=Path(scratch, "run"), logs=Path(scratch, "logs"))
        _write(plan.folder, files)
        until = Run.open(plan.folder).seconds + plan.options.save_every

        def hand_back(context: Context) -> None:
            if context.seconds >= until:
                context.stop()

        run_plan(plan, [hand_back], quiet=True)
        now = _read(plan.folder)
        changed = {name: data for name, data in now.items() if files.get(name) != data}
        return changed, files.keys() - now.keys(), _read(plan.logs)


def _read(folder: Path) -> Files:
    files = (path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    for name in sorted(files, key=lambda name: name == storage.MANIFEST):
        storage.write_bytes(folder / name, files[name])
