"""Finds and outlines masses in breast tomosynthesis and mammograms. For research, not diagnosis.

>>> import dbt_mass
>>> result = dbt_mass.segment("scan.dcm")
>>> dbt_mass.write(result, "out/scan")
"""

import importlib
import os
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from dbt_mass.errors import InputError as InputError
    from dbt_mass.formats.reader import read as read
    from dbt_mass.formats.results import write as write
    from dbt_mass.imaging.scan import Scan as Scan
    from dbt_mass.imaging.scan import Spacing as Spacing
    from dbt_mass.models.model import load_model as load_model
    from dbt_mass.segmentation.pipeline import segment as segment

__version__ = "0.1.0"

# Here, because these libraries read them on import, and MONAI imports ONNX Runtime before we do.
os.environ.update(ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1", GRADIO_ANALYTICS_ENABLED="False")

# Imported on first use, so that `dbt-mass --help` need not wait for numpy.
_HOMES = {
    "InputError": "errors",
    "read": "formats.reader",
    "write": "formats.results",
    "Scan": "imaging.scan",
    "Spacing": "imaging.scan",
    "load_model": "models.model",
    "segment": "segmentation.pipeline",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dbt_mass' has no attribute {name!r}")
    return getattr(importlib.import_module(f"dbt_mass.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
