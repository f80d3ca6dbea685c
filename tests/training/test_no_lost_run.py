"""What was saved can be loaded, and a run outlasts what happens around it."""

import io
import shutil
import signal
import sys
from collections import deque
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from stored import contents, stop_at

import selfplay
from selfplay import Run, SelfplayError, Spec, load
from selfplay.networks import tensor_files
from selfplay.training import loop

SMALL = {"agent.games_per_iteration": 4, "agent.network.width": 8}


def test_numpys_values_are_stored_and_others_are_refused_by_name(tmp_path):
    state = {"count": np.int64(3), "mean": np.float32(0.1), "seen": [np.eye(2)], np.int8(1): {2}}
    tensor_files.write_tensors(tmp_path / "file.pt", "learners", {"state": state})
    read = tensor_files.read_tensors(tmp_path / "file.pt", "learners")["state"]
    assert repr(read) == repr(state).replace("np.int8(1)", "1")
    with pytest.raises(SelfplayError, match=r"learners\.state\.queue is a deque"):
        tensor_files.write_tensors(tmp_path / "file.pt", "learners", {"state": {"queue": deque()}})
    spec = Spec(np.array([3, 3]), actions=np.prod((3, 3)), max_steps=9)
    assert {type(size) for size in (*spec.observation, spec.actions)} == {int}


class Counting(selfplay.Scheme):
    def lineups(self, context, games):
        context.state["games"] = np.int64(games)
        return [(("main", "main"), np.int64(games))]


class Hoarding(selfplay.Scheme):
    def begin(self, context):
        context.state["seen"] = {1, 2}


def test_a_scheme_may_count_with_numpy(train):
    assert train("kuhn", "ppo", Counting(), episodes=8, settings=SMALL).scheme_state == {"games": 4}
    with pytest.raises(SelfplayError, match=r"holds \{1, 2\}, a set"):
        train("kuhn", "ppo", Hoarding(), episodes=8, out="other")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("patience", [60, -1], ids=["between iterations", "within one"])
def test_a_signal_saves_and_stops(name, patience, train, tmp_path, monkeypatch):
    number = getattr(signal, name)
    before = signal.signal(number, signal.SIG_DFL)

    class Signalling(selfplay.Scheme):
        def lineups(self, context, games):
            if context.episodes == 8 and signals:
                monkeypatch.setattr(loop, "PATIENCE", patience)
                signal.raise_signal(signals.pop())
            return super().lineups(context, games)

    signals = [number]
    same = {"episodes": 20, "settings": SMALL}
    try:
        with pytest.raises(KeyboardInterrupt):
            train("kuhn", "ppo", Signalling(), **same)
        assert signal.getsignal(number) == signal.SIG_DFL
    finally:
        signal.signal(number, before)
    assert Run.open(tmp_path / "run").episodes == (12 if patience > 0 else 8)
    monkeypatch.undo()
    resumed, whole = (train("kuhn", "ppo", Signalling(), out=out, **same) for out in ("run", "b"))
    assert contents(resumed.path)[1:3] == contents(whole.path)[1:3]


class Broken(io.StringIO):
    def write(self, text):
        raise BrokenPipeError


@pytest.mark.parametrize("stderr", [None, Broken()])
def test_a_run_trains_on_when_nobody_listens(stderr, train, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stderr)
    assert train("kuhn", episodes=8, settings=SMALL, quiet=False).finished


@pytest.mark.parametrize("scheme", ["delta-uniform", "psro"])
def test_a_run_can_go_on_without_damaged_players(scheme, train):
    same = {"episodes": 40, "checkpoints": 4, "settings": SMALL}
    run = train("kuhn", "ppo", scheme, callbacks=stop_at(32), **same)
    run.checkpoints[10].write_bytes(b"")
    run.menagerie[-2].write_bytes(b"")
    with pytest.raises(SelfplayError, match=r"is damaged.*--set skip_damaged=true"):
        train("kuhn", "ppo", scheme, **same)
    done = train("kuhn", "ppo", scheme, skip_damaged=True, **same)
    assert done.finished and list(done.checkpoints) == [20, 30, 40]
    assert len(done.history[-1]["nash"]) == 3 and all(player for _, player in done.archived())
    assert selfplay.report(done).is_file()


