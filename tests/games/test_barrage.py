from pathlib import Path

import numpy as np
import pytest
import yaml

import selfplay
from selfplay import SelfplayError, load, make_task
from selfplay.games import barrage
from selfplay.games.barrage import BOARD, CELLS, KNOWN, MOVED, NONE
from selfplay.players.files import read_player, save_player
from selfplay.players.player import View
from selfplay.rules.task import CHANCE, Position

PIECES = ("scout_a", "scout_b", "spy", "miner", "general", "marshal", "bomb", "flag")
LAKES = {42, 43, 46, 47, 52, 53, 56, 57}


def board(red, blue, **settings):
    """Red to move, with only these pieces and the flags. Cells are 10 * row + column for both."""
    task = make_task("barrage", **settings)
    state = task.start(1)
    state[0, [barrage.TURN, barrage.PLACED]] = 0, 16
    for seat, pieces in enumerate(({"flag": 99} | red, {"flag": 9} | blue)):
        for name, cell in pieces.items():
            piece = 8 * seat + PIECES.index(name)
            state[0, [CELLS + piece, BOARD + cell]] = cell, piece
    return Position(task, state, np.zeros(2))


def moves(position):
    return {position.task.action_name(position.player, a): a for a in position.legal_actions}


def play(position, *names):
    for name in names:
        position = position.play(moves(position)[name])
    return position


def cell_of(position, seat, name):
    return position.state[0, CELLS + 8 * seat + PIECES.index(name)]


def random_states(task, rng, games=20):
    """Every state of some random games."""
    states, found = task.start(games), []
    task.settle(states, turns := task.turn(states), np.zeros((games, 2)), rng)
    while (turns >= 0).any():
        states, turns = states[turns >= 0], turns[turns >= 0]
        found.append(states.copy())
        legal = task.observe(states, turns)[1]
        _, turns = task.apply(states, (rng.random(legal.shape) * legal).argmax(1)[:, None])
    return np.concatenate(found)


def shuffled_enemies(states, seats, rng):
    """Games that `seats` cannot tell from these: unknown pieces swap where they could be."""
    others = states.copy()
    for state, seat in zip(others, seats, strict=True):
        enemies = np.arange(8) + 8 * (1 - seat)
        unknown = enemies[(state[CELLS + enemies] != NONE) & (state[KNOWN + enemies] == 0)]
        movers = unknown[unknown % 8 < barrage.MOVERS]
        for group in (movers, None):
            pieces = unknown[state[MOVED + unknown] == 0] if group is None else group
            order = rng.permutation(pieces)
            for column in (CELLS, MOVED):
                state[column + pieces] = state[column + order]
            state[BOARD + state[CELLS + pieces]] = pieces
    return others


def test_chance_sets_up_eight_pieces_in_each_home():
    position = make_task("barrage").replay([0, 1, 2])
    assert (position.player, position.legal_actions) == (CHANCE, list(range(3, 40)))
    position = position.task.replay([*range(8), *range(32, 40)])
    assert position.player == 0
    assert position.state[0, CELLS:MOVED].tolist() == [*range(60, 68), *range(7, -1, -1)]


def test_steps_avoid_edges_lakes_and_friends_and_bombs_and_flags_stay():
    position = board({"miner": 62, "bomb": 63, "spy": 90}, {"spy": 0})
    assert set(moves(position)) == {"miner back", "miner left", "spy forward", "spy right"}
    assert cell_of(play(position, "miner back"), 0, "miner") == 72
    assert cell_of(play(position, "miner back", "spy forward"), 1, "spy") == 10


def test_a_scout_slides_any_clear_distance_and_gives_itself_away():
    position = board({"scout_a": 44, "bomb": 64}, {"spy": 14, "miner": 0})
    names = [
        "forward 1",
        "forward 2",
        "forward all the way",
        "right all the way",
        "back all the way",
    ]
    assert set(moves(position)) == {f"scout A {name}" for name in names}
    after = [play(position, f"scout A {name}") for name in names]
    assert [cell_of(each, 0, "scout_a") for each in after] == [34, 24, 14, 45, 54]
    assert [each.state[0, KNOWN] for each in after] == [0, 1, 1, 0, 0]


