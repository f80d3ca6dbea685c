"""Numbers in the public calls are converted as those in settings are."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from pydantic import create_model

from selfplay.base.settings import Settings

F = TypeVar("F", bound=Callable[..., Any])
NUMBERS = (int, float, int | None, float | None)


def with_checked_numbers(function: F) -> F:
    """`games=1e3` then works, None means the default, and `games="many"` gets a message."""
    signature = inspect.signature(function)
    numbers: dict[str, Any] = {
        name: (parameter.annotation, parameter.default)
        for name, parameter in signature.parameters.items()
        if parameter.annotation in NUMBERS
    }
    model = create_model("Numbers", __base__=Settings, **numbers)

    @wraps(function)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        given = {name: keywords.pop(name) for name in numbers if name in keywords}
        chosen = {name: value for name, value in given.items() if value is not None}
        if chosen:
            keywords |= model.parse(chosen, "").model_dump(exclude_unset=True)
        return function(*arguments, **keywords)

    return cast(F, checked)
