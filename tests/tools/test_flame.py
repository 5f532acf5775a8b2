"""The command flame, and the stacks in stats, why and the report."""

import gzip
from collections import Counter

from flame_profiles import PROFILE, event_text, profile_text
from support import SAMPLE, CommandTest


def fields_of(message):
    """A protobuf message's values, by field number."""
    fields, stream = {}, iter(message)
    for tag in varints(stream):
        value = next(varints(stream))
        fields.setdefault(tag >> 3, []).append(bytes(next(stream) for _ in range(value)) if tag & 7 else value)
    return fields


def varints(stream):
    value = shift = 0
    for byte in stream:
        value, shift = value | (byte & 127) << shift, shift + 7
        if byte < 128:
            yield value - (value >> 63 << 64)
            value = shift = 0


class Flame(CommandTest):
    def write(self, stacks=PROFILE, name="profile.txt", **options):
        (self.scratch / name).write_text(profile_text(stacks, **options))
        return name

    def folded(self, *arguments):
        return self.output("flame", *arguments, "--format", "folded").splitlines()

    def pprof(self, *arguments):
        """The sample types, and the values of each stack."""
        self.output("flame", *arguments, "--format", "pprof", "-o", "profile.pb.gz")
        profile = fields_of(gzip.decompress((self.scratch / "profile.pb.gz").read_bytes()))
        texts = [text.decode() for text in profile[6]]
        self.assertEqual(texts[0], "")
        functions = {one[1][0]: texts[one[2][0]] for one in map(fields_of, profile[5])}
        locations = {one[1][0]: functions[fields_of(one[4][0])[1][0]] for one in map(fields_of, profile[4])}
        samples = {}
        for sample in map(fields_of, profile[2]):
            labels = [texts[fields_of(label)[2][0]] for label in sample[3]]
            samples[" ".join(labels + [locations[id] for id in varints(sample[1][0])])] = list(varints(sample[2][0]))
        return [(texts[one[1][0]], texts[one[2][0]]) for one in map(fields_of, profile[1])], samples

    def test_folded_lines_are_sorted_and_weigh_the_periods(self):
        self.assertEqual(
            self.folded(self.write()),
            [
                "app;main;parse 1000000",
                "app;main;parse;copy 2000000",
                "app;main;send;copy 6000000",
                "log;flush 1000000",
            ],
        )

    def test_threads_and_ranges_narrow_it(self):
        self.assertEqual(self.folded(self.write(), "--comm", "log"), ["log;flush 1000000"])
        self.assertEqual(
            self.folded(self.write(), "--end", "+1ms"), ["app;main;parse 1000000", "app;main;parse;copy 1000000"]
        )
        self.assertIn("nothing to draw", self.error("flame", self.write(), "--tid", 999, "--format", "folded"))

    def test_a_semicolon_in_a_name_makes_no_frame(self):
        self.assertEqual(self.folded(self.write({"a;b main Lfoo;::run": 1})), ["a:b;main;Lfoo:::run 1000000"])

    def test_pprof_has_the_leaf_first_with_a_count_and_a_weight(self):
        types, samples = self.pprof(self.write())
        self.assertEqual(types, [("samples", "count"), ("cpu-clock", "nanoseconds")])
        self.assertEqual(samples["app copy send main"], [6, 6_000_000])
        self.assertEqual(len(samples), 4)

    def test_two_traces_give_both_weights(self):
        traces = self.write({"app main old": 2, "app main": 1}, "a.txt"), self.write({"app main": 3}, "b.txt")
        self.assertEqual(self.folded(*traces), ["app;main 1000000 3000000", "app;main;old 2000000 0"])
        self.assertEqual(
            self.pprof(*traces)[1],
            {"app true old main": [-2, -2_000_000], "app true main": [-1, -1_000_000], "app main": [3, 3_000_000]},
        )

    def test_two_kinds_of_event_are_not_compared(self):
        traces = self.write(name="a.txt"), self.write(name="b.txt", event="page-faults")
        self.assertIn("cannot be compared", self.error("flame", *traces, "--format", "folded"))

    def test_mistakes_say_what_to_do(self):
        self.assertIn("-o FILE", self.error("flame", self.write(), status=2))
        self.assertIn("two to compare", self.error("flame", *[self.write()] * 3, "-o", "page.html", status=2))
        self.assertIn("perf record -g", self.error("flame", SAMPLE, "-o", "page.html"))
        self.assertIn("sched:sched_switch", self.error("flame", self.write(), "--off-cpu", "-o", "page.html"))
        self.error("flame", self.write(), "-o", "profile.txt", status=2)
        self.assertFalse((self.scratch / "page.html").exists())

    def test_a_gate_on_a_functions_share_is_one_threshold(self):
        self.output("stats", self.write(), "--threshold", "functions[copy].total_percent > 80")
        verdict = self.output("stats", self.write(), "--threshold", "functions[copy].total_percent > 79", status=4)
        self.assertIn("Hottest code: copy in app has 80.0% of cpu-clock", verdict)

    def test_a_recorded_profile_adds_up_to_its_samples_on_any_number_of_threads(self):
        folder = self.unpack("stacks-fp")
        arguments = (folder / "perf.data", "--symfs", folder / "root")
        lines = self.folded(*arguments, "--threads", 1)
        self.assertEqual(self.folded(*arguments, "--threads", 4), lines)
        weights = Counter()
        for stack, weight in (line.rsplit(" ", 1) for line in lines):
            weights[stack.split(";")[-1]] += int(weight)
        self.assertEqual(weights.total(), 3983 * 500_000)
        self.assertEqual(weights["first_plugin"], 79_000_000)


