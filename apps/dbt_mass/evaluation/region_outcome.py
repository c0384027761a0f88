"""How one scan's regions compare with a reader's."""

import math
from collections import defaultdict

import numpy as np

from dbt_mass.evaluation.overlap import Confusion, boundary_distances
from dbt_mass.imaging.scan import Scan
from dbt_mass.imaging.segmentation import BACKGROUND, BREAST, PECTORAL

CLASSES = {"background": BACKGROUND, "breast": BREAST, "pectoral": PECTORAL}
RATES = ("dice", "jaccard", "accuracy", "false_positive_rate", "false_negative_rate")


def compare_regions(found: Scan, truth: Scan) -> dict[str, float]:
    """Figures such as `breast_dice`, over the slices that the reader outlined. Undefined ones are left out."""
    counts: dict[str, Confusion] = defaultdict(Confusion)
    distances = defaultdict(list)
    for z in range(truth.depth):
        if (real := truth.slice(z)).any():
            labels = found.slice(z)
            for name, label in CLASSES.items():
                counts[name] = counts[name].plus(Confusion.of(labels == label, real == label))
                distances[name].append(boundary_distances(labels == label, real == label))
    figures = {f"{name}_{rate}": getattr(count, rate) for name, count in counts.items() for rate in RATES}
    if counts["breast"].real and not counts["pectoral"].real:
        figures["false_pectoral_share"] = counts["pectoral"].false_positive / counts["breast"].real
    if counts["pectoral"].real:  # A muscle that is missed altogether has no boundary distance, so it is counted here.
        figures["pectoral_missed_share"] = float(not counts["pectoral"].true_positive)
    units = {"px": 1.0} | ({"mm": math.sqrt(found.spacing.area(1))} if found.spacing else {})
    for name, parts in distances.items():
        if len(pixels := np.concatenate(parts)):
            for unit, size in units.items():
                figures[f"{name}_boundary_mean_{unit}"] = float(pixels.mean()) * size
                figures[f"{name}_boundary_95th_{unit}"] = float(np.percentile(pixels, 95)) * size
    return {name: value for name, value in figures.items() if value is not None}
