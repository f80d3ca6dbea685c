"""YAML from users, within limits that are checked before anything is built."""

from typing import Any

import yaml

from selfplay.base.errors import SelfplayError

MAX_DEPTH = 20
MAX_VALUES = 100_000  # with every alias written out


def read_yaml(text: str | bytes, what: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError) as error:  # such as a date that does not exist
        raise SelfplayError(f"{what} is not valid YAML: {error}") from None


class _Loader(yaml.SafeLoader):
    def __init__(self, text: str | bytes) -> None:
        super().__init__(text)
        self._depth = 0
        self._values = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}  # the values and levels in each

    def compose_node(self, parent: Any, index: Any) -> yaml.Node:
        """Counts an alias as the whole value that it stands for, which it will become."""
        alias = self.check_event(yaml.AliasEvent)
        before = self._values
        self._check_limits(self._depth + 1)
        self._depth += 1
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if alias and node not in self._extents:
            raise yaml.YAMLError("an alias refers to a value that holds it")
        if alias:
            self._values += self._extents[node][0]
        else:
            self._values += 1
            levels = max((self._extents[child][1] for child in _children(node)), default=0)
            self._extents[node] = self._values - before, levels + 1
        self._check_limits(self._depth + self._extents[node][1])
        return node  # type: ignore[no-any-return]

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        """PyYAML would silently keep the last of two equal keys."""
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value != "<<":
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise yaml.YAMLError(f"'{key.value}' is set again on line {line}")
                seen.add(key.value)
        return node

    def _check_limits(self, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise yaml.YAMLError(f"it is nested more than {MAX_DEPTH} levels deep")
        if self._values > MAX_VALUES:
            raise yaml.YAMLError(f"it has more than {MAX_VALUES:,} values, aliases included")


def _children(node: yaml.Node) -> list[yaml.Node]:
    if isinstance(node, yaml.MappingNode):
        return [child for pair in node.value for child in pair]
    return list(node.value) if isinstance(node, yaml.SequenceNode) else []
