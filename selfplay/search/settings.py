"""What a user can choose about a search."""

from collections.abc import Mapping
from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from selfplay.base.settings import Settings

MAX_SIMULATIONS = 1_000_000


class Search(Settings):
    simulations: int = Field(100, ge=1, le=MAX_SIMULATIONS)
    selection: Literal["ucb1", "puct", "gumbel"] = Field(
        "puct", description="gumbel is sequential halving at the root, and PUCT below it"
    )
    exploration: float = Field(1.5, ge=0, description="c of UCB1 and PUCT")
    fpu_reduction: float = Field(
        0.1, description="first-play urgency: PUCT rates an untried move this far below its node"
    )
    prior_temperature: float = Field(1.0, gt=0, description="above 1 flattens the priors")
    discount: float = Field(0.995, gt=0, le=1, description="below 1 prefers quick wins")
    solve: bool = Field(True, description="prove wins, draws and losses in the tree")
    skip_refuted: bool = Field(False, description="PUCT leaves a move once it is proven to lose")
    look_ahead: bool | None = Field(
        None, description="try every move of a new node for a win; by default, as the game needs"
    )
    leaves: int = Field(
        1, ge=1, le=4096, description="to evaluate at once; fewer trees give several each"
    )
    reuse: bool = Field(False, description="start from the subtree that the last search left")
    worlds: int = Field(
        16, ge=1, le=4096, description="deals of hidden cards that share the budget"
    )
    concede: bool = Field(False, description="in a lost game, pass if the network would")
    noise: bool = Field(False, description="Gumbel or Dirichlet noise at the root")
    dirichlet_alpha: float = Field(1.0, gt=0)
    dirichlet_strength: float = Field(0.25, ge=0, le=1)
    considered: int = Field(16, ge=1, le=256, description="root moves that Gumbel starts with")
    c_scale: float = Field(0.25, gt=0, description="Gumbel's weight of values against logits")

    # The first release's names, which its programs, runs and players use.
    spellings: ClassVar[Mapping[str, str]] = {"first_play": "fpu_reduction", "sharpness": "c_scale"}

    @model_validator(mode="after")
    def _halving_starts_afresh(self) -> Self:
        if self.reuse and self.selection == "gumbel":
            raise ValueError("reuse needs puct or ucb1 selection; gumbel starts from no visits")
        return self

    @property
    def first_play(self) -> float:
        return self.fpu_reduction

    @property
    def sharpness(self) -> float:
        return self.c_scale
