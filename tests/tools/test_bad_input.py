import io
import shutil
import signal
import struct
import subprocess
import tarfile
import zipfile

from support import PREAMBLE, SAMPLE, SAMPLE_EVENTS, CommandTest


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

    def fields(self, text, stream=b"", before=""):
        return self.write_trace(PREAMBLE + before + "event { name = e; fields := struct { %s }; };" % text, stream)

    def test_nesting(self):
        self.assert_refused("nesting", self.fields("struct {" * 10**5))
        self.assert_refused("nesting", self.fields("u8 a" + "[1]" * 10**5))
        self.assert_refused("nesting", self.write_trace("\x1e" + "[" * 10**6))

    def test_field_types(self):
        doubling = "".join(f"struct s{n + 1} {{ struct s{n} a; struct s{n} b; }};" for n in range(60))
        self.assert_refused("field types", self.fields("struct s60 all;", before="struct s0 { u8 a; };" + doubling))

    def test_metadata_size(self):
        trace = self.fields("")
        with open(trace / "metadata", "r+b") as file:
            file.truncate(1 << 30)
        self.assert_refused("metadata size", trace)

    def test_block_size_and_events(self):
        trace = self.fields("u8 a;")
        for limit, size in (("block size", 1 << 30), ("block events", 40 << 20)):
            with open(trace / "stream", "r+b") as file:
                file.truncate(size)
            self.assert_refused(limit, trace, 3)

    def test_sequence_length(self):
        self.assert_refused("sequence length", self.fields("integer { size = 64; } n; u8 list[n];", b"\xff" * 16), 3)
        self.assert_refused("sequence length", self.fields("u8 list[1000000000000];"))

    def test_zero_size_elements(self):
        self.assert_refused("zero-size elements", self.fields("u8 n; struct { } list[60000][60000];", b"\1"), 3)

    def test_lengths_and_selectors(self):
        self.assert_refused(
            "lengths and selectors", self.fields("".join(f"u8 n{n}; u8 list{n}[n{n}];" for n in range(600)))
        )

    def perf(self, samples):
        attribute = struct.pack("<IHHIIQQQ32x", 64, 0, 72, 0, 64, 0, 1, 4 | 128)
        records = b"".join(struct.pack("<IHHQQ", 9, 0, 24, time, cpu) for time, cpu in samples)
        (self.scratch / "perf.data").write_bytes(b"PERFILE2" + struct.pack("<Q", 16) + attribute + records)
        return self.scratch / "perf.data"

    def test_disorder_and_cpu_number(self):
        self.assert_refused("disorder", self.perf((10**6 - step, 0) for step in range(5000)))
        self.assert_refused("CPU number", self.perf([(1, 0), (2, 2**31)]), 3)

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
