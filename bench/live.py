"""Times live sources: the delay from an event to its line, and the CPU that an idle `watch` takes."""

import os
import statistics
import subprocess
import time
from pathlib import Path

from timing import TRACEBRAID, heading, row


def line_at(seconds: float) -> bytes:
    return f"          <idle>-0     [000] d..2 {seconds:.6f}: tick: n=1\n".encode()


def start(*arguments: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [TRACEBRAID, *arguments], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, bufsize=0
    )


def delays_of_print(period: float, count: int) -> list[float]:
    """A child writes lines that are stamped with the clock which we read when each comes back."""
    with start("print", "-", "--clock-seconds") as process:
        assert process.stdin and process.stdout
        writer = os.fork()
        if writer == 0:
            for _ in range(count):
                process.stdin.write(line_at(time.monotonic()))
                time.sleep(period)
            time.sleep(0.5)
            os._exit(0)
        process.stdin.close()
        with open(process.stdout.fileno(), "rb", closefd=False) as lines:
            delays = [time.monotonic() - float(line[1:line.index(b"]")]) for line in lines]
        os.waitpid(writer, 0)
    return delays


def idle_share(seconds: float) -> float:
    with start("watch", "-") as process:
        assert process.stdin
        process.stdin.write(line_at(1))

        def cpu_seconds() -> float:
            threads = Path(f"/proc/{process.pid}/task").iterdir()
            return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9

        time.sleep(1)
        before = cpu_seconds()
        time.sleep(seconds)
        return (cpu_seconds() - before) / seconds


def main() -> None:
    heading("live source", "<measure", "value")
    for name, period, count in (("1,000 events a second", 0.001, 3000), ("5 events a second", 0.2, 20)):
        delays = sorted(delays_of_print(period, count))
        row(f"`print -`, {name}", "median delay", f"{statistics.median(delays) * 1e3:.0f} ms")
        row("", "99th percentile", f"{delays[len(delays) * 99 // 100] * 1e3:.0f} ms")
    row("`watch -`, idle", "share of a CPU", f"{idle_share(5):.2%}")


if __name__ == "__main__":
    main()
