"""Running the built `clutch` in a folder of its own."""

import os
import socket
import subprocess
import threading
import time
from collections.abc import Callable
from pathlib import Path

# The stand-in is a Python program on a busy machine, and may be slow to answer.
PATIENT_TIMEOUT_MS = 1000
# In seconds. These only bound a hang.
MAX_WAIT = 60
MAX_RUN_TIME = 600


def wait_until(
    condition: Callable[[], object], describe_failure: Callable[[], str], period: float = 0.005, limit: float = MAX_WAIT
) -> None:
    deadline = time.monotonic() + limit
    while not condition():
        if time.monotonic() > deadline:
            raise TimeoutError(describe_failure())
        time.sleep(period)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port: int = unused.getsockname()[1]
    return port


class Process:
    """A command that is running. Its results and its log both go into `output`."""

    def __init__(self, child: "subprocess.Popen[str]") -> None:
        self.child = child
        self.output = ""
        self._read_position = 0
        self._reader = threading.Thread(target=self._collect_output, daemon=True)
        self._reader.start()

    def wait_until(self, condition: Callable[[], object]) -> None:
        wait_until(condition, lambda: f"a wait timed out, after this output:\n{self.output}")

    def wait_for(self, text: str) -> None:
        """Waits for a text that comes after the last one that was waited for."""
        self.wait_until(lambda: text in self.output[self._read_position :] or not self._reader.is_alive())
        start = self.output.find(text, self._read_position)
        if start < 0:
            raise EOFError(f"the program ended without printing {text!r}:\n{self.output}")
        self._read_position = start + len(text)

    def children(self) -> list[str]:
        """The ids of the processes that it has started, and that still run."""
        return [
            id for file in Path(f"/proc/{self.child.pid}").glob("task/*/children") for id in file.read_text().split()
        ]

    def type(self, text: str) -> None:
        assert self.child.stdin
        self.child.stdin.write(text)
        self.child.stdin.flush()

    def finish(self) -> int:
        """Ends its input, and gives its exit status."""
        assert self.child.stdin
        self.child.stdin.close()
        status = self.child.wait(MAX_RUN_TIME)
        self._reader.join(MAX_WAIT)
        return status

    def _collect_output(self) -> None:
        assert self.child.stdout
        with self.child.stdout as lines:
            for line in lines:
                self.output += line


class Clutch:
    def __init__(self, program: Path, folder: Path) -> None:
        self.program = program.resolve()
        self.folder = folder
        self.config = folder / "robot.toml"
        self._processes: list[Process] = []
        self.endpoint = f"tcp/127.0.0.1:{free_port()}"

    def close(self) -> None:
        """Kills whatever is still running."""
        for process in self._processes:
            process.child.kill()
            process.finish()

    def configure(self, port: str, calibration: str, more: str = "", timeout_ms: int = PATIENT_TIMEOUT_MS) -> None:
        """For a LeKiwi with bare fingers, as the makers' model has them."""
        self.config.write_text(
            f'[bus]\nendpoint = "{self.endpoint}"\n[body]\nkind = "lekiwi"\n[arm]\npad_m = 0\n'
            f'[feetech]\nport = "{port}"\ntimeout_ms = {timeout_ms}\n{calibration}{more}'
        )

    def start(self, words: str, *paths: Path) -> Process:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "XDG_"))}
        child = subprocess.Popen(
            [self.program, *words.split(), *paths, "--config", self.config],
            cwd=self.folder,
            env=inherited | {"HOME": str(self.folder), "CLUTCH_ROOT": str(self.folder / "root")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self._processes.append(Process(child))
        return self._processes[-1]

    def run(self, words: str, *paths: Path, answers: str = "") -> tuple[int, str]:
        """Gives its exit status, and all that it has printed."""
        process = self.start(words, *paths)
        process.type(answers)
        return process.finish(), process.output
