"""Stacks from perf's own files: whose code an address is, and how far its callers go."""

import platform
import struct
import subprocess
import unittest

from perf_records import KERNEL, KERNEL_TEXT, PERIOD, USER, Profile
from stack_support import StackTest


class Mappings(StackTest):
    """No file is there, so each frame shows the module that it was found in."""

    def test_a_process_inherits_replaces_and_drops_its_mappings(self):
        profile = Profile().name(1, 10, "parent", True).map(2, 10, 0x1000, 0x3000, "/old")
        profile.fork(10, 11, 10).map(20, 10, 0x2000, 0x1000, "/new")
        profile.name(40, 11, "child", True).map(41, 11, 0x3000, 0x1000, "/other")
        for time, tid in (15, 10), (25, 10), (25, 11), (45, 11):
            profile.sample(time, tid, USER, 0x1800, 0x2800, 0x3800)
        self.assertEqual(
            self.flame(profile.save(self.scratch / "perf.data")),
            {
                "parent;[old];[old];[old]": 2 * PERIOD,
                "parent;[old];[new];[old]": PERIOD,
                "child;[other];[unknown]": PERIOD,
            },
        )

    def test_records_count_by_their_times_and_may_be_repeated_in_a_pipe(self):
        profile = Profile().sample(30, 11, USER, 0x1800).sample(15, 11, USER, 0x1800)
        for _ in range(2):
            profile.map(20, 11, 0x1000, 0x1000, "/second").fork(10, 11, 10)
            profile.name(1, 10, "app", True).map(2, 10, 0x1000, 0x1000, "/first")
        self.assertEqual(self.stacks(profile.save_as_pipe(self.scratch / "pipe")), ["app;[first]", "app;[second]"])

    def test_a_return_address_belongs_to_the_byte_before_it(self):
        profile = Profile().map(1, 10, 0x1000, 0x1000, "/low").map(1, 10, 0x2000, 0x1000, "/high").name(1, 10, "app")
        profile.sample(5, 10, USER, 0x2000, 0x2000)
        self.assertEqual(self.stacks(profile.save(self.scratch / "perf.data")), ["app;[low];[high]"])

    def test_generated_code_is_named_by_its_last_line_in_the_map(self):
        profile = Profile().name(1, 10, "vm").map(1, 10, 0x1000, 0x1000, "//anon", 0x1000)
        trace = profile.sample(5, 10, USER, 0x1010, 0x1110).save(self.scratch / "perf.data")
        self.assertEqual(self.stacks(trace, "--symfs", self.root), ["vm;[perf-10.map];[perf-10.map]"])
        self.assertIn("/tmp/perf-10.map", self.notes)
        (self.root / "tmp").mkdir()
        (self.root / "tmp/perf-10.map").write_text("1000 80 stale\n0x1100 0x80 outer loop\nnonsense\n1000 80 fresh\n")
        self.assertEqual(self.stacks(trace, "--symfs", self.root), ["vm;outer loop;fresh"])

    def test_a_sample_names_its_own_thread_for_filters_and_groups(self):
        profile = Profile().name(1, 10, "shell").sample(5, 10, USER, 1).name(6, 10, "make", True)
        trace = profile.sample(7, 10, USER, 1).sample(8, 10, USER, 1).save(self.scratch / "perf.data")
        rows = self.json("stats", trace, "--group-by", "comm")["tables"]["groups"]
        self.assertEqual({row["comm"]: row["count"] for row in rows}, {"shell": 1, "make": 2})
        self.assertEqual(self.flame(trace, "--comm", "shell"), {"shell;[unknown]": PERIOD})


