"""What the tests of the command share."""

import json
import os
import resource
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BUILD", ROOT / "build"))
TRACEBRAID = BUILD / "tracebraid"
SAMPLE = BUILD / "sample-kernel"
SAMPLE_EVENTS = 113_568

PREAMBLE = """/* CTF 1.8 */ typealias integer { size = 8; } := u8;
    typealias integer { size = 64; signed = true; } := s64;
trace { major = 1; minor = 8; byte_order = le; };
"""


class CommandTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.scratch = Path(folder.name)
        (self.scratch / "tmp").mkdir()
        self.environment = {
            **os.environ,
            "TZ": "UTC",
            "TMPDIR": str(self.scratch / "tmp"),
            "TRACEBRAID_PLUGIN_PATH": "",
            "XDG_CACHE_HOME": str(self.scratch / "cache"),
            "XDG_DATA_HOME": str(self.scratch / "data"),
        }

    def start(self, *arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        process = subprocess.Popen(
            [TRACEBRAID, *map(str, arguments)], env=self.environment, cwd=self.scratch, **options
        )
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def run_command(self, *arguments, status=0, seconds=120, memory=None, **options):
        """Returns standard output and standard error."""
        if memory:
            options["preexec_fn"] = lambda: resource.setrlimit(resource.RLIMIT_DATA, (memory, memory))
        process = self.start(*arguments, **options)
        output, errors = (
            (text or b"").decode(errors="surrogateescape") for text in process.communicate(timeout=seconds)
        )
        self.assertEqual(process.returncode, status, errors)
        return output, errors

    def output(self, *arguments, **options):
        return self.run_command(*arguments, **options)[0]

    def error(self, *arguments, status=1, **options):
        return self.run_command(*arguments, status=status, **options)[1]

    def json(self, *arguments, **options):
        return json.loads(self.output(*arguments, "--format", "json", **options))

    def write_trace(self, metadata, stream=b"", name="trace"):
        folder = self.scratch / name
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "metadata").write_text(metadata)
        (folder / "stream").write_bytes(stream)
        return folder

    def write_kernel_trace(self, name, wait_ns=1000, comm=b"worker", other_event="other"):
        """One CPU, on which thread 8, named `comm`, waits once."""
        metadata = (
            PREAMBLE
            + """
            stream { packet.context := struct { u8 cpu_id; };
                     event.header := struct { u8 id; integer { size = 64; } timestamp; }; };
            event { id = 0; name = sched_waking; fields := struct { string comm; s64 tid; }; };
            event { id = 1; name = sched_switch; fields := struct { s64 prev_tid; s64 prev_state; s64 next_tid; }; };
            event { id = 2; name = "%s"; };"""
            % other_event
        )
        stream = (
            b"\0" + struct.pack("<BQqqq", 1, 1000, 0, 0, 5) + struct.pack("<BQ", 0, 2000) + comm + struct.pack("<xq", 8)
        )
        return self.write_trace(
            metadata, stream + struct.pack("<BQqqqBQ", 1, 2000 + wait_ns, 5, 1, 8, 2, 10**9), name
        )

    def unpack(self, name):
        subprocess.run(["tar", "-xf", ROOT / f"tests/recorded/{name}.tar.xz", "-C", self.scratch], check=True)
        return self.scratch / name
