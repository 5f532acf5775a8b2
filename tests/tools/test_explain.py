"""--explain says how a pass would run, and runs none."""

from support import SAMPLE, CommandTest


class Explain(CommandTest):
    def plan(self, *words):
        return self.output(*words, SAMPLE, "--threads", "2", "--explain")

    def test_hooks_are_listed_by_where_they_run(self):
        plan = self.plan("stats", "--hook", "counts,syscalls,order")
        self.assertIn("On each block, on 2 threads: counts.", plan)
        self.assertIn("On the merged stream, on 1 thread: syscalls.", plan)
        self.assertIn("In order, on one thread at a time: order.", plan)
        self.assertNotIn("because", plan)

    def test_a_serial_pass_has_its_reason(self):
        self.assertIn("All hooks run in order, because all must stop at the event", self.plan("stats", "--limit", "9"))
        self.assertIn(
            'because the filter reads state, and "order" needs what it selects in order',
            self.plan("stats", "--hook", "counts,order", "--comm", "writer"),
        )

    def test_merged_calls_name_the_hook_that_needs_them(self):
        self.assertIn('go through the merge, because the hook "list" needs', self.plan("list", "syscalls"))

    def test_a_range_is_read_alone_unless_state_is_needed(self):
        self.assertNotIn("before the range", self.plan("stats", "--hook", "counts", "--begin", "+2s"))
        self.assertIn("It starts before the range", self.plan("stats", "--hook", "cpu", "--begin", "+2s"))

    def test_it_writes_nothing_else(self):
        kept = self.scratch / "kept"
        kept.write_text("as it was")
        for words in (["print", "--format", "csv"], ["list", "waits"], ["export"], ["report"], ["why"], ["stats"]):
            self.assertTrue(self.plan(*words, "-o", kept).startswith("Decodes "), words)
            self.assertEqual(kept.read_text(), "as it was", words)
