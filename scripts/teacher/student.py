"""A Clutch model that is trained with the rounding of its file. Its activation scales and thresholds stay."""

import json
import zlib
from pathlib import Path

import onnx
import torch

from torch_network import Network

# As in train/src/architecture.rs and train/src/quantise.rs.
STEM = ("conv1.", "layer1.")
MAX_WEIGHT_LEVEL = 63
# The learning rate of the biases, relative to that of the filters.
BIAS_RATE_FACTOR = 0.3


def scales_of(filters: torch.Tensor) -> torch.Tensor:
    return filters.abs().amax(1).clamp_min(1e-9) / MAX_WEIGHT_LEVEL


class Student:
    def __init__(self, file: Path, rate: float) -> None:
        """At that `rate`, one step moves a layer's weights by this fraction of their size."""
        self.model = onnx.load(file)
        self.metadata = json.loads(self.model.metadata_props[0].value)
        self.network = Network(file, "cpu", torch.bfloat16)
        floats = Network(file, "cpu", torch.float32).constants
        # Each filter is one row.
        self.filters = {name: value.flatten(1) for name, value in floats.items() if name.endswith(".weight")}
        self.biases = {name: value for name, value in floats.items() if name.endswith(".bias")}
        layers = [value.requires_grad_() for name, value in self.filters.items() if not name.startswith(STEM)]
        biases = [value.requires_grad_() for name, value in self.biases.items() if not name.startswith(STEM)]
        groups = [{"params": [layer], "lr": rate * layer.norm().item() / len(layer) ** 0.5} for layer in layers]
        self.optimisers = [
            torch.optim.Muon(groups, weight_decay=0, momentum=0.93, ns_steps=4),
            torch.optim.Adam(biases, rate * BIAS_RATE_FACTOR),
        ]
        self.round_weights()

    def round_weights(self) -> None:
        """Gives the network the weights as the robot would round them. Gradients pass straight through."""
        constants = self.network.constants
        for name, filters in self.filters.items():
            scales = scales_of(filters).unsqueeze(1)
            rounded = filters + ((filters / scales).round() * scales - filters).detach()
            constants[name] = rounded.view(constants[name].shape).to(torch.bfloat16, memory_format=torch.channels_last)
        constants.update({name: bias.bfloat16() for name, bias in self.biases.items()})

    def step(self, loss: torch.Tensor) -> None:
        loss.backward()
        for optimiser in self.optimisers:
            optimiser.step()
            optimiser.zero_grad()
        self.round_weights()

    def blend_with(self, start: "Student", share: float) -> None:
        """Keeps only a `share` of the change since the `start`, as train/src/finetune/blend.rs does."""
        before = start.filters | start.biases
        for name, value in (self.filters | self.biases).items():
            value.detach().lerp_(before[name].detach(), 1 - share)

    def save(self, file: Path, provenance: str) -> None:
        # With the precision of bfloat16 the file compresses to half, and the robot rounds much more than that anyway.
        values = {name: filters.bfloat16().float() for name, filters in self.filters.items() if filters.requires_grad}
        values |= {f"{name}.scale": scales_of(filters) for name, filters in values.items()} | self.biases
        checksum = 0
        for tensor in self.model.graph.initializer:
            if tensor.name in values:
                tensor.raw_data = values[tensor.name].detach().numpy().tobytes()
            checksum = zlib.crc32(tensor.raw_data, checksum)
        metadata = self.metadata | {"checksum": checksum}
        # Clutch writes these keys in order.
        metadata["provenance"] = dict(sorted((metadata["provenance"] | {"then": provenance}).items()))
        self.model.metadata_props[0].value = json.dumps(metadata, separators=(",", ":"))
        onnx.save(self.model, file)
