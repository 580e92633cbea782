"""One error for the many ways in which a library fails on a damaged file."""

import contextlib
from collections.abc import Iterator


@contextlib.contextmanager
def blaming_the_file(kind: str) -> Iterator[None]:
    """Wrap a library's own calls only: parsers raise anything from KeyError to zlib.error on bad bytes."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        raise ValueError(f"it is damaged or not {kind} ({error.__cause__ or error})") from error
