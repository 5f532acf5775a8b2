"""Which file names a program's addresses, and what they are called."""

import os
import platform
import random
import re
import socket
import struct
import unittest

from perf_records import USER, Profile, words
from stack_support import StackTest
from support import PREAMBLE

BASE = 0x7000_0000
LIBRARY = """
extern "C" void elsewhere();
namespace demo {
template <class T> [[gnu::always_inline]] inline void inlined(T) { elsewhere(); asm volatile("after_call: nop"); }
[[gnu::noinline, gnu::used]] static void hidden(int value) { inlined(value); }
}
extern "C" void exported() { demo::hidden(1); elsewhere(); }
"""


class LibraryTest(StackTest):
    def library(self, *flags, source=LIBRARY):
        self.binary = self.compile("lib.so", source, "-O1", "-shared", "-fPIC", *flags)
        self.id, self.symbols = self.build_id(self.binary), self.addresses(self.binary)
        headers = self.tool("readelf", "--wide", "--segments", self.binary)
        self.text = [int(number, 16) for number in re.search(r"LOAD +(\w+) (\w+) \w+ (\w+) \w+ R E", headers).groups()]

    def record(self, *chain, path="/lib.so", has_id=True, inode=0, **options):
        """By default the sample is within `inlined`, and called from `exported`."""
        offset, address, size = self.text
        profile = Profile(**options).name(1, 10, "app").map(1, 10, BASE + address, size, path, offset, inode)
        profile.build_ids = {str(path): self.id} if has_id else {}
        chain = chain or (self.symbols["after_call"] - 1, self.symbols["exported"] + 1)
        return profile.sample(5, 10, USER, *(BASE + address for address in chain)).save(self.scratch / "perf.data")

    def names(self, trace, *options):
        (stack,) = self.stacks(trace, *options)
        return stack.removeprefix("app;")

    def move(self, file, to):
        to.parent.mkdir(parents=True, exist_ok=True)
        return file.rename(to)


