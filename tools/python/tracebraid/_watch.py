"""Following a live source, an interval at a time."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

from . import _native, _options
from ._options import Names, Numbers, Path, Time
from ._rows import Results


class Interval(Results):
    """The results of one interval. Both `begin` and `end` are included, in nanoseconds on the trace's clock."""

    def __init__(self, results: _native.Results, begin: int, end: int) -> None:
        super().__init__(results)
        self.begin = begin
        self.end = end


class Watch(Iterator[Interval]):
    """Gives each interval as soon as it is complete. `tracebraid.watch` makes it."""

    def __init__(self, watch: _native.Watch) -> None:
        self._watch = watch

    def __next__(self) -> Interval:
        interval = self._watch.next()
        if interval is None:
            raise StopIteration
        return Interval(*interval)

    def stop(self) -> None:
        """Ends the source. What has come by then is still given, and the last interval is shorter."""
        self._watch.stop()

    def totals(self) -> Results:
        """The intervals so far, added up. Threads of one name make one row."""
        return Results(self._watch.totals())


def watch(
    source: Path,
    *hooks: Names,
    every: Time = "1s",
    keep: Time = "10s",
    group_by: Names | None = None,
    value: str | None = None,
    options: Mapping[str, object] | None = None,
    plugins: Path | Iterable[Path] | None = None,
    from_: str | None = None,
    to: str | None = None,
    key: str | None = None,
    name_by: str | None = None,
    event: Names | None = None,
    filter: str | None = None,
    tid: Numbers | None = None,
    pid: Numbers | None = None,
    comm: Names | None = None,
    threads: int | None = None,
    architecture: str | None = None,
) -> Watch:
    """Follows "-", a pipe or "net://RELAY/host/HOST/SESSION", as the command `watch` does.

    `every` is the length of an interval, and `keep` how far back blame and paths can look.
    The other arguments are those of `Trace.stats` and of `open`.
    """
    request = _native.Options()
    name = _options.word(source)
    request.inputs = [name if b"://" in name else _options.anchored(name)]
    request.threads = _options.threads(threads)
    request.architecture = _options.word(architecture or "")
    _options.choose_events(request, filter, tid, pid, comm)
    _options.choose_spans(request, from_, to, key, name_by)
    _options.choose_hooks(request, hooks, event, group_by, value, options, plugins)
    return Watch(_native.Watch(request, _options.time("every", every), _options.time("keep", keep)))
