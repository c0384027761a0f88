"""The shipped click model's Dice on a data set's test rows: python scripts/measure_clicks.py DATASET"""

import sys
from pathlib import Path

from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.evaluation.clicks import click_figures
from dbt_mass.models.model import load_model

if __name__ == "__main__":
    cases = [case for case in read_dataset(Path(sys.argv[1])) if case.split == "test"]
    print(click_figures(cases, load_model(task="click")))
