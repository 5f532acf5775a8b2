"""Copies of the examples of release 0.1.0, in tests/released, compile unchanged and print what they printed then."""

import csv
import subprocess

from support import BUILD, ROOT, SAMPLE, CommandTest

RELEASED = ROOT / "tests/released"
COPIES = BUILD / "tests/released"


class ReleasedExamples(CommandTest):
    def test_plugins_give_the_same_tables(self):
        for plugin, trace in (
            (RELEASED / "writers.cpp", SAMPLE),
            (COPIES / "request_sizes.so", SAMPLE),
            (COPIES / "requests.so", ROOT / "tests/recorded/kernel-ust.tar.xz"),
        ):
            table = self.output("stats", trace, "--plugin", plugin, "--format", "csv")
            released = list(csv.DictReader((RELEASED / f"{plugin.stem}.csv").read_text().splitlines()))
            # A distribution may have gained columns since.
            rows = [{name: row[name] for name in released[0]} for row in csv.DictReader(table.splitlines())]
            self.assertEqual(rows, released, plugin)

    def test_programs_print_the_same(self):
        for name in ("last_events", "run_pass"):
            printed = subprocess.check_output([COPIES / name, SAMPLE], text=True)
            self.assertEqual(printed, (RELEASED / f"{name}.txt").read_text(), name)
