"""What a search does at the table: several leaves at once, reuse, clocks and expected lines."""

import gc
import itertools
import threading
from dataclasses import replace

import numpy as np
import pytest
from toy_games import Gamble

import selfplay
from selfplay import SelfplayError, load, make_task
from selfplay.networks.bodies import StandardBody
from selfplay.networks.network import Layout, Network
from selfplay.players.mixture import Mixture
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import GameInfo
from selfplay.players.searching import PlayoutPlayer, Searcher
from selfplay.search.cache import Cache
from selfplay.search.cores import SharedOut
from selfplay.search.evaluators import Playouts
from selfplay.search.look_ahead import actions_to_try
from selfplay.search.reuse import Memory
from selfplay.search.search import Search, search
from selfplay.search.simulator import Simulator
from selfplay.search.tree import NO_NODE

CONNECT4 = make_task("connect4")


def grown(states, rng, time=0, memory=None, **settings):
    simulator = Simulator(CONNECT4, states, Playouts(rng), Search(**settings), rng, time)
    if memory:
        memory.recall(simulator.forest, np.arange(len(states)))
    simulator.run(None)
    if memory:
        memory.keep(simulator.forest, np.arange(len(states)))
    return simulator.forest


def assert_consistent(forest):
    """Each edge leads to the state that its move makes, and holds the mean of what lies below."""
    trees = forest.trees
    nodes = trees.nodes[: trees.used[0]]
    children = np.flatnonzero(nodes["parent"] != NO_NODE)
    edges = trees.edges[nodes["edge"][children]]
    assert edges["child"].tolist() == children.tolist()
    played = forest.states[nodes["parent"][children]]
    CONNECT4.apply(played, edges["action"].astype(np.int64)[:, None])
    assert (played == forest.states[children]).all()
    for at, node in enumerate(nodes):
        own = slice(node["first"], node["last"])
        visits = trees.edges["visits"][own]
        if len(visits):
            assert node["visits"] == 1 + visits.sum()
            below = visits @ trees.q_values[own, node["turn"]]
            assert node["total"] == pytest.approx(below + trees.values[at, node["turn"]], abs=0.01)


def searcher(rng, **settings):
    return Searcher(Playouts(rng), Search(**settings), 0, rng)


@pytest.fixture
def player(rng):
    layout = Layout(body=StandardBody(width=16), observation=(2, 6, 7), actions=7, head="bounded")
    network = Network(layout).initialise(rng).requires_grad_(False)
    return NetworkPlayer(network, GameInfo.of(CONNECT4))


@pytest.mark.parametrize("selection", ["ucb1", "puct", "gumbel"])
def test_virtual_losses_leave_no_trace(selection, rng):
    states = CONNECT4.replay([3, 3, 2, 2]).state.repeat(2, axis=0)
    settings = {"selection": selection, "simulations": 400, "solve": False, "discount": 1}
    forest = grown(states, rng, leaves=32, **settings)
    assert forest.trees.nodes["visits"][:2].tolist() == [401, 401]
    assert_consistent(forest)


def test_a_round_has_several_leaves_unless_the_trees_are_many(rng):
    sizes = []

    def counting(task, states, seats):
        sizes.append(len(states))
        return Playouts(rng)(task, states, seats)

    search(CONNECT4, CONNECT4.start(1), counting, Search(simulations=800, leaves=16), rng)
    assert max(sizes) == 16
    assert len(sizes) < 100
    sizes.clear()
    search(CONNECT4, CONNECT4.start(20), counting, Search(simulations=20, leaves=16), rng)
    assert sizes == [20] * 21


def test_proofs_hold_with_several_leaves_and_reuse(rng):
    task = make_task("tictactoe")
    thinker = searcher(
        rng, selection="ucb1", exploration=10, simulations=60_000, leaves=16, reuse=True
    )
    position = task.replay([0])
    assert thinker.think(position).action == 4
    while not position.done:
        thought = thinker.think(position)
        assert (thought.value, thought.simulations) == (0, 0)
        position = position.play(thought.action)
    assert position.returns == [0, 0]


