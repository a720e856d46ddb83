"""The package as a whole: its stubs, and what it needs."""

import subprocess
import sys
from pathlib import Path


def test_the_stubs_match_the_extension_module(tmp_path: Path) -> None:
    command = [sys.executable, "-m", "mypy.stubtest", "clutch._native"]
    stubtest = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert stubtest.returncode == 0, stubtest.stdout + stubtest.stderr


def test_it_works_without_pillow(photo: Path) -> None:
    script = (
        "import sys; sys.modules['PIL'] = None; import clutch; detector = clutch.Detector();"
        "print(len(detector(detector(sys.argv[1]).plot()).mask))"
    )
    height = subprocess.run([sys.executable, "-c", script, photo], check=True, capture_output=True).stdout
    assert int(height) > 0
