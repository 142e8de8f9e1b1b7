"""What scripts can rely on changes only on purpose."""

import subprocess
import sys

from conftest import BINARY, ROOT


def test_the_interface_is_that_of_its_snapshot():
    """If it should differ, write the snapshot anew. A line that goes needs its upgrade step in CHANGELOG.md."""
    command = [sys.executable, ROOT / "tests/interface/listing.py", BINARY, ROOT / "python/grainpack"]
    current = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())
    snapshot = set((ROOT / "tests/interface/snapshot.txt").read_text().splitlines())
    assert len(snapshot) > 900
    assert {"gone": sorted(snapshot - current), "new": sorted(current - snapshot)} == {"gone": [], "new": []}
