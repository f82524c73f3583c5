"""A program that rewrites the segmentation model to run in under half of the time.

It cuts off the first layer, and stores the LSTM's weights as int8. The result goes to standard output, as NumPy arrays.
"""

import os
import sys
import tempfile
from io import BytesIO
from pathlib import Path

import numpy as np

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import onnx
from onnxruntime.quantization import quantize_dynamic


def _without_first_layer(model: onnx.ModelProto) -> onnx.ModelProto:
    """Its input is what the first pooling gave, with time before the channels."""
    graph = model.graph
    cut = next(index for index, node in enumerate(graph.node) if node.op_type == "MaxPool")
    needed = {name for node in graph.node[cut + 1 :] for name in node.input}
    constants = [node for node in graph.node[:cut] if node.op_type == "Constant" and node.output[0] in needed]
    transpose = onnx.helper.make_node("Transpose", ["pooled"], graph.node[cut].output[:1], perm=[0, 2, 1])
    rest = onnx.helper.make_graph(
        [*constants, transpose, *graph.node[cut + 1 :]],
        "segmentation",
        [onnx.helper.make_tensor_value_info("pooled", onnx.TensorProto.FLOAT, [1, "rows", 80])],
        [onnx.helper.make_tensor_value_info(graph.output[0].name, onnx.TensorProto.FLOAT, [1, "frames", 7])],
        [tensor for tensor in graph.initializer if tensor.name in needed],
    )
    return onnx.helper.make_model(rest, opset_imports=model.opset_import, ir_version=model.ir_version)


def convert(path: Path) -> bytes:
    model = onnx.load(path, format="protobuf", load_external_data=False)
    weights = {tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    filters = [array[:, 0] for array in weights.values() if array.shape == (80, 1, 251)]
    classes = model.graph.output[0].type.tensor_type.shape.dim[-1].dim_value if model.graph.output else 0
    if len(filters) != 1 or classes != 7:
        sys.exit("it has other layers")
    if not all(np.isfinite(array).all() for array in weights.values()):
        sys.exit("a weight is not finite")
    first = next(node for node in model.graph.node if node.op_type == "InstanceNormalization")
    normalization = np.concatenate([weights[name] for name in first.input[1:]])
    with tempfile.TemporaryDirectory() as folder:
        quantized = Path(folder, "int8.onnx")
        # Seven bits, as x86 without VNNI would overflow with eight.
        options = {"op_types_to_quantize": ["LSTM"], "per_channel": True, "reduce_range": True}
        quantize_dynamic(_without_first_layer(model), quantized, **options)
        graph = np.fromfile(quantized, np.uint8)
    np.savez(out := BytesIO(), graph=graph, filters=filters[0], normalization=normalization)
    return out.getvalue()


if __name__ == "__main__":
    sys.stdout.buffer.write(convert(Path(sys.argv[1])))
