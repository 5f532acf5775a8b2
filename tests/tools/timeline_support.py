"""What the tests of the timeline and of `view` share: a running server, long traces, and the rows of `list`."""

import csv
import random
import struct

from support import PREAMBLE

METADATA = (
    PREAMBLE
    + """
    typealias integer { size = 64; } := u64;
    env { domain = "kernel"; };
    stream { packet.context := struct { u64 timestamp_begin; u64 timestamp_end; u64 content_size; u64 packet_size;
                                        u64 cpu_id; };
             event.header := struct { u8 id; u64 timestamp; }; };
    event { id = 0; name = sched_switch; fields := struct { s64 prev_tid; s64 prev_state; s64 next_tid; }; };
    event { id = 1; name = sched_waking; fields := struct { s64 tid; }; };
    event { id = 2; name = syscall_entry_read; fields := struct { s64 fd; u8 padding[400]; }; };
    event { id = 3; name = syscall_exit_read; fields := struct { s64 ret; }; };"""
)


def serve(test, *arguments):
    """The address of a server that lasts as long as the test."""
    return test.start("view", *arguments, "--no-browser").stdout.readline().decode().strip()


def listed(test, kind, trace, *arguments):
    return list(csv.DictReader(test.output("list", kind, trace, *arguments, "--format", "csv").splitlines()))


def write_turns(test, turns, cpus, threads):
    """On each CPU, its own threads read once, wake the next and sleep. A few turns take far longer than the rest."""
    trace = test.write_trace(METADATA)
    (trace / "stream").unlink()
    dice = random.Random(1)
    for cpu in range(cpus):
        time, packets = 0, []
        for first in range(0, turns, 200):
            begin, events = time, b""
            for turn in range(first, min(first + 200, turns)):
                own, other = (1 + cpu * threads + step % threads for step in (turn, turn + 1))
                pauses = [dice.randrange(1000, 9000) for _ in range(4)]
                pauses[turn % 4] += 3_000_000 * (dice.randrange(2000) == 0)
                for pause, kind, form, fields in zip(
                    pauses, (2, 3, 1, 0), ("q400x", "q", "q", "qqq"), ((3,), (turn,), (other,), (own, 1, other))
                ):
                    time += pause
                    events += struct.pack(f"<BQ{form}", kind, time, *fields)
            packets.append(struct.pack("<5Q", begin, time, *[8 * (40 + len(events))] * 2, cpu) + events)
        (trace / f"stream{cpu}").write_bytes(b"".join(packets))
    return trace


def write_long_trace(test):
    """Too large for a summary to start out exact."""
    return write_turns(test, turns=20_000, cpus=2, threads=3)
