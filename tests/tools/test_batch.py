import csv
import json
import os
import shutil
import signal
import time

from distributed import Client, LocalCluster
from support import SAMPLE, CommandTest


class Batch(CommandTest):
    def fleet(self, count=6):
        return [self.write_kernel_trace(f"host {number}; $(x)/trace", 1000 + number) for number in range(count)]

    def files(self, folder):
        return {
            path.relative_to(self.scratch / folder): path.read_bytes()
            for path in (self.scratch / folder).rglob("*")
            if path.is_file()
        }

    def test_the_outlier_stands_out_and_a_bad_trace_stops_nothing(self):
        traces = [*self.fleet(), self.write_kernel_trace("slow", 900_000), self.write_trace("nonsense", name="bad")]
        errors = self.error("batch", *traces, "-o", "out", status=3)
        self.assertIn(f"failed: {traces[-1]}/metadata: line 1", errors)
        with open(self.scratch / "out/traces.csv") as file:
            rows = list(csv.DictReader(file))
        self.assertEqual(
            [(row["trace"], row["outlier"][:13]) for row in rows if row["outlier"]],
            [(str(traces[-2]), "sched_latency")],
        )

        combined = json.loads((self.scratch / "out/combined.json").read_text())
        self.assertEqual([(row["comm"], row["count"]) for row in combined["tables"]["sched_latency"]], [("worker", 7)])
        self.assertEqual(combined["tables"]["sched_worst"][0]["trace"], str(traces[-2]))
        self.assertEqual(self.json("combine", *(self.scratch / "out/results").iterdir()), combined)

    def test_a_second_run_does_only_what_changed(self):
        traces = self.fleet()
        (self.scratch / "list").write_bytes(b"\xef\xbb\xbf" + b"\r\n\r\n".join(bytes(trace) for trace in traces))
        self.assertIn("6 read, 0 unchanged", self.output("batch", "--list", "list", "-o", "out"))
        self.write_kernel_trace(traces[0], comm=b"another name")
        self.assertIn("1 read, 5 unchanged", self.output("batch", *traces, "-o", "out"))
        self.assertIn("6 read, 0 unchanged", self.output("batch", *traces, "-o", "out", "--hook", "sched"))

    def test_a_result_is_whole_or_absent_when_the_run_is_killed(self):
        traces = [
            shutil.copytree(SAMPLE, self.scratch / f"run{number}", copy_function=os.symlink) for number in range(200)
        ]
        process = self.start("batch", *traces, "-o", "out")
        while process.poll() is None and not list(self.scratch.glob("out/state/*.json")):
            time.sleep(0.005)
        process.kill()
        process.wait()
        self.assertEqual(
            {json.loads(path.read_text())["version"] for path in self.scratch.glob("out/results/*.json")}, {1}
        )
        self.assertNotIn(" 0 unchanged", self.output("batch", *traces, "-o", "out"))

    def test_results_of_other_hooks_are_refused(self):
        for hook in ("cpu", "sched"):
            self.output("stats", SAMPLE, "--hook", hook, "-f", "json", "-o", f"{hook}.json")
        for command in ("combine", "diff"):
            self.assertIn('the hooks "sched", and the others with "cpu"', self.error(command, "cpu.json", "sched.json"))

    def test_dask_gives_the_same_bytes_even_when_a_worker_is_killed(self):
        traces = [
            shutil.copytree(SAMPLE, self.scratch / f"run{number}", copy_function=os.symlink) for number in range(60)
        ]
        traces.append(self.write_trace("nonsense", name="bad"))
        self.error("batch", *traces, "-o", "local", status=3)
        with LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            silence_logs=50,
            worker_dashboard_address="127.0.0.1:0",
            local_directory=str(self.scratch / "dask"),
        ) as cluster, Client(cluster) as client:
            victim = next(iter(client.run(os.getpid).values()))
            process = self.start("batch", *traces, "-o", "remote", "--scheduler", cluster.scheduler_address)
            while process.poll() is None and len(list(self.scratch.glob("remote/state/*.json"))) < 10:
                time.sleep(0.005)
            self.assertIsNone(process.poll())
            os.kill(victim, signal.SIGKILL)
            errors = process.communicate(timeout=300)[1]
        self.assertEqual(process.returncode, 3, errors)
        self.assertEqual(self.files("remote"), self.files("local"))


class Diff(CommandTest):
    def setUp(self):
        super().setUp()
        self.output(
            "stats", self.write_kernel_trace("before", 1000), "--hook", "sched", "-f", "json", "-o", "before.json"
        )
        self.arguments = ("diff", "before.json", self.write_kernel_trace("after", 1500), "--threshold")

    def test_a_figure_past_its_threshold_gives_status_4(self):
        for amount, status in (
            ("> +20%", 4),
            ("> +50%", 0),
            (">= +50%", 4),
            ("> +0.4us", 4),
            ("> 2us", 0),
            ("< -1%", 0),
            ("< 2us", 4),
        ):
            text = self.output(*self.arguments, f"sched_latency[comm=work*].p99_ns {amount}", status=status)
            self.assertEqual("worker went from 1.00 us to 1.50 us (+50.0%)" in text, status == 4)

    def test_a_threshold_that_matches_nothing_is_an_error(self):
        for rule, cause in (
            ("sched_latency[wroker].p99_ns > +1%", "did you mean worker"),
            ("sched_latency.p98_ns > +1%", "no figure"),
            ("nothing.count > +1%", "no table"),
            ("sched_latency.count > 20%", "needs its sign"),
            ("slower", "expected TABLE"),
        ):
            self.assertIn(cause, self.error(*self.arguments, rule, status=2))
