"""On the real packages."""

import gym
import gymnasium
import numpy as np
import pettingzoo
import pyspiel
import pytest

import selfplay
from selfplay import CHANCE, EVERYONE, SelfplayError, load, make_task
from selfplay.rollouts.rollout import rollout

BREAKTHROUGH = "openspiel:breakthrough(rows=6,columns=6)"


def random_games(task, rng, games=10):
    episodes = rollout(task, [load("random")], np.zeros((games, task.spec.seats), np.int64), rng)
    return zip(episodes.games(), episodes.returns.tolist(), strict=True)


GAMES = [
    ("pettingzoo:tictactoe_v3", 2, "zero_sum win_draw_loss perfect_information"),
    ("pettingzoo:connect_four_v3", 2, "zero_sum win_draw_loss perfect_information"),
    ("pettingzoo:leduc_holdem_v4", 2, "zero_sum has_chance"),
    ("pettingzoo:simple_adversary_v3", 3, "simultaneous has_chance roles"),
    (BREAKTHROUGH, 2, "zero_sum win_draw_loss perfect_information"),
    ("openspiel:pig", 2, "zero_sum win_draw_loss perfect_information has_chance"),
    ("openspiel:liars_dice", 2, "zero_sum win_draw_loss has_chance"),
    ("openspiel:goofspiel", 2, "zero_sum win_draw_loss simultaneous has_chance"),
    ("gym:CartPole-v1", 1, "perfect_information has_chance"),
    ("gym:Connect4-v0", 2, "zero_sum win_draw_loss perfect_information"),
    ("gym:RockPaperScissors-v0", 2, "zero_sum simultaneous"),
]
LARGE_BOARDS = {"pettingzoo:connect_four_v3", BREAKTHROUGH, "gym:Connect4-v0"}
#: One of each kind of adapter; the others take seconds each to train and check.
QUICK = {
    "pettingzoo:tictactoe_v3",
    "openspiel:goofspiel",
    "gym:CartPole-v1",
    "gym:Connect4-v0",
    "gym:RockPaperScissors-v0",
}


@pytest.mark.parametrize(("name", "seats", "traits"), GAMES)
def test_each_is_understood(name, seats, traits):
    spec = make_task(name).spec
    known = "zero_sum win_draw_loss perfect_information simultaneous has_chance roles"
    assert {trait for trait in known.split() if getattr(spec, trait)} == set(traits.split())
    assert spec.seats == seats
    has_large_board = len(spec.observation) == 3 and min(spec.observation[1:]) > 4
    assert has_large_board == (name in LARGE_BOARDS)


@pytest.mark.parametrize(
    ("name", "seats"),
    [
        pytest.param(name, seats, marks=() if name in QUICK else pytest.mark.long)
        for name, seats, _ in GAMES
    ],
)
def test_each_trains_and_is_named_by_its_player(name, seats, train):
    run = train(name, episodes=4, baselines=[], settings={"agent.games_per_iteration": 4})
    assert selfplay.match([run, "random"][:seats], games=2).games == 2
    assert "games replay" in selfplay.check(name)


@pytest.mark.parametrize("name", ["tictactoe_v3", "connect_four_v3", "leduc_holdem_v4"])
def test_pettingzoo_plays_as_its_own_loop_does(name, rng):
    task, env = make_task(f"pettingzoo:{name}"), pettingzoo.make("aec", f"classic/{name}")
    for moves, returns in random_games(task, rng):
        position = task.replay(moves[:1] if task.spec.seeded else [])
        env.reset(seed=moves[0])
        totals = [0.0, 0.0]
        for agent in env.agent_iter():
            (seen, reward, over, _, _), seat = env.last(), env.possible_agents.index(agent)
            totals[seat] += reward
            if not over:
                assert position.player == seat
                assert position.legal_actions == np.flatnonzero(seen["action_mask"]).tolist()
                position = position.play(moves[len(position.moves)])
            env.step(None if over else position.moves[-1])
        assert position.done
        assert totals == returns


@pytest.mark.parametrize(
    "name", ["breakthrough(rows=6,columns=6)", "pig", "liars_dice", "goofspiel"]
)
def test_openspiel_plays_as_its_own_states_do(name, rng):
    task, game = make_task(f"openspiel:{name}"), pyspiel.load_game(name)
    for moves, returns in random_games(task, rng, games=3):
        state, position = game.new_initial_state(), task.replay()
        for move in moves:
            assert position.player == state.current_player()
            if position.player == EVERYONE:
                state.apply_actions(list(move))
            else:
                assert position.legal_actions == state.legal_actions()
                state.apply_action(move)
            position = position.play(move)
        assert state.is_terminal()
        assert returns == position.returns == state.returns()


@pytest.mark.parametrize("library", [gym, gymnasium])
def test_cartpole_plays_as_its_own_loop_does(library, rng):
    def make():
        return library.make("CartPole-v1", disable_env_checker=True)

    task, env = make_task(make), make()
    assert task.replay().player == CHANCE
    for (seed, *moves), returns in random_games(task, rng):
        assert (task.replay([seed]).observation() == env.reset(seed=seed)[0]).all()
        assert [env.step(move)[2] for move in moves] == [False] * (len(moves) - 1) + [True]
        assert returns == [len(moves)]


