import bz2
import gzip
import io
import lzma
import os
import shutil
import signal
import struct
import subprocess
import tarfile
import zipfile
import zlib

from support import PREAMBLE, SAMPLE, SAMPLE_EVENTS, CommandTest


def text_trace(count):
    return b"".join(b" sh-1 [%03d] 1.%06d: tick: n=%d\n" % (n % 2, n, n * n) for n in range(count))


class Archives(CommandTest):
    def assert_nothing_left(self):
        self.assertEqual(list((self.scratch / "tmp").iterdir()), [])

    def tar(self, *members):
        with tarfile.open(self.scratch / "made.tar", "w") as archive:
            for name, properties in members:
                member = tarfile.TarInfo(name)
                member.size = 0 if properties else 1
                for key, value in properties.items():
                    setattr(member, key, value)
                archive.addfile(member, io.BytesIO(b"x"))
        return self.scratch / "made.tar"

    def test_each_kind_is_a_trace(self):
        copy = shutil.copytree(SAMPLE, self.scratch / "mesure d'été")
        for kind in ("tar", "gztar", "zip"):
            shutil.make_archive(self.scratch / "packed", kind, self.scratch, copy.name)
        subprocess.run(["zstd", "-q", self.scratch / "packed.tar"], check=True)
        for ending in ("tar", "tar.gz", "tar.zst", "zip"):
            result = self.json("stats", f"packed.{ending}", "--hook", "counts")
            self.assertEqual(
                (result["summary"]["events"], result["traces"]),
                (SAMPLE_EVENTS, [f"packed.{ending}/{copy.name}/kernel"]),
            )
        self.assert_nothing_left()

    def test_one_compressed_file_is_known_by_its_own_name(self):
        for ending, compress in (("gz", gzip.compress), ("xz", lzma.compress), ("bz2", bz2.compress)):
            (self.scratch / f"trace.{ending}").write_bytes(compress(text_trace(3)))
            result = self.json("stats", f"trace.{ending}")
            self.assertEqual((result["summary"]["events"], result["traces"]), (3, [f"trace.{ending}"]))
        self.assert_nothing_left()

    def test_a_compressed_file_cut_short_is_damage(self):
        packed = gzip.compress(text_trace(50_000))
        (self.scratch / "cut.gz").write_bytes(packed[: len(packed) // 2])
        self.assertGreater(self.json("stats", "cut.gz", status=3)["summary"]["events"], 20_000)
        (self.scratch / "cut.gz").write_bytes(packed[:40])
        self.assertIn("cut.gz: it cannot be unpacked", self.error("stats", "cut.gz"))

    def test_a_cut_file_of_each_kind_gives_all_that_its_own_tool_gets_from_it(self):
        for tool, count in (("gzip", 500), ("gzip", 50_000), ("xz", 500), ("bzip2", 50_000), ("zstd", 50_000)):
            packed = subprocess.check_output([tool, "-1", "-c"], input=text_trace(count))
            (self.scratch / "cut").write_bytes(packed[: len(packed) * 2 // 3])
            if tool == "bzip2":  # Its tool, too, drops its last buffer.
                held = bz2.BZ2Decompressor().decompress((self.scratch / "cut").read_bytes())
            else:
                held = subprocess.run([tool, "-dc"], input=packed[: len(packed) * 2 // 3], capture_output=True).stdout
            result = self.json("stats", "cut", status=3)
            self.assertIn(result["summary"]["events"] - held.count(b"\n"), (0, 1), tool)
            self.assertIn("cut short", result["gaps"][0]["cause"])

    def test_a_cut_tar_gives_the_last_bytes_of_its_member(self):
        (self.scratch / "trace").write_bytes(text_trace(100))
        shutil.make_archive(self.scratch / "whole", "tar", self.scratch, "trace")
        whole = (self.scratch / "whole.tar").read_bytes()
        (self.scratch / "cut.tar").write_bytes(whole[: whole.index(text_trace(100)) + len(text_trace(60))])
        self.assertEqual(self.json("stats", "cut.tar", status=3)["summary"]["events"], 60)

    def test_a_stream_that_fails_its_checksum_is_not_believed(self):
        first, second = text_trace(10), text_trace(30)[len(text_trace(10)):]
        sound, stored = gzip.compress(first), gzip.compress(second, compresslevel=0)
        for rest, events, status in (
            (stored + bytes(512), 30, 0),
            (stored.replace(b"n=400", b"n=401"), 10, 3),
            (b"\x1b" + stored[1:], 10, 3),
        ):
            (self.scratch / "trace.gz").write_bytes(sound + rest)
            self.assertEqual(self.json("stats", "trace.gz", status=status)["summary"]["events"], events)

        (self.scratch / "trace").write_bytes(text_trace(30))
        shutil.make_archive(self.scratch / "whole", "tar", self.scratch, "trace")
        for content in (text_trace(30), (self.scratch / "whole.tar").read_bytes()):
            (self.scratch / "bad.gz").write_bytes(gzip.compress(content, compresslevel=0).replace(b"n=400", b"n=401"))
            self.assertRegex(self.error("stats", "bad.gz"), "bad.gz: .* corrupt")
        self.assert_nothing_left()

    def test_a_gzip_header_may_span_two_reads(self):
        first, second = text_trace(10), text_trace(30)[len(text_trace(10)):]
        # With an extra field, a name, a comment and the header's own checksum.
        header = b"\x1f\x8b\x08\x1e" + bytes(6) + b"\x04\0XY\0\0" + b"name\0" + b"comment\0"
        header += struct.pack("<H", zlib.crc32(header) & 0xFFFF)
        read_bytes = 1 << 17
        for before in range(len(header) + 1):
            padded = gzip.compress(first).ljust(read_bytes - before, b"\0")
            (self.scratch / "trace.gz").write_bytes(padded + header + gzip.compress(second)[10:])
            self.assertEqual(self.json("stats", "trace.gz", "--hook", "counts")["summary"]["events"], 30, before)

    def test_a_file_may_be_compressed_twice(self):
        (self.scratch / "twice").write_bytes(gzip.compress(lzma.compress(text_trace(3))))
        self.assertEqual(self.json("stats", "twice")["summary"]["events"], 3)

    def test_a_pipe_that_is_no_trace_is_refused_before_it_ends(self):
        for piece in (b"y\n" * 4096, gzip.compress(b"y\n" * 4096, compresslevel=0)):
            process = self.start("stats", "-", stdin=subprocess.PIPE, bufsize=0)
            with self.assertRaises(BrokenPipeError):
                for _ in range(1000):
                    process.stdin.write(piece)
            self.assertIn(b"standard input: no trace found", process.stderr.read())
            self.assertEqual(process.wait(10), 1)

    def test_a_long_compressed_pipe_is_read_whole(self):
        process = self.start("stats", "-", stdin=subprocess.PIPE)
        self.assertIn(b"200,000 events", process.communicate(gzip.compress(text_trace(200_000), compresslevel=0))[0])

    def test_a_piped_page_may_have_much_code_above_its_trace(self):
        script = b'<script class="trace-data" type="application/text">\n%s</script>' % text_trace(3)
        process = self.start("stats", "-", stdin=subprocess.PIPE)
        self.assertIn(b"3 events", process.communicate(b"<html>\n" + b"code\n" * 10**6 + script)[0])

    def test_a_folder_gives_its_archives_or_else_names_them(self):
        shutil.make_archive(self.scratch / "night/packed", "gztar", SAMPLE)
        self.assertEqual(self.json("stats", "night", "--hook", "counts")["summary"]["events"], SAMPLE_EVENTS)
        shutil.copytree(SAMPLE, self.scratch / "night/unpacked")
        result = self.json("stats", "night", "--hook", "counts")
        self.assertEqual(result["summary"]["events"], SAMPLE_EVENTS)
        self.assertIn("night/packed.tar.gz", " ".join(result["notes"]))

    def test_a_pipe_serves_as_a_file_also_where_it_is_opened_twice(self):
        for shown, arguments in (
            ("standard input", ["-", "--clock-drift", "standard input=0.001"]),
            ("/dev/stdin", ["/dev/stdin"]),
        ):
            reader, writer = os.pipe()
            os.write(writer, gzip.compress(text_trace(3)))
            os.close(writer)
            result = self.json("stats", *arguments, stdin=reader)
            os.close(reader)
            self.assertEqual((result["summary"]["events"], result["traces"]), (3, [shown]))
        self.assertIn("standard input: no trace found", self.error("stats", "-", stdin=subprocess.DEVNULL))
        self.assert_nothing_left()

    def test_an_empty_tmpdir_is_none_and_a_missing_one_is_named(self):
        (self.scratch / "trace").write_bytes(text_trace(3))
        (self.scratch / "trace.gz").write_bytes(gzip.compress(text_trace(3)))
        for name in ("trace", "trace.gz"):
            self.environment["TMPDIR"] = ""
            self.assertEqual(self.json("stats", name)["summary"]["events"], 3)
            self.environment["TMPDIR"] = "/no/such/folder"
            self.assertRegex(self.error("stats", name), "/no/such/folder: No such file.*TMPDIR")

    def test_an_archive_cut_short_gives_what_it_has(self):
        with tarfile.open(self.scratch / "cut.tar", "w") as archive:
            for name in ("metadata", "channel0_3", "channel0_0"):
                archive.add(SAMPLE / "kernel" / name, name)
        with open(self.scratch / "cut.tar", "r+b") as file:
            file.truncate(1_000_000)
        result = self.json("stats", "cut.tar", "--hook", "counts", status=3)
        self.assertEqual([row["cpu"] for row in result["tables"]["events_by_cpu"]], [0, 3])

    def test_no_member_lands_outside(self):
        self.assertIn("outside the folder", self.error("stats", self.tar(("../../escaped", {}))))
        self.assertIn(
            "outside the folder",
            self.error("stats", self.tar(("a", {"type": tarfile.LNKTYPE, "linkname": "../../made.tar"}))),
        )
        link = {"type": tarfile.SYMTYPE, "linkname": str(self.scratch)}
        self.error("stats", self.tar((str(self.scratch / "escaped"), {}), ("link", link), ("link/escaped", {})))
        self.assertFalse((self.scratch / "escaped").exists())
        self.assert_nothing_left()

    def test_ctrl_c_stops_at_once_and_cleans_up(self):
        shutil.make_archive(self.scratch / "packed", "tar", SAMPLE)
        process = self.start("print", "packed.tar", preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        process.stdout.readline()
        self.assertNotEqual(list((self.scratch / "tmp").iterdir()), [])
        process.send_signal(signal.SIGINT)
        self.assertEqual(process.wait(10), -signal.SIGINT)
        self.assert_nothing_left()


class Limits(CommandTest):
    def assert_refused(self, limit, trace, status=1):
        self.assertIn(
            f"over the {limit} limit",
            self.error("print", trace, "--threads", 2, status=status, seconds=20, memory=2 << 30),
        )

    def assert_read(self, *arguments):
        self.run_command("print", *arguments, "--threads", 2, seconds=20, memory=2 << 30, stdout=subprocess.DEVNULL)

    def fields(self, text, stream=b"", before=""):
        return self.write_trace(PREAMBLE + before + "event { name = e; fields := struct { %s }; };" % text, stream)

    def test_nesting(self):
        self.assert_refused("nesting", self.fields("struct {" * 10**5))
        self.assert_refused("nesting", self.fields("u8 a" + "[1]" * 10**5))
        self.assert_refused("nesting", self.write_trace("\x1e" + "[" * 10**6))

    def test_nesting_just_inside_and_in_a_filter(self):
        trace = self.fields("struct {" * 97 + "u8 a;" + "} s;" * 97, b"\1")
        self.assert_read(trace, "--filter", "(" * 97 + 'name == "e"' + ")" * 97)
        errors = self.error("print", trace, "--filter", "!" * 10**5 + "cpu", status=2, seconds=20, memory=2 << 30)
        self.assertIn("over the nesting limit", errors)

    def test_field_types(self):
        doubling = "".join(f"struct s{n + 1} {{ struct s{n} a; struct s{n} b; }};" for n in range(60))
        self.assert_refused("field types", self.fields("struct s60 all;", before="struct s0 { u8 a; };" + doubling))

    def test_metadata_size(self):
        trace = self.fields("u8 a;", b"\1", before=" " * (255 << 20))
        self.assert_read(trace)
        with open(trace / "metadata", "r+b") as file:
            file.truncate(1 << 30)
        self.assert_refused("metadata size", trace)

    def test_block_size_and_events(self):
        trace = self.fields("u8 a;")
        for limit, size in (("block size", 1 << 30), ("block events", 40 << 20)):
            with open(trace / "stream", "r+b") as file:
                file.truncate(size)
            self.assert_refused(limit, trace, 3)
        (trace / "stream").write_bytes(b"\1" * 2**25)
        result = self.json("stats", trace, "--threads", 2, seconds=20, memory=2 << 30)
        self.assertEqual(result["summary"]["events"], 2**25)

    def test_sequence_length(self):
        self.assert_refused("sequence length", self.fields("integer { size = 64; } n; u8 list[n];", b"\xff" * 16), 3)
        self.assert_refused("sequence length", self.fields("u8 list[1000000000000];"))

    def test_zero_size_elements(self):
        self.assert_refused("zero-size elements", self.fields("u8 n; struct { } list[60000][60000];", b"\1"), 3)
        self.assert_read(self.fields("u8 n; struct { } list[65536];", b"\1"))
        self.assert_refused("zero-size elements", self.fields("u8 n; struct { } list[65537];", b"\1"), 3)

    def test_lengths_and_selectors(self):
        lists = [f"u8 n{n}; u8 list{n}[n{n}];" for n in range(513)]
        self.assert_read(self.fields("".join(lists[1:]), b"\1" * 1024))
        self.assert_refused("lengths and selectors", self.fields("".join(lists)))

    def perf(self, samples):
        attribute = struct.pack("<IHHIIQQQ32x", 64, 0, 72, 0, 64, 0, 1, 4 | 128)
        records = b"".join(struct.pack("<IHHQQ", 9, 0, 24, time, cpu) for time, cpu in samples)
        (self.scratch / "perf.data").write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + attribute + records)
        return self.scratch / "perf.data"

    def test_disorder(self):
        self.assert_read(self.perf((10**6 - step, 0) for step in range(5000)))
        # Small runs are sorted inside a block. These fill many blocks, all of which overlap; the file is mostly holes.
        with open(self.perf([]), "r+b") as file:
            start = file.seek(0, os.SEEK_END)
            for number in range(32_000):
                file.seek(start + number * 16_384)
                file.write(struct.pack("<IHHQQ", 9, 0, 16_384, 1 + number % 2 * 1000, 0))
            file.truncate(start + 32_000 * 16_384)
        self.assert_refused("disorder", self.scratch / "perf.data")

    def test_cpu_number(self):
        stream = "stream { packet.context := struct { s64 cpu_id; }; };"
        self.assert_refused("CPU number", self.fields("u8 a;", struct.pack("<qB", 65_536, 1), before=stream), 3)
        self.assert_read(self.fields("u8 a;", struct.pack("<qB", 65_535, 1), before=stream))
        self.assert_refused("CPU number", self.perf([(1, 0), (2, 65_536)]), 3)
        self.assert_read(self.perf([(1, 0), (2, 65_535)]))

    def text(self, *parts):
        (self.scratch / "trace.txt").write_bytes(b"".join(parts))
        return self.scratch / "trace.txt"

    def test_line_length(self):
        def line(size):
            return b" sh-1 [000] 2.0: sched_process_exec: filename=".ljust(size, b" ")[:-1] + b"x\n"

        self.assert_read(self.text(text_trace(2), line(500_000) * 8))
        self.assert_refused("line length", self.text(text_trace(2), line(500_001)), 3)
        with open(self.text(text_trace(2)), "r+b") as file:
            file.truncate(1 << 32)
        self.assertIn("holds zeros", self.error("print", "trace.txt", status=3, seconds=20, memory=2 << 30))

    def test_title(self):
        self.assert_read(self.text(b"a title\n" * 131_000, text_trace(2)))
        self.assertIn("no trace found", self.error("stats", self.text(b"a title\n" * 132_000, text_trace(2))))

    def test_text_event_types_and_cpu_number(self):
        lines = [b" sh-1 [000] 1.0: event%d: n=1\n" % number for number in range(16_385)]
        self.output("stats", self.text(*lines[1:]), "--threads", 2, seconds=20, memory=2 << 30)
        self.assert_refused("text event types", self.text(*lines))
        self.assert_refused("CPU number", self.text(b" sh-1 [65536] 1.0: tick: n=1\n"), 3)

    def test_ties(self):
        lines = [b" sh-1 [%03d] 1.0: tick: n=%d\n" % (1 - number % 2, number) for number in range(100_000)]
        rows = self.output("print", self.text(*lines), "-f", "csv", "--fields", "n", seconds=20, memory=2 << 30)
        numbers = [int(row.split(",")[-1]) for row in rows.splitlines()[1:]]
        self.assertEqual((numbers[:510], len(numbers)), (list(range(510)), 100_000))
        self.assertEqual([number for number in numbers if number % 2], list(range(1, 100_000, 2)))

    def test_unpacked_size_and_ratio(self):
        for limit, size in (("unpacked size", 1 << 50), ("unpacked ratio", 1 << 34)):
            member = tarfile.TarInfo("huge")
            member.size = size
            (self.scratch / "bomb.tar").write_bytes(member.tobuf(tarfile.GNU_FORMAT) + bytes(1024))
            self.assert_refused(limit, self.scratch / "bomb.tar")

    def test_unpacked_files(self):
        folder = tarfile.TarInfo("folder")
        folder.type = tarfile.DIRTYPE
        subprocess.run(
            ["zstd", "-q", "-o", self.scratch / "many.tar.zst"], input=folder.tobuf() * 1_000_001, check=True
        )
        self.assert_refused("unpacked files", self.scratch / "many.tar.zst")

    def test_a_zip_of_nothing_is_no_trace(self):
        with zipfile.ZipFile(self.scratch / "notes.zip", "w") as archive:
            archive.writestr("notes.txt", "nothing")
        self.assertIn("no trace found", self.error("stats", "notes.zip"))
