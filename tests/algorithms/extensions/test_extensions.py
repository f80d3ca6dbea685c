"""The extensions' arithmetic on cases worked by hand, and the contract of their interface."""

import json
import sys
from math import log, sqrt

import numpy as np
import pytest
import torch
from torch import tensor
from torch.nn.utils import parameters_to_vector
from toy_games import ThreeSeats

import selfplay
from selfplay import SelfplayError, make_task
from selfplay.algorithms.common.distributions import Choice, distribution, from_table
from selfplay.algorithms.extensions import dice_diversity, tnb
from selfplay.algorithms.extensions.base import Extension
from selfplay.algorithms.extensions.central_critic import others
from selfplay.algorithms.extensions.contexts import Update
from selfplay.algorithms.extensions.evolution import Evolution, ranks
from selfplay.algorithms.extensions.extra_loss import ExtraLoss
from selfplay.algorithms.extensions.kl import AdaptiveKL, NoKL
from selfplay.algorithms.extensions.member import explained_variance
from selfplay.algorithms.extensions.saved_games import read_decisions
from selfplay.algorithms.extensions.transformer_critic import attend
from selfplay.algorithms.ppo.agent import PPO
from selfplay.algorithms.ppo.learner import PPOLearner, total
from selfplay.api import fisher
from selfplay.base.settings import nest
from selfplay.rollouts.rollout import rollout
from selfplay.rules.controls import Controls

SMALL = {"network": {"width": 8, "depth": 1}}
LINEAR = {"network": {"body": "none", "actor": "none", "critic": "none"}}
RECURRENT = {"body": "recurrent", "width": 8}
IMITATION = {"imitation": {"expert": "random", "iterations": 2, "weight": 3}}


def learner_of(task, seed=0, pool=(), **settings):
    setup = selfplay.Setup(
        task, np.random.default_rng(seed), torch.device("cpu"), None, lambda: pool
    )
    return PPO.parse(nest(SMALL | settings), "agent").tuned(task).learner(setup)


def games_of(task, learner, games=16):
    lineups = np.zeros((games, task.spec.seats), np.int64)
    rng = getattr(learner, "members", [learner])[0].rng
    return rollout(task, [learner.actor(0)], lineups, rng, [0]).experience(0)


def weights(player):
    return torch.cat([parameters_to_vector(p.network.parameters()) for _, p in player.members(0)])


def fix_policy(network, *probabilities):
    with torch.no_grad():
        network.head.weight.zero_()
        network.head.bias[: len(probabilities)] = tensor(probabilities).log()


def update_of(member=None, batch=None, probabilities=((0.25, 0.75),), ratio=(1.0,), **terms):
    policy = Choice(tensor(probabilities).log(), tensor(probabilities) > 0)
    terms = {name: (weight, tensor(value)) for name, (weight, value) in terms.items()}
    return Update(member, batch or {}, 0.0, policy, tensor(ratio), terms, {})


def test_kl_is_from_the_old_policy_to_the_new():
    (member,) = learner_of(make_task("kuhn"), extensions="adaptive-kl").members
    update = update_of(member, {"policy": tensor([[0.5, 0.5]]), "legal": tensor([[True, True]])})
    member.extensions[0].loss(update)
    assert total(update.terms) == pytest.approx(0.2 * (0.5 * log(2) + 0.5 * log(2 / 3)))


def test_the_kl_weight_adapts_outside_half_to_twice_the_target():
    adapted = [AdaptiveKL().adapted(0.2, moved) for moved in (0.004, 0.006, 0.019, 0.021)]
    assert adapted == pytest.approx([0.1, 0.2, 0.2, 0.3])


def test_a_recorded_policy_of_vectors_comes_back():
    controls, outputs = Controls(choices=(2,), reals=1), np.float32([[0.3, -1, 0.7, 0.2]])
    legal, table = np.ones((1, 4), bool), controls.policy(outputs, np.ones((1, 4), bool), 1.0)
    policy = distribution(tensor(outputs), tensor(legal), controls)
    assert policy.table().numpy() == pytest.approx(table)
    assert from_table(tensor(table), tensor(legal), controls).table().numpy() == pytest.approx(
        table
    )


