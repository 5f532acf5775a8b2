"""Seeds that are spelled out, for what the random traces never hold."""

from perfetto_packets import message, packet

TSDL = b"""typealias integer { size = 8; } := u8; trace { major = 1; minor = 8; byte_order = be; };
env { n = 2; }; typedef u8 pair[env.n]; event { name = e; context := struct { u8 n; }; fields := struct {
enum : u8 { a, b = 1 ... 9 } t; variant <t> { pair a; struct { string s[event.context.n]; } align(16) b; } v[2]; }; };
"""
MARKER_FORMAT = b"pid %d state #2d%ld ip 0x%lX name %s a #n4u%lu %*d %.3s %pS %pI4"
FTRACE_FORMAT = b"""name: x\nID: 7\n\tfield:int common_pid;\toffset:4;\tsize:4;\tsigned:1;
\tfield:__data_loc char[] n;\toffset:8;\tsize:4;\n0x1 : "%d"\n"""
KERNEL_TEXT = b"""# entries-in-buffer/entries-written: 1/2
CPU:0 [LOST 1 EVENTS]
 a-1 [000] 1.0: sys_read(fd: 3)
 a-1 [000] 1.1: sys_read -> 0x1
 a-1 [000] 1.2: f <-g
 a-1 [000] 1.3: tracing_mark_write: B|1|x 2
 a-1 [000] 1.4: tracing_mark_write: G|1|track|x|7
 a-1 [000] 1.5: tracing_mark_write: H|1|track|7
 a-1 [000] 1.6: tracing_mark_write: C|1|level|2.5
 a-1 [000] 1.7: tracing_mark_write: E|1
 a-1 [000] 1.8: sys_enter: id=1 args=ARRAY[00, 01]
 a-1 [000] 1.9: sched_switch: prev_comm=a prev_pid=1 prev_prio=9 prev_state=S ==> next_comm=b next_pid=2 next_prio=9
"""
PAGE = b'<html>\n<script class="trace-data" type="application/text">\n%s</script>\n' % KERNEL_TEXT
SAMPLES = b"a 1 1.000000: 9 cycles:u: \n\t1f main+0x1 (/a)\n\na 1 1.000001: PERF_RECORD_LOST lost 2\n"
PERF_MAP = b"7f1398d3b000 f Script.hot loop\n0x7f1398d3b008 0x20 other\n"
KALLSYMS = b"ffffffff81000000 T _text\nffffffff81000040 t __pfx_read\nffffffffc0a01000 t e1000_intr\t[e1000]\n"
REQUESTS = [
    'filter name == "ev*1" && !(f1 & 1 << 3 >= -2.5 || $payload.f2[0].f1 != ~0x10) && comm < "a" && cpu',
    'filter next_comm =~ "[a-k]?*" || (ret >> 2 ^ 7 | +tid) <= pid || $ctx.tid > 1e3 || $app.a:b',
    "group comm,name,time/100ms\nret",
    'group cpu,prev_state & 3,$payload.f2[0].f1,name == "a,b"\n-f1',
    "options spans.from=syscall_entry_read\nspans.to=syscall_exit_read\nspans.key=$ctx.tid\nspans.name-by=fd",
    "options sched.worst=3\nrate.intervals=7\nwhy.call=read\nwhy.lifetime=false",
    "time 2024-03-01T14:03:07.25+01:00",
    "time [14:03:07.000000001]",
    "time -200.5ms",
    "frequency 2.4 GHz",
    "threshold sched_latency[comm=*, *].p99.9 >= +20%",
    "threshold io_by_thread.read_bytes < 2.5 KiB",
    "threshold syscalls[read].max > 1ms",
    "view boxes/0/900000/0,1,4,5",
    "view path/1000/900000/5",
    "view events/20/900000/1",
]


def export():
    """An export's header, and a slice of each origin, without the compression that would hide them."""
    packets = packet((2000, message((1, "host"))))
    begin, end = message((9, 1), (23, "read"), (4, message((1, 1), (4, 2)))), message((9, 2))
    for role in range(1, 12):
        packets += packet((8, 10 * role), (11, begin), (2001, role + 256)) + packet((8, 10 * role + 5), (11, end))
    return packets


def seeds():
    yield "metadata", "variants", TSDL
    yield "definitions", "marker", MARKER_FORMAT
    yield "definitions", "ftrace", FTRACE_FORMAT
    yield "text", "page", PAGE
    for target in ("text", "pipe"):
        yield target, "kernel", KERNEL_TEXT
        yield target, "samples", SAMPLES
    yield "perfetto", "export", export()
    yield "symbols", "map", PERF_MAP
    yield "symbols", "kallsyms", KALLSYMS
    for number, request in enumerate(REQUESTS):
        yield "requests", str(number), request.encode()
