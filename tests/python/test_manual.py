"""The commands of the README and the manual run as they are printed."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, WITH_COMMAND, octave

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/**/*.md"))]
# These build, install or submit, or take many minutes.
NOT_RUN = ("cargo ", "pip ", "python benches/", "sbatch ", "scripts/", "grainpack bench")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def script(page):
    lines = "".join(blocks(page, "sh")).replace("cargo run --release --", "grainpack").splitlines()
    return "\n".join(line for line in lines if not line.startswith(NOT_RUN))


def links(page):
    return re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())


def each_page_with(content):
    pages = [page for page in PAGES if content(page)]
    assert len(pages) > 3
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@each_page_with(lambda page: script(page) or blocks(page, "matlab"))
def test_commands(page):
    Path("assets").symlink_to(ROOT / "assets")
    done = subprocess.run(
        ["bash", "-ec", script(page)], capture_output=True, text=True, env=os.environ | WITH_COMMAND | {"DISPLAY": ""}
    )
    assert done.returncode == 0, done.stderr
    for code in blocks(page, "matlab"):
        octave(code)


@each_page_with(links)
def test_links_lead_somewhere(page):
    for file, anchor in links(page):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(
        r"`((?:src|shaders|tests|scripts|benches)/[\w./]*)`", (ROOT / "docs/architecture.md").read_text()
    )
    assert len(named) > 20 and [path for path in named if not (ROOT / path).exists()] == []
