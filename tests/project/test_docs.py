"""Runs what the README and the docs show."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(
        rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )


def pages_with(language):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, language)]


@pytest.fixture
def python(tmp_path):
    """Runs Python in a folder that has the docs, as a checkout does."""
    shutil.copytree(ROOT / "docs", tmp_path / "docs")

    def run(*words):
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, capture_output=True, text=True, check=False
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.mark.parametrize("page", pages_with("python"))
def test_python_examples_run(page, python):
    python("-c", "\n".join(blocks(page, "python")))


@pytest.mark.parametrize("page", pages_with("console"))
def test_commands_print_what_is_shown(page, python):
    for command, shown in re.findall(
        r"^\$ onnx-light (.*)\n((?:(?!\$).*\n)*)", "".join(blocks(page, "console")), re.MULTILINE
    ):
        assert python("-m", "onnx_light", *shlex.split(command)) == shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target
