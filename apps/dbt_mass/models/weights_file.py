"""One ONNX file serves ONNX Runtime and torch: the graph is left unfolded, so it keeps torch's parameter names."""

import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn
from torch.nn import functional

HALF = ".float16"


def export_weights(network: nn.Module, side: int, channels: int = 1) -> bytes:
    """The network for inputs of any size, traced on a square of `side`. Kernels are stored as float16."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracing exporter is deprecated, but the newer one renames weights.
        torch.onnx.export(
            network.cpu().eval(),
            (torch.zeros(1, channels, side, side),),
            buffer,  # type: ignore[arg-type]
            input_names=["image"],
            output_names=["logits"],
            dynamic_axes={"image": {2: "height", 3: "width"}, "logits": {2: "rows", 3: "columns"}},
            do_constant_folding=False,
            keep_initializers_as_inputs=True,  # Stops equal tensors from being merged under one name.
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    del model.graph.input[1:]
    for tensor in model.graph.initializer:
        if len(tensor.dims) > 1:
            name = tensor.name
            tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor).astype(np.float16), name + HALF))
            model.graph.node.insert(0, helper.make_node("Cast", [name + HALF], [name], to=onnx.TensorProto.FLOAT))
    content: bytes = model.SerializeToString()
    return content


def load_weights(network: nn.Module, content: bytes) -> nn.Module:
    stored = {
        tensor.name.removesuffix(HALF): torch.tensor(numpy_helper.to_array(tensor))
        for tensor in onnx.load_from_string(content).graph.initializer
    }
    state = network.state_dict()
    first = next(iter(state))
    # A click network starts from a mass network, blind at first to its two further inputs.
    stored[first] = functional.pad(stored[first], (0, 0, 0, 0, 0, state[first].shape[1] - stored[first].shape[1]))
    counters = {name: value for name, value in state.items() if name.endswith("num_batches_tracked")}
    network.load_state_dict(counters | stored)
    return network
