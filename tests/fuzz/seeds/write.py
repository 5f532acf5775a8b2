"""Adds the seeds of the modules beside it to a folder of each fuzzer: write.py FOLDER"""

import sys
from pathlib import Path

import packed
import recorded
import relay
import spelled

# These fuzzers take the files of a trace, as bundle.hpp joins them.
TAKE_BUNDLES = {"ftrace", "perf", "perfetto", "text"}

for module in (packed, recorded, relay, spelled):
    for target, name, data in module.seeds():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"\n@@@@trace\n" + data if target in TAKE_BUNDLES else data)