class Kernel(StackTest):
    def setUp(self):
        super().setUp()
        chain = KERNEL, KERNEL_TEXT + 0x2010, KERNEL_TEXT + 0x2000, KERNEL_TEXT + 0x100
        self.trace = Profile().map_kernel().sample(5, 0, *chain).save(self.scratch / "perf.data")

    def kallsyms(self, text):
        lines = (0, "T _text"), (0x80, "T idle"), (0x1FF0, "t __pfx_poll"), (0x2000, "t poll"), (0x2008, "t rx\t[nic]")
        (self.scratch / "kallsyms").write_text("".join(f"{text + offset:016x} {rest}\n" for offset, rest in lines))
        return "--kallsyms", self.scratch / "kallsyms"

    def test_its_frames_are_named_with_their_modules(self):
        self.assertEqual(self.stacks(self.trace, *self.kallsyms(KERNEL_TEXT)), ["swapper;idle;poll;rx"])
        rows = self.json("stats", self.trace, *self.kallsyms(KERNEL_TEXT))["tables"]["functions"]
        self.assertEqual((rows[0]["function"], rows[0]["module"]), ("rx", "[nic]"))
        self.assertIn('ip = "rx+0x8 [nic]"', self.output("print", self.trace, "--symbols", *self.kallsyms(KERNEL_TEXT)))

    def test_the_symbols_of_another_boot_name_nothing(self):
        unnamed = ["swapper" + ";[kernel.kallsyms]" * 3]
        self.assertEqual(self.stacks(self.trace, *self.kallsyms(KERNEL_TEXT - 0x1000)), unnamed)
        self.assertIn("kallsyms is of another kernel or another boot", self.notes)
        self.assertEqual(self.stacks(self.trace), unnamed)
        self.assertIn("--kallsyms", self.notes)

    def test_a_module_that_was_recorded_elsewhere_names_nothing(self):
        for offset, name in (0x2008, "rx"), (0x9000, "[kernel.kallsyms]"):
            profile = Profile().map_kernel().map_kernel(KERNEL_TEXT + offset, 0x100, "/lib/modules/nic.ko.xz")
            trace = profile.sample(5, 0, KERNEL, KERNEL_TEXT + 0x2010).save(self.scratch / "perf.data")
            self.assertEqual(self.stacks(trace, *self.kallsyms(KERNEL_TEXT)), [f"swapper;{name}"])

    def test_options_that_name_nothing_are_refused(self):
        self.assertIn("absent: No such file", self.error("stats", self.trace, "--kallsyms", "absent"))
        self.assertIn("absent: not a folder", self.error("stats", self.trace, "--symfs", "absent"))


class CutStacks(StackTest):
    def test_each_cause_is_counted(self):
        profile = Profile().name(1, 10, "app").map(1, 10, 0x1000, 0x1000, "/app")
        profile.map(1, 10, 0x2000, 0x1000, "/libc.so.6")
        profile.sample(2, 10, USER, 0x1010, 0x1020, 0x2010, 0xDEAD0000)
        profile.sample(3, 10, USER, 0x1010).sample(4, 10, USER, 0x1010, 0x1020, 0xDEAD0000, 0xBEEF0000)
        profile.sample(5, 10, USER, *[0x1010] * 127).sample(6, 10, USER, *[0x1010] * 2000)
        stacks = self.stacks(profile.save(self.scratch / "perf.data"))
        self.assertEqual(sorted(stack.count(";") for stack in stacks), [1, 3, 4, 127, 1024])
        self.assertRegex(self.notes, "2 of 5 stacks seem cut short.*-fno-omit-frame-pointer")
        self.assertRegex(self.notes, "1 of 5 stacks .*kernel.perf_event_max_stack")
        self.assertIn("1 of 5 stacks are over the stack depth limit of 1024 frames", self.notes)

    def test_a_chain_that_overruns_its_sample_leaves_the_sample_its_own_address(self):
        profile = Profile().name(1, 10, "app").map(1, 10, 0x1000, 0x1000, "/app")
        profile.record(9, 2, struct.pack("<QiiQQQQ", 0x1010, 10, 10, 5000, 0, 2**61 + 1, USER))
        self.assertEqual(self.stacks(profile.save(self.scratch / "perf.data")), ["app;[app]"])


