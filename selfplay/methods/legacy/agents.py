"""Regym's keys for an agent that take more than another name."""

from typing import Any

from pydantic import Field, PositiveInt, TypeAdapter

from selfplay.base.settings import Settings, merge
from selfplay.methods.legacy.networks import RegymNetwork
from selfplay.methods.legacy.spellings import FOR_LEARNING, FOR_NETWORK


class RegymLearning(Settings):
    actors: int = Field(1, ge=-1, description="environments, each of which fills a horizon")
    first_memory: PositiveInt | None = None
    noise: bool | None = None
    update_every: PositiveInt | None = None

    def on(self, values: dict[str, Any]) -> dict[str, Any]:
        """The agent's other `values`, with what these keys mean for them."""
        if self.actors > 1 and values.get("horizon"):
            horizon = TypeAdapter(int).validate_python(values["horizon"])
            values = values | {"horizon": horizon * self.actors}
        defaults: dict[str, Any] = {}
        if self.first_memory:
            first = self.first_memory
            defaults["generations"] = {"unit": "samples", "first": first, "step": first}
        if self.noise is not None:  # Regym itself reads only `mcts_use_dirichlet`
            defaults["search"] = {"noise": self.noise}
        if self.update_every:
            defaults["updates_per_decision"] = 1 / self.update_every
        return merge(defaults, values)


def translated(spelled: dict[str, Any]) -> dict[str, Any]:
    """An agent's values, with our own settings in place of the sections of Regym's keys."""
    values = dict(spelled)
    learning = RegymLearning.parse(values.pop(FOR_LEARNING, {}), "")
    network = RegymNetwork.parse(values.pop(FOR_NETWORK, {}), "")
    models_opponent = TypeAdapter(bool).validate_python(values.get("use_agent_modelling", False))
    body = network.body(models_opponent)
    return learning.on(merge({"network": body}, values) if body else values)
