"""Opening traces, and asking for their events, lists and tables."""

from __future__ import annotations

import builtins
from collections.abc import Iterable, Mapping

from . import _native, _options
from ._errors import UsageError
from ._options import Names, Numbers, Path, Time
from ._rows import Results, Rows


class Trace:
    """One or more traces, read as one stream. `tracebraid.open` makes it, and threads may share it.

    `events`, `list` and `stats` are narrowed by the same keywords, which are the command's options:

    filter          an expression, such as 'cpu == 3 && ret < 0'
    begin, end      "+1.5s", "-200ms", "14:03:07", or whole nanoseconds as in `time_ns`; both ends are included
    around, for_    a short range about a moment, and a range's length
    tid, pid, comm  only these threads; each takes one value or several, and `comm` takes shell patterns
    limit           stop after this many events
    """

    def __init__(self, traces: _native.Traces, threads: int) -> None:
        self._traces = traces
        self._threads = threads

    @property
    def event_names(self) -> builtins.list[str]:
        """The events that the trace declares, sorted. Some may never occur."""
        return sorted(set(self._traces.event_names()))

    @property
    def span(self) -> tuple[int, int] | None:
        """The times of the first and the last event, or None without events."""
        return self._traces.span()

    def events(
        self,
        *names: Names,
        fields: Names | None = None,
        with_thread: bool = False,
        filter: str | None = None,
        begin: Time | None = None,
        end: Time | None = None,
        around: Time | None = None,
        for_: Time | None = None,
        tid: Numbers | None = None,
        pid: Numbers | None = None,
        comm: Names | None = None,
        limit: int | None = None,
    ) -> Rows:
        """A row for each event whose name matches a shell pattern, or for all, in time order.

        The columns are `time_ns`, `cpu` and `name`; with `with_thread`, `thread_tid`, `thread_pid` and `thread_comm`;
        and the `fields`, by default all.
        """
        request = self._request(filter, begin, end, around, for_, tid, pid, comm, limit)
        request.events = [pattern for given in names for pattern in _options.choice("names", given)]
        columns = dict.fromkeys(_options.words("*" if fields is None else fields))
        return Rows(self._traces.events(request, [*columns], with_thread))

    def list(
        self,
        kind: str,
        *,
        longer_than: Time | None = None,
        from_: str | None = None,
        to: str | None = None,
        key: str | None = None,
        name_by: str | None = None,
        filter: str | None = None,
        begin: Time | None = None,
        end: Time | None = None,
        around: Time | None = None,
        for_: Time | None = None,
        tid: Numbers | None = None,
        pid: Numbers | None = None,
        comm: Names | None = None,
        limit: int | None = None,
    ) -> Rows:
        """A row for each of the "waits", "preemptions", "sleeps", "slices", "syscalls", "interrupts", "requests" or
        "spans".

        A span begins at the event `from_`, and ends at `to` on the same thread, or with the same field `key`.
        The field `name_by` of its first event names it.
        """
        if kind != "spans" and (from_ or to or key or name_by):
            raise UsageError('from_, to and key choose the events of "spans"; begin and end choose a time')
        request = self._request(filter, begin, end, around, for_, tid, pid, comm, limit)
        _options.choose_spans(request, from_, to, key, name_by)
        return Rows(self._traces.listing(request, _options.word(kind), _options.time("longer_than", longer_than)))

    def stats(
        self,
        *hooks: Names,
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
        begin: Time | None = None,
        end: Time | None = None,
        around: Time | None = None,
        for_: Time | None = None,
        tid: Numbers | None = None,
        pid: Numbers | None = None,
        comm: Names | None = None,
        limit: int | None = None,
    ) -> Results:
        """Runs hooks: those named, or else those of the `plugins`, or else the built-in ones that suit the trace.

        `group_by` and `value` are expressions, which make the table "groups".
        `options` are by "HOOK.NAME". `plugins` are shared objects. `event` chooses events by shell patterns.
        `from_`, `to` and `key` define spans, as in `list`.
        """
        request = self._request(filter, begin, end, around, for_, tid, pid, comm, limit)
        _options.choose_spans(request, from_, to, key, name_by)
        _options.choose_hooks(request, hooks, event, group_by, value, options, plugins)
        return Results(self._traces.stats(request))

    def why(
        self,
        *,
        call: str | None = None,
        lifetime: bool = False,
        from_: str | None = None,
        to: str | None = None,
        key: str | None = None,
        name_by: str | None = None,
        begin: Time | None = None,
        end: Time | None = None,
        around: Time | None = None,
        for_: Time | None = None,
        tid: Numbers | None = None,
        pid: Numbers | None = None,
        comm: Names | None = None,
    ) -> Results:
        """Follows a delay to its cause, as the command `why` does. Raises `Error` if there is nothing to explain.

        The first of the `findings` is the sentence, and the tables are "causes" and "path".
        """
        request = self._request(None, begin, end, around, for_, tid, pid, comm, None)
        _options.choose_spans(request, from_, to, key, name_by)
        return Results(self._traces.why(request, _options.word(call or ""), lifetime))

    def state(self, at: Time | Iterable[Time]) -> Results:
        """What each CPU and thread was doing at one moment or several, in the tables "cpus" and "threads"."""
        moments = [_options.time("at", moment) for moment in _options.listed(at)]
        if not moments:
            raise UsageError("at: name at least one moment")
        request = _native.Options()
        request.threads = self._threads
        return Results(self._traces.state(request, moments))

    def _request(
        self,
        filter: str | None,
        begin: Time | None,
        end: Time | None,
        around: Time | None,
        for_: Time | None,
        tid: Numbers | None,
        pid: Numbers | None,
        comm: Names | None,
        limit: int | None,
    ) -> _native.Options:
        request = _native.Options()
        request.threads = self._threads
        _options.choose_events(request, filter, tid, pid, comm)
        request.begin = _options.time("begin", begin, self._traces.counts_ticks())
        request.end = _options.time("end", end, self._traces.counts_ticks())
        request.around = _options.time("around", around)
        request.length = _options.time("for_", for_)
        request.limit = None if limit is None else _options.count("limit", limit, 0)
        return request


def open(
    *paths: Path | Iterable[Path],
    threads: int | None = None,
    architecture: str | None = None,
    definitions: Path | None = None,
    symfs: Path | None = None,
    kallsyms: Path | None = None,
    clock_frequency: str | float | None = None,
    clock_offset: Mapping[str, str | float] | None = None,
    clock_drift: Mapping[str, float] | None = None,
    sync: bool = False,
) -> Trace:
    """Opens every trace at or below the paths, in any format that the command reads, as one stream.

    `threads` is the most that a pass uses, by default one for each core. The other keywords are the command's options.
    `clock_offset` (seconds, or a string with a unit) and `clock_drift` (millionths) are by host or path.
    """
    request = _native.Options()
    request.inputs = paths_given = [_options.anchored(path) for given in paths for path in _options.words(given)]
    if not paths_given:
        raise UsageError("name at least one trace")
    request.threads = _options.threads(threads)
    request.architecture = _options.word(architecture or "")
    request.definitions = _options.word(definitions or "")
    request.symfs = _options.anchored(_options.word(symfs or ""))
    request.kallsyms = _options.anchored(_options.word(kallsyms or ""))
    request.clock_frequency = _options.word("" if clock_frequency is None else clock_frequency)
    request.clock_offsets = _options.settings(
        {name: f"{by:.9f}" if isinstance(by, float) else by for name, by in (clock_offset or {}).items()}
    )
    request.clock_drifts = _options.settings(clock_drift)
    request.sync = sync
    return Trace(_native.open(request), request.threads)
