"""Times whole commands, and prints Markdown tables. `bench/run` installs and builds what this needs.

page TRACE...      the tables of docs/performance.md; each is made from those of the traces that suit it
peers TRACE...     other tools, beside the command of ours that does the same job
features TRACE...  each command, on a warm and a cold cache
frames TRACE...    events and lists into a pandas dataframe
scale              generated traces that are wide, or otherwise extreme
batch              a thousand small traces, on this machine and through Dask
"""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import live
from features import compare_features, compare_frames, compare_inputs, project_cores
from peers import compare_peers
from timing import BUILD, MIB, Trace, ask, generate, heading, ours, row


def compare_scale(scratch: Path) -> None:
    statistics, order = "stats", "stats --hook order"
    # Each span runs from one wake-up by a thread to its next, so its path leads through three other threads.
    span_causes = "stats --hook span-causes --from sched_waking"
    shapes = (
        ("8 CPUs, 1 MiB blocks", (15_000_000, 8, MIB), (order, statistics, span_causes)),
        ("8 CPUs that interleave event by event", (15_000_000, 8, MIB, 0, 0, 1), (order, statistics)),
        ("512 CPUs, 128 KiB blocks", (15_000_000, 512, MIB // 8), (order, statistics)),
        ("10,000 tracefiles, 8 KiB blocks", (15_000_000, 10_000, 8192), (order, statistics)),
        ("one busy CPU and 63 idle ones, 8 MiB blocks", (15_000_000, 1, 8 * MIB, 63), (statistics,)),
        ("a million short-lived threads", (5_000_000, 8, MIB, 0, 1), (statistics, "stats --format json")),
    )
    heading("generated trace", "events", "<command", "seconds", "MiB")
    for name, shape, commands in shapes:
        trace = generate(scratch / "generated", *shape)
        os.sync()
        about = (name, f"{ask('stats', trace, '--hook', 'counts')['summary']['events']:,}")
        for words in commands:
            cost = ours(*words.split(), trace)
            row(*about, f"`{words}`", f"{cost.seconds:.2f}", f"{cost.peak_mib:.0f}")
            about = ("", "")
        shutil.rmtree(trace)


def compare_batch(scratch: Path, count: int = 1000) -> None:
    from distributed import LocalCluster

    traces = [shutil.copytree(BUILD / "sample-kernel", scratch / f"run{number}") for number in range(count)]
    os.sync()
    cores, output = len(os.sched_getaffinity(0)), scratch / "output"

    def batch(*options: object) -> float:
        clear = partial(shutil.rmtree, output, ignore_errors=True)
        return ours("batch", *traces, "-o", output, *options, prepare=clear, fewest=1).seconds

    single = ours("stats", traces[0], "--threads", 1, "--format", "json").seconds
    seconds = {
        f"{count:,} single-thread passes, divided by {cores} cores": single * count / cores,
        "`batch`": batch(),
        "`batch` again, nothing changed": ours("batch", *traces, "-o", output).seconds,
    }
    with LocalCluster(
        n_workers=cores,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        began = time.process_time()
        seconds[f"`batch --scheduler`, {cores} workers"] = batch("--scheduler", cluster.scheduler_address)
        seconds["CPU time of the scheduler in that"] = time.process_time() - began
    heading(f"{count:,} copies of the sample", "seconds")
    for name, value in seconds.items():
        row(name, f"{value:.2f}")


def describe_machine() -> None:
    about = Path("/proc/cpuinfo").read_text()
    model = re.findall(r"model name\s*: (.*)", about) or [os.uname().machine]
    vectors = " with AVX-512" if "avx512f" in about else ""
    print(f"Measured on {len(os.sched_getaffinity(0))} cores of an {model[0]}{vectors}.")


def write_page(traces: Sequence[Trace], scratch: Path) -> None:
    ctf = [trace for trace in traces if trace.format.startswith("CTF")]
    large = [trace for trace in traces if trace.is_large]
    describe_machine()
    compare_peers(traces, scratch)
    for trace in large:
        if trace in ctf:
            compare_features(trace, scratch)
    compare_frames(ctf)
    for trace in large:
        if trace.format.startswith("trace.dat"):
            compare_inputs(trace, scratch)
    live.main()
    project_cores(large)
    compare_scale(scratch)


def main(suite: str = "", *paths: str) -> None:
    traces = [Trace.at(Path(path)) for path in paths]
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        if suite == "page" and traces:
            write_page(traces, scratch)
        elif suite == "peers" and traces:
            compare_peers(traces, scratch)
        elif suite == "features" and traces:
            for trace in traces:
                compare_features(trace, scratch)
        elif suite == "frames" and traces:
            compare_frames(traces)
        elif suite == "scale":
            compare_scale(scratch)
        elif suite == "batch":
            compare_batch(scratch)
        else:
            sys.exit(__doc__)


if __name__ == "__main__":
    main(*sys.argv[1:])
