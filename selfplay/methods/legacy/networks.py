"""Regym's keys for networks, turned into the settings of a standard body."""

from typing import Any, Literal

from pydantic import field_validator

from selfplay.base.settings import Settings

#: Regym's own functions. They only add a batch axis, flatten or take the newest frame, all of
#: which happens here anyway.
Reshaping = Literal[
    "turn_into_single_element_batch",
    "batch_vector_observation",
    "flatten_and_turn_into_batch",
    "flatten_and_turn_into_single_element_batch",
    "flatten_last_dim_and_batch_vector_observation",
    "keep_last_stack_and_batch_vector_observation",
]
Architecture = Literal["NONE", "MLP", "RNN", "LSTM-RNN", "GRU-RNN", "CNN", "CNN-MLP"]
Tower = Literal["NONE", "MLP", "RNN", "LSTM-RNN", "GRU-RNN"]
BODIES = {"NONE": "none", "MLP": "mlp", "CNN": "cnn", "CNN-MLP": "cnn"}
BODIES |= dict.fromkeys(("RNN", "LSTM-RNN", "GRU-RNN"), "recurrent")
Widths = tuple[int, ...]
ARCHITECTURES = (
    "phi_arch", "feature_extractor_arch", "post_feature_extractor_arch", "actor_arch",
    "critic_arch",
)  # fmt: skip
FUNCTIONS = (
    "state_preprocess_fn", "state_preprocessing_fn", "server_state_preprocess_fn",
    "server_state_preprocessing_fn",
)  # fmt: skip


class RegymNetwork(Settings):
    phi_arch: Architecture | None = None
    feature_extractor_arch: Architecture | None = None
    post_feature_extractor_arch: Literal["NONE", "MLP"] | None = None
    actor_arch: Tower | None = None
    critic_arch: Tower | None = None
    preprocessed_input_dimensions: Widths | int = ()
    channels: Widths = ()  # the first is the input's, which follows from the game
    phi_arch_channels: Widths = ()  # the same without that first
    kernel_sizes: Widths | None = None
    paddings: Widths | None = None
    strides: Widths | None = None
    final_feature_dim: int | None = None
    use_batch_normalization: bool | None = None
    residual_connections: tuple[tuple[int, int], ...] | None = None
    body_mlp_hidden_units: Widths = ()
    post_feature_extractor_hidden_units: Widths = ()
    post_feature_extractor_actor_critic_hidden_units: Widths = ()
    post_feature_extractor_policy_inference_hidden_units: Widths = ()
    state_preprocess_fn: Reshaping | None = None
    state_preprocessing_fn: Reshaping | None = None
    server_state_preprocess_fn: Reshaping | None = None
    server_state_preprocessing_fn: Reshaping | None = None

    @field_validator(*ARCHITECTURES, mode="before")
    @classmethod
    def _any_case(cls, given: Any) -> str:
        return str(given).upper()

    @field_validator(*FUNCTIONS, mode="before")
    @classmethod
    def _by_name(cls, given: Any) -> Any:
        return None if given == "None" else getattr(given, "__name__", given)

    def body(self, models_opponent: bool) -> dict[str, Any]:
        """The settings of a standard body, leaving out those that no key here gives."""
        architecture = self.phi_arch or self.feature_extractor_arch
        shape = self.preprocessed_input_dimensions
        cnn = {
            "channels": self.channels[1:] or self.phi_arch_channels,
            "kernels": self.kernel_sizes,
            "strides": self.strides,
            "paddings": self.paddings,
            "normalise": self.use_batch_normalization,
            "skips": self._skips(),
            "board": shape[-2:] if isinstance(shape, tuple) and len(shape) > 1 else None,
        }
        settings = {
            "width": self.final_feature_dim,
            "cnn": _given(cnn),
            "hidden": self.body_mlp_hidden_units + self._after_features(models_opponent),
            "actor": BODIES.get(self.actor_arch or ""),
            "critic": BODIES.get(self.critic_arch or ""),
            "modeller": self.post_feature_extractor_policy_inference_hidden_units,
        }
        if architecture is None:
            return _given(settings)
        whole = {"body": BODIES[architecture], "width": 64, "actor": "none", "critic": "none"}
        return whole | _given(settings)

    def _skips(self) -> tuple[tuple[int, int], ...]:
        """Regym's [a, b] ends before convolution b, and ours ends after it."""
        connections = self.residual_connections or ()
        return tuple((start, end - 1 if end > start else end) for start, end in connections)

    def _after_features(self, models_opponent: bool) -> Widths:
        """A file may give the widths for both kinds of agent, of which each takes its own."""
        if self.post_feature_extractor_arch == "NONE":
            return ()
        plain = self.post_feature_extractor_hidden_units
        beside_a_model = self.post_feature_extractor_actor_critic_hidden_units
        return (beside_a_model or plain) if models_opponent else (plain or beside_a_model)


def is_older_reading(setting: str, before: Any, now: Any) -> bool:
    """Whether the first release read Regym's keys as `before`, where they now give `now`.

    It ended each skip a convolution later, and joined both lists of widths after the features.
    """
    if setting == "agent.network.cnn.skips":
        return bool(before == [[start, end + 1] for start, end in now])
    if setting == "agent.network.hidden" and 0 < len(now) < len(before):
        return now in (before[: len(now)], before[-len(now) :])
    return False


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}