SNAPSHOT = r"""
#include <alloca.h>
#include <signal.h>
#include <stdio.h>
#include <ucontext.h>
#include <unistd.h>
extern char** environ;
#define OWN_FRAME extern "C" __attribute__((noinline))

// Writes the registers and the stack at a trap, as the kernel would for a sample, and then the mappings.
static void dump(int, siginfo_t*, void* context) {
  greg_t* all = static_cast<ucontext_t*>(context)->uc_mcontext.gregs;
  all[REG_RIP] -= 1;
  for (int one : {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP, REG_R8, REG_R9,
                  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15})
    fwrite(all + one, 8, 1, stdout);
  long size = (reinterpret_cast<long>(environ) - all[REG_RSP]) / 8 * 8;
  fwrite(&size, 8, 1, stdout);
  fwrite(reinterpret_cast<void*>(all[REG_RSP]), 1, size, stdout);
  FILE* maps = fopen("/proc/self/maps", "r");
  for (int letter; (letter = getc(maps)) != EOF;) putchar(letter);
  fflush(stdout);
  _exit(0);
}
volatile int count = 40;
OWN_FRAME void leaf() { asm volatile("int3"); ++count; }
OWN_FRAME void on_signal(int) { leaf(); ++count; }
OWN_FRAME void faulting() { asm volatile("ud2"); }
OWN_FRAME void realigned(int size) {
  alignas(128) volatile char fixed[256];
  volatile char* more = static_cast<char*>(alloca(size));
  fixed[0] = more[0] = 1;
  faulting();
  count = fixed[0] + more[0];
}
int main() {
  struct sigaction action = {};
  action.sa_sigaction = dump;
  action.sa_flags = SA_SIGINFO;
  sigaction(SIGTRAP, &action, nullptr);
  signal(SIGILL, on_signal);
  realigned(count);
  return count;
}
"""


@unittest.skipUnless(platform.machine() == "x86_64", "the program reads its own registers")
class Unwinding(StackTest):
    def snapshot(self, *flags, most_bytes=60_000, ids=True):
        program = self.compile("app", "#include <initializer_list>\n" + SNAPSHOT, "-O2", "-fomit-frame-pointer", *flags)
        output = subprocess.check_output([program])
        *registers, size = struct.unpack_from("<18Q", output)
        stack, maps = output[144:][:size], output[144:][size:].decode()
        profile = Profile(unwound=True).name(1, 10, "app")
        for span, mode, offset, _, _, *path in map(str.split, maps.splitlines()):
            begin, end = (int(bound, 16) for bound in span.split("-"))
            if "x" in mode and path and path[0].startswith("/"):
                profile.map(1, 10, begin, end - begin, path[0], int(offset, 16))
                if ids or path[0] == str(program):
                    profile.build_ids[path[0]] = self.build_id(path[0])
        profile.sample(5, 10, registers=registers, stack=stack[:most_bytes], room=most_bytes)
        (found,) = self.stacks(profile.save(self.scratch / "perf.data"))
        return found

    def test_it_goes_through_a_signal_and_a_realigned_stack_to_the_first_function(self):
        for flags in (), ("-static",), ("-g", "-fno-asynchronous-unwind-tables", "-fno-exceptions"):
            with self.subTest(flags):
                self.assertRegex(self.snapshot(*flags), "^app;_start;.*;main;realigned;faulting;[^;]+;on_signal;leaf$")
                self.assertNotIn("cut short", self.notes)

    def test_it_ends_with_the_copy_of_the_stack(self):
        self.assertRegex(self.snapshot(most_bytes=64), "^app;[^;]+;on_signal;leaf$")
        self.assertRegex(self.notes, "1 of 1 stacks are cut short where the recorded copy .*dwarf,65528")

    def test_it_ends_in_a_file_that_is_missing(self):
        self.assertEqual(self.snapshot(ids=False), "app;[libc.so.6];on_signal;leaf")
        self.assertIn("1 of 1 stacks are cut short in code that cannot be unwound", self.notes)


class Recorded(StackTest):
    def test_stacks_weigh_what_perf_script_finds_on_any_number_of_threads(self):
        for name, wanted in ("stacks-fp", 239_500_000), ("stacks-dwarf", 240_000_000):
            folder = self.unpack(name)
            arguments = folder / "perf.data", "--symfs", folder / "root"
            weights, notes = self.flame(*arguments, "--threads", 1), self.notes
            end = ";main;compress;demo::Codec<int>::encode"
            self.assertEqual(sum(weight for stack, weight in weights.items() if stack.endswith(end)), wanted)
            leaves = {stack.rsplit(";", 1)[1] for stack in weights}
            self.assertLessEqual({"first_plugin", "other_plugin", "tidy_up", "Script.hot loop"}, leaves)
            self.assertEqual((self.flame(*arguments, "--threads", 5), self.notes), (weights, notes))
