"""Starts the Weights & Biases run that goes with one of ours."""

import secrets
from typing import Any

from selfplay.base import storage
from selfplay.base.errors import SelfplayError, required
from selfplay.base.messages import say
from selfplay.training.plan import Plan


def wandb_run(plan: Plan) -> Any:
    """The same one on every resume. wandb finds its own key, so none passes through here."""
    wandb = required("wandb", "wandb")
    id_file = plan.folder / "wandb" / "id.txt"
    ids = [id_file.read_text("utf-8").strip()] if id_file.is_file() else []
    # A run that was deleted there cannot be resumed, and may only say so by timing out.
    ids.append(secrets.token_hex(8))
    for id in ids:
        try:
            run = _start(wandb, plan, id)
        except wandb.Error as error:
            is_about_the_key = isinstance(error, wandb.errors.AuthenticationError)
            if id == ids[-1] or is_about_the_key:
                raise SelfplayError(
                    f"Weights & Biases did not start: {error}. If it lacks a key, use "
                    "`wandb login`; or set WANDB_MODE=offline"
                ) from None
            say(f"Warning: Weights & Biases cannot resume its run ({error}); starting a new one.")
        else:
            break
    storage.write_text(id_file, id)
    # Its own steps may only rise, and after a crash some games are played again.
    run.define_metric("*", step_metric="episodes")
    return run


def _start(wandb: Any, plan: Plan, id: str) -> Any:
    given = {key: plan.given[key] for key in ("names", "game")} | {"seed": plan.options.seed}
    return wandb.init(
        project=plan.options.wandb,
        id=id,
        resume="allow",
        reinit="create_new",  # a run of the user's own goes on undisturbed
        name=f"{plan.label}-{plan.options.seed}",
        group=f"{plan.task.name}-{plan.label}",
        dir=plan.folder,
        config=given | plan.resolved(),
        # The console and the command line could hold secrets.
        settings={"console": "off", "x_disable_meta": True, "symlink": False, "quiet": True},
    )
