"""Runs a network's weights: ONNX Runtime on a CPU, torch on a GPU. Both take and give (1, channels, height, width)."""

from collections.abc import Callable

import numpy as np

from dbt_mass.models.recipe import Recipe

Runner = Callable[[np.ndarray], np.ndarray]

TILE = 384  # A multiple of 16, so that every tile pools on the same grid and there are no seams.


def run_tiled(run: Runner, image: np.ndarray, margin: int, tile: int = TILE) -> np.ndarray:
    """(classes, height, width) from an unpadded network, whose activations for a whole image would not fit."""
    padded, reach = np.pad(image, margin)[None, None], tile + 2 * margin
    tops, lefts = (range(0, side, tile) for side in image.shape)
    return np.block([[run(padded[..., y : y + reach, x : x + reach].copy())[0] for x in lefts] for y in tops])


def onnx_runner(weights: bytes) -> Runner:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # A slice a core scales better than all cores on one slice.
    options.enable_mem_pattern = False  # It would keep a plan for every size of breast.
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    return lambda batch: session.run(None, {"image": batch})[0]


def torch_runner(weights: bytes, recipe: Recipe, device: str) -> Runner:
    import torch

    from dbt_mass.models.build import build_network
    from dbt_mass.models.weights_file import load_weights

    network = load_weights(build_network(recipe, fresh=False), weights).to(device).eval()

    def run(batch: np.ndarray) -> np.ndarray:
        with torch.inference_mode():
            logits: np.ndarray = network(torch.from_numpy(batch).to(device)).cpu().numpy()
        return logits

    return run
