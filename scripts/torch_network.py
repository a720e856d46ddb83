"""A Clutch model as plain PyTorch calls, without its quantisation."""

from pathlib import Path

import onnx
import torch
from torch.nn import functional


class Network:
    def __init__(self, file: Path, device: str, kind: torch.dtype) -> None:
        self.graph = onnx.load(file).graph
        self.constants = {}
        for tensor in self.graph.initializer:
            value = torch.tensor(onnx.numpy_helper.to_array(tensor)).to(device, kind)
            is_filter = value.dim() == 4
            self.constants[tensor.name] = value.contiguous(memory_format=torch.channels_last) if is_filter else value

    def parameters(self, without: tuple[str, ...]) -> list[torch.Tensor]:
        """The weights and biases, apart from those whose names start with one of `without`."""
        names = [name for name in self.constants if name.endswith((".weight", ".bias"))]
        return [self.constants[name] for name in names if not name.startswith(without)]

    def __call__(self, image: torch.Tensor) -> torch.Tensor:
        values = {**self.constants, self.graph.input[0].name: image}
        for node in self.graph.node:
            x, *others = (values[name] for name in node.input if name)
            settings = {attribute.name: tuple(attribute.ints[:2]) for attribute in node.attribute}
            match node.op_type:
                case "Conv":
                    x = functional.conv2d(
                        x, others[0], others[1], settings["strides"], settings["pads"], settings["dilations"]
                    )
                case "Relu":
                    x = x.relu_()
                case "Add":
                    x = x + others[0]
                case "AveragePool":
                    x = functional.avg_pool2d(x, 2)
                case "MaxPool":
                    x = functional.max_pool2d(x, 3, 2, 1)
                case "Resize":
                    x = functional.interpolate(x, scale_factor=2)
                case "QuantizeLinear" | "DequantizeLinear":
                    pass
                case other:
                    raise ValueError(f"no Clutch model has a {other} layer")
            values[node.output[0]] = x
        return values[self.graph.output[0].name]
