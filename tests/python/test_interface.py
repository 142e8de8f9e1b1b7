"""What a release offered to scripts is still there."""

import subprocess
import sys

from conftest import BINARY, ROOT


def test_every_released_flag_key_and_signature_remains():
    command = [sys.executable, ROOT / "tests/interface/listing.py", BINARY, ROOT / "python/grainpack"]
    current = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())
    released = {line for file in ROOT.glob("tests/interface/*.txt") for line in file.read_text().splitlines()}
    assert len(released) > 900 and sorted(released - current) == []
