"""dataframe.py events|list|bt2 TRACE ROWS: prints the seconds from a trace's path to a dataframe, and its rows."""

import fnmatch
import json
import sys
import time

import bt2
import pandas
import tracebraid


def from_events(trace: str, events: str) -> pandas.DataFrame:
    return tracebraid.open(trace).events(events).to_pandas()


def from_list(trace: str, kind: str) -> pandas.DataFrame:
    return tracebraid.open(trace).list(kind).to_pandas()


def plain(field: object) -> object:
    return int(field) if isinstance(field, bt2._IntegerFieldConst) else str(field)


def through_bt2(trace: str, events: str) -> pandas.DataFrame:
    rows = []
    for message in bt2.TraceCollectionMessageIterator(trace):
        if type(message) is bt2._EventMessageConst and fnmatch.fnmatchcase((event := message.event).name, events):
            own = {"time_ns": message.default_clock_snapshot.ns_from_origin, "cpu": int(event["cpu_id"])}
            rows.append(own | {"name": event.name} | {name: plain(one) for name, one in event.payload_field.items()})
    return pandas.DataFrame(rows)


def main(way: str, trace: str, rows: str) -> None:
    began = time.perf_counter()
    frame = {"events": from_events, "list": from_list, "bt2": through_bt2}[way](trace, rows)
    print(json.dumps([time.perf_counter() - began, len(frame)]))


if __name__ == "__main__":
    main(*sys.argv[1:])
