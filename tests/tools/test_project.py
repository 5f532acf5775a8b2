"""Keeps the layers apart, and the manual true."""

import re
import subprocess

from recipes import RecipeTest, output_pattern, transcripts
from support import BUILD, ROOT, TRACEBRAID, CommandTest

MAY_USE = {
    "engine": {"engine"},
    "readers": {"engine", "readers"},
    "hooks": {"engine", "hooks"},
    "tools": {"engine", "readers", "hooks", "tools"},
}
PUBLIC = {
    str(path.relative_to(ROOT / layer / "include")): layer
    for layer in MAY_USE
    for path in (ROOT / layer / "include").rglob("*.hpp")
}


def includes(path):
    return re.findall(r'^\s*#\s*include\s*[<"](.*?)[>"]', path.read_text(), re.MULTILINE)


def trespass(layer, name):
    """What is wrong with a layer's including a header, if anything."""
    folder = name.split("/")[0]
    if folder == "..":
        return "a header is named from the root"
    if name in PUBLIC:
        return None if PUBLIC[name] in MAY_USE[layer] else "it is of a higher layer"
    if folder in (*MAY_USE, "tests", "bench") and folder != layer and (layer, folder) != ("readers", "engine"):
        return "it is private"
    return None


def prose(page):
    return re.sub("```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall("^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


class Layout(CommandTest):
    def test_each_layer_includes_only_what_it_may(self):
        for layer in MAY_USE:
            for path in (ROOT / layer).rglob("*.?pp"):
                for name in includes(path):
                    self.assertIsNone(trespass(layer, name), f"{path} includes {name}")

    def test_python_uses_of_the_command_only_what_is_shared(self):
        for folder, may_use in (("python", ("tools/python/", "tools/shared/")), ("shared", "tools/shared/")):
            names = {name for path in (ROOT / "tools" / folder).rglob("*.?pp") for name in includes(path)}
            self.assertEqual([name for name in names if name.startswith("tools/") and not name.startswith(may_use)], [])

    def test_a_trespass_is_found_however_the_header_is_named(self):
        for layer, line in (
            ("engine", "#include <readers/common/folder.hpp>"),
            ("engine", '#  include "tracebraid/open.hpp"'),
            ("hooks", "#include <engine/support/file.hpp>"),
            ("tools", '#include "../readers/common/folder.hpp"'),
        ):
            (self.scratch / "file").write_text(line)
            self.assertEqual([bool(trespass(layer, name)) for name in includes(self.scratch / "file")], [True], line)

    def test_public_headers_need_only_the_standard_library(self):
        for header, layer in PUBLIC.items():
            for name in includes(ROOT / layer / "include" / header):
                self.assertTrue(name in PUBLIC or re.fullmatch("[a-z_]+", name), f"{header} includes {name}")

    def test_the_library_exports_its_api_and_no_internals(self):
        symbols = subprocess.check_output(["nm", "-DC", "--defined-only", BUILD / "libtracebraid.so"], text=True)
        self.assertIn("tracebraid::kernel::State::on_syscall(", symbols)
        internal = r" T tracebraid::(?:ctf|ftrace|perf|ltt|text|filter|Pipeline|kernel::Tracker)::.*"
        self.assertEqual(re.findall(internal, symbols), [])

    def test_the_command_loads_no_library_from_the_current_folder(self):
        (self.scratch / "libtbb.so.12").write_text("no library")
        subprocess.run([TRACEBRAID, "--version"], cwd=self.scratch, check=True, stdout=subprocess.DEVNULL)


class Manual(RecipeTest):
    def test_each_command_prints_what_is_shown(self):
        examples = [example for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")] for example in transcripts(page)]
        self.assertGreater(len(examples), 10)
        for commands, shown in examples:
            with self.subTest(commands):
                # Status 4 is an answer too: a threshold is exceeded.
                script = f"{commands.replace('tools/run', 'tracebraid')} || (($? == 4))"
                output = self.run_recipe("sh", script)
                self.assertTrue(re.fullmatch(output_pattern(shown), output), f"it prints:\n{output}")

    def test_the_readme_leads_to_every_page(self):
        for page in ROOT.glob("docs/*.md"):
            self.assertIn(f"](docs/{page.name})", (ROOT / "README.md").read_text())

    def test_the_tutorials_code_is_that_of_the_examples(self):
        examples = [path.read_text() for path in (ROOT / "examples").glob("*.cpp")]
        blocks = re.findall(r"```cpp\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL)
        self.assertGreaterEqual(len(blocks), len(examples))
        for block in blocks:
            self.assertTrue(any(block in example for example in examples), block)

    def test_the_manual_page_has_every_option_and_no_other(self):
        page = (ROOT / "docs/tracebraid.1").read_text().replace("\\-", "-")
        commands = re.findall(r"^  ([a-z]+)  ", self.output("--help"), re.MULTILINE)
        self.assertLessEqual({"stats", "print", "diff"}, set(commands))
        known = set()
        for command in commands:
            self.assertRegex(page, rf"(?m)^\.BI? {command}\b")
            options = re.findall(r"^  (?:-.,)?(--[a-z-]+)", self.output(command, "--help"), re.MULTILINE)
            self.assertLessEqual({"--help"}, set(options), command)
            for option in options:
                self.assertRegex(page, f"{option}(?![a-z-])")
            known.update(options)
        terms = " ".join(re.findall(r"(?m)^\.TP\n(.*)", page))
        self.assertEqual(set(re.findall("--[a-z-]+", terms)) - known, set())

    def test_every_limit_is_on_its_page(self):
        names = re.findall(r'Limit \w+\{"([^"]+)"', (ROOT / "engine/support/limits.hpp").read_text())
        self.assertEqual(
            set(names), set(re.findall(r"^\| \*\*(.+?)\*\* \|", (ROOT / "docs/limits.md").read_text(), re.MULTILINE))
        )

    def test_links_lead_somewhere(self):
        self.assert_links_work([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

    def test_the_installed_manual_has_its_examples_and_links_that_work(self):
        subprocess.run(["cmake", "--install", BUILD, "--prefix", self.scratch], check=True, stdout=subprocess.DEVNULL)
        (manual,) = self.scratch.glob("share/doc/*")
        for name in ("tutorial.md", "examples/writers.cpp", "examples/sample-kernel.tar.xz"):
            self.assertTrue((manual / name).exists(), name)
        self.assert_links_work(manual.glob("*.md"))

    def assert_links_work(self, pages):
        for page in pages:
            for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", re.sub("`[^`]*`", "", prose(page))):
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), f"{page} links to {path}")
                if anchor:
                    self.assertIn(anchor, anchors(target), f"{page} links to {path}#{anchor}")

    def test_completion_offers_commands_options_and_hooks(self):
        for words, offer in (
            ("sta", "stats state"),
            ("print --clock-g", "--clock-gmt"),
            ("stats --hook sy", "syscalls"),
            ("list sl", "sleeps slices"),
        ):
            script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
                _tracebraid "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
            offered = subprocess.check_output(
                ["bash", "-c", script, ROOT / "tools/completion.bash", TRACEBRAID, *words.split()], text=True
            )
            self.assertEqual(offered.strip(), offer)
