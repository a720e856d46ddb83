"""Time `clutch bench --engine cuda` beside the same network in PyTorch: cuDNN, fp16, as a CUDA graph.

Clutch is timed from a frame in host memory to eggs, and PyTorch on the network alone, with its input on the GPU.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import torch

import torch_network

ROUNDS = 5
FRAMES = 500
TARGET = 2.0


def capture(model: Path) -> tuple[torch.cuda.CUDAGraph, object]:
    """The graph, and what it reads, which must be kept."""
    torch.backends.cudnn.benchmark = True
    network = torch_network.Network(model, "cuda", torch.float16)
    image = torch.rand(1, 3, 480, 640, device="cuda").half().contiguous(memory_format=torch.channels_last)
    for _ in range(10):
        network(image)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        network(image)
    return graph, (network, image)


def median_ms(graph: torch.cuda.CUDAGraph) -> float:
    times = []
    for _ in range(FRAMES):
        began = time.perf_counter()
        graph.replay()
        torch.cuda.synchronize()
        times.append((time.perf_counter() - began) * 1e3)
    return median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clutch", help="the program")
    parser.add_argument("model", type=Path, help="its model")
    arguments = parser.parse_args()
    bench = [arguments.clutch, "bench", "--json", "--engine=cuda", "--yuyv", f"--frames={FRAMES}"]

    graph, _kept = capture(arguments.model)
    rounds = [(json.loads(subprocess.check_output(bench))["median_ms"], median_ms(graph)) for _ in range(ROUNDS)]
    ours, theirs = (median(times) for times in zip(*rounds, strict=True))
    print(f"{torch.cuda.get_device_name()}: Clutch {ours:.3f} ms, PyTorch {torch.__version__} {theirs:.3f} ms")
    print(f"Clutch is {theirs / ours:.2f} times as fast; the target is {TARGET}")
    sys.exit(theirs / ours < TARGET)


if __name__ == "__main__":
    main()
