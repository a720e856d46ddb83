"""Check MODEL with onnx.checker and against TensorRT's rules, and run it in ONNX Runtime.

Usage: run_in_onnxruntime.py MODEL INPUT OUTPUT. The last two are int8 steps with the channels last, as Clutch has them.
"""

import sys

import numpy as np
import onnx
import onnxruntime

model_file, input_file, output_file = sys.argv[1:]
model = onnx.load(model_file)
onnx.checker.check_model(model, full_check=True)
assert 13 <= model.opset_import[0].version <= 17

constants = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
makers = {node.output[0]: node for node in model.graph.node}
for node in model.graph.node:
    if node.op_type in ("QuantizeLinear", "DequantizeLinear"):
        scale, zero = constants[node.input[1]], constants[node.input[2]]
        assert (scale > 0).all() and zero.dtype == np.int8 and zero.shape == scale.shape and not zero.any()
    if node.op_type == "Conv":
        assert [makers[name].op_type for name in node.input[:2]] == ["DequantizeLinear"] * 2
        weights = makers[makers[node.input[1]].input[0]].input[0]
        assert constants[weights].dtype == constants[node.input[2]].dtype == np.float32

image = np.fromfile(input_file, np.int8).reshape(1, 480, 640, 3).transpose(0, 3, 1, 2).astype(np.float32) / 128
(logits,) = onnxruntime.InferenceSession(model_file, providers=["CPUExecutionProvider"]).run(None, {"image": image})
(logits * 8).round().astype(np.int8).transpose(0, 2, 3, 1).tofile(output_file)
