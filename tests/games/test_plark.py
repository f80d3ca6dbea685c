from functools import cache
from pathlib import Path

import numpy as np
import pytest
import yaml

import selfplay
from selfplay import SelfplayError, load, make_task
from selfplay.evaluation.matches import play_match
from selfplay.games.plark import state as field
from selfplay.games.plark.game import Plark
from selfplay.games.plark.hexes import distance, neighbour
from selfplay.players.files import read_player, save_player
from selfplay.players.player import View
from selfplay.rollouts.rollout import rollout
from selfplay.rules.task import CHANCE

N, NE, SE, S, SW, NW, BUOY, TORPEDO, END = range(9)
WAIT = 6  # the Panther's way to end its turn
PELICAN, PANTHER = 0, 1
STAGE_KEYS = ("pelican_moves", "buoys", "buoy_range", "torpedo_speeds", "torpedo_range")
STAGES = [
    dict(zip(STAGE_KEYS, values, strict=True))
    for values in [(15, 5, 3, (3, 2), 3), (15, 5, 3, (2, 2), 2), (10, 3, 2, (2, 1), 2)]
]


def play(moves, pelican=None, panther=None, **settings):
    task = make_task("plark", pelican_start=pelican, panther_start=panther, **settings)
    return task.replay(moves)


def read(position, first, count=2):
    return position.state[0, first : first + count].tolist()


def ending(position):
    return Plark.ending(position.state)


def paid(position):
    """The rewards of the last move."""
    return pytest.approx(np.subtract(position.returns, position.previous.returns), abs=1e-6)


@cache
def random_states(observation):
    """Every state of some random games."""
    task, rng = (
        make_task("plark", random_starts=True, observation=observation),
        np.random.default_rng(0),
    )
    states, found = task.start(10), []
    task.settle(states, turns := task.turn(states), np.zeros((10, 2)), rng)
    while (turns >= 0).any():
        found.append(states[turns >= 0])
        _, turns = task.apply(states, rng.integers(np.where(turns == PELICAN, 9, 7))[:, None])
    return task, np.concatenate(found)


def test_odd_columns_lie_lower():
    even = [(4, 3), (5, 3), (5, 4), (4, 5), (3, 4), (3, 3)]
    odd = [(5, 3), (6, 4), (6, 5), (5, 5), (4, 5), (4, 4)]
    assert [neighbour(4, 4, direction) for direction in range(6)] == even
    assert [neighbour(5, 4, direction) for direction in range(6)] == odd


@pytest.mark.parametrize("origin", [(4, 4), (5, 4)])
def test_distance_counts_steps(origin):
    seen = ring = {origin}
    for steps in range(1, 6):
        ring = {neighbour(*cell, direction) for cell in ring for direction in range(6)} - seen
        seen = seen | ring
        assert {distance(*origin, *cell) for cell in ring} == {steps}


def test_the_balanced_game_begins():
    start = play([])
    assert read(start, field.CRAFT, 4) == [5, 0, 5, 9]
    assert start.legal_actions == list(range(9))
    assert start.play(END).legal_actions == list(range(7))


def test_a_phase_lasts_for_its_moves_and_drops_are_free():
    assert play([S, N] * 4 + [S, BUOY, TORPEDO]).player == PELICAN
    assert play([S, N] * 5).player == PANTHER
    assert [play([END] + [N] * k, panther_moves=2).player for k in (1, 2)] == [PANTHER, PELICAN]


def test_random_starts_cover_the_two_areas():
    start = play([], random_starts=True)
    assert start.player == CHANCE
    assert start.legal_actions == [10 * row + column for row in (0, 1, 2) for column in range(4)]
    assert start.play(21).legal_actions == [83, 84, 85, 86, 93, 94, 95, 96]
    begun = start.play(21).play(96)
    assert (begun.player, read(begun, field.CRAFT, 4)) == (PELICAN, [1, 2, 6, 9])


def test_the_detector_hears_any_cell_entered_in_the_turn():
    def detected(moves):
        return read(play(moves, (5, 3), (5, 5)), field.DETECTED, 1) == [1]

    assert detected([S, N, N, END])
    assert not detected([S, N, N])  # until the phase ends
    assert not detected([N, END])
    assert not detected([S, END, WAIT, END])  # it is near, but entered no cell


def test_buoys_persist_and_are_one_move_stale():
    def buoy(moves):
        return read(play([BUOY, *moves], (5, 4), (5, 6)), field.BUOY_SLOTS, 3)

    assert buoy([END, N]) == [5, 4, 0]
    assert buoy([END, N, END, S]) == [5, 4, 1]
    assert buoy([END, N, END, S, END]) == [5, 4, 0]


