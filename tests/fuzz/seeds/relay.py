"""What LTTng's relay answers in one short session, in the order in which the viewer asks."""

import struct

from test_relay import METADATA, MORE_METADATA, SECOND, packet

OK, NOTHING_NEW, HUNG_UP, GONE, BEACON = 1, 2, 3, 4, 5


def streams(*ids):
    entries = (struct.pack(">QQI4096s255s", id, 1, id == 0, b"ust", b"chan_%d" % id) for id in ids)
    return struct.pack(">II", OK, len(ids)) + b"".join(entries)


def no_streams(status):
    return struct.pack(">II", status, 0)


def metadata(text=b""):
    return (struct.pack(">QI", len(text), OK) + text if text else b"") + struct.pack(">QI", 0, NOTHING_NEW)


def index(status, end=0, size=0, has_new_metadata=False):
    return struct.pack(">7QII", 0, 8 * size, 8 * size, 0, end * SECOND, 0, 0, status, has_new_metadata)


def sent(begin, end, events, discarded=0, has_new_metadata=False):
    data = packet(0, begin, end, events, discarded)
    return index(OK, end, len(data), has_new_metadata) + struct.pack(">III", OK, len(data), 0) + data


def seeds():
    greeting = struct.pack(">QIII", 0, 2, 4, 1) + struct.pack(">I", OK)
    sessions = struct.pack(">IQIII64s255s", 1, 7, 1000, 0, 0, b"box", b"demo")
    pause = index(NOTHING_NEW) + no_streams(NOTHING_NEW) + metadata()
    answers = [
        *(greeting, sessions, streams(0, 1), metadata(METADATA)),
        *(sent(1, 4, [(0, 1), (0, 3)]), index(BEACON, 9), pause),
        *(sent(9, 14, [(1, 12)], discarded=5, has_new_metadata=True), metadata(MORE_METADATA), pause),
        *(sent(14, 19, [(0, 15), (1, 18)], discarded=5), index(HUNG_UP), no_streams(GONE), metadata()),
    ]
    yield "relay", "session", b"relay:1/host/box/demo\n" + b"".join(answers)