@pytest.mark.parametrize(
    ("attacker", "defender", "survivor"),
    [
        ("marshal", "general", "attacker"),
        ("general", "marshal", "defender"),
        ("miner", "scout_b", "attacker"),
        ("spy", "scout_a", "defender"),
        ("general", "general", None),
        ("spy", "marshal", "attacker"),
        ("marshal", "spy", "attacker"),
        ("spy", "general", "defender"),
        ("marshal", "bomb", "defender"),
        ("miner", "bomb", "attacker"),
    ],
)
def test_attacks(attacker, defender, survivor):
    after = play(board({attacker: 54}, {defender: 44}), f"{attacker} forward")
    pieces = {"attacker": PIECES.index(attacker), "defender": 8 + PIECES.index(defender)}
    assert after.state[0, [BOARD + 44, BOARD + 54]].tolist() == [pieces.get(survivor, NONE), NONE]
    for role, piece in pieces.items():
        assert after.state[0, CELLS + piece] == (44 if role == survivor else NONE)
        assert after.state[0, KNOWN + piece]


def test_taking_the_flag_wins_even_on_the_last_turn():
    end = play(board({"spy": 19}, {"miner": 0}, max_turns=1), "spy forward")
    assert (end.done, end.returns) == (True, [1, -1])
    assert "Red wins: it took the flag" in end.task.text(end.state, None)


def test_leaving_no_move_wins():
    assert play(board({"miner": 10}, {"spy": 0}), "miner forward").returns == [1, -1]
    walled_in = play(board({"miner": 50}, {"spy": 0, "flag": 1, "bomb": 10}), "miner back")
    assert (walled_in.done, walled_in.returns) == (True, [1, -1])
    assert "Blue cannot move" in walled_in.task.text(walled_in.state, None)


def test_a_fourth_move_between_two_cells_is_illegal():
    position = board({"miner": 80, "spy": 85}, {"miner": 0})
    for red in ("forward", "back", "forward"):
        position = play(position, f"miner {red}", "miner forward")
    assert "miner back" not in moves(position) and "miner right" in moves(position)
    assert "miner back" in moves(play(position, "spy left", "miner forward"))


def test_a_piece_that_can_only_shuttle_runs_out_of_moves():
    position = board({"miner": 90}, {"spy": 0, "bomb": 1, "flag": 11}, max_turns=1000)
    position.state[0, [BOARD + 20, CELLS + 13]] = 13, 20  # a marshal that the spy cannot pass
    position = play(position, "miner right", "spy forward", "miner right", "spy back")
    position = play(position, "miner right", "spy forward", "miner right")
    assert not any(name.startswith("spy") for name in moves(position))
    position.state[0, [BOARD + 20, CELLS + 13, BOARD + 1, CELLS + 14]] = 14, NONE, NONE, 20
    assert not barrage.can_move(position.state[0], 1)