def test_a_torpedo_hits_within_its_speed_and_range():
    hit = play([TORPEDO, END, N], (5, 3), (5, 6))
    assert (ending(hit), hit.returns) == ("PELICANWIN", [1, -1])
    assert read(play([TORPEDO, END, WAIT], (5, 3), (5, 6)), field.TORPEDO_SLOTS, 3) == [5, 3, 1]


def test_a_torpedo_slows_and_expires():
    chased = play([TORPEDO, END, WAIT], (5, 2), (5, 6), torpedo_range=5)
    assert read(chased, field.TORPEDO_SLOTS, 3) == [5, 4, 1]
    assert ending(chased.play(END).play(N)) == "PELICANWIN"
    missed = chased.play(END).play(WAIT)
    assert (ending(missed), read(missed, field.TORPEDO_SLOTS)) == (None, [-1, -1])
    longer = play([TORPEDO] + [END, WAIT] * 3, (5, 2), (5, 6), torpedo_range=5, torpedo_life=3)
    assert ending(longer) == "PELICANWIN"


def test_a_torpedo_prefers_a_nearer_torpedo_but_the_panther_takes_a_tie():
    decoyed = play([TORPEDO, N, TORPEDO, END, WAIT], (5, 4), (5, 6))
    assert (ending(decoyed), read(decoyed, field.TORPEDO_SLOTS)) == (None, [5, 3])
    assert ending(play([TORPEDO, N, N, TORPEDO, END, WAIT], (5, 4), (5, 6))) == "PELICANWIN"


def test_winchester_waits_for_the_last_torpedo_to_expire():
    assert ending(play([TORPEDO, END, WAIT], torpedoes=1)) is None
    end = play([TORPEDO, END, WAIT, END, WAIT], torpedoes=1)
    assert (ending(end), end.returns) == ("WINCHESTER", [-1, 1])


@pytest.mark.parametrize(("column", "escapes"), [(4, {N, NE, NW}), (5, {N}), (0, {N, NE, NW})])
def test_only_crossing_the_north_edge_escapes(column, escapes):
    ends = {move: play([END, move], panther=(column, 0)) for move in range(6)}
    assert {move for move, end in ends.items() if end.done} == escapes
    assert (ending(ends[N]), ends[N].returns) == ("ESCAPE", [-1, 1])


def test_the_turn_limit_allows_no_extra_turn():
    end = play([END, WAIT] * 36)
    assert (ending(end), end.returns, end.previous.done) == ("BINGO", [-1, 1], False)


def test_the_longest_game_fills_max_steps():
    settings = {"max_turns": 2, "pelican_moves": 2, "max_illegal_moves_per_turn": 2}
    turn = [N, S, N, S, WAIT]  # each seat begins with an illegal move
    end = play([BUOY, *turn, TORPEDO, *turn], buoys=1, torpedoes=1, **settings)
    assert (ending(end), len(end.moves)) == ("BINGO", end.task.spec.max_steps)


@pytest.mark.parametrize(
    ("moves", "settings"),
    [
        ([N], {}),
        ([BUOY, BUOY], {}),
        ([TORPEDO, TORPEDO], {}),
        ([BUOY, S, BUOY], {"buoys": 1}),
        ([TORPEDO, S, TORPEDO], {"torpedoes": 1}),
        ([END, S], {}),
    ],
)
def test_an_illegal_move_changes_nothing_and_is_flagged(moves, settings):
    after = play(moves, **settings)
    before, seat = after.previous, after.previous.player
    assert Plark.illegal_move(after.state) and not Plark.illegal_move(before.state)
    changed = set(np.flatnonzero(after.state != before.state).tolist()) - {field.LAST_MOVER}
    assert changed == {field.ILLEGAL + seat, field.ILLEGAL_MOVES + seat}
    assert np.flatnonzero(after.observation(seat) != before.observation(seat)).tolist() == [3]
    assert not Plark.illegal_move(after.play(SE if seat == PELICAN else N).state)


def test_illegal_moves_end_the_phase_and_are_counted_afresh():
    def player(moves):
        return play(moves, max_illegal_moves_per_turn=2).player

    assert [player([N]), player([N, BUOY, N])] == [PELICAN, PANTHER]
    assert [player([N, N, S]), player([N, N, S, S])] == [PANTHER, PELICAN]
    assert player([N, END, WAIT, N]) == PELICAN


@pytest.mark.parametrize(
    ("moves", "rewards"),
    [
        ([N], [-0.1, 0]),
        ([END, S], [0, -0.1]),
        ([BUOY], [0.5, 0]),
        ([BUOY, BUOY], [-0.1, 0]),
        ([BUOY, S, BUOY], [-0.2, 0]),
        ([BUOY, S, S, BUOY], [0.5, 0]),
        ([S] * 8 + [TORPEDO, END, N], [1, -1]),
    ],
)
def test_shaped_rewards(moves, rewards):
    assert paid(play(moves, reward="shaped")) == rewards


