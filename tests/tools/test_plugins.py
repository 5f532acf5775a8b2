import os
import shutil
import subprocess

from support import BUILD, PREAMBLE, ROOT, SAMPLE, CommandTest


class Plugins(CommandTest):
    def compile(self, source, name):
        (self.scratch / "source.cpp").write_text(source)
        subprocess.run(
            ["c++", "-std=c++20", "-shared", "-fPIC", "-I", BUILD / "include", "source.cpp", "-o", name],
            cwd=self.scratch,
            check=True,
        )

    def test_source_is_compiled_once_and_again_when_what_it_includes_changes(self):
        shutil.copy(ROOT / "examples/writers.cpp", self.scratch / "the hook.hpp")
        (self.scratch / "my hook.cpp").write_text('#include "the hook.hpp"\n')
        arguments = ("stats", SAMPLE, "--plugin", "my hook.cpp", "--format", "csv")
        first, again = self.run_command(*arguments), self.run_command(*arguments)
        self.assertEqual((first[1], again[1]), ("tracebraid: compiling my hook.cpp\n", ""))
        self.assertEqual(again[0].splitlines()[:2], ["comm,bytes", "writer,4194304"])

        self.output("report", SAMPLE, "--plugin", "my hook.cpp", "-o", "report.html")
        self.assertIn('"name":"writers"', (self.scratch / "report.html").read_text())

        (self.scratch / "the hook.hpp").write_text("no longer C++")
        self.assertIn("plugin my hook.cpp: it does not compile", self.error(*arguments))

    def test_the_search_path_loads_only_absolute_folders(self):
        self.compile(
            """#include <tracebraid/registry.hpp>
            struct Mine : tracebraid::Hook {
              explicit Mine(tracebraid::Setup& setup) { setup.option("depth", 3, "How deep"); }
              void finish(tracebraid::Results&) override {}
            };
            TRACEBRAID_PLUGIN(registry) { registry.add_ordered<Mine>("mine", "Mine"); }""",
            "mine.so",
        )
        self.environment["TRACEBRAID_PLUGIN_PATH"] = ":."
        self.assertNotIn("mine (ordered)", self.output("hooks"))
        self.environment["TRACEBRAID_PLUGIN_PATH"] = str(self.scratch)
        self.assertIn("--option mine.depth=3  How deep", self.output("hooks", "--plugin", "mine.so"))
        shutil.copy(self.scratch / "mine.so", self.scratch / "twin.so")
        self.assertIn('twin.so: there is already a hook named "mine"', self.error("hooks"))

    def test_a_hook_may_have_the_name_of_a_built_in_one(self):
        self.compile(
            """#include <tracebraid/registry.hpp>
            struct Mine final : tracebraid::Hook {
              explicit Mine(tracebraid::Setup&) {}
              void finish(tracebraid::Results& results) override { results.findings.emplace_back("my own locks"); }
            };
            TRACEBRAID_PLUGIN(registry) { registry.add_ordered<Mine>("locks", "Mine"); }""",
            "mine.so",
        )
        self.assertIn("my own locks", self.output("stats", SAMPLE, "--plugin", "mine.so"))
        self.assertIn("builtin-locks (mergeable)", self.output("hooks", "--plugin", "mine.so"))

    def test_a_plugin_that_cannot_be_used_says_why(self):
        self.assertIn("there is no such file", self.error("hooks", "--plugin", "absent.so"))
        self.compile('extern "C" { unsigned tracebraid_plugin[4] = {7}; }', "old.so")
        self.assertIn("built for another version", self.error("hooks", "--plugin", "old.so"))
        self.compile("int unrelated;", "other.so")
        self.assertIn("no TRACEBRAID_PLUGIN", self.error("hooks", "--plugin", "other.so"))

    def test_a_changed_header_is_noticed_though_its_size_and_time_are_the_same(self):
        (self.scratch / "plugin.cpp").write_text(
            """#include <tracebraid/registry.hpp>
            #include "value$#.hpp"
            struct Mine : tracebraid::Hook {
              explicit Mine(tracebraid::Setup&) {}
              void finish(tracebraid::Results& results) override {
                if (VALUE == 3 && results.summary.events != 0) throw 1;
                results.table("t", tracebraid::sum<int>("value")).add(VALUE);
              }
            };
            TRACEBRAID_PLUGIN(registry) { registry.add_ordered<Mine>("mine", "Mine"); }"""
        )
        header = self.scratch / "value$#.hpp"
        arguments = ("batch", SAMPLE, self.write_trace(PREAMBLE, name="empty"), "--plugin", "plugin.cpp", "-o", "out")
        for value, status, total in ((1, 0, 2), (2, 0, 4), (3, 1, 3)):
            header.write_text(f"#define VALUE {value}")
            os.utime(header, (0, 0))
            self.run_command(*arguments, status=status)
            self.assertEqual(self.json("combine", "out/combined.json")["tables"]["t"], [{"value": total}])

    def test_a_crash_names_the_hook(self):
        self.compile(
            """#include <tracebraid/registry.hpp>
            struct Mine : tracebraid::Hook {
              explicit Mine(tracebraid::Setup&) {}
              void finish(tracebraid::Results&) override { *nowhere = 1; }
              int* volatile nowhere = nullptr;
            };
            TRACEBRAID_PLUGIN(registry) { registry.add_ordered<Mine>("mine", "Mine"); }""",
            "mine.so",
        )
        errors = self.error("stats", SAMPLE, "--plugin", "mine.so", status=-11)
        self.assertIn('hook "mine" of the plugin mine.so crashed', errors)

    def test_a_hook_that_would_lose_a_workers_share_does_not_compile(self):
        def errors(totals="int", members="", callback="++totals;", qualifier="const"):
            (self.scratch / "hook.cpp").write_text(
                f"""#include <tracebraid/registry.hpp>
                using namespace tracebraid;
                struct WithReal {{ int count; double mean; }};
                struct Mine {{
                  using Totals = {totals};
                  {members}
                  void subscribe(Setup& setup, Totals& totals) {qualifier} {{
                    setup.subscribe("*").call([&](const Event&) {{ {callback} }});
                  }}
                  void finish(const Totals&, Results&) const {{}}
                }};
                TRACEBRAID_PLUGIN(registry) {{ registry.add_mergeable<Mine>("mine", "Mine"); }}"""
            )
            command = ["c++", "-std=c++20", "-fsyntax-only", "-I", BUILD / "include", "hook.cpp"]
            return subprocess.run(command, cwd=self.scratch, capture_output=True, text=True, check=False).stderr

        self.assertEqual(errors(), "")
        counts_in_member = {"members": "int forgotten = 0;", "callback": "++forgotten;"}
        self.assertIn("read-only", errors(**counts_in_member))
        self.assertIn("discards qualifiers", errors(**counts_in_member, qualifier=""))
        self.assertIn("must take a const Setup&", errors(members="explicit Mine(Setup&) {}"))
        self.assertIn("a sum of reals depends on its order", errors(totals="WithReal", callback=""))

    def test_a_wrong_row_gives_a_short_error(self):
        (self.scratch / "wrong.cpp").write_text(
            """#include <tracebraid/results.hpp>
            void fill(tracebraid::Results& results) { results.table("t", tracebraid::sum<int>("n")).add("text"); }"""
        )
        errors = self.error("hooks", "--plugin", "wrong.cpp")
        self.assertIn("must have the type of its column", errors)
        self.assertLess(len(errors), 1500)
