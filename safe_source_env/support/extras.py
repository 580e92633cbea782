"""Imports of the libraries that only an extra installs."""

import importlib
from types import ModuleType


class MissingExtraError(ImportError):
    """A feature was asked for whose extra is not installed."""


def require(module: str, extra: str) -> ModuleType:
    """Import `module`, or say in one line which extra brings it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f'this needs {module}: run pip install ".[{extra}]" in your clone of safe-source-env'
        ) from error