class Names(LibraryTest):
    def test_inlined_functions_come_from_debug_information(self):
        self.library()
        self.assertEqual(self.names(self.record(), "--symfs", self.root), "exported;demo::hidden")
        for flags in ("-gdwarf-4",), ("-gdwarf-5", "-gz"):
            self.library(*flags)
            self.assertRegex(self.names(self.record(), "--symfs", self.root), "^exported;demo::hidden;.*inlined<int>$")

    def test_a_segment_need_not_lie_at_its_address_in_the_file(self):
        self.library("-Wl,--section-start=.text=0x345670", "-nostartfiles", "-fno-plt")
        self.assertNotEqual(*self.text[:2])
        self.assertEqual(self.names(self.record(), "--symfs", self.root), "exported;demo::hidden")

    @unittest.skipUnless(platform.machine() == "x86_64", "stubs are named only there")
    def test_a_stub_is_named_after_the_function_that_it_jumps_to(self):
        for flags in (), ("-fcf-protection", "-Wl,-z,ibtplt"):
            self.library(*flags)
            stub = re.search(r"(?m)^(\w+) <elsewhere@plt>:", self.tool("objdump", "-d", self.binary))[1]
            self.assertEqual(self.names(self.record(int(stub, 16) + 2), "--symfs", self.root), "elsewhere@plt")

    @unittest.skipUnless(platform.machine() == "x86_64", "stubs are named only there")
    def test_a_stub_without_unwind_rules_has_its_caller(self):
        self.library("-Wl,--no-ld-generated-unwind-info")
        stub = int(re.search(r"(?m)^(\w+) <elsewhere@plt>:", self.tool("objdump", "-d", self.binary))[1], 16)
        offset, address, size = self.text
        profile = Profile(unwound=True).name(1, 10, "app").map(1, 10, BASE + address, size, "/lib.so", offset)
        registers = [0] * 7 + [0x5000, BASE + stub] + [0] * 8
        profile.sample(5, 10, registers=registers, stack=words(BASE + self.symbols["after_call"]))
        trace = profile.save(self.scratch / "perf.data")
        self.assertEqual(self.names(trace, "--symfs", self.root), "demo::hidden;elsewhere@plt")

    def test_print_names_a_programs_addresses(self):
        self.library()
        arguments = "print", self.record(self.symbols["exported"] + 4), "--symbols", "--symfs", self.root
        for form in ("-f", "text"), ("-f", "jsonl"), ("-f", "csv", "--fields", "ip"):
            self.assertIn("exported+0x4 [lib.so]", self.output(*arguments, *form))

    def test_lttngs_function_spans_are_named_by_the_binary_that_their_process_lists(self):
        self.library()
        events = (
            ("lttng_ust_statedump:bin_info", "s64 baddr; s64 memsz; string path;"),
            ("lttng_ust_statedump:build_id", "s64 baddr; u8 length; u8 build_id[length];"),
            ("lttng_ust_cyg_profile:func_entry", "s64 addr;"),
            ("lttng_ust_cyg_profile:func_exit", "s64 addr;"),
        )
        metadata = PREAMBLE + 'env { domain = "ust"; }; stream { event.context := struct { s64 vpid; s64 vtid; };'
        metadata += "event.header := struct { u8 id; integer { size = 64; } timestamp; }; };"
        for number, (name, fields) in enumerate(events):
            metadata += f'event {{ id = {number}; name = "{name}"; fields := struct {{ {fields} }}; }};'
        address = BASE + self.symbols["exported"]
        stream = struct.pack("<BQqqqq", 0, 1, 7, 7, BASE, 1 << 20) + b"/lib.so\0"
        stream += struct.pack("<BQqqqB", 1, 2, 7, 7, BASE, 20) + bytes.fromhex(self.id)
        for time, (number, pid) in enumerate([(2, 7), (3, 7), (2, 8), (3, 8)], 10):
            stream += struct.pack("<BQqqq", number, time, pid, pid, address)
        trace = self.write_trace(metadata, stream)
        rows = self.json("stats", trace, "--symfs", self.root)["tables"]["spans"]
        self.assertEqual({row["name"] for row in rows}, {"exported", hex(address)})
        self.library(source=LIBRARY + "int more = 1;")
        self.assertNotIn("exported", self.output("stats", trace, "--symfs", self.root))


