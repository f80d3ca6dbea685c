"""Everything that describes one run, validated before anything trains or is written."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import torch
from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from selfplay.adapters.make import GameLike, make_task
from selfplay.base import registry, remote
from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.settings import Settings, flatten, nest
from selfplay.base.storage import MANIFEST
from selfplay.methods.agent import Agent, Setup
from selfplay.methods.scheme import Scheme
from selfplay.networks.devices import find_device
from selfplay.players.network import NetworkPlayer
from selfplay.players.player import Player
from selfplay.rules.task import Task
from selfplay.store.loading import PlayerLike, Players, is_code, listing, load, run_of
from selfplay.training.budget import Budget

SECTIONS = ("game", "agent", "scheme")
SECONDS = {"": 1, "s": 1, "sec": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400}


def _seconds(given: Any) -> Any:
    """90, "90s", "5m" or "1h30m"."""
    if not isinstance(given, str):
        return given
    part = r"(\d+(?:\.\d+)?(?:e\d+)?)\s*([a-z]*)\s*"
    parts = re.findall(part, text := given.strip().lower())
    if re.sub(part, "", text) or any(unit not in SECONDS for _, unit in parts):
        raise ValueError(f"'{given}' is no duration; write it like 90s, 5m or 1h30m")
    return sum(float(number) * SECONDS[unit] for number, unit in parts)


Place = Annotated[
    str | None,
    BeforeValidator(lambda given: fspath(given) if isinstance(given, PathLike) else given),
]


class Options(Settings):
    """A run's settings besides its game, agent and scheme. Most may change when it resumes."""

    episodes: PositiveInt | None = None
    time: Annotated[Annotated[float, Field(gt=0)] | None, BeforeValidator(_seconds)] = None
    seed: int = Field(0, ge=0)
    checkpoints: list[PositiveInt] | Annotated[int, Field(ge=1, le=1000)] | None = Field(
        None, description="the episodes at which to measure, or how many times"
    )
    benchmark_games: int = Field(100, ge=1, le=1_000_000, description="for each pairing")
    baselines: Players | None = Field(None, description="by default, chosen for the game")
    save_every: Annotated[float, BeforeValidator(_seconds)] = Field(60.0, ge=0)
    init: Place = None
    init_menagerie: bool = False
    restore: Place = Field(None, description="start with this payoff table's policies and results")
    rebuild: Place = Field(None, description="the same, but play every pairing again")
    keep: int | None = Field(None, ge=0, description="archived players kept beyond those in use")
    wandb: str | None = Field(None, description="a Weights & Biases project to chart in as well")
    workers: int = Field(0, ge=0, le=1024, description="local processes to share the work among")
    ray: str | None = Field(None, description="instead, the address of a Ray cluster")
    device: str = "cpu"
    threads: int | None = Field(None, ge=1, le=256, description="by default, up to one a core")

    @model_validator(mode="after")
    def _no_rivals(self) -> Self:
        for first, second in ("workers", "ray"), ("restore", "rebuild"):
            if getattr(self, first) and getattr(self, second):
                raise ValueError(f"give {first} or {second}, not both")
        return self


@dataclass(frozen=True)
class Plan:
    task: Task
    agents: dict[str, Agent]  # by learner, with the task's defaults filled in, as is the scheme
    scheme: Scheme
    options: Options
    folder: Path
    label: str  # "<scheme>-<agent>"
    logs: Path
    given: dict[str, Any]  # names and settings as the user chose them
    device: torch.device
    init: dict[str, Player]  # by learner, whose weights it starts from
    guests: dict[str, Player]  # the scheme's outsiders that are code
    copied: list[tuple[str, list[str]]]  # and the rest, with their files, for a new run to copy
    chosen: tuple[Agent, Scheme]  # as the user gave them, without defaults

    @property
    def agent(self) -> Agent:
        """The first learner's, which sets the pace."""
        return next(iter(self.agents.values()))

    def budget(self) -> Budget:
        if self.options.time:
            return Budget("seconds", self.options.time)
        return Budget("episodes", self.options.episodes or 0)

    def resolved(self) -> dict[str, Any]:
        """The settings in full, so that a run outlives changes to the defaults."""
        agents = {name: agent.model_dump(mode="json") for name, agent in self.agents.items()}
        return {"agents": agents, "scheme": self.scheme.model_dump(mode="json")}


