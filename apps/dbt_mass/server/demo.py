"""The page alone, with the shipped models: no workspace, no label routes and no training."""

import secrets
from urllib.parse import urlsplit

from dbt_mass.errors import InputError, one_line
from dbt_mass.server import hosting
from dbt_mass.server.guard import OWN_ORIGIN_ONLY, LoopbackGuard

LOCAL = "127.0.0.1"
LARGEST_UPLOAD = "1gb"  # An uncompressed volume of 100 slices is 0.9.


def demo(port: int, share: bool = False, open_browser: bool = False, in_space: bool = False) -> None:
    """Runs until it is interrupted. In a Hugging Face Space it listens on every address, as that site requires."""
    with hosting.listening("0.0.0.0" if in_space else LOCAL, port) as listener:
        import gradio

        from dbt_mass_webui.page import MOUNT_OPTIONS, build_page

        page, port = build_page(), listener.getsockname()[1]
        url = f"http://{LOCAL}:{port}"
        message = f"dbt-mass is at {url} (Ctrl-C stops it)"
        if share:
            message += f"\nAnyone can use it at {_public_link(port)}. Uploads pass through Gradio's servers."
        app = hosting.announcing(message, url if open_browser else None)
        gradio.mount_gradio_app(app, page, "/", **MOUNT_OPTIONS | {"max_file_size": LARGEST_UPLOAD})
        if share or in_space:
            # A public page answers to any name, and a Space is shown in a frame.
            policy = OWN_ORIGIN_ONLY.partition("; frame-ancestors")[0] if in_space else OWN_ORIGIN_ONLY
            hosting.run(app, listener, headers=[("Content-Security-Policy", policy)])
        else:
            hosting.run(LoopbackGuard(app), listener)


def _public_link(port: int) -> str:
    from gradio import networking

    try:
        address = networking.setup_tunnel(LOCAL, port, secrets.token_urlsafe(32), None, None)
    except Exception as error:  # It downloads and starts a program, and each step has exceptions of its own.
        raise InputError(f"cannot make a public link, which needs the internet ({one_line(error)})") from error
    return urlsplit(address)._replace(scheme="https").geturl()
