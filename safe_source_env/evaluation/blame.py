"""Finding the line of a policy's own code in a stack."""

import importlib
import pkgutil
from collections.abc import Sequence
from pathlib import Path

_CALLERS = [Path(__file__).parents[1], Path(importlib.__file__).parent, Path(pkgutil.__file__)]


def place_in_policy(calls: Sequence[tuple[str, int]]) -> str:
    """Of files and lines, outermost first: the last line in the first file that we called, in brackets."""
    stack = [(Path(file), line) for file, line in calls if not file.startswith("<")]
    outside = [(file, line) for file, line in stack if not any(map(file.is_relative_to, _CALLERS))]
    own = [(file, line) for file, line in outside if file == outside[0][0]]
    return f" ({own[-1][0].name}, line {own[-1][1]})" if own else ""