def make_plan(
    game: GameLike,
    agent: str | Agent,
    scheme: str | Scheme,
    out: Path | None,
    settings: Mapping[str, Any],
    label: str | None = None,
    logs: Path | None = None,
) -> Plan:
    """`settings` holds options, and `game`, `agent` and `scheme` sections; keys may be dotted."""
    values = nest(settings)
    sections = {part: values.pop(part, {}) for part in SECTIONS}
    for key, value in (sections | values).items():
        if key in sections and not isinstance(value, Mapping):
            raise SelfplayError(f"'{key}' is a section: set {key}.NAME, not {key}={value}")
        if key not in sections and isinstance(value, Mapping):
            raise SelfplayError(unknown("section", key, sections))
    options = Options.parse(values, "")
    if (options.episodes is None) == (options.time is None):
        raise SelfplayError("give one budget: either episodes or time")
    task = make_task(game, **sections["game"])
    method = registry.build("agent", Agent, agent, sections["agent"])  # type: ignore[type-abstract]
    rule = registry.build("scheme", Scheme, scheme, sections["scheme"])
    names = {"agent": registry.name_of("agent", method), "scheme": registry.name_of("scheme", rule)}
    given = {"names": {"game": task.name, **names}, "game": task.settings}
    given |= {"agent": method.given(), "scheme": rule.given(), "options": options.given()}

    label = label or file_name(f"{names['scheme']}-{names['agent']}")
    folder = out or Path("runs", file_name(f"{task.name}-{label}"))
    wants_cuda = getattr(method, "use_cuda", False) and "device" not in options.model_fields_set
    device = find_device("cuda" if wants_cuda else options.device)
    guests = {
        f"guest {at}: {name}": load(name)
        for at, name in enumerate(rule.outsiders())
        if is_code(name)
    }
    starts, copied = {}, []
    if not (folder / MANIFEST).exists():  # a run that has begun holds its own copies
        starts = _starting_players(task, options)
        copied = [(str(name), listing(name)) for name in rule.outsiders() if not is_code(name)]
    met: list[PlayerLike] = [*guests.values(), *(options.baselines or ())]
    met += [file for _, files in copied for file in files]
    for source in met:
        load(source).check(task)
    first = next(iter(starts.values()), None)
    if isinstance(first, NetworkPlayer) and "network" in type(method).model_fields:
        method = method.with_defaults(network=first.network.layout.model_dump()["body"])
    agents, tuned = _tuned(task, method, rule)
    init = {name: starts.get(name, first) for name in agents} if first else {}
    plan = Plan(
        task, agents, tuned, options, folder, label,
        logs or folder / "tensorboard", given, device, init, guests, copied, (method, rule),
    )  # fmt: skip
    # Building a learner now finds a network that does not fit, before any folder is made.
    for name in {repr(each): name for name, each in agents.items()}.values():
        setup = Setup(task, np.random.default_rng(0), torch.device("cpu"), init.get(name))
        agents[name].learner(setup)
    return plan


def resumed(plan: Plan, manifest: dict[str, Any]) -> Plan:
    """`plan` with the settings that the stored run began with; refuses if the two disagree."""
    before, now = manifest["given"]["names"], plan.given["names"]
    if before == now:
        before, now = _fixed(plan, manifest["given"]), _fixed(plan, plan.given)
    changes = [
        f"{key} was {before.get(key, 'not set')} and is now {now.get(key, 'not set')}"
        for key in before | now
        if before.get(key) != now.get(key)
    ]
    if changes:
        raise SelfplayError(
            f"cannot resume {plan.folder} with changed settings: {'; '.join(changes)}. Change them "
            "back, or start a new run in another folder (--init keeps the weights)"
        )
    stored = manifest["resolved"]
    with registry.reading_a_file():  # refuses code that the manifest names and the user did not
        agents = {
            k: _like(agent, stored["agents"][k]).tuned(plan.task)
            for k, agent in plan.agents.items()
        }
        scheme = _like(plan.scheme, stored["scheme"])
        scheme.tuned(plan.task)
    return replace(plan, label=manifest["label"], agents=agents, scheme=scheme)


def _like(current: registry.S, values: dict[str, Any]) -> registry.S:
    """Stored `values` as settings, with `current`'s own objects for the names that they share."""
    code = {k: v for k, v in current if isinstance(v, registry.Named) and v == values.get(k)}
    return current.parse(values | code, "")


def _fixed(plan: Plan, given: dict[str, Any]) -> dict[str, Any]:
    """What may not change, with defaults filled in: spelling out a default is no change."""
    with registry.reading_a_file():
        agent, scheme = plan.chosen
        agents, scheme = _tuned(
            plan.task, _like(agent, given["agent"]), _like(scheme, given["scheme"])
        )
    fixed = {
        "game": plan.task.defaults | given["game"],
        "agent": next(iter(agents.values())).model_dump(mode="json", exclude={"use_cuda"}),
        "scheme": scheme.model_dump(mode="json"),
    }
    options = Options.parse(given["options"], "")
    return flatten(fixed) | options.model_dump(
        include={"seed", "init", "init_menagerie", "restore", "rebuild"}
    )


def _tuned(task: Task, agent: Agent, scheme: Scheme) -> tuple[dict[str, Agent], Scheme]:
    scheme, agents = scheme.tuned(task), {}
    if "games_per_iteration" in agent.model_fields_set:
        agent = agent.with_defaults(shrink=False)
    for name in scheme.learners():
        agents[name] = scheme.agent(name, agent, task).tuned(task)
    return agents, scheme


def _starting_players(task: Task, options: Options) -> dict[str, Player]:
    """A run gives its learners by name, and not its result, which may be a mixture."""
    if options.init is None:
        if options.init_menagerie:
            raise SelfplayError("init_menagerie needs init, the run to take the menagerie from")
        return {}
    if options.init_menagerie:
        run_of(options.init)
    (player := load(options.init)).check(task)
    if not remote.local(options.init).is_dir():
        return {"": player}
    run = run_of(options.init)
    return {name: run.player(name) for name in run.learners}


def file_name(text: str) -> str:
    return re.sub(r"[^\w.-]", "_", text)
