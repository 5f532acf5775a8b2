"""Events, lists and statistics of multi-CPU traces, as Arrow streams or pandas dataframes.

    trace = tracebraid.open("my-trace")
    trace.events("sched_switch", fields=["next_comm"], begin="+1s").to_pandas()
    pyarrow.table(trace.list("waits"))
    polars.DataFrame(trace.stats(comm="control-loop")["sched_latency"])
"""

from . import _native
from ._errors import DamageWarning, Error, LossWarning, MissingTable, TraceWarning, UsageError
from ._rows import Results, Rows
from ._trace import Trace, open
from ._watch import Interval, Watch, watch

__version__ = _native.version
__all__ = [
    "DamageWarning",
    "Error",
    "Interval",
    "LossWarning",
    "MissingTable",
    "Results",
    "Rows",
    "Trace",
    "TraceWarning",
    "UsageError",
    "Watch",
    "open",
    "watch",
]
