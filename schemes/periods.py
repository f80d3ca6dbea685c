"""The budget in equal periods, for schemes that act a set number of times in a run."""

from selfplay.methods.context import SchemeContext


def current_period(context: SchemeContext, periods: int) -> int:
    """From 0 at the start to `periods` once the budget is spent.

    A period has ended whenever this rises. It falls when a larger budget extends a finished run.
    """
    return int(context.progress * periods)


def progress_in_period(context: SchemeContext, periods: int) -> float:
    """From 0 to 1 within each period."""
    return context.progress * periods % 1
