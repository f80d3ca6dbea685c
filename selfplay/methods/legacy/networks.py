"""Regym's keys for networks, turned into the settings of a standard body."""

from typing import Any, Literal

from pydantic import field_validator

from selfplay.base.settings import Settings, merge

SECTION = "regym"  # under which `spellings` gathers these keys

#: Regym's own functions. They only add a batch axis or flatten, which happens here anyway.
Reshaping = Literal[
    "turn_into_single_element_batch",
    "batch_vector_observation",
    "flatten_and_turn_into_batch",
    "flatten_last_dim_and_batch_vector_observation",
]
Architecture = Literal["NONE", "MLP", "RNN", "CNN", "CNN-MLP"]
BODIES = {"NONE": "none", "MLP": "mlp", "RNN": "recurrent", "CNN": "cnn", "CNN-MLP": "cnn"}
Widths = tuple[int, ...]


class RegymNetwork(Settings):
    phi_arch: Architecture | None = None
    feature_extractor_arch: Architecture | None = None
    actor_arch: Literal["NONE", "MLP", "RNN"] | None = None
    critic_arch: Literal["NONE", "MLP", "RNN"] | None = None
    preprocessed_input_dimensions: Widths | int = ()
    channels: Widths = ()  # the first is the input's, which follows from the game
    kernel_sizes: Widths | None = None
    paddings: Widths | None = None
    strides: Widths | None = None
    final_feature_dim: int | None = None
    use_batch_normalization: bool | None = None
    residual_connections: tuple[Widths, ...] | None = None
    body_mlp_hidden_units: Widths = ()
    post_feature_extractor_hidden_units: Widths = ()
    post_feature_extractor_actor_critic_hidden_units: Widths = ()
    post_feature_extractor_policy_inference_hidden_units: Widths = ()
    state_preprocess_fn: Reshaping | None = None
    state_preprocessing_fn: Reshaping | None = None

    @field_validator(
        "phi_arch", "feature_extractor_arch", "actor_arch", "critic_arch", mode="before"
    )
    @classmethod
    def _any_case(cls, given: Any) -> str:
        return str(given).upper()

    @field_validator("state_preprocess_fn", "state_preprocessing_fn", mode="before")
    @classmethod
    def _none_as_text(cls, given: Any) -> Any:
        return None if given == "None" else given

    def body(self) -> dict[str, Any]:
        """The settings of a standard body, leaving out those that no key here gives."""
        architecture = self.phi_arch or self.feature_extractor_arch
        shape = self.preprocessed_input_dimensions
        cnn = {
            "channels": self.channels[1:],
            "kernels": self.kernel_sizes,
            "strides": self.strides,
            "paddings": self.paddings,
            "normalise": self.use_batch_normalization,
            "skips": self.residual_connections,
            "board": shape[-2:] if isinstance(shape, tuple) and len(shape) > 1 else None,
        }
        settings = {
            "width": self.final_feature_dim,
            "cnn": _given(cnn),
            "hidden": self.body_mlp_hidden_units
            + self.post_feature_extractor_hidden_units
            + self.post_feature_extractor_actor_critic_hidden_units,
            "actor": BODIES.get(self.actor_arch or ""),
            "critic": BODIES.get(self.critic_arch or ""),
            "modeller": self.post_feature_extractor_policy_inference_hidden_units,
        }
        if architecture is None:
            return _given(settings)
        whole = {"body": BODIES[architecture], "width": 64, "actor": "none", "critic": "none"}
        return whole | _given(settings)


def as_network(values: dict[str, Any]) -> dict[str, Any]:
    """An agent's `values`, with any keys of `RegymNetwork` turned into its `network`."""
    if SECTION not in values:
        return values
    body = RegymNetwork.parse(values[SECTION], "").body()
    rest = {name: value for name, value in values.items() if name != SECTION}
    return merge({"network": body}, rest) if body else rest


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
