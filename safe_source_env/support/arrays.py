"""Names for NumPy's arrays and records."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Record = Any  # one element of an array whose dtype comes from `record`


def record(*fields: Any) -> np.dtype[Any]:
    """A dtype whose fields read as attributes, compiled or not."""
    return np.dtype((np.record, np.dtype(list(fields), align=True)))


def read_only(array: Array) -> Array:
    """A view that cannot be written through."""
    view = array.view()
    view.setflags(write=False)
    return view
