"""The lines of a .cfg file, which are commands to a demo on the chip."""

import math
import re
from collections import defaultdict

from cogradar import ConfigError


class Commands:
    """Those since the last flushCfg, in any letter case."""

    def __init__(self, text: str) -> None:
        self._lines = defaultdict[str, list[tuple[int, list[str]]]](list)
        for number, line in enumerate(text.splitlines(), 1):
            name, *words = re.split(r"%|#|//", line)[0].split() or [""]
            if name.lower() == "flushcfg":
                self._lines.clear()
            self._lines[name.lower()].append((number, words))

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._lines

    def matching(self, pattern: str) -> list[str]:
        """The names in lower case that hold `pattern`."""
        return [name for name in self._lines if re.search(pattern, name)]

    def require(self, names: list[str], sdk: str) -> None:
        if missing := [name for name in names if name not in self]:
            raise ConfigError(f"it lacks {', '.join(missing)}, as {sdk} writes them")

    def words(self, name: str) -> list[str]:
        """Of the last time that it is given."""
        return self._lines[name.lower()][-1][1] if name in self else []

    def every(self, name: str, least: int) -> list[list[float]]:
        """Its numbers, for each time that it is given."""
        found = []
        for line, words in self._lines.get(name.lower(), []):
            try:
                numbers = [int(n, 16) if n.lower().startswith("0x") else float(n) for n in words]
            except ValueError as error:
                raise ConfigError(f"line {line}: {error!s:.80}") from None
            if len(numbers) < least or not all(map(math.isfinite, numbers)):
                raise ConfigError(f"line {line}: {name} needs {least} numbers")
            found.append(numbers)
        return found

    def last(self, name: str, least: int) -> list[float]:
        """None of its numbers, if it is not given."""
        return [[], *self.every(name, least)][-1]