@pytest.mark.parametrize(
    ("pelican", "move", "reward"),
    [
        ((5, 0), S, 0.4),  # aligned in its column, and closing in its row
        ((1, 0), SE, 0.8),
        ((2, 0), SE, -0.2),
        ((5, 8), S, 1.0),
        ((2, 4), NW, -1.0),  # clipped from -1.2
        ((5, 9), END, 0.0),
    ],
)
def test_guided_rewards(pelican, move, reward):
    assert paid(play([move], pelican, reward="guided")) == [reward, 0]


def test_the_last_guided_step_gains_one_for_a_hit_and_is_minus_one_for_a_loss():
    # Ending the turn two rows from the Panther pays -0.6; a last move towards it pays 0.4.
    assert play([TORPEDO, END, N], (5, 7), reward="guided").returns == pytest.approx([-0.2, -1])
    clipped = play([TORPEDO, S, N], (5, 7), reward="guided", pelican_moves=1)
    assert clipped.returns == pytest.approx([-0.6 + 1, -1])
    lost = play([S, WAIT], reward="guided", pelican_moves=1, max_turns=1)
    assert lost.returns == pytest.approx([-1, 1])


def test_the_winner_is_known_whatever_the_reward():
    won = play([END, WAIT] * 3 + [S] * 8 + [TORPEDO, END, N], (3, 0), (3, 9), reward="shaped")
    lost = play([BUOY, S, S] * 4 + [END, WAIT], max_turns=1, pelican_moves=9, reward="shaped")
    assert lost.returns == [1, 1]
    states = np.concatenate([won.state, lost.state, won.previous.state])
    assert won.task.outcomes(states).tolist() == [[1, 0], [0, 1], [0.5, 0.5]]


@pytest.mark.parametrize("reward", ["sparse", "shaped", "guided"])
def test_returns_are_as_declared(reward, rng):
    task = make_task("plark", reward=reward, random_starts=True)
    returns = rollout(task, [load("random")], np.zeros((200, 2), np.int64), rng).returns
    assert np.abs(returns).max() <= task.spec.max_return
    assert task.spec.zero_sum == np.allclose(returns.sum(1), 0) == task.spec.win_draw_loss


def test_the_vector():
    position = play(
        [S, BUOY, SE, TORPEDO, END, N], panther=(5, 2), normalise=False, torpedo_range=0
    )
    gauges = [0, 35, 10, 0, 1, 9, 4, 1, 0, 2]
    slots = [5, 1, 1] + [-1, -1, 0] * 9 + [6, 2, 1] + [-1, -1, 0] * 4
    assert position.observation().tolist() == [*gauges, 10, 10, 6, 2, -1, -1, *slots, 2, 1]
    assert position.observation(PANTHER)[14:16].tolist() == [5, 1]
    appended = play([], normalise=False, append_parameters=True).observation()
    assert appended[-9:].tolist() == [2, 1, 36, 10, 1, 10, 5, 1, 10]


def test_the_image():
    position = play([BUOY, S, TORPEDO, END], (2, 3), (1, 3), observation="image", normalise=False)
    image = position.observation()
    red, green, blue = (np.argwhere(plane[:21, ::2]).tolist() for plane in image)
    assert (red, green, blue) == ([[7, 1], [9, 2]], [[8, 2], [9, 2]], [[6, 2], [7, 2]])
    assert np.array_equal(image, image.astype(np.uint8)) and image.max() == 255


@pytest.mark.parametrize("observation", ["vector", "image"])
def test_normalised_values_are_shares_or_the_off_map_marker(observation):
    task, states = random_states(observation)
    seen, _ = task.observe(states, task.turn(states))
    assert ((seen == -1) | ((seen >= 0) & (seen <= 1))).all()


@pytest.mark.parametrize("observation", ["vector", "image"])
def test_one_network_fits_the_curriculum_and_the_balanced_game(observation):
    specs = [make_task("plark", observation=observation, **s).spec for s in [*STAGES, {}]]
    assert len({(spec.observation, spec.actions) for spec in specs}) == 1


def moved_panthers(states, rng):
    """The same games, but for everything that the Panther is and did."""
    others = states.copy()
    others[:, field.PANTHER_AT : field.PANTHER_AT + 2] = rng.integers(10, size=(len(states), 2))
    conduct = field.MOVES_LEFT, field.ILLEGAL_MOVES, field.ILLEGAL, field.HEADING
    for secret in (field.CONTACT, field.GUIDANCE, *(at + PANTHER for at in conduct)):
        others[:, secret] = rng.integers(2, size=len(states))
    return others


