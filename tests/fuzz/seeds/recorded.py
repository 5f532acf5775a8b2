"""Seeds from the recordings in tests/recorded, and from the compiler's binaries."""

import lzma
import struct
import subprocess
import tarfile
import tempfile
from pathlib import Path

from live_support import FINISHED_ROUND, records_of

RECORDED = Path(__file__).resolve().parents[2] / "recorded"
SAMPLE_RECORD, ATTRIBUTE_RECORD, FEATURE_RECORD = 9, 64, 80
ARCHITECTURE = 6
SOURCE = b"""namespace demo { int work(int); inline int twice(int n) { return work(n) + work(-n); }
int outer(int n) { alignas(64) volatile int room[n + 1]; room[0] = twice(n); return room[n]; } }"""


def member(archive, name):
    with tarfile.open(RECORDED / f"{archive}.tar.xz") as files:
        return files.extractfile(f"{archive}/{name}").read()


def short_pipe(data, most_samples):
    """A perf.data with one event as a pipe, with its first mappings and threads and some samples from the middle."""
    entry_size, entry, _, begin, size = struct.unpack_from("<5Q", data, 16)
    attribute = data[entry:entry + entry_size - 16]
    head = b"PERFILE2" + struct.pack("<QIHH", 16, ATTRIBUTE_RECORD, 0, 8 + len(attribute)) + attribute
    head += struct.pack("<IHHQI12s", FEATURE_RECORD, 0, 32, ARCHITECTURE, 12, b"x86_64")
    records = list(records_of(data[begin:begin + size]))
    others = [record for record in records if record[0] != SAMPLE_RECORD and record != FINISHED_ROUND]
    samples = [record for record in records if record[0] == SAMPLE_RECORD]
    chosen = samples[len(samples) // 4:][:most_samples]
    return head + b"".join(others[:40]) + b"".join(sample + FINISHED_ROUND for sample in chosen)


def compiled(*flags):
    with tempfile.NamedTemporaryFile() as library:
        command = ["g++", "-O2", "-g", "-shared", "-fPIC", *flags, "-x", "c++", "-", "-o", library.name]
        subprocess.run(command, input=SOURCE, cwd="/", check=True)
        return Path(library.name).read_bytes()


def seeds():
    yield "ftrace", "functions", (RECORDED / "functions.dat").read_bytes()
    yield "perf", "off-cpu", (RECORDED / "off-cpu-raw.data").read_bytes()
    for name in ("lost-samples", "one-task", "two-threads"):
        yield "perf", name, lzma.decompress((RECORDED / f"partial/{name}.data.xz").read_bytes())
    for target in ("perf", "pipe"):
        yield target, "frame-pointers", short_pipe(member("stacks-fp", "perf.data"), 30)
        yield target, "dwarf", short_pipe(member("stacks-dwarf", "perf.data"), 2)
    yield "metadata", "user-space", member("kernel-ust", "ust/uid/0/64-bit/metadata")
    yield "metadata", "kernel", member("kernel-ust", "kernel/metadata")
    yield "results", "version-1", (RECORDED / "results-version-1.json").read_bytes()
    yield "symbols", "server", member("stacks-dwarf", "root/opt/demo/server")
    yield "symbols", "dwarf", compiled()
    yield "symbols", "packed", compiled("-gz", "-fno-exceptions", "-fno-asynchronous-unwind-tables")