def test_subtrees_are_carried_through_whole_games(rng):
    memory = Memory()
    states = CONNECT4.start(3)
    settings = {"simulations": 100, "leaves": 12, "solve": False, "discount": 1, "noise": True}
    for time in range(0, 6, 2):
        forest = grown(states, rng, time, memory, **settings)
        assert_consistent(forest)
        assert (forest.trees.nodes["visits"][:3] > 101).all() == (time > 0)
        trees = forest.trees
        at = np.arange(3)
        for _ in range(2):
            own = [trees.edges[node["first"] : node["last"]] for node in trees.nodes[at]]
            at = np.array([edges["child"][edges["visits"].argmax()] for edges in own])
        states = forest.states[at]


def test_a_searcher_goes_on_with_a_position_and_starts_afresh_elsewhere(rng):
    def visits(thinker, moves):
        return sum(line.visits for line in thinker.think(CONNECT4.replay(moves)).lines)

    thinker = searcher(rng, simulations=50, reuse=True)
    assert [visits(thinker, moves) for moves in ([3], [3], [], [0] * 6)] == [50, 100, 50, 50]
    yardstick = load("mcts:50").begin(np.array([1]), rng)
    assert [visits(yardstick, [3]), visits(yardstick, [3])] == [50, 50]


def test_gumbel_needs_a_fresh_tree_and_its_whole_budget(rng):
    with pytest.raises(ValueError, match="reuse needs puct"):
        Search(selection="gumbel", reuse=True)
    with pytest.raises(SelfplayError, match="cannot stop early"):
        gumbel = Search(selection="gumbel")
        search(CONNECT4, CONNECT4.start(1), Playouts(rng), gumbel, rng, seconds=1)
    # A player falls back on PUCT when it is given a clock.
    assert searcher(rng, selection="gumbel").think(CONNECT4.replay(), seconds=1).simulations


def test_reuse_and_several_leaves_do_not_weaken_play():
    plain = Search(simulations=150)
    both = Search(simulations=150, reuse=True, leaves=4096)  # as many a tree as its size allows
    result = selfplay.match(PlayoutPlayer(both), PlayoutPlayer(plain), task=CONNECT4, games=300)
    assert result.score > 0.48


def test_a_budget_in_simulations_repeats_from_its_seed(player):
    strong = player.using(simulations=60)
    first, second = (selfplay.match(strong, "mcts:20", games=2, seed=3) for _ in range(2))
    assert first == second


def test_each_position_gets_its_time(player, monkeypatch, rng):
    ticks = itertools.count()
    monkeypatch.setattr("selfplay.search.search.monotonic", lambda: next(ticks))
    thinker = player.using(seconds=5).begin(np.array([0]), rng)
    assert thinker.think(CONNECT4.replay()).simulations == 5  # the first rounds have one leaf
    assert thinker.think(CONNECT4.replay([0] * 6), seconds=2).simulations == 2
    assert thinker.think(CONNECT4.replay([1] * 6), stop=lambda: True).simulations == 1
    blind = lambda task, states, seats: Playouts(rng)(task, states, seats)  # noqa: E731
    found = search(CONNECT4, CONNECT4.start(2), blind, Search(), rng, seconds=3)
    assert found.simulations.tolist() == [3, 3]
    yardstick = load("mcts:100000").using(seconds=2).begin(np.array([0]), rng)
    assert 0 < yardstick.think(CONNECT4.replay()).simulations < 100


def test_a_search_against_the_clock_ends_when_memory_is_full(monkeypatch, rng):
    monkeypatch.setattr("selfplay.search.simulator.FULL_BYTES", 100_000)
    thought = searcher(rng, simulations=10**6).think(CONNECT4.replay(), seconds=1000)
    assert 100 < thought.simulations < 1000


