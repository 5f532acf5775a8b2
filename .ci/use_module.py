"""Uses the Python module on the samples in the current folder: use_module.py FOLDER_OF_MODULE PLUGIN"""

import sys
from pathlib import Path

import tracebraid

folder, plugin = sys.argv[1:]
assert Path(tracebraid.__file__).is_relative_to(folder), tracebraid.__file__

trace = tracebraid.open("sample-kernel")
assert "rt-hog" in set(trace.events("sched_switch").to_pandas().next_comm)
assert "because rt-hog" in " ".join(trace.stats().findings)
assert "rt-hog (185) kept control-loop" in trace.stats("why").findings[0]
assert trace.stats(plugins=[plugin])["writers"].to_pandas().bytes[0] == 4194304
assert [interval.events for interval in tracebraid.watch("sample-kernel", every="1s")] == [31767, 74103, 7698]

profile = tracebraid.open("stacks-dwarf/perf.data", symfs="stacks-dwarf/root").stats("profile")
assert profile["functions"].to_pandas().function[0] == "demo::Codec<int>::encode"
