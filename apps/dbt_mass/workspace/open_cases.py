"""The few cases that are being read, kept ready in memory."""

import functools
import threading
from collections import OrderedDict

from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import Regions, Segmentation
from dbt_mass.models.model import Model
from dbt_mass.preprocess.framing import frame
from dbt_mass.segmentation.clicks import Clicker
from dbt_mass.segmentation.pipeline import analyse
from dbt_mass.segmentation.regions import find_regions
from dbt_mass.workspace.cases import StoredCase

KEPT = 8  # A volume takes about 50 MB.


class OpenCase:
    """Each result is computed once. A thread that needs one which another is computing waits for it."""

    def __init__(self, stored: StoredCase, device: str) -> None:
        self.stored, self._device = stored, device
        self.scan: Scan = stored.scan()
        self._results: dict[tuple[str, str], Segmentation] = {}
        self._lock, self._click_lock = threading.Lock(), threading.Lock()

    def result(self, model: Model, region_model: Model) -> Segmentation:
        key = model.card.version, region_model.card.version
        with self._lock:
            if key not in self._results:
                self._results[key] = analyse(self.scan, model, region_model)[0]
            return self._results[key]

    def regions(self, model: Model) -> Regions:
        with self._lock:
            found = [result.regions for result in self._results.values() if result.regions.model == model.card.version]
        return found[0] if found else find_regions(frame(self.scan), model)

    def clicker(self) -> Clicker:
        with self._click_lock:
            return self._clicker

    @functools.cached_property
    def _clicker(self) -> Clicker:
        return Clicker(self.scan, device=self._device)


class OpenCases:
    def __init__(self, device: str) -> None:
        self._device, self._lock = device, threading.Lock()
        self._cases: OrderedDict[str, OpenCase] = OrderedDict()

    def __getitem__(self, stored: StoredCase) -> OpenCase:
        stored.check()  # Every time: a changed file must not be served from memory.
        with self._lock:
            case = self._cases.pop(stored.id, None)
            self._cases[stored.id] = case if case and case.stored == stored else OpenCase(stored, self._device)
            if len(self._cases) > KEPT:
                self._cases.popitem(last=False)
            return self._cases[stored.id]
