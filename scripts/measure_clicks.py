"""The shipped click model's Dice on a data set's test rows."""

import argparse
from pathlib import Path

from dbt_mass.cohort.dataset import read_dataset
from dbt_mass.evaluation.clicks import click_figures
from dbt_mass.evaluation.evaluate import refuse_seen, rows_to_score
from dbt_mass.models.model import load_model

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path)
    cases, model = rows_to_score(read_dataset(parser.parse_args().dataset)), load_model(task="click")
    refuse_seen(model, cases)
    print(click_figures(cases, model))
