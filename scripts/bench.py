"""Time `clutch bench` beside ONNX Runtime, on the same model file and the same number of threads.

Clutch is timed from pixels in to eggs out, and ONNX Runtime on the network alone. The two take turns, so
that a change in the machine's load falls on both.
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import onnxruntime

ROUNDS = 5
FRAMES = 60
WARM_UP_FRAMES = 10


def time_onnxruntime(model: Path, threads: int, signed: bool) -> float:
    """The median in milliseconds. By default it turns signed activations unsigned on x86; `signed` forbids that."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.qdqisint8allowed", str(int(signed)))
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    (declared,) = session.get_inputs()
    inputs = {declared.name: np.random.default_rng(1).uniform(-1, 1, declared.shape).astype(np.float32)}
    times = []
    for _ in range(WARM_UP_FRAMES + FRAMES):
        began = time.perf_counter()
        session.run(None, inputs)
        times.append((time.perf_counter() - began) * 1e3)
    return statistics.median(times[WARM_UP_FRAMES:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clutch", help="the program")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    bench = [arguments.clutch, "bench", "--json", f"--threads={arguments.threads}", f"--frames={FRAMES}"]

    ours, theirs = [], []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "model.onnx"
        subprocess.run([arguments.clutch, "model", "export", model], check=True)
        # The peer runs in the faster of its two ways.
        signed = min(False, True, key=lambda signed: time_onnxruntime(model, arguments.threads, signed))
        for _ in range(ROUNDS):
            ours.append(json.loads(subprocess.run(bench, check=True, capture_output=True).stdout))
            theirs.append(time_onnxruntime(model, arguments.threads, signed))

    median, p99, memory = (
        statistics.median(run[key] for run in ours) for key in ("median_ms", "p99_ms", "peak_rss_mb")
    )
    peer = statistics.median(theirs)
    print(f"Clutch, {ours[0]['engine']}, whole frame: median {median:.1f} ms, p99 {p99:.1f} ms, {memory:.0f} MB")
    print(f"ONNX Runtime {onnxruntime.__version__}, network only: median {peer:.1f} ms")
    print(f"Clutch is {peer / median:.2f} times as fast")


if __name__ == "__main__":
    main()
