"""Each feature on one trace, through the command and through Python."""

import fnmatch
import json
import os
import shlex
import statistics
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from timing import BUILD, TRACEBRAID, Command, Trace, ask, heading, median, ours, ratio, row, run_once

PLUGIN = BUILD.parent / "examples/writers.cpp"
FEATURES = (
    "stats --hook counts",
    "stats --hook order",
    "stats",
    "stats --threads 1",
    "stats --group-by name,cpu",
    "stats --group-by comm,name",
    "stats --hook threads --hook locks --hook memory",
    "why",
    "state --at +1s",
    "list waits",
    "list syscalls --format csv",
    "print",
    "print --format csv",
    "print --format jsonl",
    "print --comm ping",
    "watch",
)


def evict(files: list[Path]) -> None:
    for path in files:
        with open(path, "rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def compare_features(trace: Trace, scratch: Path) -> None:
    path = trace.path
    files = [file for file in [path, *path.rglob("*")] if file.is_file()]
    decoders = ("babeltrace -o dummy", "babeltrace2 -o dummy", "babeltrace") if trace.format.startswith("CTF") else ()
    commands: dict[str, Command] = {words: [*words.split(), path] for words in decoders}
    commands["cat"] = ["cat", *files]
    features: dict[str, Command] = {words: shlex.split(words) for words in FEATURES} | {
        "print --event RARE": ["print", "--event", min(trace.counts, key=trace.counts.__getitem__)],
        "stats --plugin writers.cpp": ["stats", "--plugin", PLUGIN],
        "report": ["report", "-o", scratch / "report.html"],
        "export": ["export", "-o", os.devnull],
    }
    commands |= {f"tracebraid {name}": [TRACEBRAID, *arguments, path] for name, arguments in features.items()}
    run_once([TRACEBRAID, "hooks", "--plugin", PLUGIN])  # Compiles it, once.

    heading(f"`{trace.name}`: {trace.events:,} events", "seconds", "ratio", "MiB", "cold cache, seconds")
    reference = None
    for name, command in commands.items():
        # Every ratio rests on the first command, so that one runs three times however slow it is.
        warm = median(command, fewest=1 if reference and name in decoders else 3)
        if warm is None:
            row(f"`{name}`", "fails", "", "", "")
            continue
        reference = reference or warm.seconds
        cold = median(command, lambda: evict(files), budget=0) if warm.seconds < 1 else None
        cold_cell = f"{cold.seconds:.2f}" if cold else ""
        row(f"`{name}`", f"{warm.seconds:.3f}", ratio(reference, warm.seconds), f"{warm.peak_mib:.0f}", cold_cell)


def compare_frames(traces: Sequence[Trace]) -> None:
    def cells(way: str, trace: Trace, rows: str, runs: int) -> tuple[str, str]:
        """Each run has a new process, and its imports are not timed."""
        command = [sys.executable, str(Path(__file__).with_name("dataframe.py")), way, str(trace.path), rows]
        environment = os.environ | {"PYTHONPATH": str(BUILD / "python")}
        timings = [json.loads(subprocess.check_output(command, env=environment)) for _ in range(runs)]
        seconds, count = statistics.median_low(timings)
        return f"{count:,}", f"{seconds:.3f}"

    heading("into a dataframe", "<of", "rows", "seconds", "through `bt2`, seconds")
    for trace in traces:
        for events in ("sched_switch", "kmem_*"):
            if not fnmatch.filter(trace.counts, events):
                continue
            has_bt2 = trace.format.startswith("CTF") and not trace.is_large
            bt2 = cells("bt2", trace, events, 1)[1] if has_bt2 else ""
            row(f'`events("{events}")`', f"`{trace.name}`", *cells("events", trace, events, 3), bt2)
        row('`list("syscalls")`', f"`{trace.name}`", *cells("list", trace, "syscalls", 3), "")


def compare_inputs(trace: Trace, scratch: Path) -> None:
    """For a `trace.dat`."""
    text, packed = scratch / "trace.txt", scratch / "trace.dat.gz"
    for file, command in ((text, "trace-cmd report -i"), (packed, "gzip -1 -c")):
        with open(file, "wb") as out:
            subprocess.run([*command.split(), trace.path], stdout=out, check=True)
    os.sync()
    piped = ["sh", "-c", 'cat "$1" | "$0" watch -', TRACEBRAID, text]
    heading(f"`{trace.name}` in other forms", "MB", "seconds")
    for name, file, cost in (
        ("`stats`, gzipped", packed, ours("stats", packed)),
        ("`stats`, as text", text, ours("stats", text)),
        ("`watch -`, as text through a pipe", text, median(piped, fewest=3)),
    ):
        row(name, f"{file.stat().st_size / 1e6:.0f}", f"{cost.seconds:.2f}" if cost else "fails")
    text.unlink()


def project_cores(traces: Sequence[Trace]) -> None:
    cores = (4, 8, 16, 64)
    heading("all statistics", "serial share", *(f"{count} cores" for count in cores))
    for trace in traces:
        tables = ask("bench", trace.path)["tables"]
        alone = next(one for one in tables["throughput"] if one["stage"] == "all statistics" and one["threads"] == 1)
        speedups = {one["cores"]: f"{one['projected_speedup']:.1f}" for one in tables["projection"]}
        row(f"`{trace.name}`", f"{alone['serial_percent']:.0f}%", *(speedups.get(count, "") for count in cores))