class DebugFiles(LibraryTest):
    def strip(self):
        self.tool("objcopy", "--only-keep-debug", self.binary, "lib.debug")
        self.tool("objcopy", "--strip-all", "--add-gnu-debuglink=lib.debug", self.binary)
        return self.scratch / "lib.debug"

    def test_one_is_found_by_its_id_or_by_its_link(self):
        self.library("-g")
        debug, trace = self.strip(), self.record()
        self.assertEqual(self.names(trace, "--symfs", self.root), "exported;[lib.so]")
        self.assertRegex(self.notes, "Stripped.*: /lib.so")
        by_id = f".build-id/{self.id[:2]}/{self.id[2:]}"
        places = f"root/usr/lib/debug/{by_id}.debug", f"home/.debug/{by_id}/debug", "root/.debug/lib.debug"
        for place in (*places, "root/lib.debug", f"home/.cache/debuginfod_client/{self.id}/debuginfo"):
            debug = self.move(debug, self.scratch / place)
            self.assertRegex(self.names(trace, "--symfs", self.root), "hidden;.*inlined", place)

    def test_one_of_another_build_is_not_used(self):
        for flags in (), ("-Wl,--build-id=none",):
            self.binary = self.compile("lib.so", "int more() { return 1; }" + LIBRARY, "-g", "-shared", "-fPIC", *flags)
            self.move(self.strip(), self.scratch / "other.debug")
            self.library("-g", "-Wl,--build-id")
            self.binary = self.compile("lib.so", LIBRARY, "-O1", "-g", "-shared", "-fPIC", *flags)
            trace, right = self.record(has_id=False), self.strip()
            self.move(self.scratch / "other.debug", self.root / "lib.debug")
            self.assertNotIn("hidden", self.names(trace, "--symfs", self.root))
            self.move(right, self.root / "lib.debug")
            self.assertIn("hidden", self.names(trace, "--symfs", self.root))

    def test_symbols_may_be_packed_into_the_binary(self):
        self.library()
        self.tool("xz", self.strip())
        self.tool("objcopy", "--add-section", ".gnu_debugdata=lib.debug.xz", self.binary)
        self.assertEqual(self.names(self.record(), "--symfs", self.root), "exported;demo::hidden")

    def test_no_server_is_asked_for_one(self):
        self.library("-g")
        self.strip()
        with socket.create_server(("127.0.0.1", 0)) as server:
            self.environment["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.getsockname()[1]}"
            self.assertEqual(self.names(self.record(), "--symfs", self.root), "exported;[lib.so]")
            server.setblocking(False)
            self.assertRaises(BlockingIOError, server.accept)


class Trust(LibraryTest):
    NAMED, UNNAMED = "exported;demo::hidden", "[lib.so];[lib.so]"

    def test_another_build_names_nothing_but_the_recorded_one_does_from_perfs_cache(self):
        self.library()
        trace, place = self.record(), self.scratch / f"home/.debug/.build-id/{self.id[:2]}/{self.id[2:]}/elf"
        kept = self.move(self.binary, self.scratch / "kept")
        self.assertEqual(self.names(trace, "--symfs", self.root), self.UNNAMED)
        self.assertRegex(self.notes, "Not found.*: /lib.so.*--symfs")
        self.library(source=LIBRARY + "int more = 1;")
        self.assertEqual(self.names(trace, "--symfs", self.root), self.UNNAMED)
        self.assertRegex(self.notes, f"Not the builds that were recorded.*: {self.binary}")
        self.move(kept, place)
        self.assertEqual(self.names(trace, "--symfs", self.root), self.NAMED)
        self.assertNotIn("lib.so", self.notes)

    def test_a_file_of_this_machine_needs_more_than_its_path(self):
        self.library()
        here = {"host": os.uname().nodename, "release": os.uname().release}
        same = {"path": self.binary, "has_id": False, "inode": self.binary.stat().st_ino}
        self.assertEqual(self.names(self.record(path=self.binary)), self.NAMED)
        self.assertEqual(self.names(self.record(**same)), self.UNNAMED)
        self.assertEqual(self.names(self.record(**{**same, "inode": 1}, **here)), self.UNNAMED)
        trace = self.record(**same, **here)
        self.assertEqual(self.names(trace), self.NAMED)
        os.utime(self.binary, (0, trace.stat().st_mtime + 5))
        self.assertEqual(self.names(trace), self.UNNAMED)

    def test_a_path_leads_neither_out_of_symfs_nor_into_a_pipe(self):
        self.library()
        self.move(self.binary, self.scratch / "lib.so")
        os.mkfifo(self.binary)
        self.assertEqual(self.names(self.record(path="/../lib.so", has_id=False), "--symfs", self.root), self.UNNAMED)

    def test_a_damaged_binary_stops_nothing(self):
        self.library("-g")
        trace, whole, chance = self.record(has_id=False), self.binary.read_bytes(), random.Random(1)
        used = [place for place, byte in enumerate(whole) if byte]
        for turn in range(40):
            damaged = bytearray(whole[: chance.choice(used)] if turn % 8 == 0 else whole)
            for place in chance.sample(used, 12):
                damaged[place % len(damaged)] = chance.randrange(256)
            self.binary.write_bytes(damaged)
            self.assertEqual(sum(self.flame(trace, "--symfs", self.root, seconds=20).values()), 1000)

    def test_elfutils_is_loaded_only_for_names(self):
        self.library()
        self.environment["LD_DEBUG"] = "files"
        self.assertNotIn("libdw", self.run_command("stats", self.record(), "--symfs", self.root, "--hook", "counts")[1])
        self.assertIn("libdw", self.run_command("stats", self.record(), "--symfs", self.root)[1])