def test_regyms_gym_games():
    four = make_task("gym:Connect4-v0")
    assert four.replay([0] * 6).legal_actions == [1, 2, 3, 4, 5, 6]
    assert four.replay([0, 1, 0, 1, 0, 1, 2, 1]).returns == [-1, 1]
    position = make_task("gym:RockPaperScissors-v0", max_repetitions=2).replay([(1, 0), (0, 0)])
    assert (position.done, position.returns) == (True, [1, -1])


def test_exploitability_of_an_openspiel_game_is_exact():
    assert selfplay.exploit("random", "openspiel:kuhn_poker").exploitability == pytest.approx(
        11 / 24
    )
    assert not selfplay.exploit("random", "openspiel:pig", episodes=2, games=2).exact


@pytest.mark.parametrize(
    "name", ["pettingzoo:connect_four_v3", "openspiel:connect_four", "gym:Connect4-v0"]
)
@pytest.mark.parametrize("frames", [1, 2])
def test_search_finds_a_win_and_leaves_the_game_alone(name, frames):
    position = make_task(name, frame_stack=frames).replay([5, 0, 5, 0, 5, 1])
    before = position.observation()
    assert load("mcts:40").act([position]) == [5]
    assert (position.observation() == before).all()
    assert position.play(5).returns == [1, -1]


def test_search_handles_chance():
    task = make_task("openspiel:pig", winscore=8)
    assert load("mcts:300").act([task.replay([0, 5, 0, 4])]) == [1]  # it holds enough: stop


@pytest.mark.parametrize(
    ("name", "agent", "message"),
    [
        ("pettingzoo:leduc_holdem_v4", "exit", "hidden information.*ppo"),
        ("openspiel:goofspiel", "mcts", "simultaneous moves.*ppo"),
        ("gym:Pendulum-v1", "dqn", "vectors; use ppo"),
        ("gym:Pendulum-v1", "exit", "vectors.*use ppo"),
        ("pettingzoo:conect_four_v3", "ppo", "did you mean 'connect_four_v3'"),
        ("openspiel:pigg", "ppo", "did you mean 'pig'"),
        ("gym:CartPol-v1", "ppo", "did you mean 'CartPole-v1'"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_is_written(
    name, agent, message, train, tmp_path
):
    with pytest.raises(SelfplayError, match=message):
        train(name, agent, episodes=10)
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "setting", "meant"),
    [
        ("openspiel:pig", "winscor", "winscore"),
        ("gym:Connect4-v0", "widht", "width"),
        ("gym:CartPole-v1", "worker", "workers"),
    ],
)
def test_an_unknown_setting_gets_a_suggestion(name, setting, meant):
    with pytest.raises(SelfplayError, match=f"did you mean '{meant}'"):
        make_task(name, **{setting: 5})


@pytest.mark.long
def test_learns_pettingzoo_tic_tac_toe_and_plays_in_its_own_loop(train, rng):
    player = load(train("pettingzoo:tictactoe_v3", episodes=6000, baselines=[]), temperature=0)
    env, total = pettingzoo.make("aec", "classic/tictactoe_v3"), 0
    for game in range(100):
        env.reset()
        seated, own = player.start(seat=game % 2), env.possible_agents[game % 2]
        for agent in env.agent_iter():
            seen, reward, over, _, _ = env.last()
            total += reward * (agent == own)
            choose = (
                seated.act
                if agent == own
                else lambda s: rng.choice(np.flatnonzero(s["action_mask"]))
            )
            env.step(None if over else choose(seen))
    assert total > 60


@pytest.mark.long
def test_learns_openspiel_liars_dice(train):
    run = train("openspiel:liars_dice", episodes=20_000, settings={"game.dice_sides": 3})
    assert run.history[-1]["exploitability"] < run.history[0]["exploitability"] / 2


@pytest.mark.long
def test_expert_iteration_learns_openspiel_tic_tac_toe(train):
    run = train("openspiel:tic_tac_toe", "exit", episodes=600, baselines=[])
    assert selfplay.match(load(run, temperature=0), "random", games=400).score > 0.8


@pytest.mark.parametrize("agent", ["ppo", "dqn"])
@pytest.mark.long
def test_learns_cartpole(agent, train):
    run = train("gym:CartPole-v1", agent, episodes=400, settings={"game.max_steps": 200})
    assert run.history[0]["return"] < 50 < 150 < run.history[-1]["return"]


@pytest.mark.parametrize(
    ("name", "agent"), [("openspiel:tic_tac_toe", "exit"), ("gym:CartPole-v1", "dqn")]
)
def test_other_agents_train_on_a_game_that_a_time_limit_cuts_short(name, agent, train):
    run = train(name, agent, episodes=4, baselines=[], settings={"game.max_steps": 3})
    assert run.decisions == 4 * 3


def test_a_player_fits_its_game_under_any_name(train):
    run = train(lambda: pettingzoo.make("aec", "classic/tictactoe_v3"), episodes=2)
    assert selfplay.match(run, "random", task="PettingZoo:tictactoe", games=2).games == 2
    with pytest.raises(SelfplayError, match="plays"):
        selfplay.match(run, "random", task="openspiel:tic_tac_toe")