def test_no_kl_keeps_only_the_policy_and_value_terms():
    update = update_of(policy=(1, 2.0), value=(0.5, 4.0), entropy=(-1, 8.0), anchor=(1, 16.0))
    update.terms["barrier"] = 1, tensor(32.0)
    NoKL().loss(update)
    assert total(update.terms) == 4


def test_a_clipped_value_gains_nothing_beyond_the_clip():
    learner = learner_of(make_task("rps"), value_clip=0.5)
    values = tensor([2.0, -1.0, 0.25], requires_grad=True)  # too far towards 3, away, and within
    loss = learner.value_loss(values, {"values": torch.zeros(3), "targets": torch.full((3,), 3.0)})
    loss.backward()
    assert loss.item() == pytest.approx((2.5**2 + 4**2 + 2.75**2) / 3)
    assert values.grad.tolist() == pytest.approx([0, -8 / 3, -5.5 / 3])


def test_sgd_has_no_momentum():
    weight = torch.zeros(1, requires_grad=True)
    optimiser = PPO(optimiser="sgd").new_optimiser([weight])
    optimiser.param_groups[0]["lr"] = 0.5
    for gradient in (2.0, 4.0):
        weight.grad = tensor([gradient])
        optimiser.step()
    assert weight.item() == -3


def test_two_step_pays_as_in_qmix():
    task, seconds = make_task("two-step"), [(0, 0), (0, 1), (1, 0), (1, 1)]
    for first, pays in [((0, 0), [7] * 4), ((0, 1), [7] * 4), ((1, 0), [0, 1, 1, 8])]:
        ends = [task.replay([first, second]) for second in seconds]
        assert [end.returns for end in ends] == [[pay / 2] * 2 for pay in pays]
        assert all(end.done for end in ends)
    positions = task.replay(), task.replay([(0, 1)]), task.replay([(1, 0)])
    seen = [[p.observation(seat).argmax() for p in positions] for seat in (0, 1)]
    assert seen == [[0, 1, 2], [3, 4, 5]]


def test_the_central_critic_reads_the_same_steps_decision(scripted, rng):
    task = make_task("two-step")
    episodes = rollout(task, [scripted(1, 0), scripted(0, 1)], np.array([[0, 1]]), rng, [0, 1])
    assert others(episodes.experience(0), task.spec).tolist() == [
        [[1, 0, 0, 0, 1, 0, 0, 1, 0]],  # present, state 0 + 3, action 0
        [[1, 0, 0, 0, 0, 0, 1, 0, 1]],  # present, state 2 + 3, action 1
    ]


def test_in_turns_it_reads_those_who_have_moved_since(scripted, rng):
    task = make_task(ThreeSeats())
    seen = rollout(task, [scripted(1, 0, 1)], np.zeros((1, 3), np.int64), rng, [0]).experience(0)
    theirs = others(seen, task.spec)
    assert theirs[:, :, 0].tolist() == [[0, 0], [0, 1], [1, 1]]
    assert theirs[2, :, -2:].tolist() == [[0, 1], [1, 0]]
    assert not theirs[0].any()


def test_explained_variance():
    returns = np.array([0.0, 2, 4])
    guesses = returns + 5, returns / 2, 0 * returns, -9 * returns
    assert [explained_variance(returns, g) for g in guesses] == pytest.approx([1, 0.75, 0, -1])


def test_advantages_come_from_the_central_critic(scripted):
    task = make_task("two-step")
    settings = {"discount": 1, "gae_lambda": 0, "reward_scale": 1, "normalise_advantages": False}
    team = learner_of(task, extensions="central-critic", **settings)
    (member,) = team.members
    fix_policy(member.network, 1, 1e-20)
    member.critics["task"].forward = lambda batch: 1 + batch["others"][:, 0, 4]  # 2 in one row
    assert member._columns(games_of(task, team, 1))["advantages"].tolist() == [-1, 0, 2.5, 2.5]


def test_attention_is_scaled_and_leaves_out_absentees():
    query, keys = torch.ones(2, 1, 4), torch.zeros(2, 3, 1, 4)
    keys[:, 0], keys[:, 2] = log(3) / 2, 9  # scores of log 3, 0 and 18
    values = tensor([4.0, 8, 100]).view(1, 3, 1, 1).expand(2, 3, 1, 4)
    heard = attend(query, keys, values, tensor([[True, True, False], [False] * 3]))
    assert heard[:, 0, 0].tolist() == pytest.approx([0.75 * 4 + 0.25 * 8, 0])