def test_simulations_and_seconds_replace_the_budget_together(player):
    timed = Mixture([player], np.ones((2, 1))).using(seconds=0.5)
    assert timed.searches
    assert not timed.deterministic
    assert timed.using(temperature=1).describe()["seconds"] == 0.5
    assert "seconds" not in timed.using(simulations=10).describe()
    assert not timed.using(simulations=0).searches
    for each in (player, load("mcts:5")):
        with pytest.raises(SelfplayError, match="above 0"):
            each.using(seconds=0)


def test_lines_can_be_played_and_show_a_forced_win(rng):
    position = CONNECT4.replay([3, 3, 2, 2])
    thought = searcher(rng, simulations=20_000).think(position)
    assert sorted(line.action for line in thought.lines) == position.legal_actions
    best = thought.lines[0]
    assert best.action == thought.action in (1, 4)
    assert best.proven
    assert best.value == pytest.approx(thought.value) == pytest.approx(0.995**2)
    ends = [CONNECT4.replay([*position.moves, *line.moves]) for line in thought.lines]
    assert ends[0].returns == [1, -1]


def test_a_line_passes_through_chance_and_an_untried_move_has_no_value(rng):
    position = make_task(Gamble(chances=3)).replay()
    assert searcher(rng).think(position).lines[0].moves == (1, 1)
    assert searcher(rng, simulations=1).think(position).lines[1].value is None


def loving_the_pass(task, states, seats):
    """Black would pass, White never would, and both believe the game even."""
    odds = task.observe(states, seats)[1].astype(np.float32)
    odds[:, -1] = np.where(seats == 0, 1000, 1e-6)
    return odds / odds.sum(1, keepdims=True), np.zeros((len(states), 2), np.float32)


@pytest.mark.parametrize("size", [3, 9])
def test_a_player_who_is_behind_does_not_pass(size, rng):
    task = make_task("go", size=size)
    for look_ahead, passes in [(None, False), (False, True)]:
        settings = Search(simulations=8, look_ahead=look_ahead)
        found = search(task, task.start(1), loving_the_pass, settings, rng)
        assert (found.actions[0] == size * size) == passes


def test_the_look_ahead_follows_from_the_profile():
    def tried(task):
        return [len(actions_to_try(task, Search(), at_root)) for at_root in (True, False)]

    assert tried(make_task("go")) == [1, 1]
    assert tried(make_task("connect4")) == [0, 0]
    task = make_task("othello")
    assert tried(task) == [65, 65]
    task.profile = replace(task.profile, length=350, branching=30)
    assert tried(task) == [65, 0]


def test_a_tree_and_the_cache_hold_legal_moves_only(rng):
    task = make_task("go")
    forest = Simulator(task, task.replay(range(30)).state, Playouts(rng), Search(), rng, 30).forest
    assert forest.trees.used.tolist() == [1, 81 - 30 + 1]

    asked = []

    def ask(observations, legal):
        asked.append(len(legal))
        return (legal * observations).astype(np.float32), observations

    cache = Cache(1_000_000, actions=4096, values=1)  # dense rows would fit 60 positions
    observations = rng.random((500, 1), np.float32)
    legal = rng.random((500, 4096)) < 30 / 4096
    for _ in range(2):
        assert (cache.answers(observations, legal, ask)[0] == legal * observations).all()
    assert sum(asked[1:]) < 150  # those that share a slot
    other_moves = np.roll(legal, 1, axis=1)
    assert (cache.answers(observations, other_moves, ask)[0] == other_moves * observations).all()


def test_threads_share_a_round_and_end_with_the_search(player, rng):
    workers = set()

    class Watched:
        layout = player.network.layout

        def infer(self, observations):
            workers.add(threading.current_thread())
            return player.network.infer(observations)

    observations = rng.random((9, 84), np.float32)
    shared = SharedOut(Watched(), threads=2, least=4)
    shared.infer(observations[:7])
    assert workers == {threading.current_thread()}
    expected = player.network.infer(observations)
    for ours, theirs in zip(shared.infer(observations), expected, strict=True):
        assert ours == pytest.approx(theirs, abs=1e-5)
    [worker] = workers - {threading.current_thread()}
    del shared
    gc.collect()
    worker.join(60)
    assert not worker.is_alive()
