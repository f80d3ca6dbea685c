"""Regym's keys for networks, turned into the settings of a standard body."""

from typing import Any, Literal

from pydantic import field_validator

from selfplay.base.settings import Settings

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
        kind, board = (
            self.phi_arch or self.feature_extractor_arch,
            self.preprocessed_input_dimensions,
        )
        cnn = {
            "channels": self.channels[1:],
            "kernels": self.kernel_sizes,
            "strides": self.strides,
            "paddings": self.paddings,
            "normalise": self.use_batch_normalization,
            "skips": self.residual_connections,
            "board": board[-2:] if isinstance(board, tuple) and len(board) > 1 else None,
        }
        settings = {
            "body": kind and BODIES[kind],
            "width": self.final_feature_dim or (kind and 64),
            "cnn": {key: value for key, value in cnn.items() if value},
            "hidden": self.body_mlp_hidden_units
            + self.post_feature_extractor_hidden_units
            + self.post_feature_extractor_actor_critic_hidden_units,
            "actor": self.actor_arch and BODIES[self.actor_arch],
            "critic": self.critic_arch and BODIES[self.critic_arch],
            "modeller": self.post_feature_extractor_policy_inference_hidden_units,
        }
        return {key: value for key, value in settings.items() if value}
