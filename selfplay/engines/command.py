"""What follows `gtp:` or `uci:`: settings as NAME=VALUE, then a program and its arguments."""

import re
import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from selfplay.base.errors import SelfplayError
from selfplay.base.settings import Settings

ASSIGNMENT = re.compile(r"[A-Za-z][\w ]*=")  # UCI's options have spaces in their names
SEED = "{seed}"


class EngineSettings(Settings):
    name: str | None = Field(None, min_length=1, description="in results and saved games")
    processes: int | None = Field(None, ge=1, le=256, description="by default, one a core")
    timeout: float = Field(60, gt=0, le=1e6, description="seconds to wait, beyond a move's own")
    seconds: float | None = Field(None, gt=0, le=1e6, description="for each move")
    nodes: int | None = Field(None, ge=1, description="for each move; UCI only")
    depth: int | None = Field(None, ge=1, description="for each move; UCI only")


@dataclass(frozen=True)
class Command:
    words: tuple[str, ...]
    settings: EngineSettings
    options: dict[str, str]  # the assignments that are not ours, and so are the engine's

    @staticmethod
    def parse(text: str) -> "Command":
        """Words are split as a shell would split them, but no shell ever sees them."""
        try:
            words = shlex.split(text)
        except ValueError as error:
            raise SelfplayError(f"cannot read the engine's command {text!r}: {error}") from None
        own: dict[str, str] = {}
        options: dict[str, str] = {}
        while words and ASSIGNMENT.match(words[0]):
            name, _, value = words.pop(0).partition("=")
            if name in EngineSettings.model_fields:
                own[name] = value
            else:
                options[name] = value
        if not words:
            raise SelfplayError("an engine needs a command, as in 'gtp:gnugo --mode gtp'")
        words = [str(Path.home() / word[2:]) if word.startswith("~/") else word for word in words]
        if shutil.which(words[0]) is None:
            raise SelfplayError(
                f"the engine's program '{words[0]}' was not found, or cannot be run; "
                "install it, or give its full path"
            )
        return Command(tuple(words), EngineSettings.parse(own, ""), options)

    def seeded(self, seed: int) -> list[str]:
        return [word.replace(SEED, str(seed)) for word in self.words]

    @property
    def misplaced(self) -> list[str]:
        """Arguments that look like settings, unless a flag before them may take them as values."""
        arguments = self.words[1:]
        if any(word.startswith("-") for word in arguments):
            return []
        return [word for word in arguments if ASSIGNMENT.match(word)]
