"""Feeds recordings through a pipe, as their tracers would."""

import json
import struct
import subprocess
import time
from collections import Counter

from support import CommandTest

FINISHED_ROUND = struct.pack("<IHH", 68, 0, 8)


def as_perf_pipe(data):
    """What `perf record -o -` would have written, in place of this file. It lacks the features but for the formats."""
    entry_size, entries, entries_size, begin, size = struct.unpack_from("<5Q", data, 16)
    head = b"PERFILE2" + struct.pack("<Q", 16)
    for entry in range(entries, entries + entries_size, entry_size):
        ids, ids_size = struct.unpack_from("<QQ", data, entry + entry_size - 16)
        body = data[entry:entry + entry_size - 16] + data[ids:ids + ids_size]
        head += struct.pack("<IHH", 64, 0, 8 + len(body)) + body
    formats, formats_size = struct.unpack_from("<QQ", data, begin + size)
    padding = -formats_size % 8
    head += struct.pack("<IHHI4x", 66, 0, 16, formats_size + padding)
    return head + data[formats:formats + formats_size] + bytes(padding), data[begin:begin + size]


def records_of(data):
    offset = 0
    while offset < len(data):
        size = struct.unpack_from("<H", data, offset + 6)[0]
        yield data[offset:offset + size]
        offset += size


def sums_of(results):
    sums = Counter()
    for result in results:
        sums["events"] += result["summary"]["events"]
        sums["lost"] += result["summary"]["lost_events"]
        for table, key, column in (
            ("sched_latency", "tid", "total_ns"),
            ("cpu_by_thread", "tid", "cpu_ns"),
            ("spans", "name", "total_ns"),
            ("syscalls", "name", "total_ns"),
            ("events_by_name", "name", "count"),
        ):
            for row in result["tables"].get(table, []):
                sums[table, row[key]] += row[column]
    return +sums


class LiveTest(CommandTest):
    def start_on_pipe(self, *arguments):
        self.written = self.scratch / "written"
        with open(self.written, "wb") as output, open(self.scratch / "said", "wb") as errors:
            return self.start(*arguments, stdin=subprocess.PIPE, stdout=output, stderr=errors, bufsize=0)

    def wait_until(self, holds):
        deadline = time.monotonic() + 60
        while not holds():
            self.assertLess(time.monotonic(), deadline, (self.scratch / "said").read_text())
            time.sleep(0.01)

    def wait_for_lines(self, count):
        self.wait_until(lambda: self.written.read_bytes().count(b"\n") >= count)

    def finish(self, process, status=0):
        """Returns standard output and standard error."""
        process.communicate(timeout=120)
        errors = (self.scratch / "said").read_text()
        self.assertEqual(process.returncode, status, errors)
        return self.written.read_text(), errors

    def feed(self, parts, *arguments, status=0):
        """With a pause after each part, in which the command mostly cuts a piece."""
        process = self.start_on_pipe(*arguments)
        with open(process.stdin.fileno(), "wb", closefd=False) as pipe:
            for part in parts:
                pipe.write(part)
                pipe.flush()
                time.sleep(0.07)
        return self.finish(process, status)

    def intervals(self, parts, *arguments, status=0):
        output, _ = self.feed(parts, "watch", "-", "--format", "jsonl", *arguments, status=status)
        return [json.loads(line) for line in output.splitlines()]
