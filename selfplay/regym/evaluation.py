"""Regym's measures of agents and populations."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from selfplay.base.arrays import Array
from selfplay.base.errors import SelfplayError
from selfplay.evaluation.matches import play_match
from selfplay.evaluation.nash import nash_averaging, relative_performance, solve_zero_sum
from selfplay.evaluation.plots import draw_winrates
from selfplay.evaluation.results import Results
from selfplay.regym.agents import Agent
from selfplay.regym.builders import build_MCTS_Agent
from selfplay.regym.tasks import Task
from selfplay.rollouts.episodes import Episodes

USUAL_MCTS = {"budget": 10, "rollout_budget": 500, "exploration_factor_ucb1": 1.41}


def solve_zero_sum_game(matrix: ArrayLike) -> tuple[Array, Array, float, float]:
    """The row and column mixtures, and the value to each."""
    row, column, value = solve_zero_sum(matrix)
    return row, column, value, -value


def compute_nash_averaging(
    payoff_matrix: ArrayLike, perform_logodds_transformation: bool = False
) -> tuple[Array, Array]:
    """The maximum-entropy equilibrium, and each player's payoff against it."""
    return nash_averaging(payoff_matrix, perform_logodds_transformation)


def compute_nash_average(
    payoff_matrix: ArrayLike, method: str = "ortiz_ce", **method_kwargs: Any
) -> tuple[Array, Array]:
    """The same for antisymmetric payoffs. It is solved exactly, whatever the method."""
    return nash_averaging(payoff_matrix)


def _results(task: Task, games: int, *populations: Sequence[Agent]) -> Results:
    """Agents go by their place among all the `populations`. Regym plays no random openings."""
    if not all(populations) or games <= 0 or task.num_agents != 2:
        raise SelfplayError("winrates need at least one agent, one episode and a task for two")
    agents = [agent for population in populations for agent in population]
    players = [agent._seated(task).player() for agent in agents]
    return Results(task.core, lambda at: players[int(at)], int(task.rng.integers(2**63)), 0)


def compute_winrate_matrix_metagame(
    population: Sequence[Agent],
    episodes_per_matchup: int,
    task: Task,
    is_game_symmetrical: bool = False,
    num_envs: int = 1,
    show_progress: bool = False,
) -> Array:
    """The row's winrate against the column; half the games in each seat, unless symmetrical."""
    results = _results(task, episodes_per_matchup, population)
    ids = [str(at) for at in range(len(population))]
    winrates = np.full((len(ids), len(ids)), 0.5)
    table = results.by_seat if is_game_symmetrical else results.table
    for at in tqdm(range(len(ids) - 1), "Winrate matrix", disable=not show_progress):
        winrates[at, at + 1 :] = table([ids[at]], ids[at + 1 :], episodes_per_matchup).winrates[0]
        winrates[at + 1 :, at] = 1 - winrates[at, at + 1 :]
    return winrates


def relative_population_performance(
    population_1: Sequence[Agent],
    population_2: Sequence[Agent],
    task: Task,
    num_envs: int = -1,
    episodes_per_matchup: int = 100,
) -> tuple[float, Array]:
    """The value of the winrates less a half, of which positive favours the first; and those."""
    results = _results(task, episodes_per_matchup, population_1, population_2)
    first = len(population_1)
    ids = [str(at) for at in range(first + len(population_2))]
    winrates = results.table(ids[:first], ids[first:], episodes_per_matchup).winrates
    return solve_zero_sum(winrates - 0.5)[2], winrates


def evolution_relative_population_performance(
    population_1: Sequence[Agent],
    population_2: Sequence[Agent],
    task: Task,
    episodes_per_matchup: int,
    num_envs: int = -1,
    initial_index: int = 0,
) -> tuple[Array, Array]:
    """That value for the first k of each, for every k above `initial_index`; and the winrates."""
    if len(population_1) != len(population_2) or not 0 <= initial_index < len(population_1):
        raise SelfplayError("the populations must be of one size, and larger than initial_index")
    _, winrates = relative_population_performance(
        population_1, population_2, task, num_envs, episodes_per_matchup
    )
    return np.array(relative_performance(winrates)[initial_index:]), winrates


def estimate_mcts_equivalent_strength(
    agent: Agent,
    task: Task,
    desired_winrate: float,
    initial_mcts_config: Mapping[str, Any] | None = None,
    max_budget: int = 2000,
    budget_step: int = 1,
    benchmarking_episodes: int = 1000,
) -> tuple[int | None, Array]:
    """The first budget at which the agent's winrate over both seats is below `desired_winrate`.

    That is None, with a warning, if no budget up to `max_budget` suffices. The table has a record a
    game, with `mcts_budget`, `agent_position` and `score`; `pandas.DataFrame` takes it as it is.
    """
    config: dict[str, Any] = dict(initial_mcts_config or USUAL_MCTS)
    budgets = range(config.setdefault("budget", 10), max_budget + 1, max(budget_step, 1))
    if not (
        0 <= desired_winrate <= 1 and budgets and budget_step > 0 and benchmarking_episodes > 1
    ):
        raise SelfplayError(
            "give a desired_winrate from 0 to 1, a first budget up to max_budget, a budget_step "
            "from 1 and at least 2 benchmarking_episodes"
        )
    games: list[tuple[int, int, float]] = []
    found = None
    for budget in budgets:
        mcts = build_MCTS_Agent(task, config | {"budget": budget}, "")
        scores = _scores_in_alternate_seats(agent, mcts, task, benchmarking_episodes)
        games += [(budget, game % 2, score) for game, score in enumerate(scores)]
        if np.mean(scores) < desired_winrate:
            found = budget
            break
    else:
        warnings.warn(
            f"no budget up to {max_budget} holds {agent.name} below {desired_winrate}", stacklevel=2
        )
    return found, np.array(games, [("mcts_budget", int), ("agent_position", int), ("score", float)])


def _scores_in_alternate_seats(agent: Agent, rival: Agent, task: Task, games: int) -> list[float]:
    scores: list[float] = []

    def note(names: list[list[str]], episodes: Episodes) -> None:
        scores.extend(episodes.scores[np.arange(games), np.arange(games) % 2].tolist())

    players = [agent._seated(task).player(), rival.player()]
    if players[0].seats:
        raise SelfplayError(f"{agent.name} plays one seat only, and this measure takes both")
    play_match(task.core, players, games, task.rng, watch=note)
    return scores


def plot_winrate_matrix(
    winrate_matrix: ArrayLike,
    show_annotations: bool = True,
    annotation_size: float = 15,
    cbar: bool = False,
    vmin: float = 0,
    vmax: float = 1,
    xlabels: Sequence[Any] | None = None,
    ylabels: Sequence[Any] | None = None,
    ax: Any = None,
) -> Any:
    """A heatmap, red where the row loses and blue where it wins. Gives its axes."""
    from matplotlib import pyplot

    winrates = np.asarray(winrate_matrix, float)
    axes = ax or pyplot.gca()
    rows, columns = (
        [str(label) for label in (range(count) if given is None else given)]
        for given, count in zip((ylabels, xlabels), winrates.shape, strict=True)
    )
    font_size = annotation_size if show_annotations else 0
    image = draw_winrates(axes, winrates, rows, columns, font_size, vmin, vmax)
    if cbar:
        axes.figure.colorbar(image, ax=axes)
    return axes
