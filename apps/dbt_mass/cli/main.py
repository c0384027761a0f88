"""`dbt-mass`."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from dbt_mass import __version__
from dbt_mass.cli import (
    backup,
    crossval,
    demo,
    evaluate,
    exporting,
    importing,
    models,
    segment,
    serve,
    simulate,
    train,
    worklist,
)
from dbt_mass.errors import InputError, one_line
from dbt_mass.formats.scratch import own_name

TORCH_CACHE = "TORCHINDUCTOR_CACHE_DIR"


class Commands(click.Group):
    """Ends with one line, not a traceback, when the cause is the user's to fix."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(
                f"{error.filename}: {one_line(error)}" if error.filename else one_line(error)
            ) from error


@contextmanager
def _passing_torch_cache() -> Iterator[None]:
    """Torch makes a folder for compiled code on import, and leaves it behind. Nothing is compiled here."""
    os.environ[TORCH_CACHE] = folder = str(Path(tempfile.gettempdir(), own_name("dbt-mass")))
    try:
        yield
    finally:
        del os.environ[TORCH_CACHE]
        shutil.rmtree(folder, ignore_errors=True)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def main() -> None:
    """Finds and outlines masses in breast tomosynthesis and mammograms. For research, not diagnosis."""
    # The work is already spread a slice a core; these libraries' own pools would only spin against it.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")
    if TORCH_CACHE not in os.environ:
        click.get_current_context().with_resource(_passing_torch_cache())
    if isinstance(sys.stdout, io.TextIOWrapper):  # A log on Windows, say, cannot spell every file's name.
        sys.stdout.reconfigure(errors="backslashreplace")


for module in (
    segment,
    serve,
    demo,
    train,
    evaluate,
    crossval,
    importing,
    exporting,
    backup,
    worklist,
    models,
    simulate,
):
    main.add_command(module.command)
main.add_command(backup.restore)