class Requests(CommandTest):
    """Thread 7 works, begins a request, works and sleeps 5 ms in it, and after it sleeps 2 ms."""

    def setUp(self):
        super().setUp()
        fields = "prev_comm={} prev_pid={} prev_prio=120 prev_state={} ==> next_comm={} next_pid={} next_prio=120"
        leave = ("app 7", "sched:sched_switch: " + fields.format("app", 7, "S", "swapper", 0))
        enter = ("swapper 0", "sched:sched_switch: " + fields.format("swapper", 0, "R", "app", 7), "idle")
        wake = ("swapper 0", "sched:sched_waking: comm=app pid=7 prio=120 target_cpu=000", "idle")
        sample = ("app 7", "1000000 cpu-clock: ")
        events = {
            0: enter,
            1: (*sample, "main prepare"),
            2: ("app 7", "probe_app:request_begin: (401000) id=1", "main"),
            3: (*sample, "main handle"),
            4: (*leave, "main handle nap"),
            8: wake,
            9: enter,
            10: ("app 7", "probe_app:request_end: (401000) id=1", "main"),
            11: (*leave, "main rest"),
            13: enter,
        }
        (self.scratch / "requests.txt").write_text("".join(event_text(ms, *event) for ms, event in events.items()))
        self.spans = ("requests.txt", "--from", "request_begin", "--to", "request_end")

    def test_spans_keep_only_what_their_thread_did_in_them(self):
        self.assertEqual(self.output("flame", *self.spans, "-f", "folded"), "app;main;handle 1000000\n")
        off_cpu = self.output("flame", *self.spans, "--off-cpu", "-f", "folded")
        self.assertEqual(off_cpu, "app;main;handle;nap 5000000\n")
        self.assertEqual(
            self.output("flame", "requests.txt", "--off-cpu", "-f", "folded"),
            "app;main;handle;nap 5000000\napp;main;rest 2000000\n",
        )

    def test_the_filter_chooses_the_spans(self):
        chosen = self.output("flame", *self.spans, "--filter", "id == 1", "-f", "folded")
        self.assertEqual(chosen, "app;main;handle 1000000\n")
        self.assertIn("no span", self.error("flame", *self.spans, "--filter", "id == 2", "-f", "folded"))

    def test_why_names_the_function_and_shows_its_stack(self):
        text = self.output("why", *self.spans)
        self.assertIn(", in nap.", text)
        self.assertIn("The first cause's stack: main > handle > nap\n", text)


class RecordedSleeps(CommandTest):
    def setUp(self):
        super().setUp()
        folder = self.unpack("causes-perf")
        self.trace = (folder / "perf.data", "--kallsyms", folder / "kallsyms")

    def weights(self, *arguments):
        lines = self.output("flame", *self.trace, *arguments, "--format", "folded").splitlines()
        return Counter({stack: int(weight) for stack, weight in (line.rsplit(" ", 1) for line in lines)})

    def test_time_off_a_cpu_is_that_between_the_switches_in_perf_script(self):
        backend = self.weights("--off-cpu", "--comm", "backend")
        for function, time in (("do_nanosleep", 50_270_485), ("pipe_read", 194_223_321)):
            self.assertEqual(sum(weight for stack, weight in backend.items() if f";{function};" in stack), time)
        self.assertEqual(self.weights("--off-cpu").total(), 21_203_421_415)

    def test_ranges_add_up(self):
        halves = self.weights("--off-cpu", "--end", "11.83") + self.weights("--off-cpu", "--begin", "11.83")
        self.assertEqual(halves, self.weights("--off-cpu"))

    def test_a_tracepoint_is_counted_by_stack(self):
        self.assertEqual(self.weights("--event", "*page_fault_user", "--comm", "toucher").total(), 3000)

    def test_why_names_what_a_sleep_is_for_and_not_the_general_wait(self):
        text = self.output("why", *self.trace, "--from", "request_begin", "--to", "request_end", "--key", "id")
        self.assertIn("46.3 ms for I/O (disk 254:16), in jbd2_journal_commit_transaction.\n", text)
