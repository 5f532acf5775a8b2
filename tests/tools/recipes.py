"""Runs the manual's examples, as a reader would in a checkout."""

import os
import re
import subprocess
import sys

from support import BUILD, ROOT, CommandTest

PAGE = (ROOT / "docs/recipes.md").read_text()
RECIPES = re.findall(r"```(sh|python)\n([^`]*)```\n```text\n(.*?)```", PAGE, re.DOTALL)


def transcripts(page):
    """The commands of each console block in a page, and the output shown for them."""
    command = re.compile(r"^\$ ((?:.*\\\n)*.*)\n", re.MULTILINE)
    for block in re.findall(r"```console\n(.*?)```", page.read_text(), re.DOTALL):
        yield "\n".join(command.findall(block)), command.sub("", block)


def output_pattern(shown):
    """A line of three dots stands for any lines."""
    return r"(?:.*\n)*".join(map(re.escape, re.split(r"(?m)^\.\.\.\n", shown)))


class RecipeTest(CommandTest):
    def setUp(self):
        super().setUp()
        (self.scratch / "build").mkdir()
        for sample in ("sample-kernel", "causes-lttng"):
            (self.scratch / "build" / sample).symlink_to(BUILD / sample)
        for folder in ("examples", "tests"):
            (self.scratch / folder).symlink_to(ROOT / folder)

    def run_recipe(self, language, code):
        paths = {"PATH": f"{BUILD}:{os.environ['PATH']}", "PYTHONPATH": str(BUILD / "python")}
        program = ["bash", "-euo", "pipefail", "-c"] if language == "sh" else [sys.executable, "-Bc"]
        return subprocess.check_output([*program, code], cwd=self.scratch, env=self.environment | paths, text=True)

    def assert_recipes_hold(self, recipes):
        self.assertTrue(recipes)
        for language, code, shown in recipes:
            with self.subTest(code):
                self.assertTrue(shown.strip())
                self.assertIn(shown, self.run_recipe(language, code))
