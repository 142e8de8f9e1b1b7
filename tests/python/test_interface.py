"""What a release offered to scripts is still there."""

import subprocess
import sys

from conftest import BINARY, ROOT

# These defaults are spelled None, so that a material can set them. The tests of the package hold them to their values.
SPELLED_NONE = {
    "python pack(law='hooke')": "python pack(law=None)",
    "python Packing.__init__(law='hooke')": "python Packing.__init__(law=None)",
    "python Packing.__init__(stiffness=100.0)": "python Packing.__init__(stiffness=None)",
    "python Packing.__init__(mass=1.0)": "python Packing.__init__(mass=None)",
}


def test_every_released_flag_key_and_signature_remains():
    command = [sys.executable, ROOT / "tests/interface/listing.py", BINARY, ROOT / "python/grainpack"]
    current = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())
    released = {line for file in ROOT.glob("tests/interface/*.txt") for line in file.read_text().splitlines()}
    assert len(released) > 900 and sorted({SPELLED_NONE.get(line, line) for line in released} - current) == []
