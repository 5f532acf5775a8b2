"""Other tools, each beside the command of ours that does the same job."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from timing import TRACEBRAID, Command, Trace, heading, median, ours, ratio, row

CPU_BY_THREAD = "select utid, sum(dur) from sched group by utid"


@dataclass(frozen=True)
class Job:
    peer_name: str
    peer: Command
    our_name: str
    our_arguments: Command


def job(peer: str, peer_rest: Command, our_words: str, *our_rest: object) -> Job:
    """The table shows the words, and not the rest."""
    return Job(f"`{peer}`", [*shlex.split(peer), *peer_rest], our_words, [*shlex.split(our_words), *our_rest])


def ctf_jobs(trace: Trace) -> Iterator[Job]:
    path = trace.path
    yield job("babeltrace2 -c sink.utils.counter", [path], "stats --hook counts", path)
    yield job("babeltrace2", [path], "print", path)
    for analysis, hook in (("cputop", "cpu"), ("schedstats", "sched"), ("syscallstats", "syscalls")):
        yield job(f"lttng-{analysis}", ["--no-progress", path], f"stats --hook {hook}", path)


def ftrace_jobs(trace: Trace) -> Iterator[Job]:
    path = trace.path
    yield job("trace-cmd report --profile", ["-i", path], "stats", path)
    yield job("trace-cmd report", ["-i", path], "print", path)


def perf_jobs(trace: Trace, scratch: Path) -> Iterator[Job]:
    path, file = trace.path, ["-f", "-i", trace.path]
    if "raw_syscalls:sys_enter" in trace.counts:
        yield job("perf trace -s", file, "stats --hook syscalls", path)
    elif "sched:sched_switch" in trace.counts:
        yield job("perf sched latency", file, "stats --hook sched", path)
        yield job("perf sched timehist", file, "list slices", path)
        yield job("perf script", file, "print", path)
        if processor := os.environ.get("PERFETTO_SQL"):
            exported = scratch / "exported.pftrace"
            subprocess.run([TRACEBRAID, "export", path, "-o", exported], check=True, stderr=subprocess.DEVNULL)
            name, words = "Perfetto's trace processor, on our export", "stats --hook cpu"
            yield Job(name, [processor, exported, CPU_BY_THREAD], words, [*words.split(), exported])
    else:
        symbols = ["--symfs", path.parent / "root"] if (path.parent / "root").is_dir() else []
        folded = "--stdio --no-children --no-inline -g folded,0,caller,period -s comm".split()
        yield job("perf report", [*file, *symbols, *folded], "flame --format folded", path, *symbols)


def jobs_for(trace: Trace, scratch: Path) -> Iterator[Job]:
    if trace.format.startswith("trace.dat"):
        yield from ftrace_jobs(trace)
    elif trace.format == "perf.data":
        yield from perf_jobs(trace, scratch)
    elif trace.format.startswith("CTF") and not trace.is_large:
        yield from ctf_jobs(trace)


def compare_peers(traces: Sequence[Trace], scratch: Path) -> None:
    heading("trace", "events", "<tool", "seconds", "MiB", "<`tracebraid`", "seconds", "MiB", "ratio")
    for trace in traces:
        about = (f"`{trace.name}`", f"{trace.events:,}")
        for one in jobs_for(trace, scratch):
            theirs, own = median(one.peer, budget=2.5), ours(*one.our_arguments)
            their_cells = (f"{theirs.seconds:.2f}", f"{theirs.peak_mib:.0f}") if theirs else ("fails", "")
            own_cells = (f"`{one.our_name}`", f"{own.seconds:.3f}", f"{own.peak_mib:.0f}")
            row(*about, one.peer_name, *their_cells, *own_cells, ratio(theirs.seconds, own.seconds) if theirs else "")
            about = ("", "")
