import csv
import math

import pytest

from selfplay import SelfplayError, make_task, match, rank, run_experiment
from selfplay.cli import printing
from selfplay.evaluation.crossplay import CrossPlay, Pair, cross_play

FILE = """\
experiment:
  experiment_id: unused
  environment: {name: ipd, steps: 5}
  seeds: [3, 4]
  episodes: 256
  checkpoints: 1
  algorithms: [pg_selfish, pg_kind]
  self_play_training_schemes: [independent]
  cross_play: {games: 4, game: {steps: 30}}
agents:
  pg_selfish: {games_per_iteration: 16, learning_rate: 0.03, discount: 0}
  pg_kind: {games_per_iteration: 16, learning_rate: 0.03, discount: 0, welfare: utilitarian}
"""


@pytest.fixture
def pairs(scripted):
    """Two pairs that go to Bach and one that goes to Stravinsky."""
    kinds = [("a", "bach", 0), ("b", "bach", 0), ("c", "mixed", 1), ("d", "mixed", 0)]
    return [Pair(name, group, scripted(action)) for name, group, action in kinds]


@pytest.fixture
def bos():
    return make_task("asymmetric-bos", steps=3, compiled=False)


def test_means_and_standard_errors_by_hand(pairs, bos):
    cells = {(c.mode, *c.groups): c for c in cross_play(bos, pairs, CrossPlay(games=1))}
    assert {key: (len(cell.points), cell.mean) for key, cell in cells.items()} == {
        ("self-play", "bach", "bach"): (2, (4, 1)),
        ("self-play", "mixed", "mixed"): (2, (3, 1.5)),
        ("cross-play", "bach", "bach"): (2, (4, 1)),
        ("cross-play", "bach", "mixed"): (4, (2, 0.5)),
        ("cross-play", "mixed", "bach"): (4, (2, 0.5)),
        ("cross-play", "mixed", "mixed"): (2, (0, 0)),
    }
    assert cells["self-play", "mixed", "mixed"].error == pytest.approx((1, 0.5))
    assert cells["cross-play", "bach", "mixed"].error == pytest.approx((2 / 3**0.5, 0.5 / 3**0.5))


def test_the_filter_drops_a_run_from_both_modes(pairs, bos):
    cells = cross_play(bos, pairs, CrossPlay(games=1, partners=1, keep_above={"mixed": 3.2}))
    points = [point for cell in cells for point in cell.points]
    assert {name for point in points for name in point.runs} == {"a", "b", "d"}
    assert sorted(p.runs[0] for p in points if p.mode == "cross-play") == ["a", "b", "d"]
    assert math.isnan(cells[1].error[0])  # a single point


def test_an_experiment_ends_in_cross_play(tmp_path):
    (config := tmp_path / "file.yaml").write_text(FILE)
    assert not run_experiment(config, out=tmp_path / "out", run_id=0, quiet=True).cross_play
    done = run_experiment(config, out=tmp_path / "out", quiet=True)
    means = {(cell.mode, *cell.groups): cell.mean for cell in done.cross_play}
    assert means["self-play", "pg_kind", "pg_kind"] == pytest.approx((-1, -1), abs=0.1)
    assert means["self-play", "pg_selfish", "pg_selfish"] == pytest.approx((-2, -2), abs=0.1)
    assert means["cross-play", "pg_selfish", "pg_kind"] == pytest.approx((0, -3), abs=0.1)

    with (done.path / "cross_play/points.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 4 + 4 * 3 and rows[0]["row_run"] == "run-0/independent-pg_kind"
    assert (done.path / "cross_play/scatter.png").read_bytes().startswith(b"\x89PNG")
    text = printing.experiment(done)
    assert "pg_selfish with pg_kind" in text and "Elo" not in text and "rank" not in text
    assert not [*done.path.rglob("*nash*"), *done.path.rglob("*winrate*")]
    again = run_experiment(config, out=tmp_path / "out", quiet=True)
    assert again.cross_play == done.cross_play


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"cross_play.keep_above.pg_knid": 0}, "did you mean 'pg_kind'"),
        ({"cross_play.game.stpes": 3}, "did you mean 'steps'"),
        ({"cross_play.game.frame_stack": 2}, "would not fit"),
    ],
)
def test_mistakes_are_refused_before_training(change, message, tmp_path):
    (config := tmp_path / "file.yaml").write_text(FILE)
    with pytest.raises(SelfplayError, match=message):
        run_experiment(config, out=tmp_path / "out", settings=change, quiet=True)
    assert not list(tmp_path.rglob("*.pt"))


def test_a_general_sum_game_has_returns_and_no_winner(scripted):
    task, players = make_task("ipd"), [scripted(0), scripted(1)]
    text = printing.match(match(players, task, games=2, opening_moves=0), task)
    assert "return  -60.000 ± " in text and " a game, against +0.000" in text
    assert "score" not in text and "won" not in text
    with pytest.raises(SelfplayError, match="zero-sum"):
        rank(players, task)
