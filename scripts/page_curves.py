"""Measures the shipped mass model's curves, which the Evaluate tab shows before any data is loaded.

Run it with .venv's Python whenever that model changes. It writes numbers only.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import msgspec

from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.evaluation.evaluate import refuse_seen, rows_to_score
from dbt_mass.evaluation.operating_points import lines
from dbt_mass.evaluation.outcomes import judge_cases
from dbt_mass.models.model import load_model
from dbt_mass_webui.scores import SHIPPED_CURVES

TEST_SETS = {
    "bcs-dbt": "BCS-DBT (tomo slices)",
    "cbis-ddsm": "CBIS-DDSM (film)",
    "mini-mias": "mini-MIAS (film)",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help=f"the folder that holds {', '.join(TEST_SETS)}")
    data, model, found = parser.parse_args().data, load_model(), []
    for folder, title in TEST_SETS.items():
        cases = rows_to_score(read_dataset(data / folder))
        refuse_seen(model, cases)
        # Masks only add pixel figures, which are slow and are not shown.
        named = [replace(case, site=title, mask=None) for case in cases]
        found += lines(judge_cases(named, model, load_model(task="regions")), model.card)
    SHIPPED_CURVES.write_bytes(b"[\n" + b",\n".join(map(msgspec.json.encode, found)) + b"\n]\n")
    print(f"Wrote {len(found)} lines for {model.card.version} to {SHIPPED_CURVES}")


if __name__ == "__main__":
    main()
