"""The peers' side of `speed.py`. Each builds a workload, which returns how much it did."""

import gymnasium
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import pgx
import pyspiel
from pettingzoo.classic.connect_four.connect_four import raw_env
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

ENV = pgx.make("connect_four")


def mctx_search(openings, simulations, layers, policy):
    """`layers` is a list of (weight, bias); without any, the network returns zeros."""

    def network(state):
        x = state.observation.transpose(0, 3, 1, 2).reshape(len(state.terminated), -1)
        x = x.astype(jnp.float32) if layers else jnp.zeros((len(x), 8))
        for index, (weight, bias) in enumerate(layers):
            x = (jax.nn.relu(x) if index else x) @ weight.T + bias
        return jnp.where(state.legal_action_mask, x[:, :7], -1e9), jnp.tanh(x[:, 7])

    def recurrent(_, __, action, state):
        after = jax.vmap(ENV.step)(state, action)
        logits, value = network(after)
        reward = after.rewards[jnp.arange(len(action)), state.current_player]
        going = ~after.terminated
        return mctx.RecurrentFnOutput(
            reward=reward, discount=-1.0 * going, prior_logits=logits, value=value * going
        ), after

    @jax.jit
    def search(key, state):
        logits, value = network(state)
        root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
        run = mctx.gumbel_muzero_policy if policy == "gumbel" else mctx.muzero_policy
        return run((), key, root, recurrent, simulations, ~state.legal_action_mask).action

    key = jax.random.PRNGKey(0)
    state = jax.vmap(ENV.init)(jax.random.split(key, len(openings)))
    step = jax.jit(jax.vmap(ENV.step))
    for moves in np.transpose(openings):
        state = step(state, jnp.asarray(moves))

    def work():
        search(key, state).block_until_ready()
        return len(openings) * simulations

    return work


def openspiel_mcts(openings, simulations):
    game = pyspiel.load_game("connect_four")
    evaluator = pyspiel.RandomRolloutEvaluator(1, 0)
    bot = pyspiel.MCTSBot(game, evaluator, 2**0.5, simulations, 1000, False, 0, False)
    states = [game.new_initial_state() for _ in openings]
    for state, moves in zip(states, openings, strict=True):
        for move in moves:
            state.apply_action(int(move))
    return lambda: sum(bot.mcts_search(state).explore_count for state in states)


def pgx_random_play(games, steps=200):
    """One compiled scan that restarts finished games, with no return to Python."""
    fresh = jax.vmap(ENV.init)(jax.random.split(jax.random.PRNGKey(0), games))

    def step(state, draws):
        counts = jnp.cumsum(state.legal_action_mask, 1)
        after = jax.vmap(ENV.step)(state, (counts <= draws[:, None] * counts[:, -1:]).sum(1))

        def restart(new, old):
            return jnp.where(after.terminated.reshape(-1, *[1] * (old.ndim - 1)), new, old)

        after = jax.tree.map(restart, fresh, after)
        return after, after.observation.any()  # or the compiler would drop the observations

    play = jax.jit(lambda key: jax.lax.scan(step, fresh, jax.random.uniform(key, (steps, games))))

    def work():
        jax.block_until_ready(play(jax.random.PRNGKey(1)))
        return games * steps

    return work


class _BothSeats(gymnasium.Env):
    """PettingZoo's Connect Four, without its checking wrappers, as one agent in both seats."""

    observation_space = gymnasium.spaces.Box(0, 1, (84,), np.float32)
    action_space = gymnasium.spaces.Discrete(7)

    def __init__(self):
        self.game = raw_env()

    def reset(self, seed=None, options=None):
        self.game.reset(seed)
        return self._observe(), {}

    def step(self, action):
        mover = self.game.agent_selection
        self.game.step(int(action))
        return self._observe(), self.game.rewards[mover], self.game.terminations[mover], False, {}

    def action_masks(self):
        return self.mask

    def _observe(self):
        seen = self.game.observe(self.game.agent_selection)
        self.mask = seen["action_mask"].astype(bool)
        return seen["observation"].ravel().astype(np.float32)


def sb3_ppo(width, batch_size, epochs, envs=256, steps=32):
    from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
    from torch import nn

    class Shared(BaseFeaturesExtractor):  # one body for both heads, as in ours
        def __init__(self, space):
            super().__init__(space, width)
            layers = nn.Linear(84, width), nn.ReLU(), nn.Linear(width, width), nn.ReLU()
            self.body = nn.Sequential(*layers)

        def forward(self, observations):
            return self.body(observations)

    model = MaskablePPO(
        "MlpPolicy",
        DummyVecEnv([_BothSeats] * envs),
        n_steps=steps,
        batch_size=batch_size,
        n_epochs=epochs,
        policy_kwargs={"features_extractor_class": Shared, "net_arch": []},
        device="cpu",
        seed=0,
    )

    def work():
        model.learn(envs * steps, reset_num_timesteps=False)
        return envs * steps

    return work
