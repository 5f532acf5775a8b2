import json
import os
import pty
import re
import subprocess

from support import PREAMBLE, SAMPLE, CommandTest


class Print(CommandTest):
    def test_text_is_that_of_babeltrace2(self):
        self.environment["TZ"] = "EST5"
        both = self.unpack("kernel-ust")
        for trace, options in [
            (SAMPLE, ""),
            (both, "--clock-seconds --no-delta"),
            (both, "--clock-cycles"),
            (both, "--clock-date --clock-gmt"),
            (SAMPLE, "--begin 1798702751.2 --end 1798702751.3"),
            (SAMPLE, "--stream-intersection"),
        ]:
            theirs = subprocess.check_output(
                ["babeltrace2", trace, *options.split()], env=self.environment, text=True
            ).splitlines()
            ours = self.output("print", trace, *options.split()).splitlines()
            self.assertEqual(len(ours), len(theirs), options)
            for line, other in zip(ours, theirs):
                # Up to 2.0.4, Babeltrace can show an earlier value in place of an empty string.
                if line != other and not re.fullmatch(re.escape(line).replace('""', '".*"'), other):
                    self.assertEqual(line, other)

    def hostile(self):
        fields = "string text; s64 n; enum : u8 { A, B } e; variant <e> { u8 A; struct { u8 pair[2]; } B; } v;"
        metadata = (
            PREAMBLE + 'event { name = "e\\033"; context := struct { u8 c; }; fields := struct { %s }; };' % fields
        )
        return self.write_trace(
            metadata, b"\x07=1\x1b[2J\xc2\x9b\xff\0" + (-(2**63)).to_bytes(8, "little", signed=True) + b"\x01\x03\x04"
        )

    def test_jsonl_has_exact_nested_values(self):
        self.assertEqual(
            json.loads(self.output("print", self.hostile(), "--format", "jsonl")),
            {
                "time_ns": 0,
                "cpu": None,
                "name": "e\x1b",
                "context": {"c": 7},
                "fields": {
                    "text": "=1\x1b[2J\x9b\ufffd",
                    "n": -(2**63),
                    "e": {"value": 1, "labels": ["B"]},
                    "v": {"B": {"pair": [3, 4]}},
                },
            },
        )

    def test_csv_disarms_formulas_but_not_negative_numbers(self):
        text = self.output("print", self.hostile(), "--format", "csv", "--fields", "cpu,text,n,v.pair")
        self.assertEqual(text, 'cpu,text,n,v.pair\n,"\'=1\x1b[2J\x9b\udcff",-9223372036854775808,"[3,4]"\n')
        self.assertIn(
            "did you mean text", self.error("print", self.hostile(), "-f", "csv", "--fields", "txt", status=2)
        )

    def test_a_terminal_gets_no_control_codes(self):
        for form in ("text", "jsonl", "csv"):
            reader, terminal = pty.openpty()
            self.run_command("print", self.hostile(), "--format", form, stdout=terminal)
            shown = os.read(reader, 4096).decode()
            os.close(reader)
            os.close(terminal)
            self.assertIn("[2J", shown)
            self.assertNotRegex(shown, "[\x1b\x9b]")

    def test_a_reader_that_leaves_ends_it_quietly_and_a_full_disk_does_not(self):
        process = self.start("print", SAMPLE)
        process.stdout.readline()
        process.stdout.close()
        self.assertEqual((process.wait(10), process.stderr.read()), (0, b""))
        for command in ("print", "stats"):
            with open("/dev/full", "w") as full:
                self.assertIn("No space left", self.error(command, SAMPLE, stdout=full))

    def test_a_filter_on_the_current_thread_finds_the_failed_opens(self):
        text = self.output("print", SAMPLE, "--filter", 'name == "syscall_exit_*" && ret < 0 && comm == "prober"')
        self.assertEqual(text.count("syscall_exit_openat: "), 137)
