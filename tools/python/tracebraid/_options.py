"""From Python's values to the words that the command's options take."""

import numbers
import os
from collections.abc import Iterable, Mapping
from typing import Any

from . import _native
from ._errors import UsageError

Path = str | bytes | os.PathLike
Time = str | int
Names = str | Iterable[str]
Numbers = int | Iterable[int]


def listed(given: Any) -> list[Any]:
    """None, one value or several, as a list."""
    if given is None:
        return []
    return list(given) if isinstance(given, Iterable) and not isinstance(given, (str, bytes)) else [given]


def word(value: object) -> bytes:
    """Names in a trace, like those of files, need not be UTF-8."""
    if isinstance(value, bool):
        return b"true" if value else b"false"
    return os.fsencode(value if isinstance(value, (bytes, os.PathLike)) else str(value))


def words(given: object) -> list[bytes]:
    return [word(value) for value in listed(given)]


def anchored(path: bytes) -> bytes:
    """A trace's files are opened anew for each pass, and the program may have changed its folder by then."""
    return path if path in (b"", b"-") or os.path.isabs(path) else os.path.join(os.getcwdb(), path)


def choice(name: str, given: object) -> list[bytes]:
    """An empty list, such as a search may return, must not come to mean everything."""
    chosen = words(given)
    if given is not None and not chosen:
        raise UsageError(f"{name}: the list is empty; None stands for all")
    return chosen


def settings(given: Mapping[Any, object] | None) -> list[bytes]:
    return [word(name) + b"=" + word(value) for name, value in (given or {}).items()]


def count(name: str, given: object, least: int) -> int:
    if isinstance(given, bool) or not isinstance(given, numbers.Integral):
        raise TypeError(f"{name} must be an integer, not {type(given).__name__}")
    if not least <= int(given) < 2**63:
        raise UsageError(f"{name} must be from {least} to 2**63 - 1, not {given}")
    return int(given)


def time(name: str, given: Time | None, counts_ticks: bool = False) -> bytes:
    """A real is refused: it could mean seconds or nanoseconds, and it cannot hold a time since 1970 exactly."""
    if given is None or isinstance(given, str):
        return word(given or "")
    if not isinstance(given, numbers.Integral):
        raise TypeError(f'{name} must be whole nanoseconds or a string such as "1.5s", not {type(given).__name__}')
    return word(f"{count(name, given, 0)}{'' if counts_ticks else 'ns'}")


def threads(given: int | None) -> int:
    return 0 if given is None else min(count("threads", given, 1), _native.default_threads())


def choose_events(
    request: _native.Options, filter: str | None, tid: Numbers | None, pid: Numbers | None, comm: Names | None
) -> None:
    request.filter = word(filter or "")
    request.tids = choice("tid", tid)
    request.pids = choice("pid", pid)
    request.comms = choice("comm", comm)


def choose_spans(request: _native.Options, *names: str | None) -> None:
    request.from_, request.to, request.key, request.name_by = (word(name or "") for name in names)


def choose_hooks(
    request: _native.Options,
    hooks: Iterable[Names],
    event: Names | None,
    group_by: Names | None,
    value: str | None,
    options: Mapping[str, object] | None,
    plugins: Path | Iterable[Path] | None,
) -> None:
    request.events = choice("event", event)
    request.hooks = [name for given in hooks for name in words(given)]
    request.group_by = words(group_by)
    request.value = word(value or "")
    request.hook_options = settings(options)
    request.plugins = libraries = words(plugins)
    if any(plugin.endswith((b".cpp", b".cc", b".cxx")) for plugin in libraries):
        raise UsageError("plugins: only the command compiles C++; build a shared object, and name that")