def test_imitation_is_the_whole_loss_at_first():
    (member,) = learner_of(make_task("kuhn"), extensions=IMITATION).members
    update = update_of(member, {"expert": tensor([0, 1])}, [(0.25, 0.75)] * 2, policy=(1, 7.0))
    member.extensions[0].loss(update)
    assert total(update.terms) == pytest.approx(-3 * (log(0.25) + log(0.75)) / 2)


def test_kl_adaptation_waits_for_the_end_of_imitation():
    task = make_task("kuhn")
    team = learner_of(task, extensions=[IMITATION, "adaptive-kl", "central-critic"])
    reports = [team.learn(games_of(task, team), 0) for _ in range(3)]
    assert ["imitation_loss" in each for each in reports] == [True, True, False]
    assert [each.get("kl_weight") for each in reports] == [None, None, 0.1]


def test_saved_games_become_decisions(scripted, tmp_path):
    task, path, players = (
        make_task("two-step"),
        tmp_path / "games.jsonl",
        [scripted(1), scripted(0)],
    )
    selfplay.match(players, task, games=2, save_games=path)
    read = read_decisions(path, task, "scripted[1]")
    assert read["observations"].argmax(1).tolist() == [0, 2, 3, 4]
    assert read["actions"].tolist() == [1] * 4
    assert len(read_decisions(path, task)["actions"]) == 8
    with pytest.raises(SelfplayError, match=r"did you mean 'scripted\[1\]'"):
        read_decisions(path, task, "scripted1")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"game": "this:Game"}, "a game of this:Game, not of kuhn"),
        ({"moves": [0, 1, 7]}, "7 is illegal"),
        ({"moves": None}, "not a saved game"),
        ({"version": 99}, "this version"),
    ],
)
def test_a_bad_file_of_games_is_refused_and_imports_nothing(change, message, tmp_path):
    path = tmp_path / "games.jsonl"
    selfplay.match("random", "random", task="kuhn", games=1, save_games=path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(SelfplayError, match=f"line 1 .*{message}"):
        read_decisions(path, make_task("kuhn"))
    assert "this" not in sys.modules


@pytest.mark.parametrize(("over", "distance"), [("mean", 0.75), ("min", 0.5), ("max", 1.0)])
def test_extra_loss(over, distance):
    (member, _) = learner_of(make_task("kuhn"), members=2).members
    fix_policy(member.network, 1, 1e-20)
    extension = ExtraLoss(alpha=0.25, over_peers=over)
    peers = tensor([[[0.5, 0.5], [1, 0]], [[0, 1], [1, 0]]])  # squares add up to 0.5 and to 2
    extension.state.update(observations=torch.zeros(2, 9), legal=peers[0] >= 0, peers=peers)
    extension.loss(update := update_of(member, policy=(1, 2.0), value=(0.5, 4.0)))
    assert total(update.terms).item() == pytest.approx(0.75 * 4 - 0.25 * distance)


@pytest.mark.parametrize(
    ("method", "task", "rival", "expected"),
    [
        (tnb, (5, 0), (6, 8), (6, 3)),  # along (2, 1), projections 2√5 and 4√5
        (tnb, (3, -4), (0, 2), (3, 0)),
        (tnb, (3, 4), (0, 0), (3, 4)),
        (dice_diversity, (5, 0), (6, 8), (4, 2)),  # the second is capped at the first
        (dice_diversity, (10, 0), (-3, 4), (1.5, 3)),  # along (1, 2), projections 2√5 and √5
        (dice_diversity, (1, 0), (-2, 0), (0, 0)),
    ],
)
def test_combining_gradients(method, task, rival, expected):
    combined = method.combined(tensor(task).float(), tensor(rival).float())
    assert combined.tolist() == pytest.approx(expected, abs=1e-5)


@pytest.fixture
def against_pool(scripted):
    """Five throws of rock, against a pool that throws rock at first or later on."""
    task = make_task("rps", rounds=5)

    def play(name, **settings):
        pool = [scripted(1, 0), scripted(0, 0, 0, 2)]
        team = learner_of(task, pool=pool, extensions={name: settings}, discount=1, gae_lambda=1)
        fix_policy(team.members[0].network, 1, 1e-20, 1e-20)
        return team, rollout(
            task, [team.actor(0), scripted(2)], np.array([[0, 1]]), team.members[0].rng, [0]
        ).experience(0)

    return play


@pytest.mark.parametrize(("threshold", "seeking"), [(0.5, True), (0.1, False)])
def test_tnb_rewards_the_running_distance_to_the_nearest(threshold, seeking, against_pool):
    team, seen = against_pool("tnb", threshold=threshold)
    distances = np.array([0, 0, 0, sqrt(2) / 4, sqrt(2) / 5])
    assert seen.notes["novelty"] == pytest.approx(distances - threshold, abs=1e-6)
    assert ("gradient_cosine" in team.learn(seen, 0)) == seeking


@pytest.mark.parametrize("compare", ["policy", "action"])
@pytest.mark.parametrize(("policy", "distance"), [((0.5, 0.5), 0), ((0.9, 0.1), 0.4 * sqrt(2))])
def test_novelty_is_the_distance_between_policies_and_none_for_a_copy(compare, policy, distance):
    task = make_task("two-step")
    earlier = learner_of(task)
    fix_policy(earlier.network, 0.5, 0.5)
    earlier.restart_copies()
    settings = {"tnb": {"compare": compare, "threshold": 0}}
    team = learner_of(task, pool=[earlier.player()], extensions=settings)
    fix_policy(team.members[0].network, *policy)
    novelty = games_of(task, team, 1000).notes["novelty"]
    assert novelty.mean() == pytest.approx(distance, abs=0.02)
    assert (novelty.std() > 0.01) == (compare == "action" and distance > 0)


@pytest.mark.parametrize(("start", "tolerance", "length"), [(2, 0.1, 2), (2, 1.1, 4), (20, 0.1, 5)])
def test_interior_differentiation_ends_the_episode(start, tolerance, length, against_pool):
    # From the second step the shortfalls are 0.5, 0.5, 0.146 and 0.217. Each step pays 1.
    team, seen = against_pool("interior-differentiation", start=start, tolerance=tolerance)
    targets = team.members[0]._columns(seen)["targets"]
    assert targets == pytest.approx(np.arange(length, 0, -1), abs=1e-5)


def test_dice_shares_samples_and_rewards_difference_from_the_delayed_team():
    task = make_task("two-step")
    team = learner_of(task, extensions="dice-diversity", members=2, discount=0.5, reward_scale=1)
    for member, policy in zip(team.members, [(0.5, 0.5), (0.9, 0.1)], strict=True):
        fix_policy(member.network, *policy)
        fix_policy(member.extensions[0].state["delayed"], *policy)
    seen = games_of(task, team, 2)
    columns = team.members[0]._columns(seen)
    reward = (0 + 0.4**2) / 2
    assert columns["diversity_advantages"] == pytest.approx([1.5 * reward] * 4 + [reward] * 4)
    assert columns["policy"] == pytest.approx(np.full((8, 2), 0.5))
    assert np.exp(columns["log_probs"]) == pytest.approx(seen.policy[range(8), seen.actions])

    member, delayed = team.members[0], team.members[0].extensions[0].state["delayed"]
    before = delayed.head.weight.clone()
    team.learn(seen, 0)
    expected = 0.995 * before + 0.005 * member.network.head.weight.detach()
    assert delayed.head.weight.numpy() == pytest.approx(expected.numpy())


def test_dice_caps_the_ratio_whatever_the_advantage():
    member = learner_of(make_task("kuhn"), extensions="dice-diversity").members[0]
    batch = {"advantages": tensor([-1.0, -1, 2]), "diversity_advantages": tensor([3.0, 0, 0])}
    member.extensions[0].loss(update := update_of(member, batch, ratio=(2.0, 0.5, 1.0)))
    assert total(update.terms) == pytest.approx((1.2 + 0.5 - 2) / 3, abs=1e-6)
    assert update.rival == pytest.approx(-1.2)


def test_evolution_steps_towards_the_better_members():
    assert ranks(np.array([3.0, -1, 9])).tolist() == [0, -0.5, 0.5]
    assert ranks(np.array([1.0, 1, 9])).tolist() == [-0.25, -0.25, 0.5]
    evolution, common = Evolution(), tensor([0.0, 0, 2])
    evolution.state.update(common=common, mean=0 * common, square=0 * common, generations=0)
    evolution.ascend(tensor([[1.0, 4, 5], [3, 0, 5]]), np.array([0.0, 1]))
    assert evolution.state["mean"].tolist() == pytest.approx([0.05, -0.1, -0.001])
    assert evolution.state["common"].tolist() == pytest.approx([0.01, -0.01, 1.99])


def test_evolution_starts_and_resets_the_members_alike():
    task = make_task("two-step")
    team, alike = learner_of(task, members=2, extensions={"evolution": {"interval": 128}}), []
    for _ in range(4):  # of 64 decisions each
        alike.append(torch.equal(*weights(team.player()).chunk(2)))
        team.learn(games_of(task, team), 0)
    assert alike == [True, False, True, False]


def test_fisher_squares_each_samples_gradient(scripted):
    task = make_task("two-step")
    probe = learner_of(task, **LINEAR)
    fix_policy(probe.network, 0.5, 0.5)
    probe.restart_copies()
    # Every gradient of a logit is ±0.5, and the mean gradient is near 0. Each of four observations
    # has a quarter of the rows. The head's third output is the value.
    seen = np.array([1, 0, 1, 1, 0, 1]) / 16
    expected = [*seen, *seen, *0 * seen, 0.25, 0.25, 0]
    embedding = fisher.fisher_embedding(scripted(1), probe.player(), task, batches=2)
    assert embedding == pytest.approx(expected)
    with pytest.raises(SelfplayError, match="one network"):
        fisher.fisher_embedding("random", "random", task)


def test_fisher_scores_agree_with_autograd_on_vectors():
    controls, legal = Controls(choices=(2,), reals=1), np.ones((2, 4), bool)
    outputs = np.float32([[0.3, -1, 0.7, 0.2], [0, 0, -2, 9]])
    actions = controls.sample(controls.policy(outputs, legal, 1.0), np.random.default_rng(0))
    leaf = tensor(outputs, requires_grad=True)
    distribution(leaf, tensor(legal), controls).log_prob(tensor(actions)).sum().backward()
    scores = fisher._scores(outputs, legal, controls, np.random.default_rng(0))
    assert scores == pytest.approx(leaf.grad.numpy(), abs=1e-5)


class Idle(Extension):
    pass


@pytest.mark.parametrize("extension", [Idle, "interior-differentiation", "tnb"])
def test_an_idle_extension_or_an_empty_pool_changes_nothing(extension):
    task, results = make_task("kuhn"), []
    for learner in (learner_of(task), learner_of(task, extensions=[extension])):
        for _ in range(3):
            learner.learn(games_of(task, learner), 0)
        results.append(weights(learner.player()))
    assert type(learner_of(task)) is PPOLearner
    assert torch.equal(*results)


def test_extensions_are_written_in_several_ways():
    expected = {"no-kl": True, "tnb": {"pool": 3}}
    for written in (
        {"extensions": {"no-kl": None, "TNB": {"pool": "3"}, "evolution": False}},
        {"extensions": ["no_kl", {"tnb": {"pool": 3}}]},
        {"extensions": [NoKL, tnb.TNB(pool=3)]},
        {"extensions.no-kl": {}, "extensions.tnb.pool": 3},
    ):
        assert PPO.parse(nest(written), "agent").given() == {"extensions": expected}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"extensions": "adaptive-k"}, "did you mean 'adaptive-kl'"),
        ({"extensions.adaptive-kl.targt": 1}, "did you mean 'target'"),
        ({"extensions.adaptive-kl": 0.1}, "mapping of settings"),
        ({"extensions": ["tnb", "tnb"]}, "listed twice"),
        ({"extensions": ["no-kl", "adaptive-kl"]}, "both take over the KL term"),
        ({"extensions": ["central-critic", "transformer-critic"]}, "both take over the critic"),
        ({"extensions": ["tnb", "dice-diversity"]}, "both take over the combining"),
        ({"extensions": "evolution", "members": 1}, "needs a team"),
        ({"extensions": "extra-loss", "network": {"body": "recurrent"}}, "recurrent"),
        ({"extensions.transformer-critic.max_agents": 2}, "has 3 seats"),
        ({"extensions.transformer-critic.heads": 7}, "multiple of heads"),
        ({"extensions.imitation.expert": "random"}, "iterations: this setting is required"),
        ({"extensions.imitation": {"iterations": 1, "weight": 1}}, "either an expert or games"),
    ],
)
def test_what_cannot_work_is_refused(settings, message):
    with pytest.raises(SelfplayError, match=message):
        learner_of(make_task(ThreeSeats()), **settings)


