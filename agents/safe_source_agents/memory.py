"""A network's memory, which is a GRU."""

from collections.abc import Callable, Sequence
from typing import Any


def remember(units: Any, inputs: Any, gates: Sequence[tuple[Any, Any]], tanh: Callable[[Any], Any]) -> Any:
    """The units a step later, a row an agent. Takes arrays or tensors.

    `gates` holds the weights and biases of the inputs and then of the units, for three gates side by side.
    """
    size = units.shape[1]
    news, past = (
        values @ weights + biases for values, (weights, biases) in zip((inputs, units), gates, strict=True)
    )
    opened = (1 + tanh((news[:, : 2 * size] + past[:, : 2 * size]) / 2)) / 2  # the logistic function
    proposed = tanh(news[:, 2 * size :] + opened[:, :size] * past[:, 2 * size :])
    return proposed + opened[:, size:] * (units - proposed)
