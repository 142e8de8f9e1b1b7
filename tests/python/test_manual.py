"""The commands of the README and the manual run as they are printed."""

import os
import re
import subprocess
from pathlib import Path

import pytest
from conftest import ROOT, WITH_COMMAND, octave

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# These build, install or submit, or take many minutes.
NOT_RUN = ("cargo ", "pip ", "python benches/", "sbatch ", "scripts/", "grainpack bench")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:sh|matlab)")], ids=lambda page: page.name)
def test_commands(page):
    Path("assets").symlink_to(ROOT / "assets")
    lines = "".join(blocks(page, "sh")).replace("cargo run --release --", "grainpack").splitlines()
    script = "\n".join(line for line in lines if not line.startswith(NOT_RUN))
    done = subprocess.run(
        ["bash", "-ec", script], capture_output=True, text=True, env=os.environ | WITH_COMMAND | {"DISPLAY": ""}
    )
    assert done.returncode == 0, done.stderr
    for code in blocks(page, "matlab"):
        octave(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
