"""What the benchmarks of whole commands share: timing them, generating traces, and printing Markdown tables."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

BUILD = Path(__file__).resolve().parent.parent / "build"
TRACEBRAID = BUILD / "tracebraid"
MIB = 1 << 20
Command = Sequence[object]


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mib: float


def typical(costs: Sequence[Cost]) -> Cost:
    """The median time, and the greatest memory."""
    return Cost(statistics.median(cost.seconds for cost in costs), max(cost.peak_mib for cost in costs))


def run_once(command: Command) -> Cost | None:
    """None if the command fails."""
    with tempfile.NamedTemporaryFile("r") as peak:
        began = time.perf_counter()
        done = subprocess.run(
            ["time", "-f", "%M", "-o", peak.name, *map(str, command)],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            check=False,
        )
        seconds = time.perf_counter() - began
        return Cost(seconds, int(peak.read()) / 1024) if done.returncode == 0 else None


def median(
    command: Command, prepare: Callable[[], object] = lambda: None, budget: float = 1, fewest: int = 1
) -> Cost | None:
    """Of as many runs as fit in the budget, in seconds: at least `fewest`, and at most eleven."""
    costs: list[Cost] = []
    while len(costs) < fewest or (len(costs) < 11 and sum(cost.seconds for cost in costs) < budget):
        prepare()
        if (cost := run_once(command)) is None:
            return None
        costs.append(cost)
    return typical(costs)


def ours(
    *arguments: object, prepare: Callable[[], object] = lambda: None, budget: float = 1, fewest: int = 3
) -> Cost:
    return median([TRACEBRAID, *arguments], prepare, budget, fewest) or sys.exit(f"tracebraid fails on {arguments}")


def ask(*arguments: object) -> dict:
    return json.loads(subprocess.check_output([TRACEBRAID, *map(str, arguments), "--format", "json"]))


@dataclass(frozen=True)
class Trace:
    name: str
    path: Path  # Of the file, for a format that has only one.
    format: str
    events: int
    counts: dict[str, int]  # By the name of each event that occurs.

    @staticmethod
    def at(given: Path) -> "Trace":
        info = ask("info", given)
        first = info["tables"]["traces"][0]
        path = given if first["format"].startswith("CTF") else Path(first["path"])
        counts = {kind["name"]: kind["count"] for kind in info["tables"]["event_types"] if kind["count"]}
        return Trace(given.name, path, first["format"], info["summary"]["events"], counts)

    @property
    def is_large(self) -> bool:
        """Too large for the tools that are written in Python."""
        return self.events >= 1_000_000


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells: str) -> None:
    """A column is aligned to the right, unless it is the first or its title starts with `<`."""
    print()
    row(*(cell.removeprefix("<") for cell in cells))
    print("|---" + "".join("|---" if cell.startswith("<") else "|--:" for cell in cells[1:]) + "|")


def ratio(slow: float, fast: float) -> str:
    return f"{slow / fast:.{0 if slow >= 10 * fast else 1}f}"


def generate(
    folder: Path, events: int, cpus: int, block: int, idle: int = 0, forks: int = 0, interleaves: int = 0
) -> Path:
    arguments = (folder, events, cpus, block, idle, forks, interleaves)
    subprocess.run([BUILD / "bench/generate", *map(str, arguments)], check=True)
    return folder
