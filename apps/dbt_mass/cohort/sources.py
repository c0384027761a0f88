"""From the files, folders and data sets that a user names to the scans in them."""

import logging
import os
from collections.abc import Iterable
from pathlib import Path

from dbt_mass.cohort.dataset import is_dataset, read_dataset
from dbt_mass.formats.kinds import files_of, scan_name
from dbt_mass.formats.search import Source as Source
from dbt_mass.formats.search import Survey, refused, search_files, search_folder

log = logging.getLogger(__name__)


def find_sources(inputs: Iterable[Path], stack: bool = False) -> list[Source]:
    """Every scan, once, after a line on stderr that counts what was passed over."""
    found = survey(inputs, stack)
    if found.note:
        log.warning(found.note)
    return found.sources


def survey(inputs: Iterable[Path], stack: bool = False) -> Survey:
    """The scans and the other files. With `stack`, the plain images of one folder are one volume."""
    paths = {path.resolve(): path for path in inputs}.values()
    folders = [path for path in paths if os.path.isdir(path)]  # noqa: PTH112
    found = search_files([path for path in paths if path not in folders], stack, named=True)
    for folder in folders:
        inside = search_folder(folder, stack, _listed)
        found.include(inside if inside.sources else Survey([refused(folder, inside.nothing_found())]))
    found.sources = list({source.path.resolve(): source for source in found.sources}.values())
    return found


def _listed(folder: Path) -> list[Source] | None:
    if not is_dataset(folder):
        return None
    # BCS-DBT calls every file 1-1.dcm.
    return [
        Source(c.image, "_".join(c.dbtex) if c.dbtex else scan_name(c.image), c.scan, files_of(c.image), c.dbtex)
        for c in read_dataset(folder, labels=False)
    ]