def test_without_its_saves_a_run_plays_its_last_checkpoint(train, capsys):
    run = train("kuhn", episodes=8, settings=SMALL)
    expected = selfplay.exploit(run)
    shutil.rmtree(run.path / "saves")
    assert selfplay.exploit(run) == expected
    assert "the checkpoint at 8 games" in capsys.readouterr().err
    with pytest.raises(SelfplayError, match="with --init"):
        train("kuhn", episodes=16, settings=SMALL)
    assert train("kuhn", episodes=4, init=run.path, out="next").finished


def test_an_extension_that_reads_the_menagerie_resumes_with_nothing_kept(train):
    same = {"episodes": 40, "keep": 0, "settings": SMALL | {"agent.extensions": "tnb"}}
    train("kuhn", "ppo", "delta-uniform", callbacks=stop_at(24), save_every=0, **same)
    assert train("kuhn", "ppo", "delta-uniform", **same).finished


class Gained(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.gain = torch.nn.Parameter(torch.tensor(1.0))

    def forward(self, x):
        return x.flatten(1) * self.gain


class WithGain(selfplay.Body):
    def build(self, observation):
        return Gained()


def test_a_body_may_have_a_scalar_parameter(train):
    run = train("kuhn", episodes=40, settings={"agent.network": WithGain()})
    assert load(run).network.body[1].gain != 1


def test_diverged_weights_never_reach_the_search(train):
    settings = {"agent.weight_decay": 1e12, "agent.games_per_iteration": 8}
    with pytest.raises(SelfplayError, match=r"lower agent.learning_rate"):
        train("tictactoe", "exit", episodes=80, settings=settings)


def test_a_table_that_is_open_in_a_spreadsheet_does_not_end_the_run(train, monkeypatch, capsys):
    replace = Path.replace

    def as_on_windows(self, target):
        if target.name == "history.csv" and target.exists():
            raise PermissionError(13, "The process cannot access the file")
        return replace(self, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    assert train("kuhn", episodes=8, settings=SMALL).finished
    assert "history.csv is open in another program" in capsys.readouterr().err


def test_games_are_cut_short_once_the_time_is_spent(train, monkeypatch, capsys):
    """The clock here is one that ticks whenever it is read."""
    ticks = iter(range(10**6))
    monkeypatch.setattr(loop.Clock, "seconds", lambda _: next(ticks))
    lengths = []

    def note(context):
        lengths.append(context.metrics["PerEpisode/length"])

    settings = {"game.rounds": 500}
    run = train("rps", time=20, settings=settings, callbacks=note, baselines=[], quiet=False)
    assert run.finished and len(lengths) == 1 and lengths[0] < 25
    assert "too few to teach much" in capsys.readouterr().err


class Wandb:
    """Like the real one, it cannot resume a run that was deleted."""

    Error = RuntimeError
    errors = SimpleNamespace(AuthenticationError=PermissionError)

    def __init__(self):
        self.exit_codes = {}

    def init(self, id, **_):
        if id in self.exit_codes:
            raise self.Error(f"run {id} was previously created and deleted")
        return SimpleNamespace(
            define_metric=lambda *_, **__: None,
            log=lambda _: None,
            finish=lambda exit_code: self.exit_codes.update({id: exit_code}),
        )


def test_wandb_shows_a_crash_and_starts_anew_for_a_deleted_run(train, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", wandb := Wandb())
    same = {"episodes": 8, "settings": SMALL, "wandb": "project"}
    with pytest.raises(ZeroDivisionError):
        train("kuhn", callbacks=lambda _: 1 / 0, **same)
    assert train("kuhn", **same).finished
    assert list(wandb.exit_codes.values()) == [1, 0]
