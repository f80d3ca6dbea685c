"""Typed, frozen settings: the base of every game, agent, scheme and configuration."""

import inspect
import re
from collections.abc import Callable, Mapping
from functools import cache
from types import UnionType
from typing import Annotated, Any, ClassVar, Self, Union, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    create_model,
    field_validator,
    model_validator,
)

from selfplay.base.errors import SelfplayError, unknown
from selfplay.base.yaml_text import MAX_DEPTH


class Settings(BaseModel):
    """Fields are converted by their declared type; an unknown key is an error with a suggestion."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    #: Other accepted spellings of fields. A dotted one reaches into a section.
    spellings: ClassVar[Mapping[str, str]] = {}

    @model_validator(mode="before")
    @classmethod
    def _spell(cls, given: Any) -> Any:
        return cls.translated(given, {}) if isinstance(given, Mapping) else given

    @field_validator("*", mode="before")
    @classmethod
    def _numbers_as_written(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, bool | str) or info.field_name is None:
            return given
        kinds = _kinds(cls.model_fields[info.field_name].annotation)
        if not kinds & {int, float} or type(given) in kinds:
            return given
        if isinstance(given, bool):
            raise ValueError(f"it must be a number, got {str(given).lower()}")
        return given if float in kinds else _whole_number(given)

    @classmethod
    def translated(cls, given: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
        """`given` on top of `earlier` values, as explicit settings under the fields' own names."""
        values = merge(earlier, cls.spelled(given))
        other_spellings = {spelling.lower() for spelling in cls.spellings}
        if any(str(key).strip().lower() in other_spellings for key in given):
            return merge(cls.implied(values), values)
        return values

    @classmethod
    def implied(cls, values: Mapping[str, Any]) -> Mapping[str, Any]:
        """What `values` mean besides, to the program whose `spellings` they were written in."""
        return {}

    @classmethod
    def spelled(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """`given` under the fields' own names, whatever their spelling or letter case."""
        names = {name: name for name in cls.model_fields} | dict(cls.spellings)
        by_case = {spelling.lower(): name for spelling, name in names.items()}
        values: dict[str, Any] = {}
        for key, value in given.items():
            name = by_case.get(str(key).strip().lower())
            if name is None:
                raise SelfplayError(unknown("setting", key, names))
            if name in values:
                raise SelfplayError(f"'{key}' sets '{name}' a second time")
            values[name] = value
        return nest(values)

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        """Validate a user's `values`, naming each fault by its place under `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                place = ".".join(str(part) for part in (where, *fault["loc"]) if part != "")
                if fault["type"] == "value_error":
                    message = str(fault["ctx"]["error"])
                elif fault["type"] == "missing":
                    message = "this setting is required"
                else:
                    message = f"{fault['msg'].lower()}, got {fault['input']!r:.60}"
                faults.append(f"{place}: {message}" if place else message)
            raise SelfplayError("; ".join(faults)) from None

    def given(self) -> dict[str, Any]:
        """The settings that the user chose, as plain values."""
        return self.model_dump(mode="json", exclude_unset=True)

    def with_defaults(self, **defaults: Any) -> Self:
        """A copy in which `defaults` replace whatever the user did not choose."""
        return self.model_validate(merge(defaults, self.model_dump(exclude_unset=True)))

    def without(self, name: str) -> Self:
        """A copy in which the user did not choose the setting `name`."""
        return self.model_validate(self.model_dump(exclude_unset=True, exclude={name}))


@cache
def settings_model(function: Callable[..., Any]) -> type[Settings]:
    """A function's or a class's parameters after the first, as settings."""
    parameters = list(inspect.signature(function, eval_str=True).parameters.values())[1:]
    fields: dict[str, Any] = {
        each.name: (
            Any if each.annotation is each.empty else each.annotation,
            ... if each.default is each.empty else each.default,
        )
        for each in parameters
        if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
    }
    return create_model("Keywords", __base__=Settings, **fields)


def _kinds(annotation: Any) -> set[Any]:
    """The types among which a field's value may be."""
    if get_origin(annotation) is Annotated:
        return _kinds(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return set().union(*map(_kinds, get_args(annotation)))
    return {get_origin(annotation) or annotation}


def _whole_number(text: str) -> Any:
    """Of 10,000 or 1e4. Other text is left for pydantic to read or refuse."""
    text = text.strip()
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", text):
        raise ValueError(f"the point in {text} could be a decimal one; write it without")
    if re.fullmatch(r"[1-9]\d{0,2}([, ']\d{3})+", text):
        return int(re.sub(r"\D", "", text))
    return float(text) if re.fullmatch(r"\d+\.?\d*[eE]\+?\d{1,2}", text) else text


def merge(base: Mapping[str, Any], top: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with the values of `top` in place of its own, section by section."""
    merged = dict(base)
    for key, value in top.items():
        if isinstance(value, Mapping) and isinstance(base.get(key), Mapping):
            merged[key] = merge(base[key], value)
        else:
            merged[key] = value
    return merged


def nest(dotted: Mapping[str, Any]) -> dict[str, Any]:
    """{"a.b": 1} becomes {"a": {"b": 1}}."""
    nested: dict[str, Any] = {}
    for key, value in dotted.items():
        parts = str(key).split(".")
        if len(parts) > MAX_DEPTH:
            raise SelfplayError(f"the setting '{key:.40}...' has over {MAX_DEPTH} levels")
        for part in reversed(parts):
            value = {part: value}
        nested = merge(nested, value)
    return nested


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """The reverse of `nest`."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat
