"""What the tests of call stacks share."""

import os
import re
import subprocess

from support import CommandTest


class StackTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment.update(HOME=str(self.scratch / "home"), PERF_BUILDID_DIR="")
        self.root = self.scratch / "root"
        self.root.mkdir()

    def flame(self, *arguments, **options):
        """The weight of each stack. The notes go to `self.notes`."""
        output, self.notes = self.run_command("flame", *arguments, "--format", "folded", **options)
        return {stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in output.splitlines())}

    def stacks(self, *arguments, **options):
        return sorted(self.flame(*arguments, **options))

    def tool(self, *words):
        return subprocess.check_output([*map(str, words)], cwd=self.scratch, text=True)

    def compile(self, name, source, *flags):
        """Makes a file of that name below `self.root`."""
        (self.scratch / "source.cpp").write_text(source)
        self.tool(os.environ.get("CXX", "g++"), "-Wl,--build-id", "source.cpp", "-o", self.root / name, *flags)
        return self.root / name

    def build_id(self, binary):
        return re.search(r"Build ID: (\w+)", self.tool("readelf", "--notes", binary))[1]

    def addresses(self, binary):
        """Of its symbols, as linked."""
        rows = (line.split(" ", 2) for line in self.tool("nm", "--defined-only", binary).splitlines())
        return {name: int(address, 16) for address, _, name in rows}
