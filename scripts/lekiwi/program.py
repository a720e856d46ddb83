"""Running the built `clutch` in a folder of its own."""

import os
import socket
import subprocess
from pathlib import Path

# The stand-in is a Python program on a busy machine, and may be slow to answer.
PATIENT_TIMEOUT_MS = 1000


class Clutch:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program.resolve()
        self.folder = folder
        self.config = folder / "robot.toml"
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.endpoint = f"tcp/127.0.0.1:{unused.getsockname()[1]}"

    def configure(self, port: str, calibration: str, more: str = "", timeout_ms: int = PATIENT_TIMEOUT_MS) -> None:
        """For a LeKiwi with bare fingers, as the makers' model has them."""
        self.config.write_text(
            f'[bus]\nendpoint = "{self.endpoint}"\n[body]\nkind = "lekiwi"\n[arm]\npad_m = 0\n'
            f'[feetech]\nport = "{port}"\ntimeout_ms = {timeout_ms}\n{calibration}{more}'
        )

    def start(self, words: str) -> "subprocess.Popen[str]":
        """Its results and its log both come out of `stdout`."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "XDG_"))}
        return subprocess.Popen(
            [self.program, *words.split(), "--config", self.config],
            cwd=self.folder,
            env=inherited | {"HOME": str(self.folder), "CLUTCH_ROOT": str(self.folder / "root")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, words: str, answers: str = "") -> tuple[int, str]:
        """Gives its exit status, and all that it has printed."""
        process = self.start(words)
        output, _ = process.communicate(answers, timeout=600)
        return process.returncode, output
