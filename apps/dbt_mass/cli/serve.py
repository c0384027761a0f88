"""`dbt-mass serve`."""

import sys

import click

from dbt_mass.cli import options


@click.command("serve", short_help="Open the page on this computer.")
@click.option("--host", default="127.0.0.1", show_default=True, help="A loopback address; nothing wider is allowed.")
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 takes any free port.")
@click.option("--browser/--no-browser", default=None, help="Open the page.  [default: when run from a terminal]")
@options.models
def command(host: str, port: int, browser: bool | None, model: str | None, region_model: str, device: str) -> None:
    """Serve the page, to this computer only. Uploads are deleted when it stops."""
    from dbt_mass.models.model import load_model
    from dbt_mass.server.run import serve

    models = load_model(model, "mass", device), load_model(region_model, "regions", device)
    serve(host, port, *models, open_browser=sys.stdout.isatty() if browser is None else browser)
