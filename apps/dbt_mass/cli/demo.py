"""`dbt-mass demo`."""

import sys

import click


@click.command("demo", short_help="Open the page alone: it stores nothing and trains nothing.")
@click.option("--port", type=click.IntRange(0, 65535), default=7860, show_default=True, help="0 takes any free port.")
@click.option("--share", is_flag=True, help="Also make a public link through Gradio. Anyone who has it can upload.")
@click.option("--browser/--no-browser", default=None, help="Open the page.  [default: when run from a terminal]")
def command(port: int, share: bool, browser: bool | None) -> None:
    """Serve Segment, Regions and Evaluate with the shipped models, and no workspace.

    Each upload is private to its visitor and is deleted afterwards.
    """
    from dbt_mass.server.demo import demo

    demo(port, share=share, open_browser=sys.stdout.isatty() if browser is None else browser)
