"""The files behind a policy: the user's modules that it imports, and whatever they read.

Only a worker process follows reads, since an audit hook cannot be removed.
"""

import ast
import collections
import contextlib
import functools
import hashlib
import importlib.util
import os
import site
import sys
import sysconfig
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any

_LIBRARIES = [sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()]
_OWN_PACKAGE = str(Path(__file__).parents[1])
_FOREIGN = [Path(path).resolve() for path in (*_LIBRARIES, _OWN_PACKAGE, "/proc", "/sys", "/dev")]
# Compiled libraries open these unseen by Python, so it is enough that a module names one.
_WEIGHTS = (".onnx", ".safetensors", ".h5", ".hdf5", ".keras", ".pt", ".pth", ".pb", ".tflite", ".gguf")
_ABSENT = ""


class _Reads:
    """What the user's modules have read in this process."""

    def __init__(self) -> None:
        self.packages: set[str] = set()  # that hold a policy, and so are the user's even if installed
        self.digests: dict[str, dict[Path, str]] = collections.defaultdict(dict)  # by module
        self.written: set[Path] = set()
        self._noting = threading.local()
        sys.addaudithook(self._hear)

    def is_users(self, path: Path) -> bool:
        return not any(map(path.is_relative_to, _FOREIGN)) or bool(self.packages & {*path.parts, path.stem})

    def _hear(self, event: str, args: tuple[Any, ...]) -> None:
        if event not in ("open", "os.rename") or isinstance(args[0], int) or vars(self._noting):
            return
        self._noting.busy = True  # a digest opens the file too
        try:
            with contextlib.suppress(OSError, ValueError):  # the policy's own call will say why
                if event == "open":
                    self._note(_resolved(args[0]), writes=bool(args[2] & (os.O_WRONLY | os.O_RDWR)))
                else:
                    self._note(_resolved(args[1]), writes=True)
        finally:
            del self._noting.busy

    def _note(self, path: Path, writes: bool) -> None:
        if path.suffix == ".pyc" or not self.is_users(path):
            return
        if writes:
            self.written.add(path)
        elif path not in self.written:
            for module in set(self._callers(sys._getframe())):
                self.digests[module][path] = digest_of(path)

    def _callers(self, frame: FrameType | None) -> Iterator[str]:
        """The user's modules on the stack. What a library reads as it loads or compiles is its own affair."""
        while frame and not (name := str(frame.f_globals.get("__name__"))).startswith("numba."):
            if (file := frame.f_globals.get("__file__")) and self.is_users(_resolved(file)):
                yield name
            elif frame.f_code.co_name == "<module>":
                return
            frame = frame.f_back


_reads = functools.cache(_Reads)


def follow(module: str) -> None:
    """Note what a policy's module reads from now on. Call it before the module is imported."""
    _reads().packages.add(module.partition(".")[0])


def files_behind(module: str) -> dict[str, str]:
    """The name and digest of each file that a followed module has drawn on. A file that it writes is none."""
    reads, files = _reads(), dict[Path, str]()
    seen, waiting = set[str](), {module}
    while waiting:
        seen.add(name := waiting.pop())
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and reads.is_users(_resolved(file)):
            imported, named = _survey(sys.modules[name])
            files |= named | reads.digests[name]
            waiting |= imported - seen
    return {
        _portable_name(path): digest
        for path, digest in files.items()
        if path not in reads.written and (digest == _ABSENT or path.exists())
    }


def changed_files(digests: Mapping[str, str], folder: Path) -> list[str]:
    """Those of `files_behind` that differ now. `folder` is where the policy was sought."""
    return [name for name, digest in digests.items() if digest_of(_find(name, folder)) != digest]


def digest_of(path: Path) -> str:
    if not path.is_file():
        return _ABSENT
    status = path.stat()
    return _digest(path, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))


@functools.lru_cache(10_000)
def _digest(path: Path, stamp: object) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@functools.cache  # a process goes on running the code that it imported, whatever becomes of the file
def _survey(module: ModuleType) -> tuple[set[str], dict[Path, str]]:
    """What a module may import; and the digests of its own file and of the weights that it names."""
    file, package = _resolved(str(module.__file__)), module.__package__ or ""
    imported = {package}
    texts = [os.fspath(value) for value in vars(module).values() if isinstance(value, str | Path)]
    for node in ast.walk(ast.parse(file.read_bytes() if file.suffix == ".py" else "")):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                source = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                imported |= {source, *(f"{source}.{alias.name}" for alias in node.names)}
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.append(node.value)
    weights = [text.removeprefix("~/") for text in texts if text.endswith(_WEIGHTS)]
    places = [home / text for text in weights for home in (Path(), file.parent, Path.home())]
    return imported, {_resolved(path): digest_of(path) for path in filter(os.path.isfile, [file, *places])}


def _portable_name(path: Path) -> str:
    """As `import` would look for it, if that leads back to it. Such a name holds when a project moves."""
    names = [path.relative_to(root).as_posix() for root in map(_resolved, sys.path) if root in path.parents]
    return min((name for name in names if _find(name, Path()) == path), key=len, default=str(path))


def _find(name: str, folder: Path) -> Path:
    places = [*(_resolved(root) / name for root in sys.path), _resolved(folder) / name]
    return next((place for place in places if place.exists()), places[-1])


def _resolved(path: str | bytes | os.PathLike[str]) -> Path:
    return Path(os.path.realpath(os.fsdecode(path)))
