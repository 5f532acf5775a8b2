"""CPU times from perf's own switch records."""

from perf_records import USER, Profile, SwitchTracepoints
from support import CommandTest


class SwitchRecords(CommandTest):
    def cpu_times(self, trace, *options):
        """In microseconds, without the idle thread."""
        rows = self.json("stats", trace, *options)["tables"]["cpu_by_thread"]
        return {row["comm"]: row["cpu_ns"] // 1000 for row in rows if row["tid"] != 0 and row["cpu_ns"]}

    def whole_cpu(self):
        profile = Profile(switches=True).name(0, 5, "five").name(0, 6, "six")
        profile.switch(100, 0, 5).switch(101, 5, 0, out=False).sample(150, 5, USER, 1)
        profile.switch(300, 5, 6, preempted=True).switch(301, 6, 5, out=False).sample(320, 6, USER, 1)
        # Thread 6 has been reaped when it leaves, and the idle thread's record of leaving is missing.
        profile.exit(340, 6).switch(350, -1, 5).switch(351, 5, -1, out=False).switch(400, 5, 0)
        profile.switch(500, 5, 0, out=False).switch(530, 5, 0).switch(531, 0, 5, out=False)
        return profile.save(self.scratch / "perf.data")

    def test_each_switch_counts_once(self):
        trace = self.whole_cpu()
        for threads in 1, 3:
            self.assertEqual(self.cpu_times(trace, "--threads", threads), {"five": 280, "six": 50})
        self.assertEqual(self.cpu_times(trace, "--comm", "six"), {"six": 50})
        tables = self.json("stats", trace)["tables"]
        self.assertEqual([row["switches"] for row in tables["cpu_by_cpu"]], [6])
        self.assertEqual([(row["tid"], row["total_ns"]) for row in tables["sched_preempted"]], [(5, 50_000)])

    def test_they_are_no_events(self):
        trace = self.whole_cpu()
        rows = self.json("stats", trace)["tables"]["events_by_name"]
        self.assertEqual([(row["name"], row["count"]) for row in rows], [("cpu-clock", 2)])
        for options in (), ("--limit", 2), ("--event", "*"), ("--filter", "cpu == 0"):
            lines = self.output("print", trace, *options).splitlines()
            self.assertEqual(["cpu-clock" in line for line in lines], [True, True], options)
        self.assertNotIn("perf_switch", self.output("info", trace, "--format", "json"))
        self.assertEqual(sum(row["events"] for row in self.json("info", trace, "--blocks")["tables"]["blocks"]), 2)

    def test_a_followed_thread_runs_from_each_arrival_to_its_departure_or_its_exit(self):
        profile = Profile(switches=True, follows_command=True).name(0, 5, "five").name(0, 6, "six")
        profile.switch(100, 5, out=False).sample(150, 5, USER, 1).switch(200, 5)
        profile.switch(210, 6, out=False).exit(240, 6)
        profile.switch(600, 5, out=False, cpu=1).switch(610, 5, cpu=1)
        self.assertEqual(self.cpu_times(profile.save_as_pipe(self.scratch / "pipe")), {"five": 110, "six": 30})

    def test_they_end_the_waits_that_a_followed_threads_sched_switch_begins(self):
        profile = SwitchTracepoints(switches=True, follows_command=True).name(0, 5, "five").name(0, 6, "six")
        profile.map(0, 5, 0x1000, 0x1000, "/app").switch(100, 5, out=False)
        profile.sched_switch(200, 5, 99, USER, 0x1010).switch(201, 5).switch(500, 5, out=False)
        profile.sched_switch(510, 5, 6, USER, 0x1010).switch(511, 5).switch(512, 6, out=False).exit(530, 6)
        profile.switch(550, 5, out=False).exit(560, 5)
        trace = profile.save_as_pipe(self.scratch / "pipe")
        self.assertEqual(self.output("flame", trace, "--off-cpu", "--format", "folded"), "five;[app] 340000\n")
        self.assertEqual(self.cpu_times(trace), {"five": 120, "six": 20})
