"""An annotation simulation's curves, as a table and a picture."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from dbt_mass.formats.spreadsheet import write_csv
from dbt_mass.workspace.simulation import Curves, labels_needed


def write_report(curves: Curves, counts: Sequence[int], out: Path) -> list[list[str]]:
    """Writes `curves.csv` and `curves.png`. Returns each strategy's means, and the labels that match random's last."""
    rows = [
        {"strategy": strategy, "seed": seed, "labels": count, "mean_sensitivity": round(value, 4)}
        for strategy, runs in curves.items()
        for seed, run in enumerate(runs)
        for count, value in zip(counts, run, strict=True)
    ]
    write_csv(out / "curves.csv", rows)
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for strategy, runs in curves.items():
        axes.plot(counts, np.mean(runs, axis=0), "o-", label=strategy)
        axes.fill_between(counts, np.min(runs, axis=0), np.max(runs, axis=0), alpha=0.12)
    axes.set(xlabel="Labelled scans", ylabel="Mean sensitivity at 0.25 to 2 false positives", xticks=counts)
    axes.set_title("Simulated annotation: mean and range over seeds")
    axes.legend()
    figure.savefig(out / "curves.png", dpi=110)
    means = {strategy: np.mean(runs, axis=0).tolist() for strategy, runs in curves.items()}
    needed = {strategy: labels_needed(counts, mean, means["random"][-1]) for strategy, mean in means.items()}
    return [
        [strategy, *(f"{value:.3f}" for value in mean), f"{needed[strategy]:.0f}" if needed[strategy] else "more"]
        for strategy, mean in means.items()
    ]
