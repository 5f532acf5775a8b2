"""Spells out perf.data files of x86-64, with one event, by default cpu-clock. Times are in microseconds."""

import struct

KERNEL, USER = -128 % 2**64, -512 % 2**64
KERNEL_TEXT = 0xFFFFFFFF81000000
PERIOD = 1000


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def event_format(name, number, *fields):
    common = ("unsigned short common_type", 0, 2), ("unsigned char common_flags", 2, 1), ("int common_pid", 4, 4)
    lines = "".join(f"\tfield:{field};\toffset:{at};\tsize:{size};\tsigned:0;\n" for field, at, size in common + fields)
    return f'name: {name}\nID: {number}\nformat:\n{lines}\nprint fmt: ""\n'.encode()


def tracing_data(version, own_event, system, event, symbols=b""):
    """The description of one event of ftrace's own and one other, with which a trace.dat starts too."""

    def sized(data, form="Q"):
        return struct.pack("<" + form, len(data)) + data

    header = b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
    header += b"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
    header += b"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:1;\n"
    one = struct.pack("<I", 1)
    out = b"\x17\x08Dtracing%s\0\0\x08" % version.encode() + struct.pack("<I", 4096) + b"header_page\0" + sized(header)
    out += b"header_event\0" + sized(b"") + one + sized(own_event) + one + system.encode() + b"\0" + one + sized(event)
    return out + sized(symbols, "I") + sized(b"", "I") + sized(b"5 app\n")


class Profile:
    """Records stand in the file as they are added. `unwound` gives samples registers and a copy of the stack."""

    def __init__(self, unwound=False, switches=False, follows_command=False, host="recorded", release="1.0"):
        self.unwound = unwound
        self.flags = 1 << 18 | switches << 26 | follows_command << 12
        self.texts = {3: host, 4: release, 6: "x86_64"}
        self.build_ids = {}
        self.data = b""

    def record(self, kind, flags, body):
        self.data += struct.pack("<IHH", kind, flags, 8 + len(body)) + body
        return self

    def aside(self, kind, flags, body, time, pid, tid, cpu=0):
        return self.record(kind, flags, body + struct.pack("<iiQQ", pid, tid, time * 1000, cpu))

    def map(self, time, pid, begin, size, path, offset=0, inode=0):
        body = struct.pack("<ii", pid, pid) + words(begin, size, offset, 0, inode, 0, 5) + padded(str(path))
        return self.aside(10, 2, body, time, pid, pid)

    def map_kernel(self, begin=KERNEL_TEXT, size=1 << 24, path="[kernel.kallsyms]_text"):
        body = struct.pack("<ii", -1, 0) + words(begin, size, begin) + padded(path)
        return self.aside(1, 1, body, 0, 0, 0)

    def name(self, time, tid, comm, is_exec=False):
        return self.aside(3, is_exec << 13, struct.pack("<ii", tid, tid) + padded(comm), time, tid, tid)

    def fork(self, time, pid, parent):
        return self.aside(7, 0, struct.pack("<iiiiQ", pid, parent, pid, parent, time * 1000), time, parent, parent)

    def switch(self, time, tid, other=None, out=True, preempted=False, cpu=0):
        """`other` is the thread on the other side, which perf knows only if it records the whole CPU."""
        kind, body = (14, b"") if other is None else (15, struct.pack("<ii", other, other))
        return self.aside(kind, out << 13 | preempted << 14, body, time, tid, tid, cpu)

    def exit(self, time, tid):
        return self.aside(4, 0, struct.pack("<iiiiQ", tid, 1, tid, 1, time * 1000), time, tid, tid)

    def sample(self, time, tid, *chain, registers=(), stack=b"", room=None, cpu=0):
        """`chain` is as the kernel writes it. `registers` are AX to IP, and then R8 to R15."""
        ip = next((word for word in chain if word < 2**64 - 4096), 0)
        body = struct.pack("<QiiQQ", ip, tid, tid, time * 1000, cpu) + words(len(chain), *chain)
        if self.unwound:
            room = room or len(stack)
            body += words(2, *registers) + words(room) + stack.ljust(room, b"\0") + words(len(stack))
        return self.record(9, 1 if chain[:1] == (KERNEL,) else 2, body)

    def attribute(self):
        parts = 0b1010_0111 | self.unwound * (3 << 12)
        start = struct.pack("<IIQQQQQ", 1, 128, 0, PERIOD, parts, 0, self.flags).ljust(80, b"\0")
        return (start + words(0xFF01FF)).ljust(128, b"\0")

    def features(self):
        ids = b"".join(
            struct.pack("<IHHi20sB3x", 0, 1 << 15 | 2, 36 + len(padded(path)), -1, bytes.fromhex(text), len(text) // 2)
            + padded(path)
            for path, text in self.build_ids.items()
        )
        texts = {key: struct.pack("<I", len(padded(text))) + padded(text) for key, text in self.texts.items()}
        return {2: ids, **texts}

    def save(self, file):
        features, start = self.features(), 104 + 144
        header = b"PERFILE2" + words(104, 144, 104, 144, start, len(self.data), 0, 0, sum(1 << key for key in features))
        places, offset = b"", start + len(self.data) + 16 * len(features)
        for section in features.values():
            places += words(offset, len(section))
            offset += len(section)
        sections = b"".join(features.values())
        file.write_bytes(header.ljust(104, b"\0") + self.attribute() + words(0, 0) + self.data + places + sections)
        return file

    def save_as_pipe(self, file):
        file.write_bytes(b"PERFILE2" + words(16) + struct.pack("<IHH", 64, 0, 136) + self.attribute() + self.data)
        return file


class SwitchTracepoints(Profile):
    """The event is sched_switch, with call chains. Save it as a pipe."""

    def __init__(self, **options):
        super().__init__(**options)
        fields = ("int prev_pid", 8, 4), ("int prev_state", 12, 4), ("int next_pid", 16, 4)
        data = tracing_data("0.6", event_format("unused", 1), "sched", event_format("sched_switch", 7, *fields))
        data += bytes(-len(data) % 8)
        self.record(66, 0, words(len(data))).data += data

    def attribute(self):
        return struct.pack("<IIQQQQQ", 2, 128, 7, 1, 0b100_1010_0111, 0, self.flags).ljust(128, b"\0")

    def sched_switch(self, time, tid, following, *chain):
        body = struct.pack("<QiiQQ", 0, tid, tid, time * 1000, 0) + words(len(chain), *chain)
        return self.record(9, 1, body + struct.pack("<IHxxiiii", 20, 7, tid, tid, 1, following))
