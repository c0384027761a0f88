"""Whether to run on a GPU."""

import ctypes
import functools
import sys

from dbt_mass.choices import DEVICES
from dbt_mass.errors import InputError


def choose_device(wanted: str = "auto") -> str:
    """`cuda` or `cpu`."""
    if wanted not in DEVICES:
        raise InputError(f"the device must be one of {', '.join(DEVICES)}, not {wanted!r}")
    if wanted != "cpu" and _has_cuda():
        return "cuda"
    if wanted == "cuda":
        raise InputError("no CUDA GPU is available to torch")
    return "cpu"


@functools.cache
def _has_cuda() -> bool:
    # The driver is asked first, because importing torch takes longer than segmenting a volume.
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    if driver.cuInit(0) != 0:
        return False
    import torch

    return torch.cuda.is_available()
