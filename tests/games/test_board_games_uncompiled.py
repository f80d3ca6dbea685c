"""Go, Hex and chess check no index once compiled. As plain Python, a bad one would raise."""

import numpy as np
import pytest

from selfplay.adapters.make import make_task

GAMES = [
    ("selfplay.games.go.game:Go", {"size": 4}),
    ("selfplay.games.hex.game:Hex", {"size": 4, "swap": True}),
    ("selfplay.games.chess.game:Chess", {}),
]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("name", "settings"), GAMES)
def test_the_rules_play_the_same_uncompiled(name, settings, rng):
    ours = make_task(name, **settings).replay()
    plain = make_task(name, compiled=False, **settings).replay()
    while not ours.done and len(ours.moves) < 100:
        assert np.array_equal(ours.observation(), plain.observation())
        move = rng.choice(ours.legal_actions)
        ours, plain = ours.play(move), plain.play(move)
        assert np.array_equal(ours.state, plain.state)
    assert ours.returns == plain.returns
