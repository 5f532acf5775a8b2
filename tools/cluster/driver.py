"""Runs a batch on a Dask cluster. `tracebraid batch --scheduler` starts it, with the scheduler's address and a job.

Dask places the work and retries it. All that workers do is run the command, on files that all of them share.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

FAN_IN = 16
RETRIES = 2
DONE, DAMAGED = 0, 3


def run(arguments: list[bytes], accepted: tuple[int, ...]) -> None:
    done = subprocess.run(arguments, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    if done.returncode not in accepted:
        raise RuntimeError(done.stderr.decode(errors="replace").strip() or f"exit status {done.returncode}")


def read_trace(command: list[bytes], trace: bytes, result: bytes) -> bytes | None:
    """The result's path, or None for a bad trace, about which the command leaves its own record."""
    run([*command, b"--", trace], (DONE,))
    return result if os.path.exists(result) else None


def combine(command: bytes, output: bytes, results: list[bytes | None]) -> bytes | None:
    present = [result for result in results if result is not None]
    if not present:
        return None
    run([command, b"combine", b"--format=json", b"--output", output, b"--", *present], (DONE, DAMAGED))
    return output


def read_job(path: str) -> dict[str, list[bytes]]:
    words = Path(path).read_bytes().split(b"\0")
    job = defaultdict(list)
    for kind, word in zip(words[::2], words[1::2]):
        job[kind.decode()].append(word)
    return job


def run_job(address: str, job: dict[str, list[bytes]]) -> None:
    from distributed import Client, Future, as_completed

    (command,), (combined,) = job["command"], job["combined"]
    worker_command = [command, b"batch", b"--worker", *job["argument"]]
    with Client(address) as client, tempfile.TemporaryDirectory(prefix=b".", dir=os.path.dirname(combined)) as parts:
        # Not pure: the same call gives another answer once a trace has changed.
        passes = [
            client.submit(read_trace, worker_command, trace, result, pure=False, retries=RETRIES)
            for trace, result in zip(job["trace"], job["result"])
        ]
        level: list[Future | bytes] = list(job["ready"])
        for future in as_completed(passes):
            if future.status == "finished":
                level.append(future)
            else:
                print(f"tracebraid: a task failed on the cluster: {future.exception()}", file=sys.stderr)

        while len(level) > FAN_IN:
            level = [
                client.submit(combine, command, os.path.join(parts, b"%d-%d" % (len(level), first)),
                              level[first:first + FAN_IN], pure=False, retries=RETRIES)
                for first in range(0, len(level), FAN_IN)
            ]
        client.submit(combine, command, combined, level, pure=False, retries=RETRIES).result()


def main(address: str, job: str) -> int:
    try:
        run_job(address, read_job(job))
    except ImportError as error:
        print(f"tracebraid: {error}: install python3-distributed, or set TRACEBRAID_PYTHON", file=sys.stderr)
    except (OSError, RuntimeError, TypeError, ValueError) as error:
        print(f"tracebraid: {address}: {error}", file=sys.stderr)
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
