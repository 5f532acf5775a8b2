"""LTTng's live protocol, against a relay that the test plays itself, on loopback."""

import socket
import struct
import threading

from live_support import LiveTest

METADATA = b"""/* CTF 1.8 */ typealias integer { size = 8; } := u8; typealias integer { size = 64; } := u64;
trace { major = 1; minor = 8; byte_order = le; packet.header := struct { u8 stream_instance_id; }; };
clock { name = c; }; typealias integer { size = 64; map = clock.c.value; } := stamp;
stream { packet.context := struct { stamp timestamp_begin; stamp timestamp_end; u64 content_size; u64 packet_size;
                                    u64 events_discarded; u8 cpu_id; };
         event.header := struct { u8 id; stamp timestamp; }; };
event { id = 0; name = tick; };
"""
MORE_METADATA = b"event { id = 1; name = tock; };"
BODY_SIZES = {1: 20, 2: 0, 3: 20, 4: 8, 5: 20, 6: 8, 7: 8, 8: 0}
END, NONSENSE, DIE = "end", "nonsense", "die"
SECOND = 10**9


def packet(cpu, begin, end, events, discarded=0):
    body = b"".join(struct.pack("<BQ", kind, time * SECOND) for kind, time in events)
    bits = 8 * (42 + len(body))
    return struct.pack("<B5QB", cpu, begin * SECOND, end * SECOND, bits, bits, discarded, cpu) + body


class Relay(threading.Thread):
    """Each stream is a list of packets and beacons. While one is empty, the viewer must try again."""

    def __init__(self, streams):
        super().__init__(daemon=True)
        self.streams, self.metadata, self.announced, self.packets = streams, [METADATA], set(), {}
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"net://127.0.0.1:{self.listener.getsockname()[1]}/host/box/demo"
        self.start()

    def new_streams(self):
        new = sorted({0, *self.streams} - self.announced)
        self.announced.update(new)
        entries = (struct.pack(">QQI4096s255s", id, 1, id == 0, b"ust", b"../chan_%d" % id) for id in new)
        return struct.pack(">II", 1 if new or self.streams else 4, len(new)) + b"".join(entries)

    def index(self, id):
        item = self.streams[id].pop(0) if self.streams[id] else None
        if item == DIE:
            return None
        if item == END:
            del self.streams[id]
        self.packets[id] = item
        size, end = (8 * len(item), struct.unpack_from("<Q", item, 9)[0]) if isinstance(item, bytes) else (0, 0)
        status = 1 if size else {None: 2, END: 3, NONSENSE: 99}.get(item, 5)
        return struct.pack(">7QII", 0, size, size, 0, item * SECOND if status == 5 else end, 0, 0, status, 0)

    def answer(self, command, body):
        id = struct.unpack_from(">Q", body + bytes(8))[0]
        if command == 6:
            text = self.metadata.pop() if self.metadata else b""
            return struct.pack(">QI", len(text), 1 if text else 2) + text
        return {
            1: lambda: body,
            2: lambda: struct.pack(">IQIII64s255s", 1, 7, 1000, 0, 0, b"box", b"demo"),
            3: self.new_streams,
            4: lambda: self.index(id),
            5: lambda: struct.pack(">III", 1, len(self.packets[id]), 0) + self.packets[id],
            7: self.new_streams,
            8: lambda: struct.pack(">I", 1),
        }[command]()

    def run(self):
        with self.listener, self.listener.accept()[0] as viewer:
            while header := viewer.recv(16, socket.MSG_WAITALL):
                command = struct.unpack(">QII", header)[1]
                size = BODY_SIZES[command]
                answer = self.answer(command, viewer.recv(size, socket.MSG_WAITALL) if size else b"")
                if answer is None:
                    return
                viewer.sendall(answer)


class Sessions(LiveTest):
    def test_a_quiet_cpu_holds_up_only_until_its_beacon_and_new_streams_and_events_may_come(self):
        relay = Relay({1: [packet(0, 1, 4, [(0, 1), (0, 3)])], 2: [2]})
        process = self.start_on_pipe("print", relay.address, "--clock-seconds", "--no-delta")
        self.wait_for_lines(1)
        self.assertEqual(len(self.written.read_text().splitlines()), 1)
        relay.streams[2].append(9)
        self.wait_for_lines(2)
        relay.metadata.append(MORE_METADATA)
        relay.streams[3] = [packet(2, 2, 8, [(1, 2), (1, 6)]), END]
        relay.streams[1] += [packet(0, 4, 8, [(0, 7)], discarded=5), END]
        relay.streams[2].append(END)
        output, errors = self.finish(process)
        lines = [line.split(":")[0].replace(".000000000", "") for line in output.splitlines()]
        self.assertEqual(lines, ["[1] tick", "[3] tick", "[2] tock", "[6] tock", "[7] tick"])
        self.assertIn("One event came late", errors)
        self.assertEqual(errors.count("dropped 5 events"), 1)

    def test_watch_saves_the_kept_packets_as_a_trace(self):
        packets = [packet(0, at, at + 1, [(0, at)] * (9 if at == 30 else 1)) for at in range(1, 40)]
        relay = Relay({1: packets[:20]})
        rule = "--threshold", "events_by_name[tick].count > 5"
        process = self.start_on_pipe("watch", relay.address, "--keep", "3s", *rule, "--save", "caught")
        self.wait_for_lines(20)
        relay.streams[1] += [*packets[20:], END]
        self.assertIn("47 events", self.finish(process, 4)[1])
        (saved,) = (self.scratch / "caught").iterdir()
        summary = self.json("stats", saved)["summary"]
        self.assertTrue(10 * SECOND < summary["first_ns"] <= 27 * SECOND, summary)

    def test_a_relay_that_dies_or_talks_nonsense_gives_the_figures_so_far(self):
        for fault, cause in ((DIE, "closed the connection"), (NONSENSE, "makes no sense")):
            relay = Relay({1: [packet(0, 1, 4, [(0, 1), (0, 3)]), fault]})
            errors = self.error("watch", relay.address, status=3)
            self.assertIn(cause, errors)
            self.assertIn("2 events", errors)

    def test_a_wrong_address_names_the_cause(self):
        self.assertIn("live sessions: /host/box/demo", self.error("print", Relay({}).address + "x"))
        self.assertIn("expected net://", self.error("print", "net://127.0.0.1/demo", status=2))
        with socket.socket() as unused:
            unused.bind(("127.0.0.1", 0))
            self.assertIn("cannot reach a relay", self.error("watch", f"net://127.0.0.1:{unused.getsockname()[1]}"))