def first_legal(observation, legal):
    return legal[0]


TINY_TRANSFORMER = {"transformer-critic": {"embedding": 8, "width": 8}}
BOT = {"imitation": {"expert": first_legal, "iterations": 3, "weight": 1}}


@pytest.mark.parametrize(
    ("scheme", "settings"),
    [
        ("naive", {"extensions": [BOT, "adaptive-kl", "central-critic"], "value_clip": 0.1}),
        ("succession", {"extensions": ["tnb", "no-kl", TINY_TRANSFORMER], "horizon": 50}),
        ("succession", {"extensions": {"interior-differentiation": {"start": 1}}, "members": 2}),
        ("naive", {"extensions": ["extra-loss", {"evolution": {"interval": 100}}]}),
        ("psro", {"extensions": ["dice-diversity", "central-critic"], "network": RECURRENT}),
    ],
)
def test_a_resumed_run_is_the_one_that_never_stopped(scheme, settings, train):
    def pause(context):
        if context.episodes in (32, 112):
            context.stop()

    agent = SMALL | {"games_per_iteration": 16} | settings
    schemes = {"psro": {"responses": 2, "payoff_games": 10}, "succession": {"generations": 2}}
    options = {"episodes": 160, "settings": {"agent": agent, "scheme": schemes.get(scheme, {})}}
    state = torch.get_rng_state()
    whole = train("kuhn", "ppo", scheme, out="whole", **options)
    parts = [train("kuhn", "ppo", scheme, callbacks=[pause], **options) for _ in range(3)]
    assert [part.episodes for part in parts] == [32, 112, 160]
    assert torch.equal(weights(whole.player("main")), weights(parts[-1].player("main")))
    assert torch.equal(state, torch.get_rng_state())