@pytest.mark.parametrize("observation", ["vector", "image"])
def test_the_pelican_never_sees_the_panther(observation, rng):
    task, states = random_states(observation)
    others = moved_panthers(states, rng)
    for seat, hidden in ((PELICAN, True), (PANTHER, False)):
        seats = np.full(len(states), seat)
        seen, again = (np.hstack(task.observe(each, seats)) for each in (states, others))
        assert np.array_equal(seen, again) == hidden


def test_the_pelicans_picture_and_text_hide_the_panther():
    here, there = (play([BUOY, END, move], panther=(5, 6)) for move in (NE, SW))
    for show in (here.task.picture, here.task.text):
        for seat, hidden in ((PELICAN, True), (PANTHER, False), (None, False)):
            assert np.array_equal(show(here.state, seat), show(there.state, seat)) == hidden
    picture = here.task.picture(here.state, None)
    assert (picture.dtype, picture.shape[2]) == (np.uint8, 3)
    assert "escaped" in here.task.text(play([END, N], panther=(5, 0)).state, PELICAN)
    assert [here.task.action_name(seat, 6) for seat in (0, 1)] == ["drop buoy", "end turn"]


def test_the_scripted_pelican_does_not_cheat(rng):
    task, pelican, states = make_task("plark", random_starts=True), load("plark-buoys"), []
    for moves in rollout(task, [pelican, load("plark-walk")], np.tile([0, 1], (8, 1)), rng).games():
        position = task.replay(moves)
        while position := position.previous:
            states += [position.state[0]] * (position.player == PELICAN)
    seats, actions = np.zeros(len(states), np.int64), []
    for each in (np.array(states), moved_panthers(np.array(states), rng)):
        view = View(seats, seats, *task.observe(each, seats), 0, task, each)
        actions.append(pelican.begin(seats, rng)(view).actions)
    assert np.array_equal(*actions) and {BUOY, TORPEDO, END} <= set(actions[0])


@pytest.mark.parametrize("settings", [{}, {"observation": "image", "frame_stack": 2}, *STAGES])
def test_scripted_players(settings):
    task = make_task("plark", **settings)
    assert selfplay.match("plark-buoys", "plark-north", task, games=4).by_seat == [1, None]
    assert selfplay.match("plark-walk", "plark-buoys", task, games=40).score < 0.5


def test_scripted_players_keep_to_their_game_and_seat_and_can_be_stored(tmp_path):
    for name in ("plark-north", "plark-walk", "plark-buoys"):
        save_player(load(name), tmp_path / "player.pt")
        assert type(read_player(tmp_path / "player.pt")[0]) is type(load(name))
    assert load("plark-north").act([play([END])]) == [N]
    with pytest.raises(SelfplayError, match="only in seat 1"):
        load("plark-north").act([play([])])
    with pytest.raises(SelfplayError, match="plays plark, not kuhn"):
        selfplay.match("plark-walk", "random", task="kuhn")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"panther_start": (10, 0)}, "panther_start must lie on the map"),
        ({"random_starts": True, "pelican_area": ((3, 3), (2, 2))}, "north-west corner first"),
        ({"pelican_area": ((0, 0), (2, 2))}, "needs random_starts=True"),
        ({"torpedo_speeds": (3, 2, 1)}, "more torpedo_speeds"),
        ({"observation": "image", "append_parameters": True}, "needs the vector"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SelfplayError, match=message):
        make_task("plark", **settings)


@pytest.mark.parametrize("observation", ["vector", "image"])
def test_the_largest_settings_stay_within_bounds(observation, rng):
    # Uncompiled, an index out of range raises an error.
    most = {"buoys": 30, "torpedoes": 10, "torpedo_life": 8, "width": 32, "height": 5}
    extra = {"append_parameters": observation == "vector", "max_turns": 8, "random_starts": True}
    tasks = [
        make_task("plark", observation=observation, compiled=compiled, **most, **extra)
        for compiled in (True, False)
    ]
    moves = rollout(tasks[0], [load("random")], np.zeros((1, 2), np.int64), rng).games()[0]
    fast, plain = (task.replay(moves) for task in tasks)
    assert np.array_equal(fast.state, plain.state)
    assert fast.observation(PANTHER) == pytest.approx(plain.observation(PANTHER))


@pytest.mark.long
def test_self_play_teaches_the_pelican_to_hunt(train, rng):
    experiment = Path(__file__).parents[2] / "experiments" / "plark.yaml"
    agent = yaml.safe_load(experiment.read_text())["agents"]["ppo"]
    task = make_task("plark", random_starts=True)
    learnt = load(train(task, "ppo", episodes=24_000, settings={"agent": agent}))
    before, after = (
        play_match(task, [pelican, load("plark-walk")], 400, rng).score
        for pelican in (load("random"), learnt)
    )
    assert before < 0.25 and after > 0.5