@pytest.mark.parametrize(("settings", "turns"), [({}, 100), ({"max_turns": 1000}, 1000)])
def test_the_turn_limit_draws(settings, turns):
    position = board({"miner": 80}, {"miner": 1}, **settings)
    for turn in range(turns):  # each walks round a square
        way = ("forward", "right", "back", "left")[turn // 2 % 4]
        position = play(position, f"miner {way}")
    assert (position.done, position.returns, position.task.spec.max_steps) == (True, [0, 0], turns)


def test_legal_moves_match_a_plain_reading_of_the_rules(rng):
    task = make_task("barrage")
    states = random_states(task, rng)[::7]
    for state in states[states[:, barrage.LAST + 2 : barrage.TURN : 3].max(1) < 3]:
        position, expected = Position(task, state[None], np.zeros(2)), set()
        seat, grid = position.player, state[:100].reshape(10, 10)
        for row, column in np.argwhere((grid // 8 == seat) & (grid % 8 < 6)):
            for down, right in ((0, 1), (1, 0), (0, -1), (-1, 0)):
                for far in range(1, 10 if grid[row, column] % 8 < 2 else 2):
                    y, x = row + far * down, column + far * right
                    if not (0 <= y < 10 and 0 <= x < 10) or 10 * y + x in LAKES:
                        break
                    if grid[y, x] // 8 != seat:
                        expected.add((10 * row + column, 10 * y + x))
                    if grid[y, x] != NONE:
                        break
        last = barrage.LAST + 3 * seat
        made = [tuple(position.play(a).state[0, last : last + 2]) for a in position.legal_actions]
        assert sorted(made) == sorted(expected)


@pytest.mark.parametrize("observation", ["vector", "planes"])
def test_both_seats_see_the_board_from_their_own_side(observation):
    # Uncompiled, an index out of range raises an error.
    task = make_task("barrage", observation=observation, compiled=False)
    position = task.replay([3, 9, 14, 20, 27, 31, 36, 0] * 2)
    assert np.array_equal(position.observation(0), position.observation(1))
    assert position.legal_actions == position.play(moves(position)["spy back"]).legal_actions


def test_the_observations_show_what_an_attack_revealed():
    def seen(observation):
        red, blue = {"spy": 54, "general": 45}, {"miner": 44, "bomb": 35, "marshal": 0}
        start = board(red, blue, observation=observation)
        return play(start, "spy forward", "marshal forward").observation()

    rays = seen("vector")[: barrage.OWN].reshape(6, 4, 5)[PIECES.index("general")]
    assert rays[:, :3].tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0], [0, 0, 1]]
    assert np.sign(rays[:, barrage.NEARS_STILL]).tolist() == [1, 0, -1, -1]
    planes = seen("planes").reshape(-1, 100)
    enemies = np.argwhere(planes[barrage.REVEALED : barrage.WATER]).tolist()
    assert enemies == [[barrage.MINER, 44], [7, 9], [7, 35], [8, 10]]


def test_the_vector_marks_the_moves_that_line_up_an_attack():
    position = board({"scout_a": 70, "miner": 29}, {"spy": 24, "bomb": 30})
    aims = position.observation()[barrage.AIMS : barrage.CLOCK]
    marked = {name for name, action in moves(position).items() if aims[action]}
    slides = ["forward 1", "forward 2", "forward 3", "right 4", "back 1", "back all the way"]
    assert marked == {"miner forward", *(f"scout A {slide}" for slide in slides)}


@pytest.mark.parametrize("observation", ["vector", "planes"])
def test_unknown_pieces_cannot_be_told_apart(observation, rng):
    task = make_task("barrage", observation=observation)
    states = random_states(task, rng)
    seats = rng.integers(2, size=len(states))
    others = shuffled_enemies(states, seats, rng)
    for who, hidden in ((seats, True), (1 - seats, False)):
        seen, again = (np.hstack(task.observe(each, who)) for each in (states, others))
        assert np.array_equal(seen, again) == hidden
    for show in (task.text, task.picture) if observation == "vector" else ():
        for row in (0, 400):
            pair = states[[row]], others[[row]]
            assert np.array_equal(*(show(each, int(seats[row])) for each in pair))
            assert not np.array_equal(*(show(each, None) for each in pair))


def test_the_scripted_player_does_not_cheat(rng):
    task = make_task("barrage")
    states = random_states(task, rng)
    seats = task.turn(states)
    decide = load("barrage-scripted").begin(seats, rng)
    policies = [
        decide(View(seats, seats, *task.observe(each, seats), 0, task, each)).policy
        for each in (states, shuffled_enemies(states, seats, rng))
    ]
    assert np.array_equal(*policies)


@pytest.mark.parametrize("settings", [{}, {"observation": "planes", "frame_stack": 2}])
def test_the_scripted_player_beats_random_play(settings, tmp_path):
    save_player(load("barrage-scripted"), tmp_path / "player.pt")
    player, task = read_player(tmp_path / "player.pt")[0], make_task("barrage", **settings)
    assert selfplay.match(player, "random", task, games=100).score > 0.85
    with pytest.raises(SelfplayError, match="plays barrage, not kuhn"):
        selfplay.match(player, "random", task="kuhn")


@pytest.mark.long
def test_self_play_learns_to_beat_random_play(train):
    experiment = Path(__file__).parents[2] / "experiments" / "barrage.yaml"
    agent = yaml.safe_load(experiment.read_text())["agents"]["ppo"]
    quick = {"games_per_iteration": 128, "batch_size": 1024, "network": {"width": 64}}
    run = train("barrage", "ppo", episodes=8000, settings={"agent": agent | quick})
    assert selfplay.match(load(run), "random", games=400).interval[0] > 0.65