def test_resuming_refuses_other_extensions_and_code_that_only_the_run_names(train):
    run = train("kuhn", episodes=4, settings={"agent.extensions": IMITATION})
    with pytest.raises(SelfplayError, match="no-kl was not set"):
        train("kuhn", episodes=8, settings={"agent.extensions": [IMITATION, "no-kl"]})
    stored = (run.path / "manifest.json").read_text()
    for edited in (
        {"this:Name": True},
        {"imitation": IMITATION["imitation"] | {"expert": "this:s"}},
    ):
        manifest = json.loads(stored)
        manifest["resolved"]["agents"]["main"]["extensions"] = edited
        (run.path / "manifest.json").write_text(json.dumps(manifest))
        with pytest.raises(SelfplayError, match="may not import"):
            train("kuhn", episodes=8, settings={"agent.extensions": IMITATION})
    assert "this" not in sys.modules


@pytest.mark.parametrize(
    "extensions",
    [
        ["tnb", "interior-differentiation", "adaptive-kl", IMITATION],
        ["dice-diversity", "extra-loss", "adaptive-kl"],
    ],
)
def test_actions_may_be_vectors_and_games_truncated(extensions):
    task = make_task("gym:Pendulum-v1", max_episode_steps=25)
    team = learner_of(task, pool=[learner_of(task).player()], extensions=extensions, epochs=1)
    reports = [team.learn(games_of(task, team, 2), 0) for _ in range(3)]
    assert all(np.isfinite(list(each.values())).all() for each in reports)
    assert 0 < reports[-1]["kl_of_iteration"] < 0.1


def test_succession_archives_fresh_learners_and_mixes_them(train):
    settings = {"scheme.generations": 3, "agent": SMALL | {"games_per_iteration": 10}}
    run = train("kuhn", "ppo", "succession", episodes=60, settings=settings)
    episodes, players = zip(*run.archived(), strict=True)
    assert episodes == (20, 40, 60)
    assert torch.equal(weights(run.player()), torch.cat([weights(player) for player in players]))
    assert (weights(players[0]) - weights(players[1])).abs().mean() > 0.1  # far more than 2 updates
    longer = train("kuhn", "ppo", "succession", episodes=120, settings=settings)
    players = [player for _, player in longer.archived()]
    assert len(players) == 6
    assert (weights(players[2]) - weights(players[3])).abs().mean() > 0.1
